"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
from bayes_error import gaussian_boundaries

from grader.testing import assert_matches, compare_with_reference, weight


@weight(4.5)
@compare_with_reference("error_probability")
def test_error_probability_generated(rng):
    """Scores generated rules for two classes."""
    yield from cases.with_rules(rng, cases.joints(rng, cases.TWO_CLASSES))


@weight(3)
@compare_with_reference("error_probability")
def test_error_probability_more_classes(rng):
    """Scores generated rules for up to six classes."""
    yield from cases.with_rules(rng, cases.joints(rng, cases.MORE_CLASSES))


@weight(1.5)
@compare_with_reference("error_probability")
def test_error_probability_extremes(rng):
    """Is right with zeros and with tiny probabilities."""
    yield from cases.with_rules(rng, cases.extreme_joints(rng))


@weight(4.5)
@compare_with_reference("bayes_error_rate")
def test_bayes_error_rate_generated(rng):
    """Is right on generated tables of two classes."""
    yield from cases.joints(rng, cases.TWO_CLASSES)


@weight(3)
@compare_with_reference("bayes_error_rate")
def test_bayes_error_rate_many_classes(rng):
    """Is right on generated tables of up to six classes."""
    yield from cases.joints(rng, cases.MORE_CLASSES)


@weight(1.5)
@compare_with_reference("bayes_error_rate")
def test_bayes_error_rate_extremes(rng):
    """Is right with zeros, ties and tiny probabilities."""
    yield from cases.extreme_joints(rng)


@weight(3.5)
@compare_with_reference("majority_error_rate")
def test_majority_error_rate_two_classes(rng):
    """Is right on generated tables of two classes."""
    yield from cases.joints(rng, cases.TWO_CLASSES)


@weight(2.5)
@compare_with_reference("majority_error_rate")
def test_majority_error_rate_generated(rng):
    """Is right on generated tables of up to six classes."""
    yield from cases.joints(rng, cases.MORE_CLASSES)


@weight(1)
@compare_with_reference("majority_error_rate")
def test_majority_error_rate_extremes(rng):
    """Is right with zeros, ties and tiny probabilities."""
    yield from cases.extreme_joints(rng)


@weight(4)
@compare_with_reference("gaussian_boundaries", abs=1e-6)
def test_gaussian_boundaries_one_crossing(rng):
    """Finds the one boundary of equally wide classes, at any scale."""
    for scale in (1, 1, 0.1, 50):
        yield cases.one_boundary(rng, scale)


@weight(6)
def test_gaussian_boundaries_two_crossings(reference, rng):
    """Finds both boundaries of unequally wide classes."""
    for call in cases.both_orders(rng, (1, 0.1, 50)):
        expected, found = reference.gaussian_boundaries(*call), gaussian_boundaries(*call)
        try:  # the next test is about the order
            assert_matches(found, expected[::-1], abs=1e-6)
        except AssertionError:
            assert_matches(found, expected, abs=1e-6)


@weight(1)
@compare_with_reference("gaussian_boundaries", abs=1e-6)
def test_gaussian_boundaries_in_order(rng):
    """Gives two boundaries in ascending order."""
    yield from cases.both_orders(rng, (1,))


@weight(2)
@compare_with_reference("gaussian_boundaries", abs=1e-6)
def test_gaussian_boundaries_special_cases(rng):
    """Is right for curves that never cross, equal means and a very rare class."""
    for scale in (1, 1, 50):
        yield cases.no_boundary(rng, scale)
    yield from cases.special_normals(rng)


@weight(4.5)
@compare_with_reference("gaussian_bayes_error", abs=1e-4)
def test_gaussian_bayes_error_one_crossing(rng):
    """Is right for equally wide classes."""
    for _ in range(3):
        yield cases.one_boundary(rng, 1)


@weight(4.5)
@compare_with_reference("gaussian_bayes_error", abs=1e-4)
def test_gaussian_bayes_error_two_crossings(rng):
    """Is right for unequally wide classes."""
    yield from cases.both_orders(rng, (1, 1))


@weight(1)
@compare_with_reference("gaussian_bayes_error", abs=1e-4)
def test_gaussian_bayes_error_other_scales(rng):
    """Is right for very narrow classes and for very wide ones."""
    for scale in (0.1, 50):
        yield cases.one_boundary(rng, scale)
        yield cases.two_boundaries(rng, scale)


@weight(2)
@compare_with_reference("gaussian_bayes_error", abs=1e-4)
def test_gaussian_bayes_error_special_cases(rng):
    """Is right for curves that never cross, equal means and a very rare class."""
    for _ in range(2):
        yield cases.no_boundary(rng, 1)
    yield from cases.special_normals(rng)
