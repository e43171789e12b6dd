"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
from gradescope_utils.autograder_utils.decorators import number, visibility, weight


@weight(3)
@number("1.3")
@visibility("after_published")
def test_error_probability_generated(matches_reference, rng):
    """Scores generated rules for two classes."""
    matches_reference(
        "error_probability", cases.with_rules(rng, cases.joints(rng, cases.TWO_CLASSES))
    )


@weight(4)
@number("1.4")
@visibility("after_published")
def test_error_probability_more_classes(matches_reference, rng):
    """Scores generated rules for up to six classes."""
    matches_reference(
        "error_probability", cases.with_rules(rng, cases.joints(rng, cases.MORE_CLASSES))
    )


@weight(2)
@number("1.5")
@visibility("after_published")
def test_error_probability_extremes(matches_reference, rng):
    """Is right with zeros and with tiny probabilities."""
    matches_reference("error_probability", cases.with_rules(rng, cases.extreme_joints(rng)))


@weight(3)
@number("2.3")
@visibility("after_published")
def test_bayes_error_rate_generated(matches_reference, rng):
    """Is right on generated tables of two classes."""
    matches_reference("bayes_error_rate", cases.joints(rng, cases.TWO_CLASSES))


@weight(4)
@number("2.4")
@visibility("after_published")
def test_bayes_error_rate_many_classes(matches_reference, rng):
    """Is right on generated tables of up to six classes."""
    matches_reference("bayes_error_rate", cases.joints(rng, cases.MORE_CLASSES))


@weight(2)
@number("2.5")
@visibility("after_published")
def test_bayes_error_rate_extremes(matches_reference, rng):
    """Is right with zeros, ties and tiny probabilities."""
    matches_reference("bayes_error_rate", cases.extreme_joints(rng))


@weight(5)
@number("3.2")
@visibility("after_published")
def test_majority_error_rate_generated(matches_reference, rng):
    """Is right on generated tables of many shapes."""
    matches_reference(
        "majority_error_rate", cases.joints(rng, cases.TWO_CLASSES + cases.MORE_CLASSES)
    )


@weight(2)
@number("3.3")
@visibility("after_published")
def test_majority_error_rate_extremes(matches_reference, rng):
    """Is right with zeros, ties and tiny probabilities."""
    matches_reference("majority_error_rate", cases.extreme_joints(rng))


@weight(4)
@number("4.4")
@visibility("after_published")
def test_gaussian_boundaries_one_crossing(matches_reference):
    """Finds the one boundary of equally wide classes, at any scale."""
    matches_reference(
        "gaussian_boundaries", cases.one_boundary, sizes=(1, 0.1, 50), repeats=2, abs=1e-6
    )


@weight(5)
@number("4.5")
@visibility("after_published")
def test_gaussian_boundaries_two_crossings(matches_reference, rng):
    """Finds both boundaries of unequally wide classes, in order."""
    matches_reference("gaussian_boundaries", cases.both_orders(rng, (1, 1, 0.1, 50)), abs=1e-6)


@weight(4)
@number("4.6")
@visibility("after_published")
def test_gaussian_boundaries_special_cases(matches_reference, rng):
    """Is right for curves that never cross, equal means and a very rare class."""
    matches_reference("gaussian_boundaries", cases.no_boundary, sizes=(1, 50), repeats=2, abs=1e-6)
    matches_reference("gaussian_boundaries", cases.special_normals(rng), abs=1e-6)


@weight(4)
@number("5.4")
@visibility("after_published")
def test_gaussian_bayes_error_one_crossing(matches_reference):
    """Is right for equally wide classes, at any scale."""
    matches_reference(
        "gaussian_bayes_error", cases.one_boundary, sizes=(1, 0.1, 50), repeats=2, abs=1e-4
    )


@weight(5)
@number("5.5")
@visibility("after_published")
def test_gaussian_bayes_error_two_crossings(matches_reference, rng):
    """Is right for unequally wide classes, at any scale."""
    matches_reference("gaussian_bayes_error", cases.both_orders(rng, (1, 0.1, 50)), abs=1e-4)


@weight(3)
@number("5.6")
@visibility("after_published")
def test_gaussian_bayes_error_special_cases(matches_reference, rng):
    """Is right for curves that never cross, equal means and a very rare class."""
    matches_reference("gaussian_bayes_error", cases.no_boundary, sizes=(1,), repeats=2, abs=1e-4)
    matches_reference("gaussian_bayes_error", cases.special_normals(rng), abs=1e-4)
