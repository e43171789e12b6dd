"""Generated inputs. Each maker takes a RandomState and a size, and returns one call's arguments."""

import numpy as np


def labels(rng, n_classes):
    """Every class occurs in the truth and in the predictions."""
    further = rng.randint(n_classes, size=(2, rng.randint(2 * n_classes, 7 * n_classes)))
    y_true, y_pred = (rng.permutation(np.r_[:n_classes, row]) for row in further)
    return y_true, y_pred, n_classes


def absent_classes(rng, n_classes):
    """Yield labels that lack each class in turn: in the predictions, the truth, and both."""
    for absent in range(n_classes):
        others = np.delete(np.arange(n_classes), absent)
        y_true, y_pred, _ = labels(rng, n_classes)
        yield y_true, rng.choice(others, len(y_true)), n_classes
        yield rng.choice(others, len(y_true)), y_pred, n_classes
        yield rng.choice(others, len(y_true)), rng.choice(others, len(y_true)), n_classes


def many_labels(rng, count):
    return rng.randint(2, size=count), rng.randint(2, size=count), 2


def counts(rng, n_classes):
    """Return a matrix whose cells all differ, so that no two can be mixed up unseen."""
    cells = rng.choice(400, n_classes**2, replace=False) + 1
    return cells.reshape(n_classes, n_classes)


def matrix(rng, n_classes):
    return (counts(rng, n_classes),)


def extremes(rng):
    """Return all right, all wrong, one class only, one sample, and counts in the millions."""
    mixed = counts(rng, 3)
    right = np.diag(np.diag(mixed))
    one_class = mixed * np.array([[0], [0], [1]])
    lone = np.array([[0, 0], [0, 1]])
    return [(right,), (mixed - right,), (one_class,), (lone,), (mixed * 10_007 + 1,)]


def each_positive(rng):
    """Return every value of `positive` for 2, 3 and 4 classes, and the default for 5."""
    calls = [matrix(rng, 5)]
    for n_classes in (2, 3, 4):
        calls += [(counts(rng, n_classes), positive) for positive in range(n_classes)]
    return calls


def zero_counts(rng):
    """Return matrices in which each metric's numerator or denominator is 0, or barely not."""
    calls = []
    for n_classes in (2, 3):
        positive = int(rng.randint(n_classes))
        own = np.arange(n_classes) == positive
        row, column = own[:, None], own[None, :]
        for kept in (~column, ~row, row, ~(row & column), ~row & ~column, row == column):
            calls.append((counts(rng, n_classes) * kept, positive))
        calls.append((np.eye(n_classes, dtype=int), positive))
        calls.append((counts(rng, n_classes) * ~(row & column) + (row & column), positive))
    return calls


def empty_row(rng, n_classes):
    confusion = counts(rng, n_classes)
    confusion[rng.choice(n_classes, n_classes // 2, replace=False)] = 0
    return (confusion,)


def missed_class(rng, n_classes):
    """A class that occurs but is never predicted."""
    confusion = counts(rng, n_classes)
    confusion[:, rng.randint(n_classes)] = 0
    return (confusion,)


def screening(rng, rarity):
    """An illness whose prevalence is near 10 ** -rarity."""
    prevalence = rng.uniform(1, 9) * 10.0**-rarity
    return prevalence, rng.uniform(0.5, 0.99), rng.uniform(0.5, 0.99)


def certain_screening(rng):
    """Return every mix of 0, 1 and a rate in between."""
    prevalences, sensitivities, specificities = ((rate, 0.0, 1.0) for rate in screening(rng, 1))
    return [(b, h, s) for b in prevalences for h in sensitivities for s in specificities]
