"""Whole-array methods, and a filter that is not naive Bayes at all."""

import numpy as np


def remove_duplicates(rows):
    order = np.lexsort(rows.T)  # stable, so the first copy leads its run
    repeats = (rows[order[1:]] == rows[order[:-1]]).all(axis=1)
    return np.delete(rows, order[1:][repeats], axis=0)


def split_emails(rows, dev_every):
    rows = remove_duplicates(rows)
    return np.delete(rows, np.s_[::dev_every], axis=0), rows[::dev_every]


def fit_model(frequencies, labels, smoothing):
    member = np.eye(2)[labels].T
    yes, no = member @ np.sign(frequencies) + smoothing, member @ (frequencies == 0) + smoothing
    return member.mean(axis=1), yes / (yes + no)


def spam_log_odds(prior, word_likelihood, frequencies):
    good, spam = word_likelihood
    ratios = np.where(frequencies == 0, (1 - spam) / (1 - good), spam / good)
    return np.log(ratios).sum(axis=1) + np.log(prior[1] / prior[0])


def flag_spam(log_odds, false_positive_cost, false_negative_cost):
    keep, flag = log_odds + np.log(false_negative_cost), np.log(false_positive_cost)
    return np.where(flag < keep, 1.0, 0.0)


def choose_smoothing(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    best, fewest = None, np.inf
    for smoothing in candidates:
        scores = spam_log_odds(
            *fit_model(train_frequencies, train_labels, smoothing), dev_frequencies
        )
        if (errors := abs(flag_spam(scores, 1, 1) - dev_labels).sum()) < fewest:
            best, fewest = smoothing, errors
    return best


def precision_and_recall(labels, decisions):
    confusion = np.bincount(2 * labels + decisions, minlength=4).reshape(2, 2)
    totals = np.array([confusion[:, 1].sum(), confusion[1].sum()])
    return tuple(np.divide(confusion[1, 1], totals, out=np.zeros(2), where=totals > 0))


def _design(emails):
    return np.c_[np.log(emails + 0.1), np.ones(len(emails))]


def filter_emails(rows, new_emails, false_positive_cost):
    """Logistic regression with a small penalty, by Newton's method."""
    rows = remove_duplicates(rows)
    x, y, weights = _design(rows[:, :-1]), rows[:, -1], np.zeros(rows.shape[1])
    for _ in range(7):
        spam = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * spam * (1 - spam)) @ x + np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (y - spam) - weights)
    return flag_spam(_design(new_emails) @ weights, false_positive_cost, 1)
