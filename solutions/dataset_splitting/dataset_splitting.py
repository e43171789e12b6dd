"""Reference solution: train, dev and test."""

from collections.abc import Callable, Sequence

import numpy as np

Split = tuple[np.ndarray, np.ndarray, np.ndarray]
Classifier = Callable[[np.ndarray], np.ndarray]


def _cut(items: np.ndarray, dev_fraction: float, test_fraction: float) -> Split:
    n_dev, n_test = round(len(items) * dev_fraction), round(len(items) * test_fraction)
    dev, test, train = np.split(items, [n_dev, n_dev + n_test])
    return train, dev, test


def split_indices(n: int, dev_fraction: float, test_fraction: float, seed: int) -> Split:
    return _cut(np.random.RandomState(seed).permutation(n), dev_fraction, test_fraction)


def stratified_split(
    labels: np.ndarray, dev_fraction: float, test_fraction: float, seed: int
) -> Split:
    order = np.random.RandomState(seed).permutation(len(labels))
    cuts = [_cut(order[labels[order] == y], dev_fraction, test_fraction) for y in np.unique(labels)]
    train, dev, test = map(np.concatenate, zip(*cuts, strict=True))
    return train, dev, test


def group_split(groups: np.ndarray, dev_fraction: float, test_fraction: float, seed: int) -> Split:
    ids = np.unique(groups)
    parts = split_indices(len(ids), dev_fraction, test_fraction, seed)
    train, dev, test = (np.flatnonzero(np.isin(groups, ids[part])) for part in parts)
    return train, dev, test


def find_leaks(train_rows: np.ndarray, test_rows: np.ndarray) -> np.ndarray:
    seen = set(map(tuple, train_rows.tolist()))
    return np.flatnonzero([tuple(row) in seen for row in test_rows.tolist()])


def select_and_evaluate(
    classifiers: Sequence[Classifier],
    dev_x: np.ndarray,
    dev_y: np.ndarray,
    test_x: np.ndarray,
    test_y: np.ndarray,
) -> tuple[int, float]:
    winner = int(np.argmax([np.mean(classifier(dev_x) == dev_y) for classifier in classifiers]))
    return winner, float(np.mean(classifiers[winner](test_x) == test_y))
