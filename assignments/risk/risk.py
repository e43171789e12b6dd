"""Decisions when some mistakes cost more than others.

Classes y are the integers 0..K-1, observed values x are 0..N-1 and decisions are 0..D-1. `loss` has
shape (D, K) and is indexed [decision, true class]. D may differ from K, a right decision may have
a cost, and a negative loss is a gain. Do not round results. Arrays arrive as NumPy arrays, and
every function must leave its arguments unchanged.
"""

import numpy as np


def zero_one_loss(n_classes: int) -> np.ndarray:
    """Return the loss matrix that counts errors: a wrong decision costs 1 and a right one 0.

    There is one decision for each class, so the shape is (n_classes, n_classes), for any
    n_classes >= 1.

    >>> zero_one_loss(2).astype(int).tolist()
    [[0, 1], [1, 0]]
    """
    raise NotImplementedError


def risk_of_rule(rule: np.ndarray, joint: np.ndarray, loss: np.ndarray) -> float:
    """Return the expected loss of following `rule`, whether or not it is a good rule.

    `rule` is an integer array of shape (N,): the decision made for each x. `joint` has shape (K, N)
    and holds P(X = x, Y = y) at [y, x]. `loss` has shape (D, K) and is indexed
    [decision, true class]; D may differ from K, and any entry may be positive, 0 or negative.

    >>> joint = np.array([[0.5, 0.25], [0.125, 0.125]])
    >>> float(risk_of_rule(np.array([0, 1]), joint, np.array([[0.0, 8.0], [1.0, 0.0]])))
    1.25
    """
    raise NotImplementedError


def conditional_risk(posterior: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """Return the expected loss of each decision given each x: shape (D, N), indexed [decision, x].

    `posterior` has shape (K, N) and holds P(Y = y | X = x) at [y, x]. An impossible x has a column
    of zeros there, and so in the result. `loss` has shape (D, K) and is indexed
    [decision, true class]; D may differ from K, and any entry may be positive, 0 or negative.

    >>> posterior = np.array([[1.0, 0.75], [0.0, 0.25]])
    >>> conditional_risk(posterior, np.array([[0.0, 8.0], [1.0, 0.0]])).tolist()
    [[0.0, 2.0], [1.0, 0.75]]
    """
    raise NotImplementedError


def min_risk_rule(posterior: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """Return the decision of least expected loss for each x, with shape (N,).

    `posterior` has shape (K, N) and is indexed [y, x]. `loss` has shape (D, K) and is indexed
    [decision, true class]; D may differ from K, and any entry may be positive, 0 or negative.
    Of decisions that tie, the lowest wins. All tie for an impossible x, whose column is all zeros.

    >>> posterior = np.array([[1.0, 0.75], [0.0, 0.25]])
    >>> min_risk_rule(posterior, np.array([[0.0, 8.0], [1.0, 0.0]])).tolist()
    [0, 1]
    """
    raise NotImplementedError


def decision_threshold(false_positive_cost: float, false_negative_cost: float) -> float:
    """Return the P(Y = 1 | x) above which deciding 1 is cheaper than deciding 0.

    A false positive is deciding 1 when the truth is 0, and a false negative is deciding 0 when the
    truth is 1. Right decisions cost nothing. Neither cost is negative, and at most one is 0.

    >>> float(decision_threshold(1.0, 7.0))
    0.125
    """
    raise NotImplementedError
