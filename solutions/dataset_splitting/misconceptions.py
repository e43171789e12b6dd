"""Known wrong answers.

For `find_leaks`, each docstring is the hint that a student reads. The other functions are graded by
their properties: `breaks` names the Mistake that a public test must raise, which has its own hint.
"""

import dataset_splitting as right
import numpy as np

from grader.testing import misconception


def _shuffled(n, seed):
    return np.random.RandomState(seed).permutation(n)


def _slices(order, dev_fraction, test_fraction):
    n_dev, n_test = int(len(order) * dev_fraction), int(len(order) * test_fraction)
    return order[n_dev + n_test :], order[:n_dev], order[n_dev : n_dev + n_test]


def _each_class(split, labels, *settings):
    members = [np.flatnonzero(labels == y) for y in np.unique(labels)]
    splits = [[own[part] for part in split(len(own), *settings)] for own in members]
    return tuple(map(np.concatenate, zip(*splits, strict=True)))


def _each_group(split, groups, *settings):
    ids = np.unique(groups)
    return tuple(np.flatnonzero(np.isin(groups, ids[part])) for part in split(len(ids), *settings))


def _scores(classifiers, rows, labels):
    return np.array([np.mean(classifier(rows) == labels) for classifier in classifiers])


@misconception(of="split_indices", breaks="parts_overlap")
def overlap_by_one(n, dev_fraction, test_fraction, seed):
    """One slice ends an index too late."""
    train, dev, test = right.split_indices(n, dev_fraction, test_fraction, seed)
    return np.r_[train, dev[:1]], dev, test


@misconception(of="split_indices", breaks="parts_overlap")
def minus_zero_slice(n, dev_fraction, test_fraction, seed):
    """`order[-0:]` is everything, not nothing."""
    order, n_dev, n_test = _shuffled(n, seed), int(n * dev_fraction), int(n * test_fraction)
    return order[n_dev : n - n_test], order[:n_dev], order[-n_test:]


@misconception(of="split_indices", breaks="samples_left_out")
def all_three_rounded_down(n, dev_fraction, test_fraction, seed):
    """Train is rounded down too, so the remainder is lost."""
    train, dev, test = _slices(_shuffled(n, seed), dev_fraction, test_fraction)
    return train[: int(n * (1 - dev_fraction - test_fraction))], dev, test


@misconception(of="split_indices", breaks="wrong_sizes")
def leftover_to_test(n, dev_fraction, test_fraction, seed):
    """Train and dev are rounded down, so test gets both remainders."""
    n_train = int(n * (1 - dev_fraction - test_fraction))
    return np.split(_shuffled(n, seed), [n_train, n_train + int(n * dev_fraction)])


@misconception(of="split_indices", breaks="wrong_sizes")
def dev_from_remainder(n, dev_fraction, test_fraction, seed):
    """Dev is a fraction of what is left once test has been taken."""
    return right.split_indices(n, dev_fraction * (1 - test_fraction), test_fraction, seed)


@misconception(of="split_indices", breaks="wrong_sizes")
def dev_and_test_swapped(n, dev_fraction, test_fraction, seed):
    """The parts come back as train, test, dev."""
    return right.split_indices(n, test_fraction, dev_fraction, seed)


@misconception(of="split_indices", breaks="not_shuffled")
def in_order(n, dev_fraction, test_fraction, seed):
    """The indices are cut as they stand."""
    return _slices(np.arange(n), dev_fraction, test_fraction)


@misconception(of="split_indices", breaks="not_shuffled")
def shuffled_after_cutting(n, dev_fraction, test_fraction, seed):
    """Only the order within each part is random."""
    parts = in_order(n, dev_fraction, test_fraction, seed)
    return tuple(map(np.random.RandomState(seed).permutation, parts))


@misconception(of="split_indices", breaks="seed_ignored")
def fixed_seed(n, dev_fraction, test_fraction, seed):
    """The generator always starts from 42."""
    return right.split_indices(n, dev_fraction, test_fraction, 42)


@misconception(of="split_indices", breaks="seed_ignored")
def unseeded(n, dev_fraction, test_fraction, seed):
    """The generator is never seeded."""
    return right.split_indices(n, dev_fraction, test_fraction, None)


@misconception(of="split_indices", breaks="seed_zero_ignored")
def zero_is_no_seed(n, dev_fraction, test_fraction, seed):
    """`if seed:` skips the seed 0."""
    return right.split_indices(n, dev_fraction, test_fraction, seed or None)


@misconception(of="stratified_split", breaks="not_stratified")
def ignores_labels(labels, dev_fraction, test_fraction, seed):
    """A plain split of all the samples."""
    return right.split_indices(len(labels), dev_fraction, test_fraction, seed)


@misconception(of="stratified_split", breaks="not_stratified")
def labels_out_of_step(labels, dev_fraction, test_fraction, seed):
    """The indices refer to a sorted copy of the labels."""
    return right.stratified_split(np.sort(labels), dev_fraction, test_fraction, seed)


@misconception(of="stratified_split", breaks="arguments_changed")
def labels_shuffled_in_place(labels, dev_fraction, test_fraction, seed):
    """The caller's labels are shuffled instead of the indices."""
    np.random.RandomState(seed).shuffle(labels)
    return _each_class(in_order, labels, dev_fraction, test_fraction, seed)


@misconception(of="stratified_split", breaks="not_shuffled")
def classes_in_order(labels, dev_fraction, test_fraction, seed):
    """Each class is cut as it stands."""
    return _each_class(in_order, labels, dev_fraction, test_fraction, seed)


@misconception(of="stratified_split", breaks="wrong_sizes")
def class_dev_from_remainder(labels, dev_fraction, test_fraction, seed):
    """Within each class, dev is a fraction of what test leaves."""
    return _each_class(dev_from_remainder, labels, dev_fraction, test_fraction, seed)


