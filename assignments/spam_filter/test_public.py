"""Public tests. The small cases can be checked on paper; the others use emails.csv."""

import numpy as np
from filter_checks import check_caution, check_cost, decisions_of
from spam_filter import (
    choose_smoothing,
    filter_emails,
    fit_model,
    flag_spam,
    precision_and_recall,
    remove_duplicates,
    spam_log_odds,
    split_emails,
)
from spambase import load_emails

from grader.testing import assert_matches, weight

EMAILS = load_emails()
# A filter learns from the first 1,000 rows, and is judged on later ones that are not among them.
OLD = EMAILS[:1000]
SEEN = {row.tobytes() for row in OLD}
NEW = np.array([row for row in EMAILS[1000:2000] if row.tobytes() not in SEEN])


def inbox():
    """How often "free" and "meeting" occur in three good emails and two spams."""
    frequencies = np.array([[0, 1.2], [0, 0.4], [0.3, 0], [2.5, 0], [0.1, 0]])
    return frequencies, np.array([0, 0, 0, 1, 1])


def model():
    """The prior, and the chance of "free" and of "meeting" in each class."""
    return np.array([0.6, 0.4]), np.array([[0.1, 0.5], [0.6, 0.2]])


@weight(4)
def test_remove_duplicates():
    """Keeps the first copy of each row, where it stood."""
    rows = np.array([[3, 1], [1, 0], [3, 1], [2, 0], [1, 0], [3, 1]])
    assert_matches(remove_duplicates(rows), [[3, 1], [1, 0], [2, 0]])
    assert_matches(remove_duplicates(np.array([[4, 4, 0], [4, 4, 0]])), [[4, 4, 0]])


@weight(1)
def test_remove_duplicates_near_copies():
    """Rows that differ only in the label, or only slightly, are not copies."""
    assert_matches(remove_duplicates(np.array([[5, 0], [5, 1], [5, 0]])), [[5, 0], [5, 1]])
    rows = [[0.5, 1], [0.5000001, 1], [1, 0.5]]
    assert_matches(remove_duplicates(np.array(rows)), rows)


@weight(2)
def test_split_emails():
    """Dev gets the first row and every so many after it."""
    rows = [[9, 0], [8, 1], [7, 0], [6, 0], [5, 1]]
    assert_matches(split_emails(np.array(rows), 2), ([[8, 1], [6, 0]], [[9, 0], [7, 0], [5, 1]]))
    assert_matches(split_emails(np.array(rows), 3), ([[8, 1], [7, 0], [5, 1]], [[9, 0], [6, 0]]))


@weight(3)
def test_split_emails_copies():
    """Copies go before the split, so that none can land on both sides."""
    rows = np.array([[9, 0], [9, 0], [8, 1], [7, 0], [8, 1], [6, 1]])
    assert_matches(split_emails(rows, 2), ([[8, 1], [6, 1]], [[9, 0], [7, 0]]))
    assert_matches(split_emails(rows, 5), ([[8, 1], [7, 0], [6, 1]], [[9, 0]]))


@weight(4)
def test_fit_model_counts():
    """Without smoothing, a likelihood is the share of a class's emails that have the word."""
    assert_matches(fit_model(*inbox(), 0.0), ([0.6, 0.4], [[1 / 3, 2 / 3], [1, 0]]))
    found = fit_model(np.array([[7.0], [0.0], [0.01], [3.0]]), np.array([1, 1, 0, 1]), 0.0)
    assert_matches(found, ([0.25, 0.75], [[1], [2 / 3]]))


@weight(4)
def test_fit_model_smoothing():
    """Smoothing keeps the likelihoods away from 0 and 1, and leaves the prior alone."""
    assert_matches(fit_model(*inbox(), 1.0), ([0.6, 0.4], [[2 / 5, 3 / 5], [3 / 4, 1 / 4]]))
    found = fit_model(np.array([[0, 0, 2.0], [1.0, 0, 1.0]]), np.array([0, 1]), 0.5)
    assert_matches(found, ([0.5, 0.5], [[0.25, 0.25, 0.75], [0.75, 0.25, 0.75]]))


@weight(6.5)
def test_spam_log_odds():
    """Weighs the prior, the words that are present and the words that are absent."""
    found = spam_log_odds(*model(), np.array([[0.7, 0.0]]))
    assert_matches(found, np.log([(0.4 * 0.6 * 0.8) / (0.6 * 0.1 * 0.5)]))
    found = spam_log_odds(*model(), np.array([[0.0, 0.0], [0.0, 3.0], [2.0, 0.1]]))
    assert_matches(found, np.log([0.128 / 0.27, 0.032 / 0.27, 0.048 / 0.03]))


