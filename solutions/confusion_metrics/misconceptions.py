"""Known wrong answers. Each docstring is the hint that a student reads."""

import confusion_metrics as right
import numpy as np

from grader.testing import misconception


def _cells(confusion, positive):
    """Return TN, FP, FN and TP as Python integers, which raise at 0/0."""
    tp = int(confusion[positive, positive])
    fp = int(confusion[:, positive].sum()) - tp
    fn = int(confusion[positive].sum()) - tp
    return int(confusion.sum()) - tp - fp - fn, fp, fn, tp


def _share(part, whole, otherwise=0.0):
    return part / whole if whole else otherwise


@misconception(of="confusion_matrix")
def transposed(y_true, y_pred, n_classes):
    """Your false positives and false negatives have changed places. Which of the two arrays
    should choose the row?"""
    return right.confusion_matrix(y_pred, y_true, n_classes)


@misconception(of="confusion_matrix")
def true_positives_top_left(y_true, y_pred, n_classes):
    """Your classes run from last to first, as in books that put true positives top left. Which
    class does row 0 stand for here?"""
    return right.confusion_matrix(y_true, y_pred, n_classes)[::-1, ::-1]


@misconception(of="confusion_matrix", name="size_from_labels")
def size_from_largest_label(y_true, y_pred, n_classes):
    """Your matrix ends at the largest label that occurs. What if the last class never turns up?"""
    return right.confusion_matrix(y_true, y_pred, max(y_true.max(), y_pred.max()) + 1)


@misconception(of="confusion_matrix", name="size_from_labels")
def size_from_labels_present(y_true, y_pred, n_classes):
    """Your matrix has room only for the labels that occur. Which argument says how many classes
    there are?"""
    present = np.union1d(y_true, y_pred)
    return right.confusion_matrix(y_true, y_pred, n_classes)[np.ix_(present, present)]


@misconception(of="confusion_matrix", name="size_from_labels")
def size_from_true_labels(y_true, y_pred, n_classes):
    """Your matrix takes its size from the true labels that occur. What if a class is absent?"""
    return right.confusion_matrix(y_true, y_pred, len(set(y_true)))


@misconception(of="confusion_matrix", name="size_from_labels")
def size_from_predictions(y_true, y_pred, n_classes):
    """Your matrix takes its size from the predictions. What if a class is never predicted?"""
    return right.confusion_matrix(y_true, y_pred, len(set(y_pred)))


@misconception(of="confusion_matrix")
def repeats_counted_once(y_true, y_pred, n_classes):
    """None of your counts rises above 1. What does your update do when the same pair of labels
    occurs twice?"""
    return np.minimum(right.confusion_matrix(y_true, y_pred, n_classes), 1)


@misconception(of="confusion_matrix")
def counts_overflow(y_true, y_pred, n_classes):
    """Your counts start again from 0 after 255. How large a number can your array's dtype hold?"""
    return right.confusion_matrix(y_true, y_pred, n_classes).astype(np.uint8)


@misconception(of="accuracy")
def count_not_share(confusion):
    """You return how many samples were right. Out of how many?"""
    return np.trace(confusion)


@misconception(of="accuracy")
def error_for_accuracy(confusion):
    """You return the share of wrong answers. Where in the matrix do the right ones lie?"""
    return right.error_rate(confusion)


@misconception(of="accuracy", name="two_classes_only")
def accuracy_of_corner(confusion):
    """You use only the first two rows and columns. What happens to a third class?"""
    return (confusion[0, 0] + confusion[1, 1]) / confusion[:2, :2].sum()


@misconception(of="accuracy", name="two_classes_only")
def two_diagonal_cells(confusion):
    """You count the right answers of two classes only. Where are those of a third class?"""
    return (confusion[0, 0] + confusion[1, 1]) / confusion.sum()


@misconception(of="error_rate")
def accuracy_for_error(confusion):
    """You return the share of right answers. What should a perfect classifier get here?"""
    return right.accuracy(confusion)


@misconception(of="error_rate", name="two_classes_only")
def two_error_cells(confusion):
    """You count two kinds of error only. How many kinds are there with three classes?"""
    return (confusion[0, 1] + confusion[1, 0]) / confusion.sum()


@misconception(of="chance_accuracy")
def commonest_prediction(confusion):
    """You find the class that was predicted most often. Does a blind guesser's score depend on
    this classifier's predictions at all?"""
    return right.chance_accuracy(confusion.T)


@misconception(of="chance_accuracy")
def uniform_guess(confusion):
    """You treat all classes as equally common. How well can you guess if 99 in 100 are healthy?"""
    return 1 / len(confusion)


@misconception(of="chance_accuracy")
def largest_cell(confusion):
    """You use the largest single cell. Are all the samples of a true class in one cell?"""
    return confusion.max() / confusion.sum()


@misconception(of="precision")
def recall_for_precision(confusion, positive=1):
    """This is recall. Precision judges the positive predictions: do they lie in a row or in a
    column?"""
    return right.recall(confusion, positive)


