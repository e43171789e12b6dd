"""A naive Bayes spam filter, from raw rows to a decision that respects costs.

Class 0 is good mail and class 1 is spam. `frequencies` has shape (M, W): a row for each of M >= 1
emails and a column for each of W >= 1 words. A word is present in an email if its frequency is
above 0, however little. `labels` is an integer array of shape (M,). Do not round results. Arrays
arrive as NumPy arrays, and every function must leave its arguments unchanged.
"""

import numpy as np


def remove_duplicates(rows: np.ndarray) -> np.ndarray:
    """Return the first copy of each row, in the order in which they stand in `rows`.

    `rows` is a 2-D array with at least one row. Two rows are copies only if they are exactly equal
    in every column, the last one included.

    >>> remove_duplicates(np.array([[5, 1], [2, 0], [5, 1], [5, 0]])).tolist()
    [[5, 1], [2, 0], [5, 0]]
    """
    raise NotImplementedError


def split_emails(rows: np.ndarray, dev_every: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `(train, dev)`, two 2-D arrays of rows, with no row in both or twice in one.

    First drop the copies, as `remove_duplicates` does. Of the rows that remain, those at positions
    0, `dev_every`, 2 * `dev_every` and so on go to dev, and the others to train. Both keep their
    order. `dev_every` is at least 2, and at least two rows remain.

    >>> train, dev = split_emails(np.array([[5, 1], [5, 1], [2, 0], [7, 0], [3, 1]]), 3)
    >>> train.tolist(), dev.tolist()
    ([[2, 0], [7, 0]], [[5, 1], [3, 1]])
    """
    raise NotImplementedError


def fit_model(
    frequencies: np.ndarray, labels: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate `(prior, word_likelihood)` by counting emails. Both classes occur in `labels`.

    The prior has shape (2,) and is the plain share of each class, with no smoothing.

    `word_likelihood` has shape (2, W), is indexed [y, w] and holds P(word w is present | Y = y), so
    its rows need not sum to 1. For each class and word there are two counts: the emails with the
    word and those without it. Add `smoothing`, which is at least 0 and need not be whole, to both.

    >>> prior, word_likelihood = fit_model(np.array([[0.0], [0.0], [0.3], [2.5]]),
    ...                                    np.array([0, 0, 1, 1]), 1.0)
    >>> prior.tolist(), word_likelihood.tolist()
    ([0.5, 0.5], [[0.25], [0.75]])
    """
    raise NotImplementedError


def spam_log_odds(
    prior: np.ndarray, word_likelihood: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    """Return the natural logarithm of P(spam | email) / P(good | email), with shape (M,).

    `prior` has shape (2,). `word_likelihood` has shape (2, W) and is indexed [y, w]. Every entry of
    both is strictly between 0 and 1. Words are independent given the class, and an absent word is
    evidence too. W may be as large as 3,000.

    >>> odds = spam_log_odds(np.array([0.5, 0.5]), np.array([[0.2], [0.8]]), np.array([[1.5], [0]]))
    >>> np.round(np.exp(odds), 6).tolist()
    [4.0, 0.25]
    """
    raise NotImplementedError


def flag_spam(
    log_odds: np.ndarray, false_positive_cost: float, false_negative_cost: float
) -> np.ndarray:
    """Return the decision of least risk for each email, 1 to flag it or 0 to keep it: shape (M,).

    `log_odds` has shape (M,), is as `spam_log_odds` gives it, and may reach thousands either side
    of 0. Flagging good mail costs `false_positive_cost` and keeping spam `false_negative_cost`;
    both are above 0. Right decisions cost nothing. If the two risks tie, keep the email.

    >>> flag_spam(np.log([0.5, 3.0, 8.0]), 5.0, 1.0).tolist()
    [0, 0, 1]
    """
    raise NotImplementedError


def choose_smoothing(
    candidates: np.ndarray,
    train_frequencies: np.ndarray,
    train_labels: np.ndarray,
    dev_frequencies: np.ndarray,
    dev_labels: np.ndarray,
) -> float:
    """Return the smoothing in `candidates` whose model makes the fewest errors on dev.

    Fit each model on train alone, as `fit_model` does, and give each dev email its more probable
    class; no email is a toss-up. `candidates` holds one or more numbers above 0, in any order. Of
    those that tie, the earliest in the array wins. Both classes occur in `train_labels`.

    >>> train = np.array([[0.0], [0.0], [0.0], [1.0]]), np.array([0, 0, 0, 1])
    >>> dev = np.array([[0.0], [1.0]]), np.array([0, 1])
    >>> float(choose_smoothing(np.array([10.0, 0.5]), *train, *dev))
    0.5
    """
    raise NotImplementedError


def precision_and_recall(labels: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
    """Return the share of flagged emails that are spam, and the share of spam that is flagged.

    Both arguments are integer arrays of 0s and 1s, with shape (M,). 0/0 is 0.

    >>> shares = precision_and_recall(np.array([1, 1, 0, 0, 0]), np.array([1, 0, 1, 1, 1]))
    >>> [float(share) for share in shares]
    [0.25, 0.5]
    """
    raise NotImplementedError


def filter_emails(
    rows: np.ndarray, new_emails: np.ndarray, false_positive_cost: float
) -> np.ndarray:
    """Learn a filter from `rows`, and return its decision, 0 or 1, for each new email: shape (M,).

    `rows` holds 1,000 to 3,500 rows of Spambase, copies included: 54 frequencies, 3 measures of
    capital letters, and the label. `new_emails` has shape (M, 57), with no label. Learn from `rows`
    alone: the 54 frequency columns may come in another order, the same in both arguments, and the
    numbers in `new_emails` may have been blurred by up to 3%. A 0 always stays 0.

    Flagging good mail costs `false_positive_cost`, from 1 to 50, and keeping spam costs 1. Any
    method earns full marks if, on several hundred new emails:

    - at a cost of 1, its decisions cost at most 0.18 per email;
    - at a cost of 5, they cost at most 0.35 per email;
    - at a cost of 50, it flags fewer emails than at a cost of 1.

    The functions above are enough. If you use random numbers, fix their seed.

    >>> from spambase import load_emails
    >>> rows = load_emails()
    >>> decisions = filter_emails(rows[:2000], rows[2000:, :-1], 1.0)
    >>> bool(np.mean(decisions != rows[2000:, -1]) <= 0.18)
    True
    """
    raise NotImplementedError
