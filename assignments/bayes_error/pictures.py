"""Pictures for the report. The grader calls these with a case that failed."""

from statistics import NormalDist

import numpy as np

from grader.testing import Curve, Mark, Plot


def draw_gaussian_boundaries(args, expected, actual):
    truth = [Mark("true boundary", x, role="expected") for x in _points(expected)]
    yours = [Mark("your boundary", x, role="actual") for x in _points(actual)[:4]]
    caption = "The higher curve is the more probable class; a boundary is where they change places."
    return _weighted_curves(caption, *args, truth, yours)


def draw_gaussian_bayes_error(args, expected, actual):
    caption = "At each x the best rule picks the higher curve, and is wrong about the lower one."
    return _weighted_curves(caption, *args, [], [])


def _points(answer):
    """Return the finite numbers in an answer, which may be anything at all."""
    try:
        numbers = np.real(np.asarray(answer, dtype=complex)).ravel()
    except (TypeError, ValueError, OverflowError):
        return []
    return numbers[np.isfinite(numbers)].tolist()


def _weighted_curves(caption, priors, means, stds, truth, yours):
    bells = [np.linspace(m - 4 * s, m + 4 * s, 65) for m, s in zip(means, stds, strict=True)]
    grid = np.concatenate([*bells, [mark.x for mark in truth]])
    # A wild answer would squeeze the curves into a spike.
    near = [mark for mark in yours if abs(mark.x - grid.mean()) < 2 * np.ptp(grid)]
    if len(near) < len(yours):
        caption += " Your answer includes a point too far away to draw."
    xs = np.unique(np.r_[grid, [mark.x for mark in near]]).tolist()
    curves = [
        Curve(f"class {y}", xs, [float(prior * normal.pdf(x)) for x in xs])
        for y, (prior, normal) in enumerate(zip(priors, map(NormalDist, means, stds), strict=True))
    ]
    return Plot(caption, "x", "prior × density", curves, truth + near)