@misconception(of="precision", name="recall_for_precision")
def unguarded_recall_for_precision(confusion, positive=1):
    """This is recall. Precision judges the positive predictions: do they lie in a row or in a
    column?"""
    return confusion[positive, positive] / confusion[positive].sum()


@misconception(of="precision", name="zero_over_zero")
def precision_nan(confusion, positive=1):
    """You get NaN when the class is never predicted. What does the docstring ask for then?"""
    _, fp, _, tp = _cells(confusion, positive)
    return _share(tp, tp + fp, np.nan)


@misconception(of="precision", name="zero_over_zero")
def precision_raises(confusion, positive=1):
    """Your code fails when the class is never predicted. What are you dividing by then?"""
    _, fp, _, tp = _cells(confusion, positive)
    return tp / (tp + fp)


@misconception(of="precision", name="zero_over_zero")
def precision_one(confusion, positive=1):
    """You give a perfect score to a class that is never predicted. What is 0/0 in this course?"""
    _, fp, _, tp = _cells(confusion, positive)
    return _share(tp, tp + fp, 1.0)


@misconception(of="precision", name="ignores_positive")
def precision_of_class_one(confusion, positive=1):
    """You always score class 1. Which argument says what class is meant?"""
    return right.precision(confusion)


@misconception(of="precision", name="two_classes_only")
def precision_of_corner(confusion, positive=1):
    """You read fixed cells of a two-class table. Where are the false positives when there are
    three classes, or `positive` is 0?"""
    return right.precision(confusion[:2, :2])


@misconception(of="recall")
def precision_for_recall(confusion, positive=1):
    """This is precision. Recall judges the samples that truly are positive: do they lie in a row
    or in a column?"""
    return right.precision(confusion, positive)


@misconception(of="recall", name="precision_for_recall")
def unguarded_precision_for_recall(confusion, positive=1):
    """This is precision. Recall judges the samples that truly are positive: do they lie in a row
    or in a column?"""
    return confusion[positive, positive] / confusion[:, positive].sum()


@misconception(of="recall", name="zero_over_zero")
def recall_nan(confusion, positive=1):
    """You get NaN when the class has no samples. What does the docstring ask for then?"""
    _, _, fn, tp = _cells(confusion, positive)
    return _share(tp, tp + fn, np.nan)


@misconception(of="recall", name="zero_over_zero")
def recall_raises(confusion, positive=1):
    """Your code fails when the class has no samples. What are you dividing by then?"""
    _, _, fn, tp = _cells(confusion, positive)
    return tp / (tp + fn)


@misconception(of="recall", name="ignores_positive")
def recall_of_class_one(confusion, positive=1):
    """You always score class 1. Which argument says what class is meant?"""
    return right.recall(confusion)


@misconception(of="recall", name="two_classes_only")
def recall_of_corner(confusion, positive=1):
    """You read fixed cells of a two-class table. Where are the missed samples when there are
    three classes, or `positive` is 0?"""
    return right.recall(confusion[:2, :2])


@misconception(of="specificity")
def false_positives_and_negatives_swapped(confusion, positive=1):
    """You judge the negative predictions, not the negative samples. Which kind of error happens
    to someone who is healthy?"""
    return right.specificity(confusion.T, positive)


@misconception(of="specificity")
def false_positive_rate(confusion, positive=1):
    """You return how often a negative sample raises an alarm. Should a good test score high or
    low here?"""
    tn, fp, _, _ = _cells(confusion, positive)
    return _share(fp, tn + fp)


@misconception(of="specificity")
def sensitivity_for_specificity(confusion, positive=1):
    """This is sensitivity, which is about the positive samples. Whom is specificity about?"""
    return right.recall(confusion, positive)


@misconception(of="specificity")
def true_negatives_on_diagonal_only(confusion, positive=1):
    """Your true negatives all lie on the diagonal. If the question is "rabbit or not?", is a cat
    taken for a dog a false alarm?"""
    _, fp, _, tp = _cells(confusion, positive)
    tn = np.trace(confusion) - tp
    return _share(tn, tn + fp)


@misconception(of="specificity", name="two_classes_only")
def specificity_of_corner(confusion, positive=1):
    """You read fixed cells of a two-class table. Which samples are negative when there are three
    classes, or `positive` is 0?"""
    return right.specificity(confusion[:2, :2])


@misconception(of="specificity", name="zero_over_zero")
def specificity_nan(confusion, positive=1):
    """You get NaN when there are no negative samples. What does the docstring ask for then?"""
    tn, fp, _, _ = _cells(confusion, positive)
    return _share(tn, tn + fp, np.nan)


@misconception(of="specificity", name="zero_over_zero")
def specificity_raises(confusion, positive=1):
    """Your code fails when there are no negative samples. What are you dividing by then?"""
    tn, fp, _, _ = _cells(confusion, positive)
    return tn / (tn + fp)


def _both(confusion, positive):
    return right.precision(confusion, positive), right.recall(confusion, positive)


