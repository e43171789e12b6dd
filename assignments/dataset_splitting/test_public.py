"""Public tests. Splits are judged by their properties, which split_checks.py spells out."""

import numpy as np
import split_checks as checks
from dataset_splitting import (
    find_leaks,
    group_split,
    select_and_evaluate,
    split_indices,
    stratified_split,
)
from selection_checks import check_choice, check_test_rows

from grader.testing import assert_matches, weight

# The checks pass on copies of these, so one test cannot spoil them for the next.
FEW_LABELS = np.tile([1, 0, 0], 8)  # 16 of class 0, and 8 of class 1
THREE_LABELS = np.tile([2, 0, 0, 1, 0, 2, 0, 0], 8)  # 40, 8 and 16
MANY_LABELS = np.tile([0, 1, 0], 120)  # 240 and 120
FEW_GROUPS = np.array([4, 4, 9, 2, 9, 7, 4, 1, 1, 12, 30, 7, 4, 15, 2, 4])  # 8 patients
UNEVEN_GROUPS = np.repeat(np.arange(100, 120), [1, 2, 12, 1] * 5)  # 20 patients
MANY_GROUPS = np.tile(np.arange(160), 2)  # 160 patients, each seen twice
AWKWARD = range(11, 20)  # a fifth and a tenth of these sizes need rounding, each in another way


@weight(2)
def test_split_indices_complete():
    """Every index is in exactly one part."""
    checks.check_complete(split_indices, 16, 0.25, 0.125, seed=1)
    checks.check_complete(split_indices, 24, 0.125, 0.5, seed=2)


@weight(3)
def test_split_indices_sizes():
    """Dev and test each get their fraction of the whole."""
    checks.check_sizes(split_indices, 16, 0.25, 0.5, seed=1)  # 4 and 8
    checks.check_sizes(split_indices, 40, 0.375, 0.25, seed=2)  # 15 and 10


@weight(1)
def test_split_indices_rounding():
    """If a share is not a whole number, train takes up the rounding."""
    for n in AWKWARD:
        checks.check_sizes(split_indices, n, 0.2, 0.1, seed=n)  # of 17: 3 or 4, and 1 or 2


@weight(1)
def test_split_indices_little_data():
    """Allows fractions of 0, and very little data."""
    checks.check_sizes(split_indices, 12, 0.25, 0.0, seed=3)
    checks.check_sizes(split_indices, 12, 0.0, 0.25, seed=4)
    checks.check_sizes(split_indices, 12, 0.0, 0.0, seed=5)
    checks.check_sizes(split_indices, 2, 0.2, 0.1, seed=6)


@weight(2.5)
def test_split_indices_shuffled():
    """Chance decides which samples each part gets."""
    checks.check_shuffled(split_indices, 100, 0.25, 0.25, seed=1)
    checks.check_shuffled(split_indices, 160, 0.25, 0.125, seed=2)


@weight(2.5)
def test_split_indices_seeds():
    """The same seed gives the same split, and another seed another; 0 is a seed."""
    checks.check_seeds(split_indices, 100, 0.25, 0.25, seeds=(1, 42, 0))


@weight(1.5)
def test_stratified_split_complete():
    """Every index is in exactly one part, and the labels are left alone."""
    checks.check_complete(stratified_split, FEW_LABELS, 0.25, 0.125, seed=1)
    checks.check_complete(stratified_split, MANY_LABELS, 0.25, 0.125, seed=2)


@weight(2.5)
def test_stratified_split_sizes():
    """Dev and test each get their fraction of every class."""
    checks.check_stratified(stratified_split, FEW_LABELS, 0.25, 0.5, seed=1)
    checks.check_stratified(stratified_split, MANY_LABELS, 0.25, 0.125, seed=3)


@weight(1.5)
def test_stratified_split_more_classes():
    """That holds for three classes too."""
    checks.check_stratified(stratified_split, THREE_LABELS, 0.25, 0.125, seed=2)
    checks.check_stratified(stratified_split, THREE_LABELS[:32], 0.25, 0.5, seed=4)


@weight(1)
def test_stratified_split_rounding():
    """If a share of a class is not a whole number, train takes up the rounding."""
    for n in AWKWARD:
        checks.check_stratified(stratified_split, np.repeat([0, 1], [n, 10]), 0.2, 0.1, seed=n)


@weight(0.5)
def test_stratified_split_little_data():
    """Allows fractions of 0, tiny classes and absent ones."""
    checks.check_stratified(stratified_split, FEW_LABELS, 0.25, 0.0, seed=4)
    checks.check_stratified(stratified_split, FEW_LABELS, 0.0, 0.0, seed=5)
    checks.check_stratified(stratified_split, np.repeat([1, 4], [10, 2]), 0.2, 0.1, seed=6)


@weight(1.5)
def test_stratified_split_shuffled():
    """Chance decides which samples of a class each part gets."""
    checks.check_classes_shuffled(stratified_split, MANY_LABELS, 0.25, 0.25, seed=1)
    checks.check_classes_shuffled(stratified_split, np.repeat([0, 1], 100), 0.25, 0.25, seed=2)


