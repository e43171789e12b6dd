"""Split data so that a classifier's score can be trusted.

A *split* is three 1-D arrays of integer indices, `(train, dev, test)`. Every split must be:

- complete: each sample's index is in exactly one part, once;
- shuffled: which samples a part holds is random (their order within it does not matter);
- repeatable: the same `seed` gives the same parts, and another seed gives other ones. A seed is
  an integer that is not negative, and 0 is a seed like any other.

`dev_fraction` and `test_fraction` are each a fraction of the whole. Either may be 0, and they sum
to less than 1. A size must be less than 1 away from its exact share, so round as you like; train
takes the rest. Any split with these properties is right.

Arrays arrive as NumPy arrays, and every function must leave its arguments unchanged.
"""

from collections.abc import Callable, Sequence

import numpy as np

Split = tuple[np.ndarray, np.ndarray, np.ndarray]
Classifier = Callable[[np.ndarray], np.ndarray]


def split_indices(n: int, dev_fraction: float, test_fraction: float, seed: int) -> Split:
    """Return a complete, shuffled, repeatable split `(train, dev, test)` of the indices 0..n-1.

    The sizes of dev and test are each less than 1 away from their fraction of `n`.

    >>> [len(part) for part in split_indices(8, 0.25, 0.125, seed=0)]
    [5, 2, 1]
    """
    raise NotImplementedError


def stratified_split(
    labels: np.ndarray, dev_fraction: float, test_fraction: float, seed: int
) -> Split:
    """Return a complete, shuffled, repeatable split whose sizes hold within each class.

    `labels[i]` is the class of sample i, an integer from 0 up. The labels come in any order, and
    some classes may be absent. The parts hold indices into `labels`. Of each class, dev and test
    each get a number of samples that is less than 1 away from their fraction of that class.

    >>> labels = np.array([0, 0, 1, 0, 1, 0, 0, 1, 0, 0, 1, 0])
    >>> train, dev, test = stratified_split(labels, 0.25, 0.25, seed=0)
    >>> sorted(labels[dev].tolist())
    [0, 0, 1]
    """
    raise NotImplementedError


def group_split(groups: np.ndarray, dev_fraction: float, test_fraction: float, seed: int) -> Split:
    """Return a complete, shuffled, repeatable split that keeps each group in one part.

    `groups[i]` is the integer id of the group (say, the patient) that sample i belongs to. Ids need
    not be consecutive, nor a group's samples adjacent. The parts hold indices into `groups`.
    The fractions count groups, not samples: dev and test each get a number of groups that is less
    than 1 away from their fraction of all the groups.

    >>> groups = np.array([7, 7, 3, 9, 3, 7, 5])
    >>> [len(set(groups[part])) for part in group_split(groups, 0.25, 0.25, seed=0)]
    [2, 1, 1]
    """
    raise NotImplementedError


def find_leaks(train_rows: np.ndarray, test_rows: np.ndarray) -> np.ndarray:
    """Return the indices, ascending, of the rows of `test_rows` that also occur in `train_rows`.

    Both are 2-D arrays of finite numbers, with one dtype and the same number of columns. Either may
    have no rows, or repeated ones. Two rows match if they are exactly equal in every column. Each
    leaked index is listed once; with no leaks, the 1-D result is empty.

    >>> find_leaks(np.array([[1, 2], [3, 4]]), np.array([[3, 4], [2, 1], [3, 4]])).tolist()
    [0, 2]
    """
    raise NotImplementedError


def select_and_evaluate(
    classifiers: Sequence[Classifier],
    dev_x: np.ndarray,
    dev_y: np.ndarray,
    test_x: np.ndarray,
    test_y: np.ndarray,
) -> tuple[int, float]:
    """Choose the classifier that is most accurate on dev; return `(its index, its test accuracy)`.

    A classifier is called with a 2-D array of rows and returns an array with a label for each.
    `dev_y` and `test_y` are the true labels of the rows `dev_x` and `test_x`. There is at least one
    classifier, and at least one row in each set. Accuracy is a proportion, and of classifiers that
    tie on dev, the one with the lowest index wins.

    Only the winner may be called on the test rows, and only once.

    >>> classifiers = [lambda rows: rows[:, 0], lambda rows: rows[:, 1]]
    >>> dev_x, test_x = np.array([[0, 1], [1, 0]]), np.array([[1, 1], [0, 1]])
    >>> index, score = select_and_evaluate(
    ...     classifiers, dev_x, np.array([1, 0]), test_x, np.array([1, 0])
    ... )
    >>> int(index), float(score)
    (1, 0.5)
    """
    raise NotImplementedError
