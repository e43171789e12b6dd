"""How often a rule is wrong, and how often even the best rule must be.

Classes y are the integers 0..K-1 and observed values x are 0..N-1. A probability may be tiny, or
exactly 0; do not round results. Arrays arrive as NumPy arrays, and every function must leave its
arguments unchanged.
"""

import numpy as np


def error_probability(rule: np.ndarray, joint: np.ndarray) -> float:
    """Return P(rule(X) != Y), whether or not `rule` is a good rule.

    `rule` is an integer array of shape (N,): the class guessed for each x. `joint` has shape (K, N)
    and holds P(X = x, Y = y) at [y, x].

    >>> float(error_probability(np.array([1, 0]), np.array([[0.5, 0.125], [0.125, 0.25]])))
    0.75
    """
    raise NotImplementedError


def bayes_error_rate(joint: np.ndarray) -> float:
    """Return the least error probability that any rule can have.

    `joint` has shape (K, N), for any K >= 2, and holds P(X = x, Y = y) at [y, x]. Some classes or
    values may have probability 0.

    >>> float(bayes_error_rate(np.array([[0.5, 0.125], [0.125, 0.25]])))
    0.25
    """
    raise NotImplementedError


def majority_error_rate(joint: np.ndarray) -> float:
    """Return the error probability of ignoring x and always guessing the likeliest class.

    `joint` has shape (K, N), for any K >= 2, and holds P(X = x, Y = y) at [y, x].

    >>> float(majority_error_rate(np.array([[0.5, 0.125], [0.125, 0.25]])))
    0.375
    """
    raise NotImplementedError


def gaussian_boundaries(priors: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
    """Return the points where the posteriors of two normal classes cross, in ascending order.

    Each argument has shape (2,). Class y has the prior `priors[y]`, and its values are normal with
    mean `means[y]` and standard deviation `stds[y]`. Priors and standard deviations are positive,
    and the priors sum to 1.

    The result is a 1-D array of no, one or two points, each right to 1e-6, relative or absolute.
    Identical curves give none. The tests avoid curves that barely touch, and standard deviations
    that differ only slightly.

    >>> points = gaussian_boundaries(np.full(2, 0.5), np.array([1.0, 5.0]), np.array([2.0, 2.0]))
    >>> np.round(points, 4).tolist()
    [3.0]
    """
    raise NotImplementedError


def gaussian_bayes_error(priors: np.ndarray, means: np.ndarray, stds: np.ndarray) -> float:
    """Return the least error probability of any rule for two normal classes.

    The arguments are those of `gaussian_boundaries`. The classes may lie anywhere on the line, in
    either order, with no, one or two boundaries. The result must be within 1e-4 of the truth, so
    careful numerical integration will do.

    >>> error = gaussian_bayes_error(np.full(2, 0.5), np.array([1.0, 5.0]), np.array([2.0, 2.0]))
    >>> round(float(error), 3)
    0.159
    """
    raise NotImplementedError