@weight(1.5)
def test_spam_log_odds_many_words():
    """Each of 3,000 words doubles the odds, or halves them."""
    prior, word_likelihood = np.array([0.5, 0.5]), np.repeat([[1 / 3], [2 / 3]], 3000, axis=1)
    assert_matches(spam_log_odds(prior, word_likelihood, np.ones((1, 3000))), [3000 * np.log(2)])
    assert_matches(spam_log_odds(prior, word_likelihood, np.zeros((1, 3000))), [-3000 * np.log(2)])


@weight(5)
def test_flag_spam():
    """The dearer it is to lose good mail, the more evidence it takes to flag."""
    odds = [0.1, 0.8, 1.5, 4.5, 5.5, 200]
    assert_matches(flag_spam(np.log(odds), 1.0, 1.0), [0, 0, 1, 1, 1, 1])
    assert_matches(flag_spam(np.log(odds), 5.0, 1.0), [0, 0, 0, 0, 1, 1])
    assert_matches(flag_spam(np.log(odds), 2.0, 6.0), [0, 1, 1, 1, 1, 1])


@weight(1)
def test_flag_spam_extremes():
    """A tie keeps the email, and huge log odds do no harm."""
    assert_matches(flag_spam(np.array([0.0, 0.001]), 3.0, 3.0), [0, 1])
    assert_matches(flag_spam(np.array([2000.0, -2000.0]), 5.0, 1.0), [1, 0])


def choose(candidates, dev_labels):
    """Train on four good emails without a word and one spam with it; dev has one of each kind.

    With smoothing below 1/2, the word makes an email spam. With 2 or more, the prior wins.
    """
    train = np.array([[0.0], [0.0], [0.0], [0.0], [1.0]]), np.array([0, 0, 0, 0, 1])
    dev = np.array([[0.0], [1.0]]), np.array(dev_labels)
    return choose_smoothing(np.array(candidates), *train, *dev)


@weight(5)
def test_choose_smoothing():
    """Dev decides, even against the model that fits train best."""
    assert_matches(choose([5.0, 0.1], dev_labels=[0, 1]), 0.1)
    assert_matches(choose([0.1, 5.0, 0.2], dev_labels=[0, 0]), 5.0)


@weight(1)
def test_choose_smoothing_ties():
    """Of candidates that tie, the earliest wins."""
    assert_matches(choose([5.0, 0.2, 0.1, 0.3], dev_labels=[0, 1]), 0.2)
    assert_matches(choose([7.0, 0.1, 9.0, 5.0], dev_labels=[0, 0]), 7.0)


@weight(4)
def test_precision_and_recall():
    """Precision is about the flagged emails, and recall about the spam."""
    labels = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 0])
    assert_matches(
        precision_and_recall(labels, np.array([1, 1, 1, 0, 0, 1, 0, 0, 0, 0])), (0.75, 0.6)
    )
    assert_matches(precision_and_recall(labels, np.ones(10, dtype=int)), (0.5, 1))


@weight(1)
def test_precision_and_recall_nothing_to_count():
    """0/0 is 0, and a single email is enough to count."""
    assert_matches(precision_and_recall(np.array([1, 0]), np.array([0, 0])), (0, 0))
    assert_matches(precision_and_recall(np.array([0, 0]), np.array([1, 0])), (0, 0))
    assert_matches(precision_and_recall(np.array([1, 0]), np.array([1, 0])), (1, 1))


@weight(4)
def test_filter_emails_equal_costs():
    """When both mistakes cost 1, the filter is right on at least 82% of real emails."""
    reordered = np.r_[53:-1:-1, 54:58]  # the words may come in any order
    for old, new in [(OLD, NEW), (OLD[:, reordered], NEW[::-1, reordered])]:
        check_cost(new[:, -1], decisions_of(filter_emails, old, new, 1.0), 1.0)


@weight(3)
def test_filter_emails_protects_good_mail():
    """The filter grows more careful when losing good mail costs more."""
    bold, careful = (decisions_of(filter_emails, OLD, NEW, cost) for cost in (1.0, 50.0))
    check_cost(NEW[:, -1], bold, 1.0)
    check_caution(bold, careful)
    check_cost(NEW[:, -1], decisions_of(filter_emails, OLD, NEW, 5.0), 5.0)
