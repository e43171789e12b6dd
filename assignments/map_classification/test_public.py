"""Public tests. Every number here can be checked on paper."""

import numpy as np
from map_classification import (
    classify_sequence,
    estimate_model,
    evidence,
    joint_distribution,
    map_rule,
    posterior,
)

from grader.testing import assert_matches, weight


def mail():
    """Ordinary mail (0) and spam (1), with no links, one link or several."""
    return np.array([0.8, 0.2]), np.array([[0.6, 0.3, 0.1], [0.1, 0.4, 0.5]])


def coins():
    """A fair coin (0) and a rarer bent one (1), showing tails (0) or heads (1)."""
    return np.array([0.8, 0.2]), np.array([[0.5, 0.5], [0.1, 0.9]])


def machines():
    """Three machines, making sound parts (0) and faulty ones (1)."""
    return np.array([0.2, 0.3, 0.5]), np.array([[0.95, 0.05], [0.97, 0.03], [0.99, 0.01]])


def urns():
    """Three urns, from which come red (0), green (1) and blue (2) balls."""
    likelihood = [[0.1, 0.7, 0.2], [0.6, 0.3, 0.1], [0.2, 0.1, 0.7]]
    return np.array([0.5, 0.3, 0.2]), np.array(likelihood)


@weight(3)
def test_joint_distribution():
    """Weights each class's row by how common the class is."""
    assert_matches(joint_distribution(*coins()), [[0.4, 0.4], [0.02, 0.18]])
    assert_matches(joint_distribution(*mail()), [[0.48, 0.24, 0.08], [0.02, 0.08, 0.1]])


@weight(3)
def test_joint_distribution_more_classes():
    """Has a row for each of three classes."""
    assert_matches(joint_distribution(*machines()), [[0.19, 0.01], [0.291, 0.009], [0.495, 0.005]])
    expected = [[0.05, 0.35, 0.1], [0.18, 0.09, 0.03], [0.04, 0.02, 0.14]]
    assert_matches(joint_distribution(*urns()), expected)


@weight(3)
def test_evidence():
    """Gives the overall probability of each value."""
    assert_matches(evidence(*coins()), [0.42, 0.58])
    assert_matches(evidence(*mail()), [0.5, 0.32, 0.18])


@weight(3)
def test_evidence_more_classes():
    """Each of three classes adds its share."""
    assert_matches(evidence(*machines()), [0.976, 0.024])
    assert_matches(evidence(*urns()), [0.27, 0.46, 0.27])


@weight(4)
def test_posterior():
    """Shares each value's probability out among the classes."""
    assert_matches(posterior(*coins()), [[40 / 42, 40 / 58], [2 / 42, 18 / 58]])
    assert_matches(posterior(*mail()), [[0.96, 0.75, 8 / 18], [0.04, 0.25, 10 / 18]])


@weight(3)
def test_posterior_more_classes():
    """Shares it out among three classes."""
    expected = np.array([[190, 10], [291, 9], [495, 5]]) / [976, 24]
    assert_matches(posterior(*machines()), expected)
    expected = np.array([[5, 35, 10], [18, 9, 3], [4, 2, 14]]) / [27, 46, 27]
    assert_matches(posterior(*urns()), expected)


@weight(1.5)
def test_posterior_impossible_value():
    """A value that cannot occur gives a column of zeros."""
    likelihood = [[1.0, 0.0], [1.0, 0.0]]
    assert_matches(posterior(np.array([0.7, 0.3]), np.array(likelihood)), [[0.7, 0], [0.3, 0]])
    likelihood = [[0.5, 0.5], [0.0, 1.0]]  # only class 0 produces value 0, and it never occurs
    assert_matches(posterior(np.array([0.0, 1.0]), np.array(likelihood)), [[0, 0], [0, 1.0]])


@weight(0.5)
def test_posterior_rare_value():
    """A very rare value is not an impossible one."""
    likelihood = [[1 - 1e-9, 1e-9], [1.0, 0.0]]
    assert_matches(posterior(np.array([0.5, 0.5]), np.array(likelihood)), [[0.5, 1], [0.5, 0]])
    likelihood = [[1e-20, 1.0], [3e-20, 1.0]]
    assert_matches(posterior(np.full(2, 0.5), np.array(likelihood)), [[0.25, 0.5], [0.75, 0.5]])


@weight(4.5)
def test_map_rule():
    """A rare class needs more than mildly favourable evidence."""
    assert_matches(map_rule(*mail()), [0, 0, 1])  # 0.48 > 0.02, 0.24 > 0.08, 0.08 < 0.1
    assert_matches(map_rule(*coins()), [0, 0])  # 0.4 > 0.02, 0.4 > 0.18


@weight(3.5)
def test_map_rule_more_classes():
    """Any of three classes can win."""
    assert_matches(map_rule(*machines()), [2, 0])  # 0.495 and 0.01 lead their columns
    assert_matches(map_rule(*urns()), [1, 0, 2])  # 0.18, 0.35 and 0.14 do
    assert_matches(map_rule(np.array([0.1, 0.1, 0.8]), urns()[1]), [2, 2, 2])  # 0.08 > 0.07


@weight(1)
def test_map_rule_ties():
    """Of classes that tie, the lowest wins."""
    assert_matches(map_rule(np.array([0.5, 0.5]), np.array([[0.3, 0.7], [0.3, 0.7]])), [0, 0])
    twins = np.array([[0.9, 0.1, 0.0], [0.1, 0.9, 0.0], [0.1, 0.9, 0.0]])
    assert_matches(map_rule(np.array([0.2, 0.4, 0.4]), twins), [0, 1, 0])