@misconception(of="stratified_split", breaks="seed_ignored")
def classes_with_fixed_seed(labels, dev_fraction, test_fraction, seed):
    """The seed is not passed on."""
    return right.stratified_split(labels, dev_fraction, test_fraction, 0)


@misconception(of="group_split", breaks="group_split_up")
def ignores_groups(groups, dev_fraction, test_fraction, seed):
    """A plain split of all the samples."""
    return right.split_indices(len(groups), dev_fraction, test_fraction, seed)


@misconception(of="group_split", breaks="not_indices")
def ids_for_indices(groups, dev_fraction, test_fraction, seed):
    """The parts hold group ids."""
    ids = np.unique(groups)
    return tuple(
        ids[part] for part in right.split_indices(len(ids), dev_fraction, test_fraction, seed)
    )


@misconception(of="group_split", breaks="wrong_sizes")
def fractions_count_samples(groups, dev_fraction, test_fraction, seed):
    """Groups join a part until it has its fraction of the samples."""
    _, ranks, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = _shuffled(len(sizes), seed)
    before = (np.cumsum(sizes[order]) - sizes[order]) / len(groups)
    cuts = np.searchsorted(before, [dev_fraction, dev_fraction + test_fraction])
    dev, test, train = (np.flatnonzero(np.isin(ranks, part)) for part in np.split(order, cuts))
    return train, dev, test


@misconception(of="group_split", breaks="not_shuffled")
def groups_in_order(groups, dev_fraction, test_fraction, seed):
    """The sorted ids are cut as they stand."""
    return _each_group(in_order, groups, dev_fraction, test_fraction, seed)


@misconception(of="group_split", breaks="seed_zero_ignored")
def groups_zero_is_no_seed(groups, dev_fraction, test_fraction, seed):
    """`if seed:` skips the seed 0."""
    return right.group_split(groups, dev_fraction, test_fraction, seed or None)


@misconception(of="find_leaks")
def one_column_is_enough(train_rows, test_rows):
    """You report a row as soon as one of its columns matches. What does `in` really test when it
    is given a 2-D array?"""
    return np.flatnonzero([row in train_rows for row in test_rows])


@misconception(of="find_leaks")
def numbers_not_rows(train_rows, test_rows):
    """You report a row when each of its numbers occurs somewhere in the training data. Must they
    not occur together, in one row?"""
    return np.flatnonzero(np.isin(test_rows, train_rows).all(axis=1))


@misconception(of="find_leaks")
def training_indices(train_rows, test_rows):
    """Your indices point into the training rows. Which rows are to be reported?"""
    return right.find_leaks(test_rows, train_rows)


@misconception(of="find_leaks")
def listed_for_each_match(train_rows, test_rows):
    """You list a test row once for every training row that it matches. When can the search for
    one row stop?"""
    return np.nonzero((test_rows[:, None] == train_rows).all(axis=2))[0]


@misconception(of="find_leaks")
def first_copy_only(train_rows, test_rows):
    """When a leaked row occurs twice in the test data you report only the first. Is the second
    any less of a leak?"""
    rows = test_rows.tolist()
    return sorted({rows.index(row) for row in train_rows.tolist() if row in rows})


@misconception(of="find_leaks")
def mask_for_indices(train_rows, test_rows):
    """You return True or False for every test row. At which positions are the leaks?"""
    return np.isin(np.arange(len(test_rows)), right.find_leaks(train_rows, test_rows))


@misconception(of="find_leaks")
def close_is_equal(train_rows, test_rows):
    """You report rows that are only very close. What does the docstring count as a match?"""
    return np.flatnonzero(np.isclose(test_rows[:, None], train_rows).all(axis=2).any(axis=1))


@misconception(of="select_and_evaluate", breaks="chooses_on_test")
def best_on_test(classifiers, dev_x, dev_y, test_x, test_y):
    """The test rows pick the winner."""
    scores = _scores(classifiers, test_x, test_y)
    return scores.argmax(), scores.max()


@misconception(of="select_and_evaluate", breaks="reports_dev_accuracy")
def dev_score(classifiers, dev_x, dev_y, test_x, test_y):
    """The test rows are never used."""
    scores = _scores(classifiers, dev_x, dev_y)
    return scores.argmax(), scores.max()


@misconception(of="select_and_evaluate", breaks="losers_see_test_rows")
def all_are_tested(classifiers, dev_x, dev_y, test_x, test_y):
    """Every classifier is scored on both sets."""
    winner = _scores(classifiers, dev_x, dev_y).argmax()
    return winner, _scores(classifiers, test_x, test_y)[winner]


@misconception(of="select_and_evaluate", breaks="test_rows_used_twice")
def tested_twice(classifiers, dev_x, dev_y, test_x, test_y):
    """The winner is called again to count its predictions."""
    winner = _scores(classifiers, dev_x, dev_y).argmax()
    best = classifiers[winner]
    return winner, np.sum(best(test_x) == test_y) / len(best(test_x))


@misconception(of="select_and_evaluate", breaks="last_tie_wins")
def later_equal_wins(classifiers, dev_x, dev_y, test_x, test_y):
    """`>=` lets a later classifier take a tie."""
    index, score = right.select_and_evaluate(classifiers[::-1], dev_x, dev_y, test_x, test_y)
    return len(classifiers) - 1 - index, score


@misconception(of="select_and_evaluate", breaks="wrong_winner")
def worst_on_dev(classifiers, dev_x, dev_y, test_x, test_y):
    """`argmin` of the accuracies, as if they were errors."""
    loser = _scores(classifiers, dev_x, dev_y).argmin()
    return loser, np.mean(classifiers[loser](test_x) == test_y)
