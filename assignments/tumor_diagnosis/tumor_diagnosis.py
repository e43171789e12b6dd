"""Diagnosis by minimum risk, with normal class models and the option of a referral.

Class 0 is benign and class 1 is malignant. Decision 0 is "benign", 1 is "malignant" and 2 is "refer
to a specialist". `features` has shape (M, F): a row for each of M >= 1 cases and a column for each
of F >= 1 measurements. `labels` and `decisions` are integer arrays of shape (M,). Do not round
results. Arrays arrive as NumPy arrays, and every function must leave its arguments unchanged.
"""

import numpy as np


def fit_normals(
    features: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `(prior, means, stds)`: a normal curve for each class and measurement.

    The prior has shape (2,) and is the share of each class. `means` and `stds` have shape (2, F)
    and are indexed [y, f]. A standard deviation divides by the number of cases in the class, not by
    one less, and has nothing added to it. Every measurement varies within each class.

    >>> fitted = fit_normals(np.array([[1.0], [3.0], [4.0], [10.0]]), np.array([0, 0, 1, 1]))
    >>> [part.tolist() for part in fitted]
    [[0.5, 0.5], [[2.0], [7.0]], [[1.0], [3.0]]]
    """
    raise NotImplementedError


def log_likelihoods(means: np.ndarray, stds: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the natural logarithm of each case's density in each class: shape (2, M), [y, case].

    `means` and `stds` have shape (2, F) and are indexed [y, f]; every std is above 0. Measurements
    are normal, and independent given the class. Keep every factor of the density, constants too.
    A case may lie 1,000 standard deviations from a mean.

    >>> table = log_likelihoods(np.array([[0.0], [2.0]]), np.ones((2, 1)), np.array([[0.0]]))
    >>> np.round(table, 4).tolist()
    [[-0.9189], [-2.9189]]
    """
    raise NotImplementedError


def case_posterior(prior: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    """Return P(Y = y | case), with shape (2, M), indexed [y, case].

    `prior` has shape (2,), and both entries are above 0. `log_likelihood` has shape (2, M), as
    `log_likelihoods` gives it. Its entries are finite, but may be thousands either side of 0, and
    thousands apart. A probability below 1e-12 may be returned as 0.

    >>> table = case_posterior(np.array([0.75, 0.25]), np.array([[-2000.0], [-2000.0]]))
    >>> np.round(table, 6).tolist()
    [[0.75], [0.25]]
    """
    raise NotImplementedError


def referral_loss(
    false_positive_cost: float, false_negative_cost: float, referral_cost: float
) -> np.ndarray:
    """Return the loss matrix, with shape (3, 2), indexed [decision, true class].

    Calling a benign tumor malignant costs `false_positive_cost`, and calling a malignant one benign
    costs `false_negative_cost`. A right diagnosis costs nothing. A referral costs `referral_cost`,
    whatever the tumor is. Costs need not be whole.

    >>> referral_loss(5.0, 20.0, 1.0).tolist()
    [[0.0, 20.0], [5.0, 0.0], [1.0, 1.0]]
    """
    raise NotImplementedError


def decide(posterior: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """Return the decision of least risk for each case, with shape (M,).

    `posterior` has shape (2, M) and is indexed [y, case]. `loss` has shape (3, 2) and is indexed
    [decision, true class]. Its entries may be any numbers, not only those that `referral_loss`
    gives. Of decisions that tie, the lowest wins.

    >>> loss = np.array([[0.0, 20.0], [5.0, 0.0], [1.0, 1.0]])
    >>> decide(np.array([[0.99, 0.7, 0.1], [0.01, 0.3, 0.9]]), loss).tolist()
    [0, 2, 1]
    """
    raise NotImplementedError


def operating_point(labels: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
    """Return `(sensitivity, specificity)`, counting a referral as a positive result.

    Sensitivity is the share of malignant cases with decision 1 or 2. Specificity is the share of
    benign cases with decision 0. If a class does not occur, its share is 0.

    >>> point = operating_point(np.array([1, 1, 0, 0]), np.array([1, 2, 2, 0]))
    >>> [float(share) for share in point]
    [1.0, 0.5]
    """
    raise NotImplementedError


def screening_precision(labels: np.ndarray, decisions: np.ndarray, prevalence: float) -> float:
    """Return P(malignant | positive result) if the same test screened another population.

    The test keeps the sensitivity and specificity that `operating_point` finds in `labels` and
    `decisions`; both classes occur there. `prevalence`, from 0 to 1 inclusive, is the share of the
    new population that is malignant. If no result there would be positive, return 0.

    >>> labels, decisions = np.array([1, 1, 0, 0]), np.array([1, 2, 2, 0])
    >>> round(float(screening_precision(labels, decisions, 0.01)), 4)
    0.0198
    """
    raise NotImplementedError


def diagnose(
    train_features: np.ndarray, train_labels: np.ndarray, features: np.ndarray, loss: np.ndarray
) -> np.ndarray:
    """Return the decision of least risk for each row of `features`, with shape (M,).

    Fit the model to the training cases as `fit_normals` does, prior included, and use every
    column. `loss` is as for `decide`.

    >>> train = np.array([[1.0], [3.0], [7.0], [9.0]]), np.array([0, 0, 1, 1])
    >>> loss = np.array([[0.0, 20.0], [5.0, 0.0], [1.0, 1.0]])
    >>> diagnose(*train, np.array([[2.0], [5.0], [8.0]]), loss).tolist()
    [0, 2, 1]
    """
    raise NotImplementedError
