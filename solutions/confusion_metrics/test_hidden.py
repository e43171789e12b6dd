"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
import numpy as np

from grader.testing import compare_with_reference, weight


@weight(4)
@compare_with_reference("confusion_matrix")
def test_confusion_matrix_two_classes(rng):
    """Counts generated labels of two classes."""
    for _ in range(3):
        yield cases.labels(rng, 2)


@weight(3)
@compare_with_reference("confusion_matrix")
def test_confusion_matrix_generated(rng):
    """Counts generated labels, for up to six classes."""
    for n_classes in (3, 4, 6):
        yield cases.labels(rng, n_classes)


@weight(2)
@compare_with_reference("confusion_matrix")
def test_confusion_matrix_absent_classes(rng):
    """Keeps its shape when classes are absent, or there is one sample or none."""
    yield from cases.absent_classes(rng, 2)
    yield from cases.absent_classes(rng, 3)
    yield cases.many_labels(rng, 1)
    yield np.zeros(0, int), np.zeros(0, int), 3


@weight(1)
@compare_with_reference("confusion_matrix")
def test_confusion_matrix_large_counts(rng):
    """Counts into the hundreds."""
    for count in (1500, 2500):
        yield cases.many_labels(rng, count)


@weight(1.5)
@compare_with_reference("accuracy")
def test_accuracy_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(1)
@compare_with_reference("accuracy")
def test_accuracy_generated(rng):
    """Is right on generated matrices of up to six classes."""
    for n_classes in (3, 3, 4, 6):
        yield cases.matrix(rng, n_classes)


@weight(0.5)
@compare_with_reference("accuracy")
def test_accuracy_extremes(rng):
    """Is right with empty cells, a single sample and huge counts."""
    yield from cases.extremes(rng)


@weight(1.5)
@compare_with_reference("error_rate")
def test_error_rate_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(1)
@compare_with_reference("error_rate")
def test_error_rate_generated(rng):
    """Is right on generated matrices of up to six classes."""
    for n_classes in (3, 3, 4, 6):
        yield cases.matrix(rng, n_classes)


@weight(0.5)
@compare_with_reference("error_rate")
def test_error_rate_extremes(rng):
    """Is right with empty cells, a single sample and huge counts."""
    yield from cases.extremes(rng)


@weight(2)
@compare_with_reference("chance_accuracy")
def test_chance_accuracy_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(1.5)
@compare_with_reference("chance_accuracy")
def test_chance_accuracy_generated(rng):
    """Is right on generated matrices of up to six classes."""
    for n_classes in (3, 3, 4, 6):
        yield cases.matrix(rng, n_classes)


@weight(0.5)
@compare_with_reference("chance_accuracy")
def test_chance_accuracy_extremes(rng):
    """Is right with empty cells, a single sample and huge counts."""
    yield from cases.extremes(rng)


@weight(2)
@compare_with_reference("precision")
def test_precision_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(2)
@compare_with_reference("precision")
def test_precision_each_class(rng):
    """Is right for every choice of the positive class."""
    yield from cases.each_positive(rng)


@weight(1)
@compare_with_reference("precision")
def test_precision_zero_counts(rng):
    """Is right when rows, columns or cells are empty."""
    yield from cases.zero_counts(rng)


@weight(2)
@compare_with_reference("recall")
def test_recall_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(2)
@compare_with_reference("recall")
def test_recall_each_class(rng):
    """Is right for every choice of the positive class."""
    yield from cases.each_positive(rng)


@weight(1)
@compare_with_reference("recall")
def test_recall_zero_counts(rng):
    """Is right when rows, columns or cells are empty."""
    yield from cases.zero_counts(rng)


@weight(2)
@compare_with_reference("specificity")
def test_specificity_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(2)
@compare_with_reference("specificity")
def test_specificity_each_class(rng):
    """Is right for every choice of the positive class."""
    yield from cases.each_positive(rng)


@weight(1)
@compare_with_reference("specificity")
def test_specificity_zero_counts(rng):
    """Is right when rows, columns or cells are empty."""
    yield from cases.zero_counts(rng)


@weight(2)
@compare_with_reference("f1_score")
def test_f1_score_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(2)
@compare_with_reference("f1_score")
def test_f1_score_each_class(rng):
    """Is right for every choice of the positive class."""
    yield from cases.each_positive(rng)


@weight(1)
@compare_with_reference("f1_score")
def test_f1_score_zero_counts(rng):
    """Is right when rows, columns or cells are empty."""
    yield from cases.zero_counts(rng)


@weight(2.5)
@compare_with_reference("balanced_accuracy")
def test_balanced_accuracy_two_classes(rng):
    """Is right on generated matrices of two classes."""
    for _ in range(3):
        yield cases.matrix(rng, 2)


@weight(1.5)
@compare_with_reference("balanced_accuracy")
def test_balanced_accuracy_generated(rng):
    """Is right on generated matrices of up to six classes."""
    for n_classes in (3, 4, 6):
        yield cases.matrix(rng, n_classes)


@weight(1)
@compare_with_reference("balanced_accuracy")
def test_balanced_accuracy_empty_rows(rng):
    """Leaves out the classes that never occur, and not those that are never predicted."""
    for n_classes in (2, 3, 6):
        yield cases.empty_row(rng, n_classes)
        yield cases.missed_class(rng, n_classes)
    yield from cases.extremes(rng)


@weight(4)
@compare_with_reference("positive_predictive_value")
def test_positive_predictive_value_generated(rng):
    """Is right for common and for rare illnesses."""
    for rarity in (1, 1, 2, 3):
        yield cases.screening(rng, rarity)


@weight(1)
@compare_with_reference("positive_predictive_value")
def test_positive_predictive_value_certainties(rng):
    """Is right when a rate is tiny, or exactly 0 or 1."""
    yield cases.screening(rng, 9)
    yield from cases.certain_screening(rng)
