"""A gradescope-utils suite as instructors write them. Both graders run it as it stands."""

import unittest

import decisions
import numpy as np
from gradescope_utils.autograder_utils.decorators import number, weight

TWO = (np.array([0.9, 0.1]), np.array([[0.2, 0.8], [0.8, 0.2]]))
EVEN = (np.array([0.5, 0.5]), np.array([[0.1, 0.3, 0.6], [0.5, 0.4, 0.1]]))
THREE = (np.array([0.5, 0.3, 0.2]), np.array([[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.1, 0.1, 0.8]]))
TWO_JOINT = (np.array([[0.18, 0.72], [0.08, 0.02]]),)
EVEN_JOINT = (np.array([[0.05, 0.15, 0.3], [0.25, 0.2, 0.05]]),)
THREE_JOINT = (np.array([[0.3, 0.15, 0.05], [0.06, 0.21, 0.03], [0.02, 0.02, 0.16]]),)
COUNTING = (np.array([[0.7, 0.2], [0.3, 0.8]]), np.array([[0, 1], [1, 0]]))
COSTLY = (np.array([[0.7, 0.2], [0.3, 0.8]]), np.array([[0, 10], [1, 0]]))
REFERRING = (np.array([[0.7, 0.2], [0.3, 0.8]]), np.array([[0, 10], [2, 0], [1, 1]]))
BINARY = (np.array([0, 0, 1, 1, 1]), np.array([0, 1, 1, 1, 1]), 2)
ABSENT = (np.array([0, 1, 1]), np.array([0, 0, 1]), 3)
MIXED = (np.array([0, 1, 2, 2, 1, 0]), np.array([0, 2, 2, 1, 1, 1]), 3)
BALANCED = (np.array([[5, 2], [1, 3]]),)
RARE = (np.array([[90, 6], [1, 3]]),)
WIDE = (np.array([[4, 1, 0], [2, 6, 2], [1, 0, 4]]),)


def random_model():
    rng = np.random.default_rng(1)
    return rng.dirichlet(np.ones(5)), rng.dirichlet(np.ones(8), size=5)


def random_labels():
    return np.random.default_rng(2).integers(4, size=(2, 200))


def random_confusion():
    return np.random.default_rng(3).integers(1, 50, size=(4, 4))


class TestJoint(unittest.TestCase):
    @weight(1)
    @number("1.1")
    def test_joint_two(self):
        """joint: two classes"""
        expected = [[0.18, 0.72], [0.08, 0.02]]
        np.testing.assert_allclose(decisions.joint(*TWO), expected, atol=1e-7)

    @weight(1)
    @number("1.2")
    def test_joint_even(self):
        """joint: equal priors"""
        expected = [[0.05, 0.15, 0.3], [0.25, 0.2, 0.05]]
        np.testing.assert_allclose(decisions.joint(*EVEN), expected, atol=1e-7)

    @weight(1)
    @number("1.3")
    def test_joint_three(self):
        """joint: three classes"""
        expected = [[0.3, 0.15, 0.05], [0.06, 0.21, 0.03], [0.02, 0.02, 0.16]]
        np.testing.assert_allclose(decisions.joint(*THREE), expected, atol=1e-7)

    @weight(1)
    @number("1.4")
    def test_joint_random(self):
        """joint: random input"""
        prior, likelihood = random_model()
        expected = np.diag(prior) @ likelihood
        np.testing.assert_allclose(decisions.joint(prior, likelihood), expected, atol=1e-7)


class TestEvidence(unittest.TestCase):
    @weight(1)
    @number("2.1")
    def test_evidence_two(self):
        """evidence: two classes"""
        expected = [0.26, 0.74]
        np.testing.assert_allclose(decisions.evidence(*TWO), expected, atol=1e-7)

    @weight(1)
    @number("2.2")
    def test_evidence_even(self):
        """evidence: equal priors"""
        expected = [0.3, 0.35, 0.35]
        np.testing.assert_allclose(decisions.evidence(*EVEN), expected, atol=1e-7)

    @weight(1)
    @number("2.3")
    def test_evidence_three(self):
        """evidence: three classes"""
        expected = [0.38, 0.38, 0.24]
        np.testing.assert_allclose(decisions.evidence(*THREE), expected, atol=1e-7)

    @weight(1)
    @number("2.4")
    def test_evidence_random(self):
        """evidence: random input"""
        prior, likelihood = random_model()
        expected = (likelihood.T * prior).sum(axis=1)
        np.testing.assert_allclose(decisions.evidence(prior, likelihood), expected, atol=1e-7)


