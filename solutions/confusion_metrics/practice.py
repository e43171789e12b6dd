"""Practice inputs. They are not secret: students see the first one that they fail."""

import cases
import numpy as np

from grader.testing import practice

MATRICES = [
    [[4, 3], [1, 2]],
    [[1, 2], [4, 13]],
    [[90, 5], [2, 3]],
    [[5, 1, 0], [2, 6, 2], [3, 0, 1]],
    [[1, 2, 0], [3, 4, 1], [5, 6, 3]],
    [[8, 0], [2, 0]],
    [[7, 3], [0, 0]],
    [[0, 0], [2, 6]],
    [[5, 0], [0, 0]],
    [[0, 3], [2, 0]],
    [[1, 0], [0, 1]],
    [[3, 1, 0], [0, 0, 0], [1, 2, 2]],
    [[700, 300], [20, 480]],
    [[0, 0], [0, 1]],
]


@practice(of="confusion_matrix")
def labels(rng):
    for y_true, y_pred, n_classes in [
        ([0, 0, 1], [0, 1, 1], 2),
        ([0, 0, 1, 1], [0, 1, 1, 1], 2),
        ([0, 0, 0, 1], [0, 0, 1, 0], 2),
        ([0, 0, 0, 0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 0, 1, 1, 1, 1], 2),
        ([0, 1, 2, 2], [1, 1, 0, 2], 3),
        ([0, 1, 1], [0, 0, 0], 2),
        ([0, 0, 0], [0, 1, 1], 2),
        ([0, 0, 0], [0, 0, 0], 2),
        ([1], [1], 2),
        ([0, 2, 2], [2, 0, 2], 3),
        ([0, 1, 1], [1, 0, 1], 3),
        ([1, 2, 3], [3, 3, 1], 4),
        ([], [], 2),
    ]:
        yield np.array(y_true, dtype=int), np.array(y_pred, dtype=int), n_classes
    for n_classes in (3, 4, 5):
        yield cases.labels(rng, n_classes)
    yield np.repeat([0, 1], [300, 2]), np.repeat([0, 1], [299, 3]), 2


@practice(of=("accuracy", "error_rate", "chance_accuracy", "balanced_accuracy"))
def matrices(rng):
    for rows in MATRICES:
        yield (np.array(rows),)
    for n_classes in (2, 3, 4):
        yield cases.matrix(rng, n_classes)
    yield cases.empty_row(rng, 4)


@practice(of=("precision", "recall", "specificity", "f1_score"))
def one_class(rng):
    for rows in MATRICES:
        yield (np.array(rows),)
    for index, positive in [(0, 0), (3, 0), (3, 2), (4, 2), (7, 0), (8, 0)]:
        yield np.array(MATRICES[index]), positive
    for positive in (0, 1, 3):
        yield cases.counts(rng, 4), positive


@practice(of="positive_predictive_value")
def screenings(rng):
    yield from [
        (0.1, 0.9, 0.8),
        (0.2, 0.75, 0.9),
        (0.01, 0.9, 0.95),
        (0.5, 0.6, 0.7),
        (0.8, 0.7, 0.4),
        (0.001, 1.0, 0.95),
        (0.3, 0.6, 1.0),
        (0.3, 0.6, 0.0),
        (1.0, 0.7, 0.9),
        (0.0, 0.7, 0.9),
        (0.0, 0.7, 1.0),
        (0.3, 0.0, 1.0),
        (1.0, 0.0, 0.9),
        (1e-9, 0.9, 0.99),
    ]
    for rarity in (1, 2, 4):
        yield tuple(round(rate, rarity + 1) for rate in cases.screening(rng, rarity))
