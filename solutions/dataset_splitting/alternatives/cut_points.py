"""Gives each item a part's number, from cut points that are rounded down; uses the global seed."""

import numpy as np


def part_numbers(n, dev_fraction, test_fraction):
    cuts = int(n * (1 - dev_fraction - test_fraction)), int(n * (1 - test_fraction))
    return np.digitize(np.random.rand(n).argsort(), cuts)


def as_split(numbers):
    return tuple(np.where(numbers == part)[0].astype(np.uint32) for part in range(3))


def split_indices(n, dev_fraction, test_fraction, seed):
    return stratified_split(np.zeros(n, dtype=int), dev_fraction, test_fraction, seed)


def stratified_split(labels, dev_fraction, test_fraction, seed):
    np.random.seed(seed)
    numbers = np.empty(len(labels))
    for label, size in enumerate(np.bincount(labels)):
        numbers[labels == label] = part_numbers(size, dev_fraction, test_fraction)
    return as_split(numbers)


def group_split(groups, dev_fraction, test_fraction, seed):
    np.random.seed(seed)
    ids, ranks = np.unique(groups, return_inverse=True)
    return as_split(part_numbers(len(ids), dev_fraction, test_fraction)[ranks])


def find_leaks(train_rows, test_rows):
    distances = np.abs(test_rows[:, None, :] - train_rows[None, :, :]).sum(axis=2)
    return np.unique(np.nonzero(distances == 0)[0])


def select_and_evaluate(classifiers, dev_x, dev_y, test_x, test_y):
    guesses = np.array([classifier(dev_x) for classifier in classifiers])
    index = np.argsort(-(guesses == dev_y).sum(axis=1), kind="stable")[0]
    print("The winner is", index)
    return np.array([index, np.average(classifiers[index](test_x) == test_y)])
