"""Generated inputs. Each maker takes a RandomState and returns the arguments of several calls."""

import numpy as np

# (decisions, classes, values). Square shapes let a transposed table go through without an error.
TWO_BY_TWO = [(2, 2, 2), (2, 2, 5), (2, 2, 20)]
SQUARE = [(2, 2, 2), (2, 2, 6), (3, 3, 3), (3, 3, 8), (5, 5, 5)]
OBLONG = [(3, 2, 8), (2, 3, 8), (4, 2, 1), (1, 3, 4), (6, 3, 12), (3, 5, 12)]


def _loss(rng, n_decisions, n_classes, lowest):
    """Losses from `lowest` up span 20. With None, only mistakes cost anything."""
    if lowest is None:
        return _loss(rng, n_decisions, n_classes, 1) * (1 - np.eye(n_decisions, n_classes))
    return rng.uniform(lowest, lowest + 20, (n_decisions, n_classes)).round(2)


def _weights(rng, n_classes, n_values):
    return rng.uniform(0.1, 1, (n_classes, n_values)) ** 3


def rules(rng, shapes, lowest=0):
    calls = []
    for n_decisions, n_classes, n_values in shapes:
        joint, loss = _weights(rng, n_classes, n_values), _loss(rng, n_decisions, n_classes, lowest)
        calls.append((rng.randint(n_decisions, size=n_values), joint / joint.sum(), loss))
    return calls


def rare_rules(rng):
    """A class near 1e-9 with a loss to match, an impossible value, and whole-number losses."""
    calls = []
    for rule, joint, loss in rules(rng, SQUARE[1:4]):
        joint[-1] *= 1e-9
        joint[:, rng.randint(len(rule))] = 0
        loss[:, -1] *= 1e9
        calls.append((rule, joint / joint.sum(), loss.astype(np.int64)))
    return calls


def _is_clear(posterior, loss):
    """Correct methods round differently, so the best decision must lead by a margin."""
    return bool(np.all(np.diff(np.sort(loss @ posterior, axis=0)[:2], axis=0) > 1e-3))


def _choice(rng, shape, lowest):
    """Return a problem whose rule uses more than one decision, if it can."""
    n_decisions, n_classes, n_values = shape
    while True:
        weights = _weights(rng, n_classes, n_values)
        posterior, loss = weights / weights.sum(axis=0), _loss(rng, n_decisions, n_classes, lowest)
        used = len(set((loss @ posterior).argmin(axis=0)))
        if _is_clear(posterior, loss) and used >= min(2, n_decisions, n_values):
            return posterior, loss


def choices(rng, shapes, lowest=0):
    return [_choice(rng, shape, lowest) for shape in shapes]


def rare_choices(rng):
    """A class near 1e-9 with a whole-number loss to match, and an impossible value."""
    calls = []
    for posterior, loss in choices(rng, SQUARE[1:4]):
        while True:
            rare, dear = posterior.copy(), rng.randint(1, 2000, loss.shape).astype(np.int64)
            rare[-1] *= 1e-9
            rare[0] += 1 - rare.sum(axis=0)
            dear[:, -1] *= 10**9
            if _is_clear(rare, dear):
                break
        calls.append((np.insert(rare, rng.randint(rare.shape[1]), 0, axis=1), dear))
    return calls


def tied_choice(rng, n_decisions):
    """Every decision has a twin. Sixteenths and whole losses keep the arithmetic exact."""
    while True:
        posterior = rng.multinomial(16, [1 / 3] * 3, size=6).T / 16
        loss = rng.randint(-5, 20, (n_decisions, 3)).astype(float)
        if _is_clear(posterior, loss):
            return posterior, loss[rng.permutation(np.repeat(np.arange(n_decisions), 2))]


def costs(rng, spread):
    """Two costs, each within a factor of about 10 ** spread of 1."""
    return tuple(float(cost) for cost in 10 ** rng.uniform(-spread, spread, 2))


def extreme_costs(rng):
    cost, whole = rng.uniform(1, 9), int(rng.randint(2, 300))
    tiny = cost * 1e-9
    return [(0.0, cost), (cost, 0.0), (cost, cost), (whole, 7), (tiny, 1.0), (tiny, 3e-9)]
