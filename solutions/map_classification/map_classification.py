"""Reference solution: MAP classification."""

import numpy as np


def _normalised(table: np.ndarray, axis: int) -> np.ndarray:
    totals = table.sum(axis=axis, keepdims=True)
    return np.divide(table, totals, out=np.zeros(table.shape), where=totals != 0)


def joint_distribution(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    return prior[:, None] * likelihood


def evidence(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    return joint_distribution(prior, likelihood).sum(axis=0)


def posterior(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    return _normalised(joint_distribution(prior, likelihood), axis=0)


def map_rule(prior: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    return joint_distribution(prior, likelihood).argmax(axis=0)


def estimate_model(
    values: np.ndarray, labels: np.ndarray, n_values: int, n_classes: int, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.zeros((n_classes, n_values))
    np.add.at(counts, (labels, values), 1)
    return counts.sum(axis=1) / len(labels), _normalised(counts + smoothing, axis=1)


def classify_sequence(prior: np.ndarray, likelihood: np.ndarray, values: np.ndarray) -> int:
    with np.errstate(divide="ignore"):  # log(0) is -inf, which rightly rules a class out
        scores = np.log(prior) + np.log(likelihood)[:, values].sum(axis=1)
    return int(scores.argmax())
