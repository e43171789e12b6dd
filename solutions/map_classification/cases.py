"""Generated inputs. Each maker takes a RandomState and a size, and returns one call's arguments.

Correct methods round differently, so a winner leads by a clear margin or ties with its exact twin.
"""

import numpy as np

MARGIN = 0.01  # in log probability
# (classes, values). Square tables let a wrong axis broadcast, and oblong ones let a transpose show.
TWO_CLASSES = [(2, 2), (2, 3), (2, 12), (2, 20)]
MORE_CLASSES = [(3, 2), (3, 3), (4, 1), (4, 4), (3, 12), (6, 5)]


def _normalised(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def _shares(rng, *shape):
    return _normalised(rng.uniform(0.05, 1, shape))


def _log(table):
    with np.errstate(divide="ignore"):
        return np.log(table)


def _is_clear(scores):
    second, best = np.sort(scores, axis=0)[-2:]
    return np.all((best > second + MARGIN) | np.isneginf(best))


def _scores(prior, likelihood, values):
    return _log(prior) + _log(likelihood)[:, values].sum(axis=1)


def _model(rng, n_classes, n_values, scale=1):
    """Return a model with clear winners, its likelihood weighted by `scale` before normalising."""
    while True:
        prior = _shares(rng, n_classes)
        likelihood = _normalised(_shares(rng, n_classes, n_values) * scale)
        if _is_clear(_log(prior[:, None] * likelihood)):
            return prior, likelihood


def models(rng, shapes):
    return [_model(rng, *shape) for shape in shapes]


def rare_values(rng, n_classes):
    """Half of the values have probabilities near 1e-9 or 1e-20."""
    return _model(rng, n_classes, 8, rng.permutation([1, 1e-9, 1, 1e-20] * 2))


def zeros(rng, n_classes):
    """One value is impossible, another nearly so, and one class never occurs."""
    while True:
        prior, likelihood = _model(rng, n_classes, 6)
        absent, (impossible, only_absent, other) = rng.randint(n_classes), rng.permutation(6)[:3]
        prior[absent] = 0
        likelihood[:, impossible] = 0
        likelihood[np.arange(n_classes) != absent, only_absent] = 0
        likelihood[rng.randint(n_classes), other] = 0
        prior, likelihood = _normalised(prior), _normalised(likelihood)
        if _is_clear(_log(prior[:, None] * likelihood)):
            return prior, likelihood


def twins(rng, n_classes):
    """Every class has an exact twin somewhere."""
    prior, likelihood = _model(rng, n_classes, 6)
    order = rng.permutation(np.repeat(np.arange(n_classes), 2))
    return prior[order] / 2, likelihood[order]


def samples(rng, smoothings):
    calls = []
    for n_values, n_classes, count in [(2, 2, 15), (4, 2, 30), (3, 5, 60)]:
        for smoothing in smoothings:
            values = rng.randint(n_values, size=count)
            labels = rng.permutation(np.r_[:n_classes, rng.randint(n_classes, size=count)][:count])
            calls.append((values, labels, n_values, n_classes, smoothing))
    return calls


def many_samples(rng, smoothing):
    return rng.randint(2, size=1500), rng.randint(2, size=1500), 2, 2, smoothing


def unseen(rng):
    """Each class and each value is absent in turn; then there is a single sample."""
    calls = []
    for smoothing in (0.0, rng.uniform(0.1, 0.9)):
        for absent in range(3):
            values = rng.choice(np.delete(np.arange(4), absent + 1), 12)
            labels = rng.choice(np.delete(np.arange(3), absent), 12)
            calls.append((values, labels, 4, 3, smoothing))
        calls.append((rng.randint(4, size=1), rng.randint(3, size=1), 4, 3, smoothing))
    return calls


def short_sequence(rng, length, n_classes):
    """The prior matters: without it, another class would win."""
    while True:
        prior, likelihood = _model(rng, n_classes, rng.randint(2, 5))
        values = rng.randint(likelihood.shape[1], size=length)
        scores = _scores(prior, likelihood, values)
        if _is_clear(scores) and scores.argmax() != (scores - _log(prior)).argmax():
            return prior, likelihood, values


def outweighed_prior(rng, length, n_classes):
    """The observations win, but would not if the prior were counted once for each of them."""
    while True:
        prior, likelihood = _model(rng, n_classes, rng.randint(2, 5))
        values = rng.randint(likelihood.shape[1], size=length)
        scores = _scores(prior, likelihood, values)
        if _is_clear(scores) and scores.argmax() != (scores + (length - 1) * _log(prior)).argmax():
            return prior, likelihood, values


def long_sequences(rng):
    """Return 5,000 observations won by each class, and more whose first or last part misleads.

    The classes are alike, so none falls far behind. `comeback` tests that apart.
    """
    calls = []
    for sources in [(0, 0, 0), (1, 1, 1), (2, 2, 2), (2, 1, 1), (2, 2, 1)]:
        while True:
            prior = _shares(rng, 3)
            likelihood = _normalised(1 + 0.4 * np.eye(3, 4) + rng.uniform(0, 0.05, (3, 4)))
            stretches = zip(sources, (2000, 1000, 2000), strict=True)
            values = np.concatenate([rng.choice(4, n, p=likelihood[y]) for y, n in stretches])
            scores = _scores(prior, likelihood, values)
            if _is_clear(scores) and scores.argmax() == sources[1]:
                calls.append((prior, likelihood, values))
                break
    return calls


def comeback(rng, winner):
    """The winner of two classes first falls further behind than one float can be from another."""
    usual = rng.uniform(0.8, 0.95)
    likelihood = np.array([[usual, 1 - usual], [1 - usual, usual]])
    behind = rng.randint(1800, 2400)
    return _shares(rng, 2), likelihood, np.repeat([1 - winner, winner], [behind, behind + 100])


def ruled_out(rng, n_classes):
    """Yield sequences in which zeros do and do not apply to the class that is far ahead."""
    for favourite in range(n_classes):
        usual, never, other = rng.permutation(3)
        runner_up = (favourite + 1) % n_classes
        likelihood = np.zeros((n_classes, 3))
        likelihood[:, usual] = rng.uniform(0.05, 0.1, n_classes)
        likelihood[runner_up, usual] = 0.3
        likelihood[:, never] = 0.2
        likelihood[favourite, [usual, never]] = 0.9, 0
        likelihood[:, other] = 1 - likelihood.sum(axis=1)
        prior, run = _normalised(rng.uniform(1, 2, n_classes)), np.full(900, usual)
        yield prior, likelihood, run[:5]
        yield prior, likelihood, np.r_[run[:5], never]
        # No small stand-in for 0 outweighs so long a run.
        yield prior, likelihood, np.r_[never, run]
        yield _normalised(prior * (np.arange(n_classes) != favourite)), likelihood, run
        yield prior, likelihood, np.array([other, other, other, other])


def rare_observation(rng, n_classes):
    """The winner is decided among probabilities near 1e-9."""
    while True:
        prior, likelihood = rare_values(rng, n_classes)
        values = np.array([likelihood[0].argmin()])
        if _scores(prior, likelihood, values).argmax() not in (0, prior.argmax()):
            return prior, likelihood, values


def tied_sequence(rng, n_classes):
    # One observation, so that the order of a sum cannot part the twins.
    return *twins(rng, n_classes), rng.randint(6, size=1)


def no_observations(rng, n_classes):
    prior = _normalised(rng.permutation(n_classes) + 1.0)
    return prior, _shares(rng, n_classes, 3), np.zeros(0, dtype=int)


def impossible_sequence(rng, n_classes):
    """Each class is ruled out by one of the observations."""
    likelihood = _normalised(_shares(rng, n_classes, n_classes) * (1 - np.eye(n_classes)))
    return _shares(rng, n_classes), likelihood, rng.permutation(n_classes)
