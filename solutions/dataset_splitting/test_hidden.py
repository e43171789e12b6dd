"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
import split_checks as checks
from dataset_splitting import group_split, select_and_evaluate, split_indices, stratified_split
from gradescope_utils.autograder_utils.decorators import number, visibility, weight
from selection_checks import check_choice, check_test_rows


@weight(5)
@number("1.5")
@visibility("after_published")
def test_split_indices_generated(rng):
    """Makes complete splits of the right sizes, whether or not they divide exactly."""
    for call in cases.counts(rng, cases.EXACT + cases.ROUNDED):
        checks.check_complete(split_indices, *call)
        checks.check_sizes(split_indices, *call)


@weight(2)
@number("1.6")
@visibility("after_published")
def test_split_indices_small_parts(rng):
    """Allows fractions of 0, and very little data."""
    for call in cases.counts(rng, cases.EMPTY) + cases.counts(rng, cases.ROUNDED[:3], 2, 8):
        checks.check_sizes(split_indices, *call)


@weight(3)
@number("1.7")
@visibility("after_published")
def test_split_indices_random_members(rng):
    """Shuffles generated data."""
    for call in cases.counts(rng, cases.EXACT[:3], 200, 400):
        checks.check_shuffled(split_indices, *call)


@weight(2)
@number("1.8")
@visibility("after_published")
def test_split_indices_any_seed(rng):
    """Gives every seed a repeatable split of its own."""
    data, dev_fraction, test_fraction, _ = cases.counts(rng, cases.EXACT[:1], 200, 400)[0]
    checks.check_seeds(split_indices, data, dev_fraction, test_fraction, cases.seeds(rng))


@weight(4)
@number("2.5")
@visibility("after_published")
def test_stratified_split_generated(rng):
    """Makes complete splits of the right sizes, whether or not they divide exactly."""
    for call in cases.labels(rng, cases.EXACT + cases.ROUNDED):
        checks.check_complete(stratified_split, *call)
        checks.check_stratified(stratified_split, *call)


@weight(2)
@number("2.6")
@visibility("after_published")
def test_stratified_split_small_parts(rng):
    """Allows fractions of 0, and very little data."""
    for call in cases.labels(rng, cases.EMPTY) + cases.labels(rng, cases.ROUNDED[:3], 2, 8):
        checks.check_stratified(stratified_split, *call)


@weight(2)
@number("2.7")
@visibility("after_published")
def test_stratified_split_random_members(rng):
    """Shuffles generated data."""
    for call in cases.labels(rng, cases.EXACT[:3], 130, 200):
        checks.check_classes_shuffled(stratified_split, *call)


@weight(2)
@number("2.8")
@visibility("after_published")
def test_stratified_split_any_seed(rng):
    """Gives every seed a repeatable split of its own."""
    data, dev_fraction, test_fraction, _ = cases.labels(rng, cases.EXACT[:1], 130, 200)[0]
    checks.check_seeds(stratified_split, data, dev_fraction, test_fraction, cases.seeds(rng))


@weight(4)
@number("3.6")
@visibility("after_published")
def test_group_split_generated(rng):
    """Makes complete splits of the right sizes, whether or not they divide exactly."""
    for call in cases.groups(rng, cases.EXACT + cases.ROUNDED):
        checks.check_complete(group_split, *call)
        checks.check_group_sizes(group_split, *call)


@weight(2)
@number("3.7")
@visibility("after_published")
def test_group_split_small_parts(rng):
    """Allows fractions of 0, and very little data."""
    for call in cases.groups(rng, cases.EMPTY) + cases.groups(rng, cases.ROUNDED[:3], 2, 8):
        checks.check_group_sizes(group_split, *call)


@weight(2)
@number("3.8")
@visibility("after_published")
def test_group_split_random_members(rng):
    """Shuffles generated data."""
    for call in cases.groups(rng, cases.EXACT[:3], 130, 200):
        checks.check_groups_shuffled(group_split, *call)


@weight(2)
@number("3.9")
@visibility("after_published")
def test_group_split_any_seed(rng):
    """Gives every seed a repeatable split of its own."""
    data, dev_fraction, test_fraction, _ = cases.groups(rng, cases.EXACT[:1], 130, 200)[0]
    checks.check_seeds(group_split, data, dev_fraction, test_fraction, cases.seeds(rng))


@weight(5)
@number("4.3")
@visibility("after_published")
def test_find_leaks_generated(matches_reference):
    """Tells leaks from rows that nearly match."""
    matches_reference("find_leaks", cases.rows, sizes=(1, 2, 3, 5), repeats=2)


@weight(3)
@number("4.4")
@visibility("after_published")
def test_find_leaks_extremes(matches_reference, rng):
    """Is right with tiny differences, long tables and empty ones."""
    matches_reference("find_leaks", cases.tricky_rows(rng))


@weight(4)
@number("5.4")
@visibility("after_published")
def test_select_and_evaluate_generated(rng):
    """Finds the winner wherever it stands, and gives its test accuracy."""
    for call in cases.contests(rng):
        check_choice(select_and_evaluate, *call)


@weight(4)
@number("5.5")
@visibility("after_published")
def test_select_and_evaluate_keeps_test_rows_back(rng):
    """Shows the test rows to the winner alone, once."""
    for call in cases.contests(rng):
        check_test_rows(select_and_evaluate, *call)


@weight(2)
@number("5.6")
@visibility("after_published")
def test_select_and_evaluate_generated_ties(rng):
    """The first of the best wins a tie."""
    for call in cases.contests(rng, tied=True):
        check_choice(select_and_evaluate, *call)
