"""Practice inputs. They are not secret: students see the first one that they fail."""

import cases
import numpy as np

from grader.testing import practice

TWO_CLASS_LOSSES = [
    [[0.0, 5.0], [1.0, 0.0]],
    [[0.0, 1.0], [6.0, 0.0]],
    [[3.0, 5.0], [4.0, 1.0]],
    [[-2.0, 3.0], [1.0, -6.0]],
    [[0.0, 8.0], [4.0, 0.0], [1.5, 1.5]],
]
THREE_CLASS_LOSSES = [
    [[0.0, 1.0, 8.0], [2.0, 0.0, 3.0], [6.0, 5.0, 0.0]],
    [[0.0, 2.0, 9.0], [3.0, 1.0, 0.0]],
]


@practice(of="zero_one_loss")
def sizes(rng):
    for n_classes in (2, 3, 4, 1, 5, 6, 7):
        yield (n_classes,)


@practice(of="risk_of_rule")
def rules(rng):
    for loss in TWO_CLASS_LOSSES:
        last = len(loss) - 1
        yield np.array([0, last]), np.array([[0.4, 0.2], [0.1, 0.3]]), np.array(loss)
        yield np.array([last, 0, 1]), np.array([[0.1, 0.2, 0.3], [0.25, 0.15, 0]]), np.array(loss)
    for loss in THREE_CLASS_LOSSES:
        joint = np.array([[0.3, 0.1, 0.0], [0.1, 0.2, 0.0], [0.05, 0.25, 0.0]])
        yield np.array([1, 0, 1]), joint, np.array(loss)
    yield from cases.rules(rng, [(3, 3, 3), (4, 2, 1), (1, 3, 4)], lowest=-10)
    yield cases.rare_rules(rng)[1]


@practice(of=("conditional_risk", "min_risk_rule"))
def choices(rng):
    for loss in TWO_CLASS_LOSSES:
        yield np.array([[0.9, 0.6], [0.1, 0.4]]), np.array(loss)
        yield np.array([[1.0, 0.7, 0.4, 0.1], [0.0, 0.3, 0.6, 0.9]]), np.array(loss)
    for loss in THREE_CLASS_LOSSES:
        yield np.array([[0.9, 0.4, 0.1], [0.1, 0.35, 0.1], [0.0, 0.25, 0.8]]), np.array(loss)
    yield np.array([[1.0, 0.25], [0.0, 0.75]]), np.array([[0.0, 4.0], [2.0, 1.0], [2.0, 1.0]])
    yield np.array([[0.5, 0.0], [0.5, 0.0]]), np.array([[1, 5], [2, 1]])
    yield np.array([[0.499, 0.501], [0.501, 0.499]]), np.array([[0.0, 1.0], [1.0, 0.0]])
    yield from cases.choices(rng, [(3, 3, 6), (4, 2, 1), (1, 3, 2), (4, 3, 8)], lowest=-10)
    yield cases.rare_choices(rng)[1]


@practice(of="decision_threshold")
def costs(rng):
    yield from [(1.0, 4.0), (3.0, 1.0), (2.0, 2.0), (5.0, 95.0), (0.5, 0.25), (2, 7), (300, 1)]
    yield from [(0.0, 2.0), (2.0, 0.0), (1.0, 1e9), (1e-9, 4e-9)]
    for spread in (1, 1, 2, 3):
        yield cases.costs(rng, spread)
