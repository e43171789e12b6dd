"""Generated inputs. Each maker takes a RandomState and returns the arguments of one call."""

import numpy as np


def rows(rng, size, near_copies=True):
    """Copies far apart. `near_copies` differ only in the label, in order or by a hair."""
    words = rng.choice(300, (size + 2, size), replace=False) / 100
    pool = np.c_[words, rng.randint(2, size=size + 2)]
    relabelled, nudged = pool[0].copy(), pool[1].copy()
    relabelled[-1] = 1 - relabelled[-1]
    nudged[0] += 1e-9
    if near_copies:
        pool = np.vstack([pool, relabelled, nudged, pool[2, ::-1]])
    return (rng.permutation(np.vstack([pool, pool[rng.randint(len(pool), size=size + 3)]])),)


def rows_to_split(rng, size, near_copies=True):
    return *rows(rng, size, near_copies), int(rng.randint(2, 6))


def _emails(rng, word_likelihood, labels):
    present = rng.uniform(size=(len(labels), word_likelihood.shape[1])) < word_likelihood[labels]
    return present * rng.choice([0.01, 0.32, 1.0, 4.76], present.shape)


def sample(rng, n_emails, n_words, smoothing):
    """Classes of unequal size, where that is possible."""
    labels = rng.permutation(np.arange(n_emails) % 3 == 0).astype(int) ^ rng.randint(2)
    return _emails(rng, rng.uniform(0.1, 0.9, (2, n_words)), labels), labels, smoothing


def extreme_sample(rng, smoothing):
    """Counts above 255, a word in no email, and one that is barely there in all of them."""
    frequencies, labels, _ = sample(rng, 900, 4, smoothing)
    frequencies[:, :2] = 0, 1e-9
    return frequencies, labels, smoothing


def scoring(rng, n_emails, n_words):
    spam, word_likelihood = rng.uniform(0.05, 0.45), rng.uniform(0.02, 0.98, (2, n_words))
    labels = np.arange(n_emails) % 2
    return rng.permutation([spam, 1 - spam]), word_likelihood, _emails(rng, word_likelihood, labels)


def rare_scoring(rng):
    """A prior, a likelihood and a frequency near 1e-9."""
    _, word_likelihood, frequencies = scoring(rng, 4, 3)
    word_likelihood[0, 0] *= 1e-9
    frequencies[:2, 0] = 1e-9, 0
    return np.array([1 - 1e-9, 1e-9]), word_likelihood, frequencies


def flagging(rng, spread):
    """Log odds on both sides of the threshold: some near it, but none too near."""
    costs = 10 ** rng.uniform(-spread, spread, 2)
    gaps = np.outer([-1, 1], [0.01, 0.3, 2, 9]) * rng.uniform(1, 2, (2, 4))
    return rng.permutation(np.log(costs[0] / costs[1]) + gaps.ravel()), *map(float, costs)


def extreme_flagging(rng):
    """A tie, log odds that overflow as odds, and costs that are whole numbers."""
    cost = int(rng.randint(1, 300))
    return rng.permutation([0, 1e-4, -1e-4, *rng.uniform(800, 3000, 2) * [1, -1]]), cost, cost


def _errors(candidates, train, dev):
    """Return each candidate's errors on dev, or None if some email is nearly a toss-up."""
    classes = [train[0][train[1] == y] > 0 for y in (0, 1)]
    extra, scores = candidates[:, None, None], []
    for members in classes:
        chance = (members.sum(axis=0) + extra) / (len(members) + 2 * extra)
        scores.append(
            np.log(np.where(dev[0] > 0, chance, 1 - chance)).sum(2) + np.log(len(members))
        )
    lead = scores[1] - scores[0]
    return None if abs(lead).min() < 1e-6 else ((lead > 0) != dev[1]).sum(axis=1)


def choice(rng, n_words, tied=False):
    """A choice that would come out otherwise if it were made on train, or with dev in the model.

    The winner is not the first candidate. If `tied`, a later candidate does just as well.
    """
    while True:
        candidates = rng.permutation([0.01, 0.3, 1.0, 3.0, 10.0, 60.0])
        frequencies, labels, _ = sample(rng, 40, n_words, 0)
        train, dev = (frequencies[:14], labels[:14]), (frequencies[14:], labels[14:])
        if len(set(train[1])) < 2:
            continue
        pairs = (train, dev), (train, train), ((frequencies, labels), dev)
        honest, *others = (_errors(candidates, *pair) for pair in pairs)
        if honest is None or any(other is None for other in others):
            continue
        is_tied = np.sum(honest == honest.min()) > 1
        if is_tied == tied and honest.argmin() not in (0, *(other.argmin() for other in others)):
            return candidates, *train, *dev


def tied_choices(rng):
    """Both orders of a tie, so that neither the least nor the greatest always wins it."""
    candidates, *parts = choice(rng, 4, tied=True)
    return [(candidates, *parts), (candidates[::-1].copy(), *parts), (candidates[:1], *parts)]


def outcomes(rng, size):
    """Four different counts of TN, FP, FN and TP."""
    counts = rng.permutation(size + rng.choice(4 * size + 4, 4, replace=False))
    cells = rng.permutation(np.repeat(np.arange(4), counts))
    return cells // 2, cells % 2


def empty_outcomes(rng):
    """Nothing flagged, no spam, neither, and then nothing wrong."""
    mixed = rng.permutation(np.arange(rng.randint(3, 9)) % 2)
    none = np.zeros_like(mixed)
    return [(mixed, none), (none, mixed), (none, none), (mixed, mixed)]
