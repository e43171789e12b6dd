"""Pictures for the report. The grader calls these with a case that failed."""

from grader.testing import Curve, Mark, Plot


def draw_decision_threshold(args, expected, actual):
    false_positive_cost, false_negative_cost = map(float, args)
    marks = [Mark("true threshold", float(expected), role="expected")]
    if 0 <= float(actual) <= 1:
        marks.append(Mark("your threshold", float(actual), role="actual"))
    return Plot(
        "The lower line is the cheaper decision.",
        "P(Y = 1 | x)",
        "expected loss",
        [
            Curve("decide 0", [0.0, 1.0], [0.0, false_negative_cost]),
            Curve("decide 1", [0.0, 1.0], [false_positive_cost, 0.0]),
        ],
        marks,
    )
