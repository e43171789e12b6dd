"""Reference solution: diagnosis by minimum risk."""

import numpy as np


def fit_normals(
    features: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    benign, malignant = features[labels == 0], features[labels == 1]
    means = np.array([benign.mean(axis=0), malignant.mean(axis=0)])
    stds = np.array([benign.std(axis=0), malignant.std(axis=0)])
    return np.bincount(labels) / len(labels), means, stds


def log_likelihoods(means: np.ndarray, stds: np.ndarray, features: np.ndarray) -> np.ndarray:
    z = (features - means[:, None]) / stds[:, None]
    return -(z**2 / 2 + np.log(stds[:, None] * np.sqrt(2 * np.pi))).sum(axis=2)


def case_posterior(prior: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    log_joint = np.log(prior)[:, None] + log_likelihood
    return np.exp(log_joint - np.logaddexp(*log_joint))


def referral_loss(
    false_positive_cost: float, false_negative_cost: float, referral_cost: float
) -> np.ndarray:
    return np.array(
        [[0, false_negative_cost], [false_positive_cost, 0], [referral_cost, referral_cost]]
    )


def decide(posterior: np.ndarray, loss: np.ndarray) -> np.ndarray:
    return np.argmin(loss @ posterior, axis=0)


def operating_point(labels: np.ndarray, decisions: np.ndarray) -> tuple[float, float]:
    shares = decisions[labels == 1] != 0, decisions[labels == 0] == 0
    sensitivity, specificity = (float(right.mean()) if len(right) else 0.0 for right in shares)
    return sensitivity, specificity


def screening_precision(labels: np.ndarray, decisions: np.ndarray, prevalence: float) -> float:
    sensitivity, specificity = operating_point(labels, decisions)
    found = prevalence * sensitivity
    positive = found + (1 - prevalence) * (1 - specificity)
    return found / positive if positive else 0.0


def diagnose(
    train_features: np.ndarray, train_labels: np.ndarray, features: np.ndarray, loss: np.ndarray
) -> np.ndarray:
    prior, means, stds = fit_normals(train_features, train_labels)
    return decide(case_posterior(prior, log_likelihoods(means, stds, features)), loss)
