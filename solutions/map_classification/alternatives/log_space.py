"""Logarithms and matrix products throughout; returns np.matrix, floats and 0-d arrays."""

import numpy as np

np.seterr(divide="ignore", invalid="ignore")


def log_joint(prior, likelihood):
    return (np.log(likelihood).T + np.log(prior)).T


def joint_distribution(prior, likelihood):
    return np.matrix(np.exp(log_joint(prior, likelihood)))


def evidence(prior, likelihood):
    return np.exp(np.logaddexp.reduce(log_joint(prior, likelihood)))


def posterior(prior, likelihood):
    logs = log_joint(prior, likelihood)
    return np.nan_to_num(np.exp(logs - np.logaddexp.reduce(logs)))


def map_rule(prior, likelihood):
    return np.argmin(-log_joint(prior, likelihood), axis=0).astype(float)


def estimate_model(values, labels, n_values, n_classes, smoothing):
    classes = np.eye(n_classes)[labels]
    counts = classes.T @ np.eye(n_values)[values]
    totals = classes.sum(axis=0) + n_values * smoothing
    return classes.mean(axis=0), np.nan_to_num((counts + smoothing) / totals[:, None])


def classify_sequence(prior, likelihood, values):
    seen, times = np.unique(values, return_counts=True)
    return np.array(np.argmax(np.log(prior) + np.log(likelihood[:, seen]) @ times))
