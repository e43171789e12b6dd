"""Confusion matrices, and the numbers that summarise them.

Classes are the integers 0..K-1. With two classes, 1 is the positive one (ill, spam), and a
confusion matrix reads [[TN, FP], [FN, TP]]. Results are proportions, not percentages, and are not
rounded. Arrays arrive as NumPy arrays, and every function must leave its arguments unchanged.
"""

import numpy as np


def confusion_matrix(y_true: np.ndarray, y_pred: np.ndarray, n_classes: int) -> np.ndarray:
    """Count how often each true class was given each prediction.

    `y_true` and `y_pred` are integer arrays of one length, which may be 0. The result has shape
    (n_classes, n_classes) and is indexed [true, predicted], even when a class is absent from
    either array or from both.

    >>> confusion_matrix(np.array([0, 0, 0, 1]), np.array([0, 1, 1, 1]), 2).tolist()
    [[1, 2], [0, 1]]
    """
    raise NotImplementedError


def accuracy(confusion: np.ndarray) -> float:
    """Return the share of all samples that were classified rightly.

    `confusion` has shape (K, K), is indexed [true, predicted] and counts at least one sample.

    >>> float(accuracy(np.array([[5, 1], [1, 1]])))
    0.75
    """
    raise NotImplementedError


def error_rate(confusion: np.ndarray) -> float:
    """Return the share of all samples that were classified wrongly.

    `confusion` has shape (K, K), is indexed [true, predicted] and counts at least one sample.

    >>> float(error_rate(np.array([[5, 1], [1, 1]])))
    0.25
    """
    raise NotImplementedError


def chance_accuracy(confusion: np.ndarray) -> float:
    """Return the accuracy of always guessing the commonest true class.

    `confusion` has shape (K, K), is indexed [true, predicted] and counts at least one sample.

    >>> float(chance_accuracy(np.array([[3, 2], [1, 2]])))
    0.625
    """
    raise NotImplementedError


def precision(confusion: np.ndarray, positive: int = 1) -> float:
    """Return the share of the predictions of class `positive` that were right.

    `confusion` has shape (K, K), for any K >= 2, and is indexed [true, predicted]. All other
    classes count as negative. If `positive` was never predicted, return 0.

    >>> float(precision(np.array([[5, 2], [1, 3]])))
    0.6
    """
    raise NotImplementedError


def recall(confusion: np.ndarray, positive: int = 1) -> float:
    """Return the share of the samples of class `positive` that were recognised.

    `confusion` has shape (K, K), for any K >= 2, and is indexed [true, predicted]. All other
    classes count as negative. If no sample truly is of class `positive`, return 0.

    >>> float(recall(np.array([[5, 2], [1, 3]])))
    0.75
    """
    raise NotImplementedError


def specificity(confusion: np.ndarray, positive: int = 1) -> float:
    """Return the share of the negative samples that were not predicted to be `positive`.

    `confusion` has shape (K, K), for any K >= 2, and is indexed [true, predicted]. All other
    classes together are the negative class, so taking one of them for another is no error here.
    If there are no negative samples, return 0.

    >>> float(specificity(np.array([[8, 2], [1, 3]])))
    0.8
    """
    raise NotImplementedError


def f1_score(confusion: np.ndarray, positive: int = 1) -> float:
    """Return the harmonic mean of the precision and the recall of class `positive`.

    `confusion` has shape (K, K), for any K >= 2, and is indexed [true, predicted]. All other
    classes count as negative. Every 0/0 counts as 0, so with no true positives the score is 0.

    >>> round(float(f1_score(np.array([[5, 3], [1, 2]]))), 6)
    0.5
    """
    raise NotImplementedError


def balanced_accuracy(confusion: np.ndarray) -> float:
    """Return the mean recall over the classes that occur in the truth.

    `confusion` has shape (K, K), is indexed [true, predicted] and counts at least one sample.
    A class with no true samples is left out of the mean, even if it was predicted.

    >>> float(balanced_accuracy(np.array([[6, 2], [1, 1]])))
    0.625
    """
    raise NotImplementedError


def positive_predictive_value(prevalence: float, sensitivity: float, specificity: float) -> float:
    """Return the probability that someone who tests positive is ill.

    `prevalence` is P(ill), `sensitivity` is P(positive | ill) and `specificity` is
    P(negative | healthy). Each lies between 0 and 1, ends included. If nobody can test positive,
    return 0.

    >>> round(float(positive_predictive_value(0.01, 0.8, 0.904)), 4)
    0.0776
    """
    raise NotImplementedError
