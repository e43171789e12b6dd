"""Generated inputs. Each maker takes a RandomState and returns the arguments of several calls."""

from math import ceil, floor

import numpy as np

# Sixteenths of a multiple of 16 divide exactly, in floating point too.
EXACT = [(0.25, 0.125), (0.125, 0.5), (0.375, 0.25), (0.0625, 0.3125)]
ROUNDED = [(0.1, 0.2), (0.15, 0.15), (0.3, 0.1), (0.2, 0.45), (0.05, 0.3), (0.29, 0.33)]
EMPTY = [(0.0, 0.25), (0.25, 0.0), (0.0, 0.0)]


def is_fair(n, dev, test):
    """Say whether every way of rounding, of the sizes or of the cuts between them, qualifies."""
    for to_int in (floor, ceil, round):
        n_dev, n_test = to_int(n * dev), to_int(n * test)
        held_out, train = to_int(n * (dev + test)), to_int(n * (1 - dev - test))
        dev_end, test_start = to_int(n * (1 - dev - test + dev)), to_int(n * (1 - test))
        dev_sizes = n_dev, held_out - n_test, dev_end - train, test_start - train
        test_sizes = n_test, held_out - n_dev, n - dev_end, n - test_start
        errors = [size - n * dev for size in dev_sizes] + [size - n * test for size in test_sizes]
        if max(map(abs, errors)) > 0.999 or n_dev + n_test > n:
            return False
    return True


def _size(rng, fractions, low, high):
    while True:
        n = int(rng.randint(low, high))
        if fractions in EXACT:
            n = 16 * ceil(n / 16)
        if is_fair(n, *fractions):
            return n


def seed(rng):
    # Small, because right solutions derive further seeds from it, and NumPy's must fit 32 bits.
    return int(rng.randint(100, 100_000))


def seeds(rng):
    """Return neighbours, 0, and the usual stand-ins for a missing seed."""
    first = seed(rng)
    return first, first + 1, 0, 1, 42


def counts(rng, settings, low=5, high=400):
    return [(_size(rng, pair, low, high), *pair, seed(rng)) for pair in settings]


def labels(rng, settings, low=4, high=60, gaps=False):
    """Two to five classes of unequal sizes, sometimes sorted. With `gaps`, some are absent."""
    calls = []
    for turn, pair in enumerate(settings):
        count = 2 + turn % 4
        classes = np.sort(rng.choice(6, count, replace=False)) if gaps else np.arange(count)
        ordered = np.repeat(classes, [_size(rng, pair, low, high) for _ in classes])
        calls.append((ordered if turn % 3 == 1 else rng.permutation(ordered), *pair, seed(rng)))
    return calls


def groups(rng, settings, low=5, high=60):
    """Groups of very unequal sizes, with scattered ids; sometimes adjacent."""
    calls = []
    for turn, pair in enumerate(settings):
        ids = rng.permutation(np.cumsum(rng.randint(1, 9, _size(rng, pair, low, high))))
        adjacent = np.repeat(ids, rng.choice([1, 1, 1, 2, 2, 8], len(ids)))
        calls.append((adjacent if turn % 3 == 1 else rng.permutation(adjacent), *pair, seed(rng)))
    return calls


def rows(rng, n_columns):
    """Few different numbers, so that many rows nearly match; some are repeated on each side."""
    train, fresh = rng.randint(1, 5, (2, 4 * n_columns, n_columns))
    copied = train[rng.randint(len(train), size=3)]
    test = np.vstack([fresh, copied, copied[:1], copied[:, ::-1], fresh[:1]])
    return np.vstack([train, copied[:2]]), rng.permutation(test)


def distinct_rows(rng, n_columns):
    return tuple(rng.permutation(np.unique(table, axis=0)) for table in rows(rng, n_columns))


def tricky_rows(rng):
    """Return near misses, digits that run together, a long table, no leaks and no rows."""
    train = rng.uniform(-1, 1, (6, 3))
    near = train.copy()
    near[np.arange(6), np.arange(6) % 3] += 1e-9
    digits = np.array([[1, 23], [45, 6]]), rng.permutation([[12, 3], [4, 56], [45, 6]])
    many = rng.randint(30, size=(40, 2)), rng.randint(30, size=(300, 2))
    many[1][-1] = many[0][-1]
    return [
        (train, rng.permutation(np.vstack([near, train[:3]]))),
        digits,
        many,
        (train, train[::-1].copy()),
        (train, train + 2),
        (train[:0], train),
        (train, train[:0]),
    ]


def contests(rng, tied=False):
    """Return check_choice's arguments. Each place wins in turn, and a loser is best on test."""
    calls = []
    for count, winner in [(2, 0), (3, 1), (4, 3), (6, 2), (1, 0)]:
        n_dev, n_test = (int(n) for n in rng.choice(np.arange(12, 300), 2, replace=False))
        # A lead of one row is lost on anyone who rounds.
        best = int(rng.randint(2, n_dev + 1))
        dev_right = [best - 1, *rng.randint(best, size=count - 1).tolist()]
        dev_right[winner] = best
        if tied:
            dev_right[winner:] = [best] * (count - winner)
        test_right = np.roll(np.sort(rng.choice(n_test + 1, count, replace=False)), winner)
        calls.append((dev_right, test_right.tolist(), winner, n_dev, n_test))
    return calls
