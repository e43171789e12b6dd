"""Practice inputs. They are not secret, so no held-out tumor belongs here."""

import cases
import numpy as np

from grader.testing import practice

CLINIC = [[0.0, 20.0], [5.0, 0.0], [1.0, 1.0]]
STUDIES = [
    ([1, 1, 0, 0], [1, 0, 0, 0]),
    ([1, 1, 0, 0, 0], [1, 2, 2, 0, 0]),
    ([1, 1, 1, 1, 0, 0, 0], [1, 1, 2, 0, 0, 1, 2]),
    ([0, 1], [0, 0]),
]


@practice(of="fit_normals")
def samples(rng):
    yield np.array([[1.0], [5.0], [10.0], [16.0]]), np.array([0, 0, 1, 1])
    yield np.array([[9.0, 1], [0, 2], [5, 7], [4, 6], [2, 4]]), np.array([1, 0, 1, 0, 0])
    for shape in [(4, 4), (6, 1), (7, 2), (9, 3, 1e-5), (12, 3, 1e3)]:
        yield cases.sample(rng, *shape)


@practice(of="log_likelihoods")
def measurements(rng):
    means, stds = np.array([[0.0], [4.0]]), np.array([[1.0], [2.0]])
    yield means, stds, np.array([[0.0], [2.0], [4.0]])
    yield from (cases.scoring(rng, *shape) for shape in [(1, 1), (1, 2), (2, 2), (3, 3), (4, 2)])
    yield means, stds, np.array([[1.0], [100.0]])


@practice(of="case_posterior", abs=2e-12)
def evidence(rng):
    for prior in ([0.5, 0.5], [0.8, 0.2]):
        yield np.array(prior), np.array([[-1.0], [-2.0]])
        yield np.array(prior), np.array([[0.0, -3.0], [-1.0, -1.0]])
    yield from (cases.evidence(rng, n_cases) for n_cases in (2, 3, 5))
    yield cases.evidence(rng, 2, rare=1e-8)
    yield np.array([0.8, 0.2]), np.array([[-1.0, -2000.0], [-2.0, -2001.0]])
    yield cases.extreme_evidence(rng)


@practice(of="referral_loss")
def costs(rng):
    yield from [(5.0, 20.0, 1.0), (3.0, 2.0, 4.0), (1, 1, 1), (1.5, 100, 0.25)]
    yield from (cases.costs(rng, spread) for spread in (1, 1, 2))


@practice(of="decide")
def choices(rng):
    posterior = np.array([[0.99, 0.9, 0.6, 0.3, 0.1], [0.01, 0.1, 0.4, 0.7, 0.9]])
    for loss in (CLINIC, [[0.0, 20.0], [5.0, 0.0], [9.0, 9.0]], [[-2.0, 9], [4, 3], [0.5, 5]]):
        yield posterior, np.array(loss)
    yield from cases.tied_choices(rng)
    yield from (cases.choice(rng, n_cases) for n_cases in (1, 2, 3))
    yield from (cases.choice(rng, 6, any_loss=True) for _ in range(2))


@practice(of="operating_point")
def studies(rng):
    yield from ((np.array(labels), np.array(decisions)) for labels, decisions in STUDIES)
    yield from cases.one_class_studies(rng)
    yield from (cases.study(rng, size) for size in (1, 2))


@practice(of="screening_precision")
def screenings(rng):
    for labels, decisions in STUDIES:
        yield from ((np.array(labels), np.array(decisions), share) for share in (0.01, 0.25))
    yield from cases.extreme_screenings(rng)
    yield cases.screening(rng, 1)


@practice(of="diagnose")
def clinics(rng):
    new = np.arange(-6.0, 9.0).reshape(-1, 1) + 0.1
    for benign, malignant in [([1, 3], [5, 7]), ([1, 3] * 9, [5, 7]), ([-1, 1] * 3, [-3, 9])]:
        features = np.array(benign + malignant, dtype=float).reshape(-1, 1)
        labels = np.repeat([0, 1], [len(benign), len(malignant)])
        yield features, labels, new, np.array(CLINIC)
        yield features, labels, new, np.array([[0.0, 3.0], [1.0, 0.0], [9.0, 9.0]])
    features = np.array([[0.0, 1], [2, 3], [1, 6], [5, 8]])
    new = np.array([[1.0, 2], [1, 7], [4, 2], [2, 4.3], [300, 900]])
    yield features, np.array([0, 0, 1, 1]), new, np.array(CLINIC)
