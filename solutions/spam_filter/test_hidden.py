"""Hidden tests, on generated inputs and on emails that students do not have."""

from pathlib import Path

import cases
import numpy as np
from filter_checks import check_caution, check_cost, cost_per_email, decisions_of
from spam_filter import filter_emails
from spambase import load_emails

from grader.testing import compare_with_reference, leaderboard, visibility, weight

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
@compare_with_reference("remove_duplicates")
def test_remove_duplicates_generated(rng):
    """Finds copies wherever they stand."""
    for size in (1, 2, 3, 6):
        yield cases.rows(rng, size, near_copies=False)


@weight(1)
@compare_with_reference("remove_duplicates")
def test_remove_duplicates_generated_near_copies(rng):
    """Keeps rows that are nearly copies."""
    for size in (1, 2, 6):
        yield cases.rows(rng, size)


@weight(1)
@compare_with_reference("remove_duplicates")
def test_remove_duplicates_real(rng):
    """Is right on real emails, and on a single one."""
    rows = some(rng, PUBLIC, 300)
    yield (rows[:1],)
    yield (rows,)


@weight(3)
@compare_with_reference("split_emails")
def test_split_emails_generated(rng):
    """Splits generated rows that have copies."""
    for size in (1, 2, 4, 6):
        yield cases.rows_to_split(rng, size, near_copies=False)


@weight(1)
@compare_with_reference("split_emails")
def test_split_emails_near_copies(rng):
    """Keeps rows that are nearly copies."""
    for size in (1, 2, 6):
        yield cases.rows_to_split(rng, size)


@weight(1)
@compare_with_reference("split_emails")
def test_split_emails_real(rng):
    """Splits real emails."""
    rows = some(rng, PUBLIC, 300)
    yield rows[:40], 50
    yield rows, 5


@weight(4)
@compare_with_reference("fit_model")
def test_fit_model_generated(rng):
    """Is right for any number of emails and words, without smoothing."""
    for n_emails, n_words in [(2, 2), (7, 1), (30, 3)]:
        yield cases.sample(rng, n_emails, n_words, 0.0)


@weight(1.5)
@compare_with_reference("fit_model")
def test_fit_model_any_smoothing(rng):
    """Smooths by any amount, whole or not."""
    for n_emails, n_words, smoothing in [(4, 4, 1.0), (7, 1, 0.25), (12, 5, 2)]:
        yield cases.sample(rng, n_emails, n_words, smoothing)


@weight(1)
@compare_with_reference("fit_model")
def test_fit_model_extremes(rng):
    """Allows large counts, faint words, and words in all emails or in none."""
    for smoothing in (0.0, 0.001, 500.0):
        yield cases.extreme_sample(rng, smoothing)


@weight(1.5)
@compare_with_reference("fit_model")
def test_fit_model_real(rng):
    """Is right on emails that you have not seen."""
    for smoothing in (1.0, 0.1):
        yield *words_and_labels(some(rng, DEV, 200)), smoothing


@weight(4)
@compare_with_reference("spam_log_odds", abs=1e-9)
def test_spam_log_odds_generated(rng):
    """Is right for generated models."""
    for n_emails, n_words in [(1, 1), (2, 2), (3, 3), (2, 6), (7, 2)]:
        yield cases.scoring(rng, n_emails, n_words)


@weight(1.5)
@compare_with_reference("spam_log_odds", abs=1e-9)
def test_spam_log_odds_extremes(rng):
    """Allows thousands of words, and tiny probabilities."""
    yield cases.rare_scoring(rng)
    yield cases.scoring(rng, 2, 3000)


@weight(3.5)
@compare_with_reference("spam_log_odds", abs=1e-9)
def test_spam_log_odds_real(reference, rng):
    """Is right on emails that you have not seen."""
    model = reference.fit_model(*words_and_labels(PUBLIC), 1.0)
    for count in (3, 100):
        yield *model, some(rng, DEV, count)[:, :54]


@weight(5)
@compare_with_reference("flag_spam")
def test_flag_spam_generated(rng):
    """Puts the threshold where the two risks are equal."""
    for spread in (1, 1, 3, 3):
        yield cases.flagging(rng, spread)


@weight(1)
@compare_with_reference("flag_spam")
def test_flag_spam_generated_extremes(rng):
    """Allows ties, huge log odds and whole-number costs."""
    for _ in range(3):
        yield cases.extreme_flagging(rng)
    yield np.array([1.0]), 3, 2
    yield np.array([0.2]), 3, 2


@weight(5)
@compare_with_reference("choose_smoothing")
def test_choose_smoothing_generated(rng):
    """Fits on train, and counts errors on dev."""
    for n_words in (4, 6, 8, 10):
        yield cases.choice(rng, n_words)


@weight(1)
@compare_with_reference("choose_smoothing")
def test_choose_smoothing_generated_ties(rng):
    """The earliest candidate wins a tie, whatever its size."""
    yield from cases.tied_choices(rng)


@weight(4)
@compare_with_reference("precision_and_recall")
def test_precision_and_recall_generated(rng):
    """Is right for generated decisions, few or many."""
    for size in (1, 5, 5, 300):
        yield cases.outcomes(rng, size)


@weight(1)
@compare_with_reference("precision_and_recall")
def test_precision_and_recall_generated_zeros(rng):
    """Allows a filter that flags nothing, and mail without spam."""
    yield from cases.empty_outcomes(rng)


@weight(0)
@visibility("visible")
@leaderboard("Dev cost per email", "asc")
def test_filter_emails_leaderboard(rng, set_leaderboard_value=None):
    """Enters the leaderboard, which earns no points."""
    rows, new = disguised(rng, DEV)
    decisions = decisions_of(filter_emails, rows, new, 5.0)
    print_result("dev", new[:, -1], decisions)
    set_leaderboard_value(round(cost_per_email(new[:, -1], decisions, 5.0), 3))


@weight(6)
def test_filter_emails_test_result(rng):
    """Keeps within the limits on the held-out test emails."""
    rows, new = disguised(rng, TEST)
    bold, usual, careful = (decisions_of(filter_emails, rows, new, c) for c in (1.0, 5.0, 50.0))
    print_result("test", new[:, -1], usual)
    check_cost(new[:, -1], bold, 1.0)
    check_caution(bold, careful)
    check_cost(new[:, -1], usual, 5.0)
