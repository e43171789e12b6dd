"""Generated inputs. Each maker takes a RandomState and returns the arguments of one call."""

import numpy as np


def sample(rng, n_cases, n_features, scale=1.0):
    """Classes that overlap and differ in spread; with over four cases, in size too."""
    labels = rng.permutation(np.arange(n_cases) < max(2, n_cases // 3)).astype(int)
    means, stds = rng.uniform(5, 8, (2, n_features)), rng.uniform(0.5, 2, (2, n_features))
    return scale * rng.normal(means[labels], stds[labels]), labels


def scoring(rng, n_cases, n_features, reach=3):
    """Cases up to `reach` standard deviations from the benign means."""
    means, stds = rng.uniform(-9, 9, (2, n_features)), rng.uniform(2, 6, (2, n_features))
    return means, stds, means[0] + stds[0] * rng.uniform(-reach, reach, (n_cases, n_features))


def evidence(rng, n_cases, rare=1.0):
    malignant = rng.uniform(0.05, 0.45) * rare
    return np.array([1 - malignant, malignant]), rng.uniform(-6, 2, (2, n_cases))


def extreme_evidence(rng):
    """Columns that underflow, that overflow, and whose entries lie thousands apart."""
    prior, table = evidence(rng, 5)
    return prior, table + rng.uniform(1, 2) * 1000 * np.array(
        [[-2, 1, 0, -3, 0], [-2, 1, 0, 0, -3]]
    )


def costs(rng, spread):
    return tuple(float(cost) for cost in 10 ** rng.uniform(-spread, spread, 3))


def clinic_loss(rng):
    """Costs at which each decision is sometimes the best."""
    false_alarm, miss, referral = rng.uniform([4, 12, 0.5], [8, 40, 1.5]).round(2)
    return np.array([[0, miss], [false_alarm, 0], [referral, referral]])


def is_clear(posterior, loss):
    """Say for each case whether its best decision leads by more than methods differ in rounding."""
    risks = np.sort(loss @ posterior, axis=0)
    return risks[1] - risks[0] > 1e-3


def choice(rng, n_cases, any_loss=False):
    """With `any_loss`, any cell of the loss matrix may be a cost or a gain."""
    while True:
        loss = clinic_loss(rng) + any_loss * rng.uniform(-4, 2, (3, 2))
        malignant = rng.uniform(size=n_cases) ** 2
        posterior = np.array([1 - malignant, malignant])
        used = len(set((loss @ posterior).argmin(axis=0)))
        if is_clear(posterior, loss).all() and used == min(n_cases, 3):
            return posterior, loss


def tied_choices(rng):
    """Each pair of decisions as twins. Sixteenths and whole losses keep the arithmetic exact."""
    malignant = rng.permutation([0, 1, 3, 12, 15, 16]) / 16
    posterior, loss = np.array([1 - malignant, malignant]), 1 - np.eye(2, dtype=int)
    return [
        (posterior, loss[rows] * rng.randint(1, 9)) for rows in ([0, 0, 1], [0, 1, 0], [1, 0, 0])
    ]


def study(rng, size):
    """Six different counts, one for each class and decision."""
    counts = size + rng.choice(6 * size + 6, 6, replace=False)
    cells = rng.permutation(np.repeat(np.arange(6), counts))
    return cells // 3, cells % 3


def one_class_studies(rng):
    labels, decisions = study(rng, 1)
    return [(labels[labels == y], decisions[labels == y]) for y in (0, 1)]


def screening(rng, size):
    return *study(rng, size), float(rng.uniform(0.005, 0.3))


def extreme_screenings(rng):
    """Prevalences at the ends of the range, a test that is never positive, and a perfect one."""
    labels, decisions = study(rng, 1)
    calls = [(labels, decisions, prevalence) for prevalence in (0.0, 1.0, rng.uniform(1, 9) * 1e-9)]
    return [
        *calls,
        (labels, 0 * labels, 0.01),
        (labels, labels.copy(), 0.0),
        (labels, 2 * labels, 1e-9),
    ]
