"""Reference solution: confusion matrices and metrics."""

import numpy as np


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def confusion_matrix(y_true: np.ndarray, y_pred: np.ndarray, n_classes: int) -> np.ndarray:
    counts = np.zeros((n_classes, n_classes), dtype=int)
    np.add.at(counts, (y_true, y_pred), 1)
    return counts


def accuracy(confusion: np.ndarray) -> float:
    return float(np.trace(confusion) / confusion.sum())


def error_rate(confusion: np.ndarray) -> float:
    return 1 - accuracy(confusion)


def chance_accuracy(confusion: np.ndarray) -> float:
    return float(confusion.sum(axis=1).max() / confusion.sum())


def precision(confusion: np.ndarray, positive: int = 1) -> float:
    return _share(confusion[positive, positive], confusion[:, positive].sum())


def recall(confusion: np.ndarray, positive: int = 1) -> float:
    return _share(confusion[positive, positive], confusion[positive].sum())


def specificity(confusion: np.ndarray, positive: int = 1) -> float:
    negatives = np.delete(confusion, positive, axis=0)
    return _share(negatives.sum() - negatives[:, positive].sum(), negatives.sum())


def f1_score(confusion: np.ndarray, positive: int = 1) -> float:
    actual, predicted = confusion[positive].sum(), confusion[:, positive].sum()
    return _share(2 * confusion[positive, positive], actual + predicted)


def balanced_accuracy(confusion: np.ndarray) -> float:
    present = np.flatnonzero(confusion.sum(axis=1))
    return float(np.mean([recall(confusion, label) for label in present]))


def positive_predictive_value(prevalence: float, sensitivity: float, specificity: float) -> float:
    true_alarm = prevalence * sensitivity
    false_alarm = (1 - prevalence) * (1 - specificity)
    return _share(true_alarm, true_alarm + false_alarm)
