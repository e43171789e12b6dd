"""Maximises utility with einsum; returns np.matrix, floats for indices and 0-d arrays."""

import numpy as np


def zero_one_loss(n_classes):
    return np.matrix(~np.identity(n_classes, dtype=bool), dtype=int)


def risk_of_rule(rule, joint, loss):
    return np.array(np.einsum("xd,dy,yx->", np.eye(len(loss))[rule], loss, joint))


def conditional_risk(posterior, loss):
    return np.matrix(np.einsum("dy,yx->dx", loss, posterior))


def min_risk_rule(posterior, loss):
    utility = loss.max(axis=0) - loss
    return np.argmax(posterior.T @ utility.T, axis=1).astype(float)


def decision_threshold(false_positive_cost, false_negative_cost):
    with np.errstate(divide="ignore"):
        log_odds = np.log(false_positive_cost) - np.log(false_negative_cost)
    return 1 / (1 + np.exp(-log_odds))
