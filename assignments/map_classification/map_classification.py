"""Bayes' rule, and the classifier that picks the most probable class.

Classes y are the integers 0..K-1 and observed values x are 0..N-1. `prior` has shape (K,) and holds
P(Y = y). `likelihood` has shape (K, N), is indexed [y, x] and holds P(X = x | Y = y), so each of
its rows sums to 1. A probability may be tiny, or exactly 0; do not round results. Arrays arrive as
NumPy arrays, and every function must leave its arguments unchanged.
"""

import numpy as np


def joint_distribution(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return P(X = x, Y = y), with shape (K, N), indexed [y, x].

    `prior` has shape (K,). `likelihood` has shape (K, N) and is indexed [y, x].

    >>> joint_distribution(np.array([0.75, 0.25]), np.array([[0.5, 0.5], [0.0, 1.0]])).tolist()
    [[0.375, 0.375], [0.0, 0.25]]
    """
    raise NotImplementedError


def evidence(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return P(X = x) for every value x, with shape (N,).

    `prior` has shape (K,). `likelihood` has shape (K, N) and is indexed [y, x].

    >>> evidence(np.array([0.75, 0.25]), np.array([[0.5, 0.5], [0.0, 1.0]])).tolist()
    [0.375, 0.625]
    """
    raise NotImplementedError


def posterior(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return P(Y = y | X = x), with shape (K, N), indexed [y, x].

    `prior` has shape (K,). `likelihood` has shape (K, N) and is indexed [y, x]. An impossible x,
    one whose probability is exactly 0, gives a column of zeros. A very rare x is not impossible.

    >>> table = posterior(np.array([0.75, 0.25]), np.array([[0.5, 0.5], [0.0, 1.0]]))
    >>> np.round(table, 6).tolist()
    [[1.0, 0.6], [0.0, 0.4]]
    """
    raise NotImplementedError


def map_rule(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return the most probable class given each value x, with shape (N,).

    `prior` has shape (K,). `likelihood` has shape (K, N) and is indexed [y, x]. Of classes that
    tie, the lowest wins. All classes tie for an impossible x, so it gets class 0.

    >>> map_rule(np.array([0.6, 0.4]), np.array([[0.8, 0.2], [0.1, 0.9]])).tolist()
    [0, 1]
    """
    raise NotImplementedError


def estimate_model(
    values: np.ndarray, labels: np.ndarray, n_values: int, n_classes: int, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate `(prior, likelihood)` by counting, from at least one sample.

    Sample i has the value `values[i]` and the class `labels[i]`; both are integer arrays. Some
    values and classes may never occur.

    The prior has shape (n_classes,) and is the plain share of each class, with no smoothing.

    The likelihood has shape (n_classes, n_values) and is indexed [y, x]. Add `smoothing`, which is
    at least 0 and need not be whole, to the count in each cell; then make each row sum to 1.
    A class with no samples and no smoothing gets a row of zeros.

    >>> prior, likelihood = estimate_model(np.array([0, 0]), np.array([1, 1]), 2, 2, 1.0)
    >>> prior.tolist(), likelihood.tolist()
    ([0.0, 1.0], [[0.5, 0.5], [0.75, 0.25]])
    """
    raise NotImplementedError


def classify_sequence(prior: np.ndarray, likelihood: np.ndarray, values: np.ndarray) -> int:
    """Return the most probable class after seeing all of `values`.

    `prior` has shape (K,). `likelihood` has shape (K, N) and is indexed [y, x]. `values` is an
    integer array of 0 to 5,000 observations, which are independent given the class. A call
    may take 2 seconds, which is ample for floats but not for exact fractions. The order of the
    observations does not matter: a class that is far behind halfway through may still win.

    Either table may hold zeros. A class is ruled out, whatever else speaks for it, if its prior is
    0 or it cannot produce one of the observed values. Of classes that tie, the lowest wins; if all
    are ruled out, they all tie.

    >>> coins = np.array([[0.5, 0.5], [0.1, 0.9]])
    >>> int(classify_sequence(np.array([0.8, 0.2]), coins, np.array([1, 1, 1])))
    1
    """
    raise NotImplementedError
