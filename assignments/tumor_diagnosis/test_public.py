"""Public tests. The small cases can be checked on paper; the last uses tumors.csv."""

import numpy as np
from tradeoff import show_tradeoff
from tumor_diagnosis import (
    case_posterior,
    decide,
    diagnose,
    fit_normals,
    log_likelihoods,
    operating_point,
    referral_loss,
    screening_precision,
)
from wisconsin import load_tumors

from grader.testing import assert_matches, weight

FEATURES, LABELS = load_tumors()
LOG_PEAK = -0.9189385332  # the standard normal's log density at its mean


def clinic_loss():
    """A false alarm costs 5, a missed cancer 20 and a referral 1."""
    return np.array([[0.0, 20.0], [5.0, 0.0], [1.0, 1.0]])


def beliefs(*malignant):
    return np.array([[1 - chance for chance in malignant], malignant])


def study():
    """Of five malignant cases one is missed, and of four benign ones three are cleared."""
    return np.array([1, 1, 1, 1, 1, 0, 0, 0, 0]), np.array([1, 1, 1, 2, 0, 0, 0, 0, 2])


@weight(4)
def test_fit_normals_shares_and_means():
    """Finds each class's share, and its mean in each measurement."""
    for features, labels, prior, means in [
        ([[1.0], [10.0], [3.0], [16.0], [2.0]], [0, 1, 0, 1, 0], [0.6, 0.4], [[2], [13]]),
        ([[9.0, 1], [5, 2], [0, 4], [1, 8]], [1, 1, 0, 0], [0.5, 0.5], [[0.5, 6], [7, 1.5]]),
    ]:
        found = fit_normals(np.array(features), np.array(labels))
        assert_matches(found[:2] if isinstance(found, tuple | list) else found, (prior, means))


@weight(4)
def test_fit_normals():
    """Also finds each class's spread in each measurement."""
    features = np.array([[1.0], [10.0], [1.0], [3.0], [16.0], [3.0]])
    found = fit_normals(features, np.array([0, 1, 0, 0, 1, 0]))
    assert_matches(found, ([4 / 6, 2 / 6], [[2], [13]], [[1], [3]]))
    found = fit_normals(np.array([[9, 0.1], [5, 0.2], [0, 4], [1, 8]]), np.array([1, 1, 0, 0]))
    assert_matches(found, ([0.5, 0.5], [[0.5, 6], [7, 0.15]], [[0.5, 2], [2, 0.05]]))


@weight(5.5)
def test_log_likelihoods():
    """A wider curve is lower at its mean, and independent measurements add their logarithms."""
    means, stds = np.array([[0.0], [4.0]]), np.array([[1.0], [2.0]])
    found = log_likelihoods(means, stds, np.array([[0.0], [2.0], [4.0]]))
    assert_matches(found, LOG_PEAK - np.array([[0, 2, 8], np.log(2) + np.array([2, 0.5, 0])]))
    found = log_likelihoods(np.array([[0.0, 0], [1, 3]]), np.ones((2, 2)), np.array([[1.0, 0]]))
    assert_matches(found, 2 * LOG_PEAK - np.array([[0.5], [4.5]]))


@weight(1.5)
def test_log_likelihoods_far_out():
    """A density too small for a float still has a logarithm."""
    means, stds = np.array([[0.0], [100.0]]), np.ones((2, 1))
    assert_matches(log_likelihoods(means, stds, np.array([[0.0]])), [[LOG_PEAK], [LOG_PEAK - 5000]])
    assert_matches(log_likelihoods(means, stds, np.array([[50.0]])), [[LOG_PEAK - 1250]] * 2)


@weight(6)
def test_case_posterior():
    """Weighs each likelihood by its prior, and makes each column sum to 1."""
    found = case_posterior(np.array([0.8, 0.2]), np.log([[0.1, 0.3], [0.4, 0.3]]))
    assert_matches(found, [[0.5, 0.8], [0.5, 0.2]])
    assert_matches(case_posterior(np.array([0.5, 0.5]), np.log([[1.0], [3.0]])), [[0.25], [0.75]])


@weight(1)
def test_case_posterior_extremes():
    """Only the difference between a case's two log likelihoods matters."""
    prior = np.array([0.8, 0.2])
    assert_matches(case_posterior(prior, np.array([[-3000.0, 900]] * 2)), [[0.8, 0.8], [0.2, 0.2]])
    assert_matches(case_posterior(prior, np.array([[-3000.0, 0], [0, -3000]])), [[0, 1], [1, 0]])


@weight(3.5)
def test_referral_loss():
    """Has a row for each decision and a column for each true class."""
    assert_matches(referral_loss(5.0, 20.0, 1.0), [[0, 20], [5, 0], [1, 1]])
    assert_matches(referral_loss(3, 100, 2), [[0, 100], [3, 0], [2, 2]])


