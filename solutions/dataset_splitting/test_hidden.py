"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
import split_checks as checks
from dataset_splitting import group_split, select_and_evaluate, split_indices, stratified_split
from selection_checks import check_choice, check_test_rows

from grader.testing import compare_with_reference, weight


@weight(4.5)
def test_split_indices_generated(rng):
    """Makes complete splits of the right sizes."""
    for call in cases.counts(rng, cases.EXACT):
        checks.check_sizes(split_indices, *call)


@weight(1.5)
def test_split_indices_rounded(rng):
    """Rounds the sizes of generated data that does not divide exactly."""
    for call in cases.counts(rng, cases.ROUNDED):
        checks.check_sizes(split_indices, *call)


@weight(1)
def test_split_indices_small_parts(rng):
    """Allows fractions of 0, and very little data."""
    for call in cases.counts(rng, cases.EMPTY) + cases.counts(rng, cases.ROUNDED[:3], 2, 8):
        checks.check_sizes(split_indices, *call)


@weight(3)
def test_split_indices_random_members(rng):
    """Shuffles generated data."""
    for call in cases.counts(rng, cases.EXACT[:3], 200, 400):
        checks.check_shuffled(split_indices, *call)


@weight(2)
def test_split_indices_any_seed(rng):
    """Gives every seed a repeatable split of its own."""
    data, dev_fraction, test_fraction, _ = cases.counts(rng, cases.EXACT[:1], 200, 400)[0]
    checks.check_seeds(split_indices, data, dev_fraction, test_fraction, cases.seeds(rng))


@weight(4)
def test_stratified_split_generated(rng):
    """Makes complete splits of the right sizes."""
    calls = cases.labels(rng, cases.EXACT)
    checks.check_complete(stratified_split, *calls[0])
    for call in calls:
        checks.check_stratified(stratified_split, *call)


@weight(1)
def test_stratified_split_rounded(rng):
    """Rounds the sizes of generated data that does not divide exactly."""
    for call in cases.labels(rng, cases.ROUNDED):
        checks.check_stratified(stratified_split, *call)


@weight(1)
def test_stratified_split_small_parts(rng):
    """Allows fractions of 0, very little data, and absent classes."""
    tiny = cases.labels(rng, cases.ROUNDED[:3], 2, 8, gaps=True)
    for call in cases.labels(rng, cases.EMPTY, gaps=True) + tiny:
        checks.check_stratified(stratified_split, *call)


@weight(2)
def test_stratified_split_random_members(rng):
    """Shuffles generated data."""
    for call in cases.labels(rng, cases.EXACT[:3], 130, 200):
        checks.check_classes_shuffled(stratified_split, *call)


@weight(2)
def test_stratified_split_any_seed(rng):
    """Gives every seed a repeatable split of its own."""
    data, dev_fraction, test_fraction, _ = cases.labels(rng, cases.EXACT[:1], 130, 200)[0]
    checks.check_seeds(stratified_split, data, dev_fraction, test_fraction, cases.seeds(rng))


@weight(4)
def test_group_split_generated(rng):
    """Makes complete splits of the right sizes."""
    calls = cases.groups(rng, cases.EXACT)
    checks.check_complete(group_split, *calls[0])
    for call in calls:
        checks.check_group_sizes(group_split, *call)


@weight(1)
def test_group_split_rounded(rng):
    """Rounds the sizes of generated data that does not divide exactly."""
    for call in cases.groups(rng, cases.ROUNDED):
        checks.check_group_sizes(group_split, *call)


@weight(1)
def test_group_split_small_parts(rng):
    """Allows fractions of 0, and very little data."""
    for call in cases.groups(rng, cases.EMPTY) + cases.groups(rng, cases.ROUNDED[:3], 2, 8):
        checks.check_group_sizes(group_split, *call)


@weight(2)
def test_group_split_random_members(rng):
    """Shuffles generated data."""
    for call in cases.groups(rng, cases.EXACT[:3], 130, 200):
        checks.check_groups_shuffled(group_split, *call)


@weight(2)
def test_group_split_any_seed(rng):
    """Gives every seed a repeatable split of its own."""
    data, dev_fraction, test_fraction, _ = cases.groups(rng, cases.EXACT[:1], 130, 200)[0]
    checks.check_seeds(group_split, data, dev_fraction, test_fraction, cases.seeds(rng))


@weight(6)
@compare_with_reference("find_leaks")
def test_find_leaks_generated(rng):
    """Tells leaks from rows that nearly match."""
    for n_columns in (1, 2, 2, 3, 5):
        yield cases.distinct_rows(rng, n_columns)


@weight(1)
@compare_with_reference("find_leaks")
def test_find_leaks_generated_repeats(rng):
    """Lists each copy of a leaked test row, once."""
    for n_columns in (1, 2, 3):
        yield cases.rows(rng, n_columns)


@weight(1)
@compare_with_reference("find_leaks")
def test_find_leaks_extremes(rng):
    """Is right with tiny differences, long tables and empty ones."""
    yield from cases.tricky_rows(rng)


@weight(4.5)
def test_select_and_evaluate_generated(rng):
    """Finds the winner wherever it stands, and gives its test accuracy."""
    for call in cases.contests(rng):
        check_choice(select_and_evaluate, *call)


@weight(4)
def test_select_and_evaluate_keeps_test_rows_back(rng):
    """Shows the test rows to the winner alone, once."""
    for call in cases.contests(rng):
        check_test_rows(select_and_evaluate, *call)


@weight(1.5)
def test_select_and_evaluate_generated_ties(rng):
    """The first of the best wins a tie."""
    for call in cases.contests(rng, tied=True):
        check_choice(select_and_evaluate, *call)
