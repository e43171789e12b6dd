"""Practice inputs. They are not secret: students see the first one that they fail."""

import cases
import numpy as np

from grader.testing import practice

JOINTS = [
    [[0.4, 0.2], [0.1, 0.3]],
    [[0.1, 0.2], [0.4, 0.3]],
    [[0.35, 0.05, 0.0], [0.15, 0.2, 0.25]],
    [[0.3, 0.1], [0.15, 0.2], [0.2, 0.05]],
    [[0.2, 0.05, 0.05], [0.1, 0.25, 0.1], [0.05, 0.05, 0.15]],
    [[0.2], [0.5], [0.3]],
    [[0.6, 0.0], [0.0, 0.4]],
    [[0.3, 0.2], [0.3, 0.2]],
    [[0.5, 0.0, 0.1], [0.1, 0.0, 0.3]],
    [[0.0, 0.0], [0.7, 0.3]],
    [[0.5, 0.5 - 3e-9], [1e-9, 2e-9]],
]
SHAPES = [(2, 5), (3, 4), (4, 4), (5, 3)]


@practice(of="error_probability")
def rules(rng):
    guesses = [[0, 1], [1, 0], [1, 0, 1], [2, 0], [1, 1, 0], [2], [0, 1], [1, 1], [0, 0, 1]]
    for rule, joint in zip([*guesses, [0, 1], [0, 0]], JOINTS, strict=True):
        yield np.array(rule), np.array(joint)
    yield from cases.with_rules(rng, cases.joints(rng, SHAPES))[:5]


@practice(of=("bayes_error_rate", "majority_error_rate"))
def joints(rng):
    for joint in JOINTS:
        yield (np.array(joint),)
    yield from cases.joints(rng, SHAPES)


@practice(of="gaussian_boundaries", abs=1e-6)
def normals(rng):
    for priors, means, stds in [
        ([0.5, 0.5], [1, 3], [1, 1]),
        ([0.9, 0.1], [0, 3], [1, 1]),
        ([0.25, 0.75], [4, 0], [2, 2]),
        ([0.5, 0.5], [0, 0], [1, 3]),
        ([0.5, 0.5], [0, 2], [1, 2]),
        ([0.4, 0.6], [1, 0], [3, 1]),
        ([0.7, 0.3], [2, 1], [0.5, 1.5]),
        ([0.2, 0.8], [0, 0], [1, 2]),
        ([0.9, 0.1], [0, 1], [3, 1]),
        ([0.5, 0.5], [2, 2], [1, 1]),
        ([0.6, 0.4], [2, 2], [1, 1]),
        ([0.5, 0.5], [160, 180], [10, 15]),
        ([1 - 1e-9, 1e-9], [0, 7], [1, 1]),
    ]:
        yield np.array(priors), np.array(means, dtype=float), np.array(stds, dtype=float)
    yield cases.one_boundary(rng, 0.1)
    yield cases.two_boundaries(rng, 1)


@practice(of="gaussian_bayes_error", abs=1e-4)
def overlaps(rng):
    yield from normals(rng)