class TestPosterior(unittest.TestCase):
    @weight(1)
    @number("3.1")
    def test_posterior_two(self):
        """posterior: two classes"""
        expected = [[0.69230769, 0.97297297], [0.30769231, 0.02702703]]
        np.testing.assert_allclose(decisions.posterior(*TWO), expected, atol=1e-7)

    @weight(1)
    @number("3.2")
    def test_posterior_even(self):
        """posterior: equal priors"""
        expected = [[0.16666667, 0.42857143, 0.85714286], [0.83333333, 0.57142857, 0.14285714]]
        np.testing.assert_allclose(decisions.posterior(*EVEN), expected, atol=1e-7)

    @weight(1)
    @number("3.3")
    def test_posterior_three(self):
        """posterior: three classes"""
        expected = [
            [0.78947368, 0.39473684, 0.20833333],
            [0.15789474, 0.55263158, 0.125],
            [0.05263158, 0.05263158, 0.66666667],
        ]
        np.testing.assert_allclose(decisions.posterior(*THREE), expected, atol=1e-7)

    @weight(1)
    @number("3.4")
    def test_posterior_random(self):
        """posterior: random input"""
        prior, likelihood = random_model()
        expected = np.diag(prior) @ likelihood / (prior @ likelihood)
        np.testing.assert_allclose(decisions.posterior(prior, likelihood), expected, atol=1e-7)


class TestMapRule(unittest.TestCase):
    @weight(1)
    @number("4.1")
    def test_map_rule_two(self):
        """map_rule: two classes"""
        expected = [0, 0]
        np.testing.assert_array_equal(decisions.map_rule(*TWO), expected)

    @weight(1)
    @number("4.2")
    def test_map_rule_even(self):
        """map_rule: equal priors"""
        expected = [1, 1, 0]
        np.testing.assert_array_equal(decisions.map_rule(*EVEN), expected)

    @weight(1)
    @number("4.3")
    def test_map_rule_three(self):
        """map_rule: three classes"""
        expected = [0, 1, 2]
        np.testing.assert_array_equal(decisions.map_rule(*THREE), expected)

    @weight(1)
    @number("4.4")
    def test_map_rule_random(self):
        """map_rule: random input"""
        prior, likelihood = random_model()
        expected = (likelihood.T * prior).argmax(axis=1)
        np.testing.assert_array_equal(decisions.map_rule(prior, likelihood), expected)


class TestBayesError(unittest.TestCase):
    @weight(1)
    @number("5.1")
    def test_bayes_error_two_joint(self):
        """bayes_error: two classes"""
        expected = 0.1
        self.assertAlmostEqual(decisions.bayes_error(*TWO_JOINT), expected)

    @weight(1)
    @number("5.2")
    def test_bayes_error_even_joint(self):
        """bayes_error: equal priors"""
        expected = 0.25
        self.assertAlmostEqual(decisions.bayes_error(*EVEN_JOINT), expected)

    @weight(1)
    @number("5.3")
    def test_bayes_error_three_joint(self):
        """bayes_error: three classes"""
        expected = 0.33
        self.assertAlmostEqual(decisions.bayes_error(*THREE_JOINT), expected)

    @weight(1)
    @number("5.4")
    def test_bayes_error_random(self):
        """bayes_error: random input"""
        prior, likelihood = random_model()
        table = np.diag(prior) @ likelihood
        expected = np.sort(table, axis=0)[:-1].sum()
        self.assertAlmostEqual(decisions.bayes_error(table), expected)


class TestConditionalRisk(unittest.TestCase):
    @weight(1)
    @number("6.1")
    def test_conditional_risk_counting(self):
        """conditional_risk: the zero-one loss"""
        expected = [[0.3, 0.8], [0.7, 0.2]]
        np.testing.assert_allclose(decisions.conditional_risk(*COUNTING), expected, atol=1e-7)

    @weight(1)
    @number("6.2")
    def test_conditional_risk_costly(self):
        """conditional_risk: unequal costs"""
        expected = [[3.0, 8.0], [0.7, 0.2]]
        np.testing.assert_allclose(decisions.conditional_risk(*COSTLY), expected, atol=1e-7)

    @weight(1)
    @number("6.3")
    def test_conditional_risk_referring(self):
        """conditional_risk: a third decision"""
        expected = [[3.0, 8.0], [1.4, 0.4], [1.0, 1.0]]
        np.testing.assert_allclose(decisions.conditional_risk(*REFERRING), expected, atol=1e-7)

    @weight(1)
    @number("6.4")
    def test_conditional_risk_random(self):
        """conditional_risk: random input"""
        beliefs, loss = random_model()[1][:4], random_confusion()
        expected = np.einsum("dk,kn->dn", loss, beliefs)
        np.testing.assert_allclose(decisions.conditional_risk(beliefs, loss), expected, atol=1e-7)


