"""Public tests. Every number here can be checked on paper."""

import numpy as np
from confusion_metrics import (
    accuracy,
    balanced_accuracy,
    chance_accuracy,
    confusion_matrix,
    error_rate,
    f1_score,
    positive_predictive_value,
    precision,
    recall,
    specificity,
)

from grader.testing import assert_matches, weight


def screening():
    """Twenty people: 9 true negatives, 6 false positives, 1 false negative, 4 true positives."""
    return np.array([[9, 6], [1, 4]])


def mail():
    """Twelve emails: 1 true negative, 3 false positives, 2 false negatives, 6 true positives."""
    return np.array([[1, 3], [2, 6]])


def pets():
    """Ten cats (0), six dogs (1) and four rabbits (2)."""
    return np.array([[7, 2, 1], [3, 3, 0], [2, 0, 2]])


def seasons():
    """Photos of spring (0), summer (1), autumn (2) and winter (3): 4, 5, 8 and 3 of them."""
    return np.array([[2, 1, 1, 0], [1, 4, 0, 0], [1, 0, 6, 1], [0, 0, 0, 3]])


def always_healthy():
    """One person in a hundred is ill, and the classifier never says so."""
    return np.array([[99, 0], [1, 0]])


@weight(4)
def test_confusion_matrix_counts():
    """Rows are true classes and columns are predictions."""
    y_true, y_pred = np.array([0, 0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 1, 1, 0])
    assert_matches(confusion_matrix(y_true, y_pred, 2), [[3, 2], [1, 1]])
    y_true, y_pred = np.array([1, 1, 0, 1]), np.array([0, 1, 0, 1])
    assert_matches(confusion_matrix(y_true, y_pred, 2), [[1, 0], [1, 2]])


@weight(3)
def test_confusion_matrix_more_classes():
    """Has a row and a column for each of three classes."""
    y_true, y_pred = np.array([0, 1, 2, 2, 2]), np.array([1, 1, 0, 2, 2])
    assert_matches(confusion_matrix(y_true, y_pred, 3), [[0, 1, 0], [0, 1, 0], [1, 0, 2]])
    y_true, y_pred = np.array([2, 0, 1, 0]), np.array([1, 0, 2, 2])
    assert_matches(confusion_matrix(y_true, y_pred, 3), [[1, 0, 1], [0, 0, 1], [0, 1, 0]])


@weight(1)
def test_confusion_matrix_hundreds():
    """A count can be in the hundreds."""
    y_true, y_pred = np.repeat([0, 1], [2, 300]), np.repeat([0, 1], [1, 301])
    assert_matches(confusion_matrix(y_true, y_pred, 2), [[1, 1], [0, 300]])
    assert_matches(confusion_matrix(y_pred, y_true, 2), [[1, 0], [1, 300]])


@weight(2)
def test_confusion_matrix_absent_class():
    """A class that never appears still has its row and its column."""
    assert_matches(confusion_matrix(np.array([0, 1]), np.array([0, 0]), 2), [[1, 0], [1, 0]])
    assert_matches(confusion_matrix(np.array([0, 0]), np.array([0, 0]), 2), [[2, 0], [0, 0]])
    assert_matches(
        confusion_matrix(np.array([0, 2]), np.array([2, 2]), 3), [[0, 0, 1], [0, 0, 0], [0, 0, 1]]
    )
    assert_matches(confusion_matrix(np.zeros(0, int), np.zeros(0, int), 2), [[0, 0], [0, 0]])


@weight(1.5)
def test_accuracy():
    """Gives the share of right answers."""
    assert_matches(accuracy(screening()), 13 / 20)
    assert_matches(accuracy(mail()), 7 / 12)


@weight(1.5)
def test_accuracy_more_classes():
    """Counts the right answers of every class."""
    assert_matches(accuracy(pets()), 12 / 20)
    assert_matches(accuracy(seasons()), 15 / 20)


@weight(1.5)
def test_error_rate():
    """Gives the share of wrong answers."""
    assert_matches(error_rate(screening()), 7 / 20)
    assert_matches(error_rate(mail()), 5 / 12)


@weight(1.5)
def test_error_rate_more_classes():
    """Counts every kind of error among more than two classes."""
    assert_matches(error_rate(pets()), 8 / 20)
    assert_matches(error_rate(seasons()), 5 / 20)


@weight(2)
def test_chance_accuracy():
    """Gives the score of always guessing the commonest true class."""
    assert_matches(chance_accuracy(screening()), 15 / 20)
    assert_matches(chance_accuracy(mail()), 8 / 12)


@weight(2)
def test_chance_accuracy_more_classes():
    """Finds the commonest of more than two classes."""
    assert_matches(chance_accuracy(pets()), 10 / 20)
    assert_matches(chance_accuracy(seasons()), 8 / 20)


