"""Public tests. Every number here can be checked on paper."""

import numpy as np
from risk import conditional_risk, decision_threshold, min_risk_rule, risk_of_rule, zero_one_loss

from grader.testing import assert_matches, weight


def joint():
    """Healthy (0) and ill (1) people whose scans look clear, doubtful or bad."""
    return np.array([[0.49, 0.32, 0.02], [0.01, 0.08, 0.08]])


def posterior():
    """The same people: P(class | scan)."""
    return np.array([[0.98, 0.8, 0.2], [0.02, 0.2, 0.8]])


def treat_or_not():
    """Sending an ill person home (0) costs 10, and treating a healthy one (1) costs 2."""
    return np.array([[0.0, 10.0], [2.0, 0.0]])


def with_referral():
    """A third decision, asking a specialist, costs 1 whatever the truth is."""
    return np.array([[0.0, 10.0], [2.0, 0.0], [1.0, 1.0]])


def three_illnesses():
    """Each illness has its own treatment, which costs something even when it is the right one."""
    return np.array([[1.0, 8.0, 6.0], [4.0, 2.0, 6.0], [4.0, 8.0, 3.0]])


def with_gains():
    """Going home healthy gains 1, and a cure gains 5."""
    return np.array([[-1.0, 0.0], [1.0, -5.0]])


@weight(6)
def test_zero_one_loss():
    """Every wrong decision costs 1, and every right one nothing."""
    assert_matches(zero_one_loss(2), [[0, 1], [1, 0]])
    assert_matches(zero_one_loss(3), [[0, 1, 1], [1, 0, 1], [1, 1, 0]])


@weight(5)
def test_risk_of_rule():
    """Weights each loss by how often it happens."""
    assert_matches(risk_of_rule(np.array([0, 0, 1]), joint(), treat_or_not()), 0.1 + 0.8 + 0.04)
    assert_matches(risk_of_rule(np.array([0, 1, 1]), joint(), treat_or_not()), 0.1 + 0.64 + 0.04)
    assert_matches(risk_of_rule(np.array([0, 0, 0]), joint(), treat_or_not()), 0.17 * 10)


@weight(4.5)
def test_risk_of_rule_any_loss():
    """Allows an extra decision, a third class, and right decisions that have a cost."""
    assert_matches(risk_of_rule(np.array([0, 2, 1]), joint(), with_referral()), 0.1 + 0.4 + 0.04)
    three = np.array([[0.4, 0.0], [0.1, 0.1], [0.0, 0.4]])
    assert_matches(risk_of_rule(np.array([0, 2]), three, three_illnesses()), 1.2 + 2.0)


@weight(1.5)
def test_risk_of_rule_gains():
    """A negative loss is a gain."""
    assert_matches(risk_of_rule(np.array([0, 0, 1]), joint(), with_gains()), -0.81 + 0.02 - 0.4)
    assert_matches(risk_of_rule(np.array([1, 1, 1]), joint(), with_gains()), 0.83 - 0.85)


@weight(5)
def test_conditional_risk():
    """Gives the expected loss of each decision for each value."""
    sure_and_unsure = np.array([[1.0, 0.5], [0.0, 0.5]])
    assert_matches(conditional_risk(sure_and_unsure, treat_or_not()), [[0.0, 5.0], [2.0, 1.0]])
    assert_matches(conditional_risk(posterior(), treat_or_not()), [[0.2, 2, 8], [1.96, 1.6, 0.4]])


@weight(4.5)
def test_conditional_risk_any_loss():
    """Allows an extra decision, a third class, and right decisions that have a cost."""
    expected = [[0.2, 2, 8], [1.96, 1.6, 0.4], [1, 1, 1]]
    assert_matches(conditional_risk(posterior(), with_referral()), expected)
    three = np.array([[0.8, 0.0], [0.2, 0.2], [0.0, 0.8]])
    assert_matches(conditional_risk(three, three_illnesses()), [[2.4, 6.4], [3.6, 5.2], [4.8, 4]])


@weight(1.5)
def test_conditional_risk_gains():
    """A negative loss is a gain."""
    expected = [[-0.98, -0.8, -0.2], [0.88, -0.2, -3.8]]
    assert_matches(conditional_risk(posterior(), with_gains()), expected)
    assert_matches(conditional_risk(np.array([[0.5], [0.5]]), with_gains()), [[-0.5], [-2]])


@weight(6)
def test_min_risk_rule_costs_matter():
    """A costly miss makes it right to treat someone who is probably healthy."""
    assert_matches(min_risk_rule(posterior(), np.array([[0.0, 1.0], [1.0, 0.0]])), [0, 0, 1])
    assert_matches(min_risk_rule(posterior(), treat_or_not()), [0, 1, 1])  # 1.6 < 2 in the middle


@weight(4.5)
def test_min_risk_rule_any_loss():
    """Allows an extra decision, a third class, and right decisions that have a cost."""
    assert_matches(min_risk_rule(posterior(), with_referral()), [0, 2, 1])
    three = np.array([[0.0, 0.8, 0.0], [0.2, 0.2, 0.4], [0.8, 0.0, 0.6]])
    assert_matches(min_risk_rule(three, three_illnesses()), [2, 0, 1])  # 4, 2.4 and 4.4


@weight(1.5)
def test_min_risk_rule_gains():
    """A negative loss is a gain, and a larger gain is better."""
    assert_matches(min_risk_rule(posterior(), with_gains()), [0, 0, 1])
    assert_matches(min_risk_rule(posterior(), np.array([[-1.0, -1.0], [-3.0, 0.5]])), [1, 1, 0])


@weight(1)
def test_min_risk_rule_ties():
    """Of decisions that tie, the lowest wins. A close call is not a tie."""
    beliefs = [[0.75, 0.25], [0.25, 0.75]]
    assert_matches(min_risk_rule(np.array(beliefs), np.array([[1.0, 2.0], [1.0, 2.0]])), [0, 0])
    twins = np.array([[0.0, 4.0], [4.0, 0.0], [4.0, 0.0]])
    assert_matches(min_risk_rule(np.array(beliefs), twins), [0, 1])
    assert_matches(min_risk_rule(np.array(beliefs), np.array([[1.001, 2.0], [1.0, 2.0]])), [1, 1])


@weight(7.5)
def test_decision_threshold():
    """The dearer a miss is, the less it takes to decide 1."""
    assert_matches(decision_threshold(1.0, 1.0), 1 / 2)
    assert_matches(decision_threshold(2.0, 10.0), 1 / 6)
    assert_matches(decision_threshold(9.0, 1.0), 9 / 10)


@weight(1.5)
def test_decision_threshold_free_mistake():
    """If one mistake is free, the threshold moves to the end of the scale."""
    assert_matches(decision_threshold(0.0, 5.0), 0.0)
    assert_matches(decision_threshold(5.0, 0.0), 1.0)