class TestConfusionMatrix(unittest.TestCase):
    @weight(1)
    @number("7.1")
    def test_confusion_matrix_binary(self):
        """confusion_matrix: two classes"""
        expected = [[1, 1], [0, 3]]
        np.testing.assert_array_equal(decisions.confusion_matrix(*BINARY), expected)

    @weight(1)
    @number("7.2")
    def test_confusion_matrix_absent(self):
        """confusion_matrix: an absent class"""
        expected = [[1, 0, 0], [1, 1, 0], [0, 0, 0]]
        np.testing.assert_array_equal(decisions.confusion_matrix(*ABSENT), expected)

    @weight(1)
    @number("7.3")
    def test_confusion_matrix_mixed(self):
        """confusion_matrix: three classes"""
        expected = [[1, 1, 0], [0, 1, 1], [0, 1, 1]]
        np.testing.assert_array_equal(decisions.confusion_matrix(*MIXED), expected)

    @weight(1)
    @number("7.4")
    def test_confusion_matrix_random(self):
        """confusion_matrix: random input"""
        y_true, y_pred = random_labels()
        expected = np.bincount(4 * y_true + y_pred, minlength=16).reshape(4, 4)
        np.testing.assert_array_equal(decisions.confusion_matrix(y_true, y_pred, 4), expected)


class TestAccuracy(unittest.TestCase):
    @weight(1)
    @number("8.1")
    def test_accuracy_balanced(self):
        """accuracy: a balanced problem"""
        expected = 0.72727273
        self.assertAlmostEqual(decisions.accuracy(*BALANCED), expected)

    @weight(1)
    @number("8.2")
    def test_accuracy_rare(self):
        """accuracy: a rare class"""
        expected = 0.93
        self.assertAlmostEqual(decisions.accuracy(*RARE), expected)

    @weight(1)
    @number("8.3")
    def test_accuracy_wide(self):
        """accuracy: three classes"""
        expected = 0.7
        self.assertAlmostEqual(decisions.accuracy(*WIDE), expected)

    @weight(1)
    @number("8.4")
    def test_accuracy_random(self):
        """accuracy: random input"""
        confusion = random_confusion()
        expected = confusion.diagonal().sum() / confusion.sum()
        self.assertAlmostEqual(decisions.accuracy(confusion), expected)


class TestPrecision(unittest.TestCase):
    @weight(1)
    @number("9.1")
    def test_precision_balanced(self):
        """precision: a balanced problem"""
        expected = 0.6
        self.assertAlmostEqual(decisions.precision(*BALANCED), expected)

    @weight(1)
    @number("9.2")
    def test_precision_rare(self):
        """precision: a rare class"""
        expected = 0.33333333
        self.assertAlmostEqual(decisions.precision(*RARE), expected)

    @weight(1)
    @number("9.3")
    def test_precision_wide(self):
        """precision: three classes"""
        expected = 0.85714286
        self.assertAlmostEqual(decisions.precision(*WIDE), expected)

    @weight(1)
    @number("9.4")
    def test_precision_random(self):
        """precision: random input"""
        confusion = random_confusion()
        expected = (confusion / confusion.sum(axis=0))[1, 1]
        self.assertAlmostEqual(decisions.precision(confusion), expected)


class TestRecall(unittest.TestCase):
    @weight(1)
    @number("10.1")
    def test_recall_balanced(self):
        """recall: a balanced problem"""
        expected = 0.75
        self.assertAlmostEqual(decisions.recall(*BALANCED), expected)

    @weight(1)
    @number("10.2")
    def test_recall_rare(self):
        """recall: a rare class"""
        expected = 0.75
        self.assertAlmostEqual(decisions.recall(*RARE), expected)

    @weight(1)
    @number("10.3")
    def test_recall_wide(self):
        """recall: three classes"""
        expected = 0.6
        self.assertAlmostEqual(decisions.recall(*WIDE), expected)

    @weight(1)
    @number("10.4")
    def test_recall_random(self):
        """recall: random input"""
        confusion = random_confusion()
        expected = (confusion / confusion.sum(axis=1))[1, 1]
        self.assertAlmostEqual(decisions.recall(confusion), expected)