@weight(2)
def test_precision():
    """Gives the share of positive predictions that were right."""
    assert_matches(precision(screening()), 4 / 10)
    assert_matches(precision(mail()), 6 / 9)


@weight(2)
def test_precision_any_class():
    """Scores the class that `positive` names, among two classes or three."""
    assert_matches(precision(screening(), 0), 9 / 10)
    assert_matches(precision(pets(), 2), 2 / 3)


@weight(1)
def test_precision_never_predicted():
    """A class that is never predicted scores 0."""
    assert_matches(precision(always_healthy()), 0.0)
    assert_matches(precision(np.array([[97, 2], [0, 1]])), 1 / 3)


@weight(2)
def test_recall():
    """Gives the share of positive samples that were found."""
    assert_matches(recall(screening()), 4 / 5)
    assert_matches(recall(mail()), 6 / 8)


@weight(2)
def test_recall_any_class():
    """Scores the class that `positive` names, among two classes or three."""
    assert_matches(recall(screening(), 0), 9 / 15)
    assert_matches(recall(pets(), 0), 7 / 10)


@weight(1)
def test_recall_no_positives():
    """A class with no samples scores 0."""
    assert_matches(recall(np.array([[3, 1], [0, 0]])), 0.0)
    assert_matches(recall(np.array([[3, 1], [2, 1]])), 1 / 3)


@weight(2)
def test_specificity():
    """Gives the share of negative samples that raised no alarm."""
    assert_matches(specificity(screening()), 9 / 15)
    assert_matches(specificity(mail()), 1 / 4)


@weight(2)
def test_specificity_any_class():
    """Scores the class that `positive` names, among two classes or three."""
    assert_matches(specificity(screening(), 0), 4 / 5)
    assert_matches(specificity(pets(), 2), 15 / 16)  # of 16 cats and dogs, one was called a rabbit


@weight(1)
def test_specificity_no_negatives():
    """With no negative samples the score is 0."""
    assert_matches(specificity(np.array([[0, 0], [1, 3]])), 0.0)
    assert_matches(specificity(np.array([[1, 2], [1, 3]])), 1 / 3)


@weight(2)
def test_f1_score():
    """Gives the harmonic mean of precision and recall."""
    assert_matches(f1_score(screening()), 8 / 15)  # of 4/10 and 4/5
    assert_matches(f1_score(mail()), 12 / 17)  # of 6/9 and 6/8


@weight(2)
def test_f1_score_any_class():
    """Scores the class that `positive` names, among two classes or three."""
    assert_matches(f1_score(screening(), 0), 18 / 25)  # of 9/10 and 9/15
    assert_matches(f1_score(pets(), 2), 4 / 7)  # of 2/3 and 2/4


@weight(1)
def test_f1_score_no_true_positives():
    """With no true positives the score is 0."""
    assert_matches(f1_score(always_healthy()), 0.0)
    assert_matches(f1_score(np.array([[4, 0], [0, 0]])), 0.0)
    assert_matches(f1_score(np.array([[4, 2], [0, 1]])), 1 / 2)  # of 1/3 and 1


@weight(2.5)
def test_balanced_accuracy():
    """Every class counts equally, however rare it is."""
    assert_matches(balanced_accuracy(screening()), (9 / 15 + 4 / 5) / 2)
    assert_matches(balanced_accuracy(always_healthy()), (1 + 0) / 2)


@weight(1.5)
def test_balanced_accuracy_more_classes():
    """Takes the mean over more than two classes."""
    assert_matches(balanced_accuracy(pets()), (7 / 10 + 3 / 6 + 2 / 4) / 3)
    assert_matches(balanced_accuracy(seasons()), (2 / 4 + 4 / 5 + 6 / 8 + 1) / 4)


@weight(1)
def test_balanced_accuracy_absent_class():
    """A class with no true samples is left out of the mean."""
    assert_matches(balanced_accuracy(np.array([[4, 1], [0, 0]])), 4 / 5)
    assert_matches(balanced_accuracy(np.array([[1, 1, 0], [0, 0, 0], [0, 0, 5]])), (1 / 2 + 1) / 2)


@weight(4)
def test_positive_predictive_value():
    """When an illness is rare, most positive tests are false alarms."""
    # Of 1,000 people, 100 are ill and 80 of them test positive; so do 90 of the healthy 900.
    assert_matches(positive_predictive_value(0.1, 0.8, 0.9), 80 / (80 + 90))
    assert_matches(positive_predictive_value(0.01, 0.8, 0.904), 8 / (8 + 95.04))


@weight(1)
def test_positive_predictive_value_extremes():
    """A test with no false alarms scores 1, and one that is never positive scores 0."""
    assert_matches(positive_predictive_value(0.2, 0.5, 1.0), 1.0)
    assert_matches(positive_predictive_value(0.2, 0.0, 1.0), 0.0)
