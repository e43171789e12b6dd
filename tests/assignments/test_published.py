"""The references give the answers printed in books and papers.

A figure in quotes is as printed, and must hold to its last digit. The float beside it was
recomputed in full. Some figures come from retellings of the source that is named.
"""

from fractions import Fraction

import numpy as np
import pytest

from tests.assignments.course import load, reference_file

bayes = load(reference_file("map_classification"))
risk = load(reference_file("risk"))
errors = load(reference_file("bayes_error"))
metrics = load(reference_file("confusion_metrics"))


def printed(figure):
    """A decimal holds to half a unit of its last place, and a fraction exactly."""
    places = len(figure.partition(".")[2])
    return pytest.approx(float(Fraction(figure)), abs=0.5 * 10**-places if places else 1e-12)


def full(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


def binary_model(prior, chances):
    """Return a model whose value 1 has the given chance in each class."""
    return np.array(prior), np.array([[1 - chance, chance] for chance in chances])


# (prevalence, sensitivity, false-positive rate), P(ill | +) twice, P(+), P(ill | -)
SCREENINGS = {
    "Gigerenzer and Hoffrage 1995, mammogram": (
        (0.01, 0.8, 0.096), "0.078", 0.0776397515528, 0.10304, 0.00222975383518,
    ),
    "Casscells 1978 and Manrai 2014": (
        (0.001, 1.0, 0.05), "0.02", 0.0196270853778, 0.05095, 0.0,
    ),
    "Tversky and Kahneman, cab colour": (
        (0.15, 0.8, 0.2), "12/29", 0.413793103448, 0.29, 0.0422535211268,
    ),
    "Bishop and Bishop, Deep Learning, chapter 2": (
        (0.01, 0.9, 0.03), "90/387", 0.232558139535, 0.0387, 0.00104025798398,
    ),
    "Murphy, Probabilistic Machine Learning, 2.3.1": (
        (0.1, 0.875, 0.025), "0.795", 0.795454545455, 0.11, 0.0140449438202,
    ),
}  # fmt: skip


@pytest.mark.parametrize("source", SCREENINGS)
def test_screening(source):
    (prevalence, sensitivity, false_alarms), figure, value, positive, missed = SCREENINGS[source]
    answer = metrics.positive_predictive_value(prevalence, sensitivity, 1 - false_alarms)
    assert answer == printed(figure)
    assert answer == full(value)
    model = binary_model([1 - prevalence, prevalence], [false_alarms, sensitivity])
    assert bayes.posterior(*model)[1] == full([missed, value])
    assert bayes.evidence(*model)[1] == full(positive)


def test_two_positive_hiv_tests_in_dive_into_deep_learning():
    model = binary_model([0.9985, 0.0015], [0.01 * 0.03, 1.0 * 0.98])
    assert bayes.evidence(*model)[1] == printed("0.00176955")
    assert bayes.posterior(*model)[1, 1] == printed("0.8307")
    after_one = metrics.positive_predictive_value(0.0015, 1.0, 0.99)
    assert metrics.positive_predictive_value(after_one, 0.98, 0.97) == full(0.830719674494)


def test_which_of_three_machines_made_the_defect():
    model = binary_model([0.2, 0.3, 0.5], [0.05, 0.03, 0.01])
    assert bayes.evidence(*model)[1] == printed("0.024")
    assert bayes.posterior(*model)[:, 1] == full([0.416666666667, 0.375, 5 / 24])
    assert bayes.map_rule(*model)[1] == bayes.classify_sequence(*model, np.array([1])) == 0


def test_three_doors():
    model = binary_model([1 / 3] * 3, [0.5, 1.0, 0.0])
    assert bayes.posterior(*model)[:, 1] == full([1 / 3, 2 / 3, 0])
    assert bayes.map_rule(*model)[1] == bayes.classify_sequence(*model, np.array([1])) == 1


# These two sources index a loss by [true class, decision], so it is transposed here.


def test_abnormal_cell_where_least_risk_overturns_map():
    model, loss = binary_model([0.9, 0.1], [0.2, 0.4]), np.array([[0, 1], [6, 0]]).T
    posterior = bayes.posterior(*model)
    assert list(posterior[:, 1]) == [printed("0.818"), printed("0.182")]
    assert risk.conditional_risk(posterior, loss)[:, 1] == full([1.09090909091, 0.818181818182])
    # The source multiplies the rounded posterior.
    rounded = risk.conditional_risk(posterior.round(3), loss)[:, 1]
    assert list(rounded) == [printed("1.092"), printed("0.818")]
    assert (bayes.map_rule(*model)[1], risk.min_risk_rule(posterior, loss)[1]) == (0, 1)


def test_treat_or_not_in_murphys_probabilistic_machine_learning():
    model, loss = binary_model([0.9, 0.1], [0.025, 0.875]), np.array([[0, 8], [10, 8]]).T
    posterior = bayes.posterior(*model)
    assert list(risk.conditional_risk(posterior, loss)[:, 1]) == [printed("7.95"), printed("8.00")]
    assert (bayes.map_rule(*model)[1], risk.min_risk_rule(posterior, loss)[1]) == (1, 0)


def test_a_miss_at_twice_the_cost_in_murphys_probabilistic_machine_learning():
    assert risk.decision_threshold(1, 2) == printed("1/3")


def test_four_value_table_from_a_pattern_recognition_course():
    model = np.array([0.3, 0.7]), np.array([[0.2, 0.3, 0.4, 0.1], [0.5, 0.4, 0.1, 0.0]])
    rule, joint = bayes.map_rule(*model), bayes.joint_distribution(*model)
    assert rule.tolist() == [1, 1, 0, 0]
    assert errors.bayes_error_rate(joint) == full(0.22)
    assert errors.error_probability(rule, joint) == full(0.22)
    assert risk.risk_of_rule(rule, joint, risk.zero_one_loss(2)) == full(0.22)


@pytest.mark.parametrize(
    ("means", "stds", "overlap", "boundaries", "error"),
    [
        pytest.param([0, 1], [2, 2], "0.80258", [0.5], 0.401293674317, id="equal variances"),
        pytest.param(
            [2.4, 3.2],
            [1.6, 2.0],
            "0.8035050657330205",
            [-1.53898422953, 3.49453978508],
            0.401752532867,
            id="Python's statistics documentation",
        ),
    ],
)
def test_overlap_of_two_normals_is_twice_the_bayes_error(means, stds, overlap, boundaries, error):
    classes = np.full(2, 0.5), np.array(means), np.array(stds)
    assert errors.gaussian_boundaries(*classes) == full(boundaries)
    assert errors.gaussian_bayes_error(*classes) == full(error)
    # The first figure is cut off, not rounded.
    assert 2 * errors.gaussian_bayes_error(*classes) == pytest.approx(float(overlap), abs=1e-5)


def summary(confusion):
    names = "accuracy", "precision", "f1_score", "balanced_accuracy"
    return [getattr(metrics, name)(confusion) for name in names]


def test_bowel_screen_of_2030_people_in_wikipedia():
    confusion = np.array([[1820, 180], [10, 20]])
    assert metrics.precision(confusion) == printed("0.10")
    assert metrics.precision(confusion, positive=0) == printed("0.995")
    assert metrics.recall(confusion) == printed("0.67")
    assert metrics.specificity(confusion) == printed("0.91")
    assert summary(confusion) == full([0.906403940887, 0.1, 0.173913043478, 0.788333333333])


def test_liver_scan_in_altman_and_bland_1994():
    confusion = np.array([[54, 32], [27, 231]])
    assert metrics.recall(confusion) == printed("0.90")
    assert metrics.specificity(confusion) == printed("0.63")
    expected = [0.828488372093, 0.878326996198, 0.886756238004, 0.761627906977]
    assert summary(confusion) == full(expected)


def test_three_classes_in_scikit_learns_documentation():
    y_true, y_pred = np.array([2, 0, 2, 2, 0, 1]), np.array([0, 0, 2, 2, 0, 2])
    confusion = metrics.confusion_matrix(y_true, y_pred, 3)
    assert confusion.tolist() == [[2, 0, 0], [0, 0, 1], [1, 0, 2]]
    assert [metrics.precision(confusion, y) for y in range(3)] == full([2 / 3, 0, 2 / 3])
    assert [metrics.recall(confusion, y) for y in range(3)] == full([1, 0, 2 / 3])
    assert [metrics.f1_score(confusion, y) for y in range(3)] == full([0.8, 0, 2 / 3])
    assert metrics.balanced_accuracy(confusion) == full(0.555555555556)


def test_no_positives_at_all_in_scikit_learns_documentation():
    confusion = metrics.confusion_matrix(np.zeros(6, int), np.zeros(6, int), 2)
    assert confusion.tolist() == [[6, 0], [0, 0]]
    assert (metrics.recall(confusion), metrics.specificity(confusion)) == (0, 1)
    # The mean of sensitivity and specificity would be 0.5; this course leaves out absent classes.
    assert summary(confusion) == [1, 0, 0, 1]
