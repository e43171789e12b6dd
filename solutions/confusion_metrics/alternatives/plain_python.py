"""Lists, loops and exact fractions, with no NumPy."""

from collections import Counter
from fractions import Fraction


def ratio(top, bottom):
    try:
        return float(Fraction(top) / Fraction(bottom))
    except ZeroDivisionError:
        return 0


def tally(confusion, question):
    """Count the samples by the answer that `question(true, predicted)` gives."""
    totals = Counter()
    for true, row in enumerate(confusion):
        for predicted, count in enumerate(row):
            totals[question(true, predicted)] += int(count)
    return totals


def one_against_rest(confusion, positive):
    cells = tally(confusion, lambda true, predicted: (true == positive, predicted == positive))
    return cells[False, False], cells[False, True], cells[True, False], cells[True, True]


def confusion_matrix(y_true, y_pred, n_classes):
    pairs = Counter(zip(y_true.tolist(), y_pred.tolist(), strict=True))
    return [tuple(pairs[row, column] for column in range(n_classes)) for row in range(n_classes)]


def accuracy(confusion):
    right = tally(confusion, lambda true, predicted: true == predicted)
    return ratio(right[True], right.total())


def error_rate(confusion):
    wrong = tally(confusion, lambda true, predicted: true != predicted)
    return ratio(wrong[True], wrong.total())


def chance_accuracy(confusion):
    sizes = tally(confusion, lambda true, predicted: true)
    return ratio(max(sizes.values()), sizes.total())


def precision(confusion, positive=1):
    _, fp, _, tp = one_against_rest(confusion, positive)
    return ratio(tp, tp + fp)


def recall(confusion, positive=1):
    _, _, fn, tp = one_against_rest(confusion, positive)
    return ratio(tp, tp + fn)


def specificity(confusion, positive=1):
    tn, fp, _, _ = one_against_rest(confusion, positive)
    return ratio(tn, tn + fp)


def f1_score(confusion, positive=1):
    both = precision(confusion, positive), recall(confusion, positive)
    return 2 / (1 / both[0] + 1 / both[1]) if all(both) else 0


def balanced_accuracy(confusion):
    recalls = [recall(confusion, label) for label, row in enumerate(confusion) if any(row)]
    return sum(recalls) / len(recalls)


def positive_predictive_value(prevalence, sensitivity, specificity):
    ill = 100_000 * Fraction(prevalence)
    found = ill * Fraction(sensitivity)
    cleared = (100_000 - ill) * Fraction(specificity)
    return ratio(found, found + (100_000 - ill - cleared))
