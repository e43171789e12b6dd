"""Reference solution: a naive Bayes spam filter."""

import numpy as np


def remove_duplicates(rows: np.ndarray) -> np.ndarray:
    return np.array(list({tuple(row.tolist()): row for row in rows}.values()))


def split_emails(rows: np.ndarray, dev_every: int) -> tuple[np.ndarray, np.ndarray]:
    distinct = remove_duplicates(rows)
    in_dev = np.arange(len(distinct)) % dev_every == 0
    return distinct[~in_dev], distinct[in_dev]


def fit_model(
    frequencies: np.ndarray, labels: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.bincount(labels)
    with_word = np.array([(frequencies[labels == y] > 0).sum(axis=0) for y in (0, 1)])
    return sizes / len(labels), (with_word + smoothing) / (sizes[:, None] + 2 * smoothing)


def spam_log_odds(
    prior: np.ndarray, word_likelihood: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    present, absent = np.log(word_likelihood), np.log1p(-word_likelihood)
    scores = np.log(prior) + absent.sum(axis=1) + (frequencies > 0) @ (present - absent).T
    good, spam = scores.T
    return spam - good


def flag_spam(
    log_odds: np.ndarray, false_positive_cost: float, false_negative_cost: float
) -> np.ndarray:
    return (log_odds > np.log(false_positive_cost / false_negative_cost)).astype(int)


def choose_smoothing(
    candidates: np.ndarray,
    train_frequencies: np.ndarray,
    train_labels: np.ndarray,
    dev_frequencies: np.ndarray,
    dev_labels: np.ndarray,
) -> float:
    errors = []
    for smoothing in candidates:
        model = fit_model(train_frequencies, train_labels, smoothing)
        errors.append(np.sum((spam_log_odds(*model, dev_frequencies) > 0) != dev_labels))
    return float(candidates[np.argmin(errors)])


def precision_and_recall(labels: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
    caught = labels @ decisions
    return float(caught / max(decisions.sum(), 1)), float(caught / max(labels.sum(), 1))


def filter_emails(
    rows: np.ndarray, new_emails: np.ndarray, false_positive_cost: float
) -> np.ndarray:
    train, dev = ((part[:, :54], part[:, -1].astype(int)) for part in split_emails(rows, 5))
    smoothing = choose_smoothing(np.array([0.1, 1, 10]), *train, *dev)
    log_odds = spam_log_odds(*fit_model(*train, smoothing), new_emails[:, :54])
    return flag_spam(log_odds, false_positive_cost, 1)
