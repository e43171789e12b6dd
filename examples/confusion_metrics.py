"""An example of a student's work in progress: mostly right, with some typical mistakes."""

import numpy as np


def confusion_matrix(y_true, y_pred, n_classes):
    counts = np.zeros((n_classes, n_classes), dtype=int)
    for i in range(len(y_true)):
        counts[y_pred[i], y_true[i]] += 1
    return counts


def accuracy(confusion):
    return np.trace(confusion) / np.sum(confusion)


def error_rate(confusion):
    return 1 - accuracy(confusion)


def chance_accuracy(confusion):
    class_sizes = np.sum(confusion, axis=1)
    return np.max(class_sizes) / np.sum(class_sizes)


def precision(confusion, positive=1):
    tp = int(confusion[positive, positive])
    predicted = int(np.sum(confusion[:, positive]))
    return tp / predicted


def recall(confusion, positive=1):
    tp = confusion[positive, positive]
    actual = np.sum(confusion[positive, :])
    if actual == 0:
        return 0.0
    return tp / actual


def specificity(confusion, positive=1):
    negatives = np.sum(confusion) - np.sum(confusion[positive, :])
    fp = np.sum(confusion[:, positive]) - confusion[positive, positive]
    if negatives == 0:
        return 0.0
    return (negatives - fp) / negatives


def f1_score(confusion, positive=1):
    p = precision(confusion, positive)
    r = recall(confusion, positive)
    if p + r == 0:
        return 0.0
    return 2 * p * r / (p + r)


def balanced_accuracy(confusion):
    raise NotImplementedError


def positive_predictive_value(prevalence, sensitivity, specificity):
    ill_and_positive = prevalence * sensitivity
    healthy_and_positive = (1 - prevalence) * (1 - specificity)
    if ill_and_positive + healthy_and_positive == 0:
        return 0.0
    return ill_and_positive / (ill_and_positive + healthy_and_positive)


if __name__ == "__main__":
    print(accuracy(np.array([[5, 1], [1, 1]])))