@weight(1.5)
def test_stratified_split_seeds():
    """The same seed gives the same split, and another seed another; 0 is a seed."""
    checks.check_seeds(stratified_split, MANY_LABELS, 0.25, 0.25, seeds=(1, 42, 0))


@weight(1)
def test_group_split_complete():
    """Every index is in exactly one part, and the group ids are left alone."""
    checks.check_complete(group_split, FEW_GROUPS, 0.25, 0.125, seed=1)
    checks.check_complete(group_split, UNEVEN_GROUPS, 0.25, 0.25, seed=2)


@weight(2.5)
def test_group_split_whole_groups():
    """All the samples of a group are in one part."""
    checks.check_groups_whole(group_split, np.tile([0, 1, 2, 3], 4), 0.25, 0.25, seed=1)
    checks.check_groups_whole(group_split, FEW_GROUPS, 0.25, 0.25, seed=1)
    checks.check_groups_whole(group_split, MANY_GROUPS, 0.25, 0.125, seed=2)


@weight(2)
def test_group_split_sizes():
    """The fractions count groups, however many samples each has."""
    checks.check_group_sizes(group_split, FEW_GROUPS, 0.25, 0.5, seed=1)  # 2 and 4
    for seed in (2, 3, 4):
        checks.check_group_sizes(group_split, UNEVEN_GROUPS, 0.25, 0.25, seed)  # 5 and 5


@weight(1)
def test_group_split_rounding():
    """If a share is not a whole number, train takes up the rounding."""
    for n in AWKWARD:
        checks.check_group_sizes(group_split, np.arange(n).repeat(2), 0.2, 0.1, seed=n)


@weight(0.5)
def test_group_split_little_data():
    """Allows fractions of 0, and very little data."""
    checks.check_group_sizes(group_split, FEW_GROUPS, 0.25, 0.0, seed=5)
    checks.check_group_sizes(group_split, FEW_GROUPS, 0.0, 0.0, seed=6)
    checks.check_group_sizes(group_split, np.array([7, 3, 7]), 0.2, 0.1, seed=7)


@weight(1.5)
def test_group_split_shuffled():
    """Chance decides which groups each part gets."""
    checks.check_groups_shuffled(group_split, MANY_GROUPS, 0.25, 0.25, seed=1)
    checks.check_groups_shuffled(group_split, np.arange(100).repeat(2), 0.25, 0.25, seed=2)


@weight(1.5)
def test_group_split_seeds():
    """The same seed gives the same split, and another seed another; 0 is a seed."""
    checks.check_seeds(group_split, MANY_GROUPS, 0.25, 0.25, seeds=(1, 42, 0))


@weight(6)
def test_find_leaks_whole_rows():
    """A test row leaks only if all of it equals one training row."""
    train = [[1, 2], [3, 4], [5, 6]]
    assert_matches(find_leaks(np.array(train), np.array([[7, 8], [5, 6], [1, 2]])), [1, 2])
    assert_matches(find_leaks(np.array(train), np.array([[1, 4], [2, 1], [3, 9]])), [])


@weight(1)
def test_find_leaks_repeated_rows():
    """Each leaked test row is listed once, however often it occurs on either side."""
    assert_matches(find_leaks(np.array([[1, 2]]), np.array([[1, 2], [0, 0], [1, 2]])), [0, 2])
    assert_matches(find_leaks(np.array([[1, 2], [1, 2]]), np.array([[0, 0], [1, 2]])), [1])


@weight(1)
def test_find_leaks_exact():
    """Rows must be exactly equal, and a table may have none."""
    assert_matches(find_leaks(np.array([[0.5]]), np.array([[0.500000001], [0.5]])), [1])
    assert_matches(find_leaks(np.zeros((0, 2)), np.ones((3, 2))), [])
    assert_matches(find_leaks(np.ones((3, 2)), np.zeros((0, 2))), [])


# Each classifier is right on so many of the 10 dev rows, and so many of the 20 test rows,
# unless other sizes are given.


@weight(4.5)
def test_select_and_evaluate_chooses_on_dev():
    """The dev rows pick the winner, and the test rows give its score."""
    check_choice(select_and_evaluate, dev_right=[6, 9, 7], test_right=[11, 15, 17], winner=1)
    check_choice(select_and_evaluate, dev_right=[8, 5], test_right=[13, 14], winner=0)
    check_choice(select_and_evaluate, [200, 201], [4, 3], winner=1, n_dev=300, n_test=7)


@weight(4)
def test_select_and_evaluate_one_look():
    """Only the winner sees the test rows, and only once."""
    check_test_rows(select_and_evaluate, dev_right=[5, 7, 9], test_right=[9, 18, 16], winner=2)
    check_test_rows(select_and_evaluate, dev_right=[4], test_right=[7], winner=0)


@weight(1.5)
def test_select_and_evaluate_ties():
    """Of classifiers that tie on dev, the first wins."""
    check_choice(select_and_evaluate, dev_right=[5, 8, 8], test_right=[10, 12, 15], winner=1)
    check_choice(select_and_evaluate, dev_right=[0, 0], test_right=[3, 1], winner=0)
