"""Matrix products and NaN for 0/0; returns np.matrix, float counts and 0-d arrays."""

import numpy as np

np.seterr(all="ignore")


def collapse(confusion, positive):
    """Merge all other classes into class 0."""
    sides = np.eye(2)[(np.arange(len(confusion)) == positive).astype(int)]
    return sides.T @ confusion @ sides


def recalls(confusion):
    return np.diag(confusion) / confusion.sum(axis=1)


def confusion_matrix(y_true, y_pred, n_classes):
    one_hot = np.eye(n_classes)
    return np.matrix(one_hot[y_true].T @ one_hot[y_pred])


def accuracy(confusion):
    return np.array(np.diag(confusion / confusion.sum()).sum())


def error_rate(confusion):
    return np.average(1 - np.eye(len(confusion)), weights=confusion)


def chance_accuracy(confusion):
    return np.float32(max((confusion / confusion.sum()) @ np.ones(len(confusion))))


def precision(confusion, positive=1):
    return np.nan_to_num(recalls(confusion.T))[positive]


def recall(confusion, positive=1):
    return np.nan_to_num(recalls(confusion))[positive]


def specificity(confusion, positive=1):
    return recall(collapse(confusion, positive), positive=0)


def f1_score(confusion, positive=1):
    return recall(confusion + confusion.T, positive)


def balanced_accuracy(confusion):
    return np.nanmean(recalls(confusion))


def positive_predictive_value(prevalence, sensitivity, specificity):
    rates = np.array([[specificity, 1 - specificity], [1 - sensitivity, sensitivity]])
    return precision(np.diag([1 - prevalence, prevalence]) @ rates)


if __name__ == "__main__":
    print(positive_predictive_value(0.01, 0.8, 0.904))
