import numpy as np


def joint(prior, likelihood):
    return prior[:, None] * likelihood


def evidence(prior, likelihood):
    return prior @ likelihood


def posterior(prior, likelihood):
    both = prior[:, None] * likelihood
    return both / both.sum(axis=0)


def map_rule(prior, likelihood):
    return np.argmax(prior[:, None] * likelihood, axis=0)


def bayes_error(table):
    return float(1 - table.max(axis=0).sum())


def conditional_risk(beliefs, loss):
    return loss @ beliefs


def confusion_matrix(y_true, y_pred, n_classes):
    counts = np.zeros((n_classes, n_classes), dtype=int)
    np.add.at(counts, (y_true, y_pred), 1)
    return counts


def accuracy(confusion):
    return float(np.trace(confusion) / confusion.sum())


def precision(confusion):
    return float(confusion[1, 1] / confusion[:, 1].sum())


def recall(confusion):
    return float(confusion[1, 1] / confusion[1].sum())