def estimate(values, labels, n_values, n_classes, smoothing):
    return estimate_model(np.array(values), np.array(labels), n_values, n_classes, smoothing)


@weight(4)
def test_estimate_model_counts():
    """Without smoothing, probabilities are shares of the counts."""
    found = estimate([0, 0, 1, 2, 2], [0, 0, 0, 0, 1], 3, 2, 0.0)
    assert_matches(found, ([0.8, 0.2], [[0.5, 0.25, 0.25], [0, 0, 1]]))
    found = estimate([1, 0, 1, 1], [1, 1, 0, 1], 2, 2, 0.0)
    assert_matches(found, ([0.25, 0.75], [[0, 1], [1 / 3, 2 / 3]]))


@weight(1.5)
def test_estimate_model_more_classes():
    """Counts each of three classes."""
    found = estimate([0, 1, 1, 0, 1], [2, 0, 1, 2, 2], 2, 3, 0.0)
    assert_matches(found, ([0.2, 0.2, 0.6], [[0, 1], [0, 1], [2 / 3, 1 / 3]]))
    found = estimate([0, 1, 0, 1], [0, 0, 1, 2], 2, 3, 0.0)
    assert_matches(found, ([0.5, 0.25, 0.25], [[0.5, 0.5], [1, 0], [0, 1]]))


@weight(3)
def test_estimate_model_smoothing():
    """Smoothing changes the likelihood and leaves the prior alone."""
    found = estimate([0, 0, 1, 2, 2], [0, 0, 0, 0, 1], 3, 2, 1.0)
    assert_matches(found, ([0.8, 0.2], [[3 / 7, 2 / 7, 2 / 7], [1 / 4, 1 / 4, 2 / 4]]))
    found = estimate([1, 0, 1, 1], [1, 1, 0, 1], 2, 2, 0.5)
    assert_matches(found, ([0.25, 0.75], [[0.5 / 2, 1.5 / 2], [1.5 / 4, 2.5 / 4]]))


@weight(1.5)
def test_estimate_model_unseen():
    """Classes and values that never occur keep their rows and columns."""
    assert_matches(estimate([0, 0], [0, 0], 2, 2, 0.0), ([1.0, 0], [[1.0, 0], [0, 0]]))
    assert_matches(estimate([0, 0], [0, 0], 2, 2, 1.0), ([1.0, 0], [[0.75, 0.25], [0.5, 0.5]]))


@weight(4.5)
def test_classify_sequence_evidence_adds_up():
    """It takes three heads to make the bent coin the more probable."""
    assert_matches(classify_sequence(*coins(), np.array([1, 1])), 0)  # 0.2 > 0.162
    assert_matches(classify_sequence(*coins(), np.array([1, 1, 1])), 1)  # 0.1 < 0.1458
    assert_matches(classify_sequence(*coins(), np.array([1, 0, 1, 1])), 0)  # 0.05 > 0.01458


@weight(2.5)
def test_classify_sequence_more_classes():
    """Any of three classes can win."""
    assert_matches(classify_sequence(*urns(), np.array([2, 2])), 2)  # 0.02, 0.003, 0.098
    assert_matches(classify_sequence(*urns(), np.array([0, 0, 1])), 1)  # 0.0035, 0.0324, 0.0008
    assert_matches(classify_sequence(*urns(), np.array([0, 1, 2])), 0)  # 0.007, 0.0054, 0.0028


@weight(1)
def test_classify_sequence_long():
    """Thousands of tosses leave no doubt about the coin."""
    assert_matches(classify_sequence(*coins(), np.tile([0, 1, 1, 1, 1, 1, 1, 1], 625)), 1)
    assert_matches(classify_sequence(*coins(), np.tile([0, 1], 2500)), 0)


@weight(0.5)
def test_classify_sequence_comeback():
    """A class that has fallen far behind can still win."""
    prior, likelihood = np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]])
    assert_matches(classify_sequence(prior, likelihood, np.repeat([0, 1], [2400, 2500])), 1)
    assert_matches(classify_sequence(prior, likelihood, np.repeat([1, 0], [2400, 2500])), 0)


@weight(1)
def test_classify_sequence_zeros():
    """A zero rules a class out only if it applies."""
    two_headed = [[0.0, 1.0], [0.5, 0.5]]  # coin 0 cannot show tails
    for prior, values, expected in [
        ([0.5, 0.5], [1, 1], 0),
        ([0.5, 0.5], [0, 1, 1, 1], 1),
        ([0.1, 0.9], [1], 1),
        ([0.0, 1.0], [1, 1, 1], 1),
        ([0.5, 0.5], [0] + [1] * 50, 1),
    ]:
        found = classify_sequence(np.array(prior), np.array(two_headed), np.array(values))
        assert_matches(found, expected)


@weight(0.5)
def test_classify_sequence_ties():
    """Of classes that tie, the lowest wins."""
    twins = [[0.9, 0.1], [0.2, 0.8], [0.2, 0.8]]
    assert_matches(classify_sequence(np.array([0.2, 0.4, 0.4]), np.array(twins), np.array([1])), 1)
    assert_matches(classify_sequence(np.array([0.5, 0.5]), np.array(twins[1:]), np.array([0])), 0)
