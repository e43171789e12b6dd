"""Practice inputs. They are not secret, so no held-out email belongs here.

`filter_emails` has many right answers, and the public tests name what is wrong with it.
"""

import cases
import numpy as np

from grader.testing import practice

ROWS = [
    [[3, 1], [1, 0], [3, 1]],
    [[3, 1], [3, 1], [1, 0], [2, 0]],
    [[4, 0], [3, 1], [2, 0], [1, 1], [0, 0]],
    [[5, 0], [5, 1], [5, 0], [2, 1]],
    [[1, 0], [0, 1], [1, 0], [1, 0], [7, 1], [0, 1], [6, 0]],
    [[0.5, 1], [0.500000001, 1], [0.5, 1], [0.25, 0]],
]


@practice(of="remove_duplicates")
def rows(rng):
    yield from ((np.array(table),) for table in [*ROWS, [[2, 2, 1]]])
    yield from (cases.rows(rng, size) for size in (1, 2, 3))


@practice(of="split_emails")
def splits(rng):
    yield from ((np.array(table), dev_every) for table in ROWS for dev_every in (2, 3))
    yield from (cases.rows_to_split(rng, size) for size in (1, 2, 3))


@practice(of="fit_model")
def samples(rng):
    for smoothing in (0.0, 1.0, 0.5):
        yield np.array([[1.0], [0.0], [1.0]]), np.array([0, 0, 1]), smoothing
        yield np.array([[0, 2.0], [0.5, 0], [3.0, 0], [0, 0]]), np.array([0, 1, 1, 1]), smoothing
        yield cases.sample(rng, 6, 3, smoothing)
    yield cases.sample(rng, 10, 4, 2)
    yield cases.extreme_sample(rng, 1.0)


@practice(of="spam_log_odds", abs=1e-9)
def emails(rng):
    for prior in ([0.5, 0.5], [0.75, 0.25]):
        yield np.array(prior), np.array([[0.2], [0.6]]), np.array([[1.0], [0.0]])
        yield np.array(prior), np.array([[0.1, 0.5], [0.6, 0.2]]), np.array([[0.5, 0], [2, 3]])
    yield from (cases.scoring(rng, *shape) for shape in [(1, 3), (3, 3), (4, 2)])
    yield cases.rare_scoring(rng)
    yield np.array([0.5, 0.5]), np.repeat([[0.2], [0.4]], 2000, axis=1), np.ones((1, 2000))


@practice(of="flag_spam")
def log_odds(rng):
    for costs in [(1.0, 1.0), (5.0, 1.0), (1.0, 4.0), (6.0, 2.0), (20, 1)]:
        yield np.array([-2.0, -0.5, 0.3, 0.6, 1.0, 1.5, 2.0, 4.0, 6.0]), *costs
    yield np.array([0.0, 1.0]), 2.0, 2.0
    yield np.array([-2000.0, 2000.0]), 5.0, 1.0
    yield from (cases.flagging(rng, spread) for spread in (1, 1, 2, 3))


@practice(of="choose_smoothing")
def choices(rng):
    train = np.array([[0.0], [0.0], [0.0], [0.0], [1.0]]), np.array([0, 0, 0, 0, 1])
    for candidates in ([5.0, 0.1], [0.1, 5.0], [7.0, 0.2, 0.1, 5.0, 0.3, 9.0], [0.25]):
        for dev_labels in ([0, 1], [0, 0]):
            yield np.array(candidates), *train, np.array([[0.0], [1.0]]), np.array(dev_labels)
    yield from (cases.choice(rng, n_words) for n_words in (3, 4, 5))


@practice(of="precision_and_recall")
def outcomes(rng):
    yield np.array([1, 1, 0, 0, 0]), np.array([1, 0, 1, 1, 0])
    yield np.array([1, 1, 1, 1, 0]), np.array([1, 0, 0, 0, 0])
    yield np.array([1, 0]), np.array([1, 0])
    yield np.array([1, 0]), np.array([0, 1])
    yield from cases.empty_outcomes(rng)
    yield from (cases.outcomes(rng, size) for size in (1, 2, 3))