@misconception(of="f1_score")
def arithmetic_mean(confusion, positive=1):
    """You take the ordinary average. Should perfect recall with almost no precision score about
    a half?"""
    return sum(_both(confusion, positive)) / 2


@misconception(of="f1_score")
def half_the_harmonic_mean(confusion, positive=1):
    """Your scores are too low throughout. What should the mean of two equal numbers be, and what
    does your formula give?"""
    return right.f1_score(confusion, positive) / 2


@misconception(of="f1_score", name="zero_over_zero")
def f1_nan(confusion, positive=1):
    """You get NaN when there are no true positives. What are precision and recall then, and what
    do you divide by?"""
    return right.f1_score(confusion, positive) or np.nan


@misconception(of="f1_score", name="zero_over_zero")
def f1_raises(confusion, positive=1):
    """Your code fails when there are no true positives. What are precision and recall then, and
    what do you divide by?"""
    precision, recall = _both(confusion, positive)
    return 2 * precision * recall / (precision + recall)


@misconception(of="f1_score", name="zero_over_zero")
def f1_from_counts_nan(confusion, positive=1):
    """You get NaN when the class neither occurs nor is predicted. What is 0/0 in this course?"""
    _, fp, fn, tp = _cells(confusion, positive)
    return _share(2 * tp, 2 * tp + fp + fn, np.nan)


@misconception(of="f1_score", name="ignores_positive")
def f1_of_class_one(confusion, positive=1):
    """You always score class 1. Does `positive` reach every place that needs it?"""
    return right.f1_score(confusion)


@misconception(of="balanced_accuracy")
def plain_accuracy(confusion):
    """Large classes count for more in your answer. What should "always healthy" score when only
    1 in 100 is ill?"""
    return right.accuracy(confusion)


@misconception(of="balanced_accuracy")
def absent_class_counted(confusion):
    """A class with no samples pulls your mean down. Which classes belong in it?"""
    return np.mean([right.recall(confusion, label) for label in range(len(confusion))])


@misconception(of="balanced_accuracy", name="zero_over_zero")
def absent_class_nan(confusion):
    """A class with no samples turns your mean into NaN. Which classes belong in it?"""
    return np.mean(np.diag(confusion) / confusion.sum(axis=1))


@misconception(of="balanced_accuracy")
def mean_precision(confusion):
    """You average precisions. Along which axis do the samples of one true class lie?"""
    return right.balanced_accuracy(confusion.T)


@misconception(of="balanced_accuracy", name="two_classes_only")
def sensitivity_and_specificity(confusion):
    """You average sensitivity and specificity, which suits two classes that both occur. How many
    recalls are there with three classes?"""
    return (right.recall(confusion) + right.specificity(confusion)) / 2


@misconception(of="positive_predictive_value")
def sensitivity_as_answer(prevalence, sensitivity, specificity):
    """You return the chance of a positive test for someone ill. Is that the chance of being ill
    for someone who tests positive?"""
    return sensitivity


@misconception(of="positive_predictive_value")
def specificity_as_answer(prevalence, sensitivity, specificity):
    """You return the chance that a healthy person is cleared. Who are the people who test
    positive?"""
    return specificity


@misconception(of="positive_predictive_value")
def joint_not_divided(prevalence, sensitivity, specificity):
    """You return the share of everyone who is both ill and positive. Once the result is known,
    which people are still in the running?"""
    return prevalence * sensitivity


@misconception(of="positive_predictive_value")
def rates_subtracted(prevalence, sensitivity, specificity):
    """You subtract two rates that describe different groups. Picture 1,000 people: how many of
    each group test positive?"""
    return sensitivity - (1 - specificity)


@misconception(of="positive_predictive_value")
def base_rate_alone(prevalence, sensitivity, specificity):
    """You return the chance of illness before the test. Does a positive result change nothing?"""
    return prevalence


@misconception(of="positive_predictive_value")
def base_rate_ignored(prevalence, sensitivity, specificity):
    """Your answer is the same however rare the illness is. Picture 1,000 people: how many are
    ill in the first place?"""
    return _share(sensitivity, sensitivity + (1 - specificity))


@misconception(of="positive_predictive_value")
def evidence_alone(prevalence, sensitivity, specificity):
    """You return the chance of testing positive at all. How many of those people are ill?"""
    return prevalence * sensitivity + (1 - prevalence) * (1 - specificity)


@misconception(of="positive_predictive_value")
def specificity_for_false_alarms(prevalence, sensitivity, specificity):
    """In your answer a more specific test gives more false alarms. Does specificity count the
    healthy who test positive, or those who test negative?"""
    return right.positive_predictive_value(prevalence, sensitivity, 1 - specificity)


@misconception(of="positive_predictive_value", name="zero_over_zero")
def nobody_positive_raises(prevalence, sensitivity, specificity):
    """Your code fails when nobody can test positive. What does the docstring ask for then?"""
    return prevalence * sensitivity / evidence_alone(prevalence, sensitivity, specificity)
