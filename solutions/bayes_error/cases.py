"""Generated inputs. Each maker takes a RandomState and returns one call's arguments, or a list."""

import numpy as np

TWO_CLASSES = [(2, 2), (2, 1), (2, 3), (2, 5), (2, 9)]
MORE_CLASSES = [(3, 3), (3, 2), (4, 1), (3, 8), (5, 5), (6, 12)]


def joints(rng, shapes):
    tables = [rng.uniform(0.1, 1, shape) ** 2 for shape in shapes]
    return [(table / table.sum(),) for table in tables]


def extreme_joints(rng):
    """Return an impossible value, an absent class, a class near 1e-9, twins, and no overlap."""
    tables = rng.uniform(0.1, 1, (5, 3, 4))
    tables[0, :, rng.randint(4)] = 0
    tables[1, rng.randint(3)] = 0
    tables[2, rng.permutation(3)[:2]] *= 1e-9
    tables[3, 1:] = tables[3, 0] + 0.2
    tables[4] *= np.eye(3, 4)
    return [(table / table.sum(),) for table in tables]


def with_rules(rng, calls):
    """Give each joint distribution a rule at random, and then the best rule."""
    random = [(rng.randint(len(joint), size=joint.shape[1]), joint) for (joint,) in calls]
    return random + [(joint.argmax(axis=0), joint) for (joint,) in calls]


def _placed(rng, prior, gap, ratio, scale):
    """Return two classes `gap` first stds apart, in either order; `scale` sets the unit of x."""
    std, order = scale * rng.uniform(0.7, 1.5), rng.permutation(2)
    means = scale * rng.uniform(-3, 3) + np.array([0, gap * std * rng.choice([-1, 1])])
    return np.array([prior, 1 - prior])[order], means[order], np.array([std, ratio * std])[order]


def _lead(prior, gap, ratio):
    """The most by which the narrow class leads, in log odds. Near 0 the curves barely touch."""
    return np.log(ratio * prior / (1 - prior)) + gap**2 / (2 * (ratio**2 - 1))


def one_boundary(rng, scale):
    prior = rng.uniform(0.15, 0.4)
    return _placed(rng, prior, rng.uniform(1, 3), 1, scale)


def two_boundaries(rng, scale):
    """Both boundaries lie where there is enough probability for each to matter."""
    while True:
        prior, gap, ratio = rng.uniform(0.3, 0.8), rng.uniform(0.2, 1.2), rng.uniform(1.8, 3)
        if _lead(prior, gap, ratio) > 0.2:
            return _placed(rng, prior, gap, ratio, scale)


def both_orders(rng, scales):
    """Return two-boundary cases, each with the wide class first and with it second."""
    calls = [two_boundaries(rng, scale) for scale in scales]
    return calls + [tuple(array[::-1].copy() for array in call) for call in calls]


def no_boundary(rng, scale):
    while True:
        prior, gap, ratio = rng.uniform(0.03, 0.3), rng.uniform(0, 1), rng.uniform(1.5, 3)
        if _lead(prior, gap, ratio) < -0.2:
            return _placed(rng, prior, gap, ratio, scale)


def special_normals(rng):
    """Return identical curves, one shape under two priors, one mean, and a class near 1e-9."""
    return [
        _placed(rng, 0.5, 0, 1, 1),
        _placed(rng, rng.uniform(0.1, 0.4), 0, 1, 1),
        _placed(rng, rng.uniform(0.6, 0.9), 0, 1, 1),
        _placed(rng, 0.5, 0, rng.uniform(1.5, 3), 1),
        _placed(rng, rng.uniform(1, 9) * 1e-9, rng.uniform(6, 8), 1, 1),
    ]
