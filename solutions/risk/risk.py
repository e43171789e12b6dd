"""Reference solution: loss and risk."""

import numpy as np


def zero_one_loss(n_classes: int) -> np.ndarray:
    return 1 - np.eye(n_classes)


def risk_of_rule(rule: np.ndarray, joint: np.ndarray, loss: np.ndarray) -> float:
    return float((loss[rule].T * joint).sum())


def conditional_risk(posterior: np.ndarray, loss: np.ndarray) -> np.ndarray:
    return loss @ posterior


def min_risk_rule(posterior: np.ndarray, loss: np.ndarray) -> np.ndarray:
    return conditional_risk(posterior, loss).argmin(axis=0)


def decision_threshold(false_positive_cost: float, false_negative_cost: float) -> float:
    return false_positive_cost / (false_positive_cost + false_negative_cost)
