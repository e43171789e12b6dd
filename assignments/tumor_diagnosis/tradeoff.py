"""The report's picture of sensitivity against specificity."""

import numpy as np

from grader.testing import Curve, Mark, Plot, show


def show_tradeoff(caption, corners, labels, expected, actual):
    """Draw a model's curve, and the operating point of the decisions `actual`, if it has one.

    Each of `corners` counts the benign and the malignant cases that lie above some threshold.
    """
    benign, malignant = np.bincount(labels)

    def mark(label, decisions, role):
        false_alarms, found = np.bincount(labels[decisions > 0], minlength=2)
        return Mark(label, float(1 - false_alarms / benign), float(found / malignant), role)

    try:
        yours = np.asarray(actual, dtype=float)
    except (TypeError, ValueError):
        yours = np.array([])
    usable = yours.shape == labels.shape and np.isin(yours, (0, 1, 2)).all()
    marks = [mark("least risk", np.array(expected), "expected")]
    if usable:
        marks.append(mark("your operating point", yours, "actual"))
    x, y = np.array(corners).T
    curve = Curve("every threshold", (1 - x / benign).tolist(), (y / malignant).tolist())
    show(Plot(caption, "specificity", "sensitivity", [curve], marks))
