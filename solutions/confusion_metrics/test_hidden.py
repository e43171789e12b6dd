"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
import numpy as np
from gradescope_utils.autograder_utils.decorators import number, visibility, weight


@weight(4)
@number("1.3")
@visibility("after_published")
def test_confusion_matrix_generated(matches_reference):
    """Counts generated labels, for up to six classes."""
    matches_reference("confusion_matrix", cases.labels, sizes=(2, 3, 6))


@weight(4)
@number("1.4")
@visibility("after_published")
def test_confusion_matrix_absent_classes(matches_reference, rng):
    """Keeps its shape when classes are absent, or there are no samples."""
    matches_reference(
        "confusion_matrix", [*cases.absent_classes(rng, 2), *cases.absent_classes(rng, 4)]
    )
    matches_reference("confusion_matrix", [(np.zeros(0, int), np.zeros(0, int), 3)])


@weight(2)
@number("1.5")
@visibility("after_published")
def test_confusion_matrix_large_counts(matches_reference):
    """Counts into the hundreds."""
    matches_reference("confusion_matrix", cases.many_labels, sizes=(1, 1500, 2500), repeats=1)


@weight(3)
@number("2.2")
@visibility("after_published")
def test_accuracy_generated(matches_reference, rng):
    """Is right on generated and extreme matrices of any size."""
    matches_reference("accuracy", cases.matrix, sizes=(2, 3, 6))
    matches_reference("accuracy", cases.extremes(rng))


@weight(3)
@number("3.2")
@visibility("after_published")
def test_error_rate_generated(matches_reference, rng):
    """Is right on generated and extreme matrices of any size."""
    matches_reference("error_rate", cases.matrix, sizes=(2, 3, 6))
    matches_reference("error_rate", cases.extremes(rng))


@weight(4)
@number("4.2")
@visibility("after_published")
def test_chance_accuracy_generated(matches_reference, rng):
    """Is right on generated and extreme matrices of any size."""
    matches_reference("chance_accuracy", cases.matrix, sizes=(2, 3, 6))
    matches_reference("chance_accuracy", cases.extremes(rng))


@weight(3)
@number("5.3")
@visibility("after_published")
def test_precision_each_class(matches_reference, rng):
    """Is right for every choice of the positive class."""
    matches_reference("precision", cases.each_positive(rng))


@weight(2)
@number("5.4")
@visibility("after_published")
def test_precision_zero_counts(matches_reference, rng):
    """Is right when rows, columns or cells are empty."""
    matches_reference("precision", cases.zero_counts(rng))


@weight(3)
@number("6.3")
@visibility("after_published")
def test_recall_each_class(matches_reference, rng):
    """Is right for every choice of the positive class."""
    matches_reference("recall", cases.each_positive(rng))


@weight(2)
@number("6.4")
@visibility("after_published")
def test_recall_zero_counts(matches_reference, rng):
    """Is right when rows, columns or cells are empty."""
    matches_reference("recall", cases.zero_counts(rng))


@weight(3)
@number("7.3")
@visibility("after_published")
def test_specificity_each_class(matches_reference, rng):
    """Is right for every choice of the positive class."""
    matches_reference("specificity", cases.each_positive(rng))


@weight(2)
@number("7.4")
@visibility("after_published")
def test_specificity_zero_counts(matches_reference, rng):
    """Is right when rows, columns or cells are empty."""
    matches_reference("specificity", cases.zero_counts(rng))


@weight(3)
@number("8.3")
@visibility("after_published")
def test_f1_score_each_class(matches_reference, rng):
    """Is right for every choice of the positive class."""
    matches_reference("f1_score", cases.each_positive(rng))


@weight(2)
@number("8.4")
@visibility("after_published")
def test_f1_score_zero_counts(matches_reference, rng):
    """Is right when rows, columns or cells are empty."""
    matches_reference("f1_score", cases.zero_counts(rng))


@weight(3)
@number("9.3")
@visibility("after_published")
def test_balanced_accuracy_generated(matches_reference):
    """Is right on generated matrices, even when a class is never predicted."""
    matches_reference("balanced_accuracy", cases.matrix, sizes=(2, 3, 6), repeats=2)
    matches_reference("balanced_accuracy", cases.missed_class, sizes=(2, 4), repeats=2)


@weight(2)
@number("9.4")
@visibility("after_published")
def test_balanced_accuracy_empty_rows(matches_reference, rng):
    """Leaves out the classes that never occur, and only those."""
    matches_reference("balanced_accuracy", cases.empty_row, sizes=(2, 3, 6), repeats=2)
    matches_reference("balanced_accuracy", cases.extremes(rng))


@weight(3)
@number("10.3")
@visibility("after_published")
def test_positive_predictive_value_generated(matches_reference):
    """Is right for common and for very rare illnesses."""
    matches_reference("positive_predictive_value", cases.screening, sizes=(1, 3, 9))


@weight(2)
@number("10.4")
@visibility("after_published")
def test_positive_predictive_value_certainties(matches_reference, rng):
    """Is right when a rate is exactly 0 or 1."""
    matches_reference("positive_predictive_value", cases.certain_screening(rng))
