"""Reference solution: Bayes error."""

import math
from itertools import pairwise
from statistics import NormalDist

import numpy as np


def error_probability(rule: np.ndarray, joint: np.ndarray) -> float:
    return float(joint[np.arange(len(joint))[:, None] != rule].sum())


def bayes_error_rate(joint: np.ndarray) -> float:
    return error_probability(joint.argmax(axis=0), joint)


def majority_error_rate(joint: np.ndarray) -> float:
    return float(1 - joint.sum(axis=1).max())


def gaussian_boundaries(priors: np.ndarray, means: np.ndarray, stds: np.ndarray) -> np.ndarray:
    # The log of each weighted density is a parabola. Their difference is a x^2 + b x + c.
    (a0, b0, c0), (a1, b1, c1) = (
        (-1 / (2 * std**2), mean / std**2, math.log(prior / std) - mean**2 / (2 * std**2))
        for prior, mean, std in zip(priors, means, stds, strict=True)
    )
    a, b, c = a0 - a1, b0 - b1, c0 - c1
    if not a:
        return np.array([-c / b] if b else [])
    discriminant = b**2 - 4 * a * c
    if discriminant <= 0:
        return np.array([])
    root = math.sqrt(discriminant)
    return np.sort([(-b - root) / (2 * a), (-b + root) / (2 * a)])


def gaussian_bayes_error(priors: np.ndarray, means: np.ndarray, stds: np.ndarray) -> float:
    classes = list(zip(priors, map(NormalDist, means, stds), strict=True))
    edges = [-math.inf, *gaussian_boundaries(priors, means, stds), math.inf]
    # Between two boundaries one curve is the lower throughout, so it has the smaller area too.
    return float(
        sum(
            min(prior * (normal.cdf(right) - normal.cdf(left)) for prior, normal in classes)
            for left, right in pairwise(edges)
        )
    )
