"""No algebra: boundaries by bisection, and the error by numerical integration."""

import numpy as np


def error_probability(rule, joint):
    return 1 - np.take_along_axis(joint, rule[None, :], axis=0).sum()


def bayes_error_rate(joint):
    seen = joint[:, joint.any(axis=0)]
    evidence = seen.sum(axis=0)
    return np.array(evidence @ (1 - seen / evidence).min(axis=0))


def majority_error_rate(joint):
    return min(error_probability(np.full(joint.shape[1], y), joint) for y in range(len(joint)))


def log_curves(x, priors, means, stds):
    z = (x[:, None] - means) / stds
    return np.log(priors / (stds * np.sqrt(2 * np.pi))) - z**2 / 2


def gaussian_boundaries(priors, means, stds):
    def winner(x):
        return log_curves(x, priors, means, stds).argmax(axis=1)

    # The grid is fine between the classes, and reaches thousands of deviations beyond them.
    grid = means.mean() + stds.min() * np.sinh(np.linspace(-10, 10, 2001))
    changes = np.flatnonzero(np.diff(winner(grid)))
    low, high = grid[changes], grid[changes + 1]
    for _ in range(40):
        middle = (low + high) / 2
        same = winner(middle) == winner(low)
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return tuple(low)


def gaussian_bayes_error(priors, means, stds):
    x, step = np.linspace(min(means - 8 * stds), max(means + 8 * stds), 4001, retstep=True)
    return np.exp(log_curves(x, priors, means, stds).min(axis=1)).sum() * step
