"""Lists and loops, with no NumPy and no logarithms: beliefs are updated one step at a time."""

from decimal import Decimal


def shares(weights):
    total = sum(weights)
    return [weight / total if total else 0 for weight in weights]


def first_best(scores):
    return scores.index(max(scores))


def update(belief, likelihood, value):
    return shares([p * row[value] for p, row in zip(belief, likelihood, strict=True)])


def joint_distribution(prior, likelihood):
    return [[p * cell for cell in row] for p, row in zip(prior, likelihood, strict=True)]


def evidence(prior, likelihood):
    return tuple(map(sum, zip(*joint_distribution(prior, likelihood), strict=True)))


def posterior(prior, likelihood):
    columns = [update(prior, likelihood, value) for value in range(len(likelihood[0]))]
    return list(zip(*columns, strict=True))


def map_rule(prior, likelihood):
    return [first_best(column) for column in zip(*posterior(prior, likelihood), strict=True)]


def estimate_model(values, labels, n_values, n_classes, smoothing):
    seen = [[] for _ in range(n_classes)]
    for value, label in zip(values.tolist(), labels.tolist(), strict=True):
        seen[label].append(value)
    likelihood = [shares([own.count(x) + smoothing for x in range(n_values)]) for own in seen]
    return [shares([len(own) for own in seen]), likelihood]


def classify_sequence(prior, likelihood, values):
    # A float could not hold the share of a class that is far behind. A Decimal's exponent can.
    belief = [Decimal(chance) for chance in prior.tolist()]
    rows = [[Decimal(chance) for chance in row] for row in likelihood.tolist()]
    for value in values.tolist():
        belief = update(belief, rows, value)
    return first_best(belief)
