"""Lists and loops, with no NumPy; the threshold is found by bisection."""


def expected_loss(weights, x, losses):
    return sum(row[x] * loss for row, loss in zip(weights, losses, strict=True))


def zero_one_loss(n_classes):
    return [[int(decision != y) for y in range(n_classes)] for decision in range(n_classes)]


def risk_of_rule(rule, joint, loss):
    return sum(expected_loss(joint, x, loss[decision]) for x, decision in enumerate(rule))


def conditional_risk(posterior, loss):
    values = range(len(posterior[0]))
    return tuple([expected_loss(posterior, x, losses) for x in values] for losses in loss)


def min_risk_rule(posterior, loss):
    columns = zip(*conditional_risk(posterior, loss), strict=True)
    return [column.index(min(column)) for column in columns]


def decision_threshold(false_positive_cost, false_negative_cost):
    low, high = 0, 1
    for _ in range(80):
        middle = (low + high) / 2
        if (1 - middle) * false_positive_cost < middle * false_negative_cost:
            high = middle
        else:
            low = middle
    return low
