"""Lists and loops, with the standard library's statistics and a logistic curve for Bayes' rule."""

import math
from collections import Counter
from statistics import fmean


def fit_normals(features, labels):
    prior, means, stds = [], [], []
    for y in (0, 1):
        own = [row for row, label in zip(features.tolist(), labels, strict=True) if label == y]
        columns = list(zip(*own, strict=True))
        prior.append(len(own) / len(labels))
        means.append([fmean(column) for column in columns])
        pairs = zip(columns, means[-1], strict=True)
        stds.append([math.dist(c, [mean] * len(c)) / math.sqrt(len(c)) for c, mean in pairs])
    return prior, means, stds


def _log_density(x, mean, std):
    variance = std * std
    return -0.5 * (math.log(math.tau * variance) + (x - mean) ** 2 / variance)


def log_likelihoods(means, stds, features):
    return [
        [sum(map(_log_density, x, means[y], stds[y])) for x in features.tolist()] for y in (0, 1)
    ]


def _logistic(value):
    return 0.0 if value < -700 else 1 / (1 + math.exp(-value))


def case_posterior(prior, log_likelihood):
    leads = [b - a + math.log(prior[1] / prior[0]) for a, b in zip(*log_likelihood, strict=True)]
    return [[_logistic(sign * lead) for lead in leads] for sign in (-1, 1)]


def referral_loss(false_positive_cost, false_negative_cost, referral_cost):
    if_benign = 0, false_positive_cost, referral_cost
    if_malignant = false_negative_cost, 0, referral_cost
    return list(zip(if_benign, if_malignant, strict=True))


def decide(posterior, loss):
    decisions = []
    for malignant in posterior[1]:
        risks = [low + (high - low) * malignant for low, high in loss.tolist()]
        decisions.append(risks.index(min(risks)))
    return decisions


def operating_point(labels, decisions):
    cells = Counter((int(y), bool(d)) for y, d in zip(labels, decisions, strict=True))
    return [cells[y, y] / (cells[y, 0] + cells[y, 1] or 1) for y in (1, 0)]


def screening_precision(labels, decisions, prevalence):
    """Weight the study's cases so that they stand for the population."""
    sizes, shares = Counter(labels.tolist()), (1 - prevalence, prevalence)
    positives = Counter(y for y, d in zip(labels.tolist(), decisions, strict=True) if d)
    false, true = (shares[y] * positives[y] / sizes[y] for y in (0, 1))
    return true and true / (true + false)


def diagnose(train_features, train_labels, features, loss):
    prior, *normals = fit_normals(train_features, train_labels)
    return decide(case_posterior(prior, log_likelihoods(*normals, features)), loss)
