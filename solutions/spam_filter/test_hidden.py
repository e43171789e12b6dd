"""Hidden tests, on generated inputs and on emails that students do not have."""

from pathlib import Path

import cases
import numpy as np
from filter_checks import check_caution, check_cost, cost_per_email, decisions_of
from gradescope_utils.autograder_utils.decorators import leaderboard, number, visibility, weight
from spam_filter import filter_emails
from spambase import load_emails

PUBLIC = load_emails()
DEV = load_emails(Path(__file__).with_name("held_out_dev.csv"))
TEST = load_emails(Path(__file__).with_name("held_out_test.csv"))


def words_and_labels(rows):
    return rows[:, :54], rows[:, -1].astype(int)


def some(rng, rows, count):
    return rows[rng.permutation(len(rows))[:count]]


def disguised(rng, held_out):
    """Return rows to learn from and rows to judge, changed so that looking an email up fails.

    Spambase is public, so a student could carry its labels. None of this moves a filter that goes
    by which words are present.
    """
    columns = np.r_[rng.permutation(54), 54:58]
    new = rng.permutation(held_out)[:, columns]
    new[:, :-1] *= rng.uniform(0.97, 1.03, new[:, :-1].shape)
    return PUBLIC[:, columns], new


def print_result(part, labels, decisions):
    caught, flagged, spam = labels @ decisions, decisions.sum(), labels.sum()
    print(
        f"On {len(labels)} held-out {part} emails, with a false positive at 5: "
        f"cost {cost_per_email(labels, decisions, 5.0):.3f} per email, "
        f"precision {caught / max(flagged, 1):.3f}, recall {caught / spam:.3f}."
    )


@weight(3)
@number("1.3")
@visibility("after_published")
def test_remove_duplicates_generated(matches_reference):
    """Finds copies wherever they stand, and nothing else."""
    matches_reference("remove_duplicates", cases.rows, sizes=(1, 2, 6))


@weight(2)
@number("1.4")
@visibility("after_published")
def test_remove_duplicates_real(matches_reference, rng):
    """Is right on real emails, and on a single one."""
    rows = some(rng, PUBLIC, 300)
    matches_reference("remove_duplicates", [(rows[:1],), (rows,)])


@weight(3)
@number("2.3")
@visibility("after_published")
def test_split_emails_generated(matches_reference):
    """Splits generated rows that have copies."""
    matches_reference("split_emails", cases.rows_to_split, sizes=(1, 2, 6))


@weight(2)
@number("2.4")
@visibility("after_published")
def test_split_emails_real(matches_reference, rng):
    """Splits real emails."""
    rows = some(rng, PUBLIC, 300)
    matches_reference("split_emails", [(rows[:40], 50), (rows, 5)])


@weight(3)
@number("3.3")
@visibility("after_published")
def test_fit_model_generated(matches_reference, rng):
    """Is right for any number of emails and words, and any smoothing."""
    shapes = [(2, 2, 0.0), (4, 4, 1.0), (7, 1, 0.25), (12, 5, 2), (30, 3, 0.0)]
    matches_reference("fit_model", [cases.sample(rng, *shape) for shape in shapes])


@weight(2)
@number("3.4")
@visibility("after_published")
def test_fit_model_extremes(matches_reference, rng):
    """Allows large counts, faint words, and words in all emails or in none."""
    matches_reference("fit_model", [cases.extreme_sample(rng, s) for s in (0.0, 1e-3, 500.0)])


@weight(3)
@number("3.5")
@visibility("after_published")
def test_fit_model_real(matches_reference, rng):
    """Is right on emails that you have not seen."""
    calls = [(*words_and_labels(some(rng, DEV, 200)), s) for s in (1.0, 0.1)]
    matches_reference("fit_model", calls)


@weight(3)
@number("4.3")
@visibility("after_published")
def test_spam_log_odds_generated(matches_reference, rng):
    """Is right for generated models."""
    calls = [cases.scoring(rng, *shape) for shape in [(1, 1), (2, 2), (3, 3), (2, 6), (7, 2)]]
    matches_reference("spam_log_odds", calls, abs=1e-9)


@weight(3)
@number("4.4")
@visibility("after_published")
def test_spam_log_odds_extremes(matches_reference, rng):
    """Allows thousands of words, and tiny probabilities."""
    matches_reference(
        "spam_log_odds", [cases.rare_scoring(rng), cases.scoring(rng, 2, 3000)], abs=1e-9
    )


@weight(3)
@number("4.5")
@visibility("after_published")
def test_spam_log_odds_real(matches_reference, reference, rng):
    """Is right on emails that you have not seen."""
    model = reference.fit_model(*words_and_labels(PUBLIC), 1.0)
    calls = [(*model, some(rng, DEV, count)[:, :54]) for count in (3, 100)]
    matches_reference("spam_log_odds", calls, abs=1e-9)


@weight(4)
@number("5.3")
@visibility("after_published")
def test_flag_spam_generated(matches_reference):
    """Puts the threshold where the two risks are equal."""
    matches_reference("flag_spam", cases.flagging, sizes=(1, 3))


@weight(2)
@number("5.4")
@visibility("after_published")
def test_flag_spam_generated_extremes(matches_reference, rng):
    """Allows ties, huge log odds and whole-number costs."""
    calls = [cases.extreme_flagging(rng) for _ in range(3)]
    matches_reference("flag_spam", [*calls, (np.array([1.0]), 3, 2), (np.array([0.2]), 3, 2)])


@weight(4)
@number("6.3")
@visibility("after_published")
def test_choose_smoothing_generated(matches_reference, rng):
    """Fits on train, and counts errors on dev."""
    calls = [cases.choice(rng, n_words) for n_words in (4, 6, 8, 10)]
    candidates, *parts = calls[0]
    matches_reference("choose_smoothing", [*calls, (candidates[:1], *parts)])


@weight(2)
@number("6.4")
@visibility("after_published")
def test_choose_smoothing_generated_ties(matches_reference, rng):
    """The earliest candidate wins a tie, whatever its size."""
    matches_reference("choose_smoothing", cases.tied_choices(rng))


@weight(3)
@number("7.3")
@visibility("after_published")
def test_precision_and_recall_generated(matches_reference):
    """Is right for generated decisions, few or many."""
    matches_reference("precision_and_recall", cases.outcomes, sizes=(1, 5, 300), repeats=2)


@weight(2)
@number("7.4")
@visibility("after_published")
def test_precision_and_recall_generated_zeros(matches_reference, rng):
    """Allows a filter that flags nothing, and mail without spam."""
    matches_reference("precision_and_recall", cases.empty_outcomes(rng))


@weight(0)
@number("8.3")
@visibility("visible")
@leaderboard("Dev cost per email", "asc")
def test_filter_emails_leaderboard(rng, set_leaderboard_value=None):
    """Enters the leaderboard, which earns no points."""
    rows, new = disguised(rng, DEV)
    decisions = decisions_of(filter_emails, rows, new, 5.0)
    print_result("dev", new[:, -1], decisions)
    set_leaderboard_value(round(cost_per_email(new[:, -1], decisions, 5.0), 3))


@weight(6)
@number("8.4")
@visibility("after_published")
def test_filter_emails_test_result(rng):
    """Keeps within the limits on the held-out test emails."""
    rows, new = disguised(rng, TEST)
    bold, usual, careful = (decisions_of(filter_emails, rows, new, c) for c in (1.0, 5.0, 50.0))
    print_result("test", new[:, -1], usual)
    check_cost(new[:, -1], bold, 1.0)
    check_caution(bold, careful)
    check_cost(new[:, -1], usual, 5.0)