@weight(0.5)
def test_referral_loss_fractions():
    """A cost need not be a whole number."""
    assert_matches(referral_loss(1.5, 100, 0.25), [[0, 100], [1.5, 0], [0.25, 0.25]])
    assert_matches(referral_loss(2, 7.5, 1), [[0, 7.5], [2, 0], [1, 1]])


@weight(4)
def test_decide():
    """Refers the cases between 5% and 80%, unless a referral costs too much."""
    assert_matches(decide(beliefs(0.04, 0.06, 0.5, 0.79, 0.81), clinic_loss()), [0, 2, 2, 2, 1])
    dear = np.array([[0.0, 20.0], [5.0, 0.0], [9.0, 9.0]])
    assert_matches(decide(beliefs(0.1, 0.3, 0.9), dear), [0, 1, 1])  # the threshold is 0.2


@weight(1.5)
def test_decide_every_cell_counts():
    """A right diagnosis may have a cost, and a referral's may depend on the class."""
    loss = np.array([[0.0, 20.0], [5.0, 4.0], [1.0, 3.0]])
    assert_matches(decide(beliefs(0.01, 0.5, 0.99), loss), [0, 2, 2])
    loss = np.array([[-2.0, 20.0], [5.0, 0.0], [1.0, 9.0]])
    assert_matches(decide(beliefs(0.1, 0.25, 0.5), loss), [0, 2, 1])  # 0.2, 3 and 2.5


@weight(0.5)
def test_decide_ties():
    """Of decisions that tie, the lowest wins."""
    assert_matches(decide(beliefs(0.25, 1), np.array([[0.0, 8], [2, 1], [2, 1]])), [1, 1])
    assert_matches(decide(beliefs(0.25, 1), np.array([[0.0, 4], [2, 1], [0, 4]])), [0, 1])


@weight(5)
def test_operating_point():
    """A referral finds a malignant case, and fails to clear a benign one."""
    assert_matches(operating_point(*study()), (0.8, 0.75))
    assert_matches(operating_point(np.array([0, 1, 0]), np.array([2, 2, 1])), (1, 0))


@weight(1)
def test_operating_point_one_class():
    """A class that does not occur has a share of 0."""
    assert_matches(operating_point(np.array([0, 0]), np.array([0, 1])), (0, 0.5))
    assert_matches(operating_point(np.array([1]), np.array([1])), (1, 0))


@weight(5)
def test_screening_precision():
    """The rarer the disease, the more of the positive results are false."""
    assert_matches(screening_precision(*study(), 0.5), 400 / (400 + 125))  # of 1,000 people
    assert_matches(screening_precision(*study(), 0.01), 8 / (8 + 247.5))


@weight(1)
def test_screening_precision_extremes():
    """Allows a test that is never positive, and a prevalence of 0 or 1."""
    assert_matches(screening_precision(np.array([0, 1]), np.array([0, 0]), 0.01), 0)
    assert_matches(screening_precision(*study(), 0.0), 0)
    assert_matches(screening_precision(*study(), 1.0), 1)


# The right decisions for the last 100 cases, after learning from the first 300.
WITH_THREE = (
    "20102220211121002111021102102222102012102222202222"
    "00200221122200010212221100121020210001112020121200"
)
WITH_ALL = (
    "10110000011101001111001100100010100011100000001000"
    "00000111110000010010001100101000010001110000101100"
)
# As the threshold falls, the benign and the malignant cases above it, for three measurements.
CORNERS = [(0, 0), (0, 33), (3, 33), (3, 37), (5, 37), (5, 39), (7, 39), (7, 42), (58, 42)]


def diagnose_last_cases(columns):
    features = FEATURES[:, columns]
    return diagnose(features[:300], LABELS[:300].copy(), features[300:], clinic_loss())


@weight(3)
def test_diagnose():
    """The prior, the spread and the costs all move the decisions."""
    features, labels = np.array([[1.0], [3.0]] * 9 + [[5.0], [7.0]]), np.array([0] * 18 + [1] * 2)
    found = diagnose(features, labels, np.array([[3.5], [4.0], [4.7], [5.0]]), clinic_loss())
    assert_matches(found, [0, 2, 2, 1])  # malignant with chance 0.01, 0.1, 0.65 and 0.86
    features, labels = np.array([[-1.0], [1.0], [-9.0], [9.0]]), np.array([0, 0, 1, 1])
    found = diagnose(features, labels, np.array([[-5.0], [0.0], [5.0]]), clinic_loss())
    assert_matches(found, [1, 2, 1])


@weight(3)
def test_diagnose_real_tumors():
    """Diagnoses 100 real tumors from three measurements, and then from all 30."""
    expected = [int(digit) for digit in WITH_THREE]
    found = diagnose_last_cases([0, 1, 4])
    caption = (
        "100 tumors, judged by radius, texture and smoothness. A referral counts as positive, so "
        "clearing only the safest cases gives up specificity for sensitivity."
    )
    show_tradeoff(caption, CORNERS, LABELS[300:], expected, found)
    assert_matches(found, expected)
    assert_matches(diagnose_last_cases(list(range(30))), [int(digit) for digit in WITH_ALL])
