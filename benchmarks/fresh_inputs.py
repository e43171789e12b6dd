"""Inputs for judging a label. They share no code with the course's own cases."""

import numpy as np


def _shares(rng, *shape):
    """Rows that sum to 1, at times with zeros, tiny entries or an empty column."""
    table = rng.dirichlet(np.full(shape[-1], rng.choice([0.5, 3])), shape[:-1])
    kind = rng.randint(6)
    if kind == 0:
        table[rng.rand(*shape) < 0.3] = 0
    elif kind == 1:
        table[..., -1] *= 10.0 ** -rng.randint(3, 16)
    elif kind == 2:
        table[..., -1] = 0
    table[..., 0] += table.sum(axis=-1) == 0
    return table / table.sum(axis=-1, keepdims=True)


def labels(rng):
    classes, count = rng.randint(2, 6), rng.choice([0, 1, 3, 10, 40, 1500])
    return *(rng.choice(classes, count, p=_shares(rng, classes)) for _ in range(2)), classes


def matrix(rng):
    classes = rng.randint(2, 6)
    counts = rng.randint(rng.choice([2, 10, 1000]), size=(classes, classes))
    counts *= rng.rand(classes, 1) < 0.8
    counts *= rng.rand(1, classes) < 0.8
    return (counts,) if counts.any() else matrix(rng)


def matrix_and_class(rng):
    (counts,) = matrix(rng)
    return counts, int(rng.randint(len(counts)))


def rates(rng):
    return tuple(
        float(rng.choice([0, 1, rng.rand() ** 8, rng.rand()], p=[0.1, 0.1, 0.1, 0.7]))
        for _ in range(3)
    )


def model(rng):
    classes, values = rng.randint(2, 6, size=2)
    prior, likelihood = _shares(rng, classes), _shares(rng, classes, values)
    if rng.rand() < 0.15:  # an exact tie
        prior[0], likelihood[-1] = prior[-1] + 0.1, likelihood[0]
        prior[-1] = prior[0]
    return prior / prior.sum(), likelihood


def samples(rng):
    classes, values, count = rng.randint(2, 5), rng.randint(2, 6), rng.choice([1, 3, 10, 60])
    smoothing = float(rng.choice([0, 0.5, 1, 2.5]))
    drawn = rng.randint(values, size=count), rng.randint(classes, size=count)
    return *drawn, values, classes, smoothing


def sequence(rng):
    prior, likelihood = model(rng)
    length = rng.choice([0, 1, 2, 5, 20, 150, 3000])
    return prior, likelihood, rng.choice(likelihood.shape[1], length, p=likelihood[-1])


def joint(rng):
    prior, likelihood = model(rng)
    return (prior[:, None] * likelihood,)


def rule_and_joint(rng):
    (table,) = joint(rng)
    return rng.randint(len(table), size=table.shape[1]), table


def _loss(rng, classes):
    loss = rng.uniform(rng.choice([0, -5]), 10, (rng.choice([classes, 2, 3, 5]), classes))
    if rng.rand() < 0.15:
        loss[-1] = loss[0]
    return loss


def rule_joint_and_loss(rng):
    (table,) = joint(rng)
    loss = _loss(rng, len(table))
    return rng.randint(len(loss), size=table.shape[1]), table, loss


def posterior_and_loss(rng):
    (table,) = joint(rng)
    return table / np.maximum(table.sum(axis=0), 1e-300), _loss(rng, len(table))


def costs(rng):
    pair = rng.uniform(0.1, 50, 2)
    pair[rng.randint(2)] *= rng.rand() < 0.9
    return tuple(pair.tolist())


def normals(rng):
    prior = rng.choice([0.5, rng.uniform(0.02, 0.98)], p=[0.2, 0.8])
    stds = rng.uniform(0.5, 2) * np.array([1, rng.choice([1, 0.3, 0.7, 1.5, 4])])
    means = rng.uniform(-3, 3, 2) if rng.rand() < 0.9 else np.zeros(2)
    return np.array([prior, 1 - prior]), means + rng.choice([0, 0, 40]), stds


def rows(rng):
    columns, step = rng.randint(1, 4), rng.choice([1, 1, 0.1, 1e-3, 1e-10])
    return tuple(1 + step * rng.randint(3, size=(rng.randint(9), columns)) for _ in range(2))


_USERS = {
    labels: "confusion_matrix",
    matrix: "accuracy error_rate chance_accuracy balanced_accuracy",
    matrix_and_class: "precision recall specificity f1_score",
    rates: "positive_predictive_value",
    model: "joint_distribution evidence posterior map_rule",
    samples: "estimate_model",
    sequence: "classify_sequence",
    (lambda rng: (rng.randint(1, 12),)): "zero_one_loss",
    rule_joint_and_loss: "risk_of_rule",
    posterior_and_loss: "conditional_risk min_risk_rule",
    costs: "decision_threshold",
    rule_and_joint: "error_probability",
    joint: "bayes_error_rate majority_error_rate",
    normals: "gaussian_boundaries gaussian_bayes_error",
    rows: "find_leaks",
}
MAKERS = {function: make for make, names in _USERS.items() for function in names.split()}
