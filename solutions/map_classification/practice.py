"""Practice inputs. They are not secret: students see the first one that they fail."""

import cases
import numpy as np

from grader.testing import practice

MODELS = [
    ([0.9, 0.1], [[0.8, 0.2], [0.4, 0.6]]),
    ([0.4, 0.6], [[0.9, 0.1], [0.3, 0.7]]),
    ([0.7, 0.3], [[0.5, 0.4, 0.1], [0.1, 0.6, 0.3]]),
    ([0.2, 0.5, 0.3], [[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]]),
    ([0.5, 0.3, 0.2], [[0.1, 0.7, 0.2], [0.6, 0.3, 0.1], [0.2, 0.1, 0.7]]),
    ([0.5, 0.5], [[0.2, 0.8], [0.2, 0.8]]),
    ([0.2, 0.4, 0.4], [[0.8, 0.2], [0.3, 0.7], [0.3, 0.7]]),
    ([0.4, 0.6], [[1.0, 0.0], [0.5, 0.5]]),
    ([0.3, 0.7], [[0.8, 0.2, 0.0], [0.1, 0.9, 0.0]]),
    ([0.0, 1.0], [[0.6, 0.4], [1.0, 0.0]]),
    ([0.1, 0.9], [[1.0], [1.0]]),
    ([0.6, 0.4], [[1 - 1e-9, 1e-9], [1 - 3e-9, 3e-9]]),
    ([0.6, 0.4], [[1.0, 1e-20], [1.0, 3e-20]]),
]


@practice(of=("joint_distribution", "evidence", "posterior", "map_rule"))
def models(rng):
    for prior, likelihood in MODELS:
        yield np.array(prior), np.array(likelihood)
    yield from cases.models(rng, [(3, 3), (4, 1), (2, 9), (4, 4)])
    yield cases.zeros(rng, 3)


@practice(of="estimate_model")
def samples(rng):
    for values, labels, n_values, n_classes in [
        ([0, 1, 1, 0], [0, 0, 0, 1], 2, 2),
        ([0, 1, 2, 2, 1], [1, 0, 1, 1, 1], 3, 2),
        ([0, 1, 1, 0, 1], [2, 0, 1, 2, 2], 2, 3),
        ([0, 1, 0], [0, 1, 1], 3, 2),
        ([0, 1, 1], [0, 0, 0], 2, 2),
        ([2], [1], 3, 3),
    ]:
        for smoothing in (0.0, 1.0, 0.5):
            yield np.array(values), np.array(labels), n_values, n_classes, smoothing
    yield rng.randint(4, size=20), rng.randint(3, size=20), 4, 3, 2.0
    yield np.repeat([0, 1], [290, 10]), np.repeat([0, 1], [295, 5]), 2, 2, 1.0


@practice(of="classify_sequence")
def sequences(rng):
    for index, values in [
        (0, [1]),
        (0, [1, 1, 1]),
        (0, [1, 1, 1, 0, 0]),
        (1, [0, 0, 1]),
        (1, [1, 0, 0, 0]),
        (4, [0, 2, 2]),
        (4, [0, 0, 1]),
        (1, []),
        (5, [1]),
        (6, [1]),
        (7, [0, 0]),
        (7, [0, 0, 0, 1]),
        (9, [0, 0]),
        (8, [2]),
        (11, [1]),
        (7, [1] + [0] * 60),
        (7, [0] * 150 + [1]),
    ]:
        prior, likelihood = MODELS[index]
        yield np.array(prior), np.array(likelihood), np.array(values, dtype=int)
    yield np.array([0.1, 0.9]), np.array([[1.0, 0.0], [0.5, 0.5]]), np.array([0])
    for length, n_classes in [(2, 2), (4, 3), (6, 5)]:
        yield cases.short_sequence(rng, length, n_classes)
        yield cases.outweighed_prior(rng, length, n_classes)
    dice = np.array([[0.1, 0.1, 0.8], [0.2, 0.3, 0.5], [0.3, 0.3, 0.4]])
    # Products underflow on the second only; scaled-up ones overflow on the first already.
    for repeats in (100, 300):
        yield np.array([0.5, 0.3, 0.2]), dice, np.tile([0, 1, 2], repeats)
    yield np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]]), np.repeat([0, 1], [800, 900])
