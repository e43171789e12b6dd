"""Public tests. Every number here can be checked on paper, with a table of the normal curve."""

from math import log, sqrt

import numpy as np
from bayes_error import (
    bayes_error_rate,
    error_probability,
    gaussian_bayes_error,
    gaussian_boundaries,
    majority_error_rate,
)

from grader.testing import assert_matches, weight


def fruit():
    """Lemons (0) and oranges (1) that are small, medium or large."""
    return np.array([[0.25, 0.1, 0.05], [0.05, 0.25, 0.3]])


def three_classes():
    return np.array([[0.3, 0.05], [0.2, 0.25], [0.1, 0.1]])


def assert_boundaries(priors, means, stds, expected):
    """The order of the points has a test of its own."""
    found = gaussian_boundaries(np.array(priors), np.array(means), np.array(stds))
    try:
        assert_matches(found, expected[::-1], rel=1e-6, abs=1e-6)
    except AssertionError:
        assert_matches(found, expected, rel=1e-6, abs=1e-6)


def assert_error(priors, means, stds, expected):
    found = gaussian_bayes_error(np.array(priors), np.array(means), np.array(stds))
    assert_matches(found, expected, abs=1e-4)


@weight(4.5)
def test_error_probability():
    """Adds up the cases that a rule gets wrong, for good rules and bad ones."""
    assert_matches(error_probability(np.array([0, 1, 1]), fruit()), 0.05 + 0.1 + 0.05)
    assert_matches(error_probability(np.array([1, 0, 1]), fruit()), 0.25 + 0.25 + 0.05)


@weight(4.5)
def test_error_probability_three_classes():
    """With three classes, each guess can be wrong in two ways."""
    assert_matches(error_probability(np.array([0, 2]), three_classes()), 0.3 + 0.3)
    assert_matches(error_probability(np.array([2, 2]), three_classes()), 0.5 + 0.3)


@weight(4.5)
def test_bayes_error_rate():
    """Only overlap between the classes forces errors."""
    assert_matches(bayes_error_rate(fruit()), 0.05 + 0.1 + 0.05)
    assert_matches(bayes_error_rate(np.array([[0.7, 0.0], [0.0, 0.3]])), 0.0)


@weight(3.5)
def test_bayes_error_rate_more_classes():
    """With more classes, all but the winner count as errors."""
    assert_matches(bayes_error_rate(three_classes()), (0.2 + 0.1) + (0.05 + 0.1))
    assert_matches(bayes_error_rate(np.array([[0.4], [0.3], [0.2], [0.1]])), 0.6)


@weight(1)
def test_bayes_error_rate_impossible_value():
    """A value that never occurs adds no error."""
    assert_matches(bayes_error_rate(np.array([[0.7, 0.0], [0.3, 0.0]])), 0.3)
    assert_matches(bayes_error_rate(np.array([[0.0, 0.4, 0.1], [0.0, 0.1, 0.4]])), 0.1 + 0.1)


@weight(3.5)
def test_majority_error_rate():
    """Gives the error of the best guess that ignores x."""
    assert_matches(majority_error_rate(fruit()), 0.4)  # 0.6 are oranges
    assert_matches(majority_error_rate(np.array([[0.3, 0.4], [0.25, 0.05]])), 0.3)


@weight(3.5)
def test_majority_error_rate_more_classes():
    """With more classes, all but the likeliest count as errors."""
    assert_matches(majority_error_rate(three_classes()), 0.55)  # 0.45 are of class 1
    assert_matches(majority_error_rate(np.array([[0.1, 0.1], [0.0, 0.1], [0.3, 0.4]])), 0.3)


@weight(4)
def test_gaussian_boundaries_equal_spread():
    """Equal spreads give one boundary, which moves towards the rarer class."""
    assert_boundaries([0.5, 0.5], [0.0, 4.0], [1.0, 1.0], [2.0])
    assert_boundaries([0.8, 0.2], [0.0, 2.0], [1.0, 1.0], [1 + log(4) / 2])
    assert_boundaries([0.8, 0.2], [2.0, 0.0], [2.0, 2.0], [1 - 2 * log(4)])


@weight(6)
def test_gaussian_boundaries_unequal_spread():
    """The wider class wins in both tails, so there can be two boundaries."""
    edge = sqrt(8 * log(2) / 3)
    assert_boundaries([0.5, 0.5], [0.0, 0.0], [1.0, 2.0], [-edge, edge])
    # These two peaks are equally high, so the curves cross where |x - 3| / 2 = |x|.
    assert_boundaries([2 / 3, 1 / 3], [3.0, 0.0], [2.0, 1.0], [-3.0, 1.0])


@weight(1)
def test_gaussian_boundaries_ascending():
    """The lower boundary comes first, whichever class is the wider."""
    found = gaussian_boundaries(np.array([2, 1]) / 3, np.array([3.0, 0.0]), np.array([2.0, 1.0]))
    assert_matches(found, [-3.0, 1.0], abs=1e-6)
    found = gaussian_boundaries(np.array([1, 2]) / 3, np.array([0.0, 6.0]), np.array([1.0, 2.0]))
    assert_matches(found, [-6.0, 2.0], abs=1e-6)


@weight(2)
def test_gaussian_boundaries_none():
    """A class that is rare enough never wins, and identical curves never cross."""
    assert_boundaries([1 / 3, 2 / 3], [0.0, 6.0], [1.0, 2.0], [-6.0, 2.0])
    assert_boundaries([0.1, 0.9], [0.0, 0.0], [1.0, 2.0], [])
    assert_boundaries([0.5, 0.5], [1.0, 1.0], [2.0, 2.0], [])


# Below, F is the standard normal distribution function.


@weight(4.5)
def test_gaussian_bayes_error_one_boundary():
    """Counts each class's tail beyond the boundary, weighted by its prior."""
    assert_error([0.5, 0.5], [0.0, 2.0], [1.0, 1.0], 0.158655)  # F(-1)
    assert_error([0.5, 0.5], [8.0, 0.0], [2.0, 2.0], 0.022750)  # F(-2)
    assert_error([0.8, 0.2], [0.0, 2.0], [1.0, 1.0], 0.112067)  # 0.8 F(-1.6931) + 0.2 F(-0.3069)


@weight(4.5)
def test_gaussian_bayes_error_two_boundaries():
    """Counts the errors in all three regions."""
    assert_error([0.5, 0.5], [0.0, 0.0], [1.0, 2.0], 0.338663)  # F(-1.3596) + F(0.6798) - 1/2
    # 2/3 (F(-1) - F(-3)) + 1/3 (F(-3) + F(-1))
    assert_error([2 / 3, 1 / 3], [3.0, 0.0], [2.0, 1.0], 0.158205)


@weight(2)
def test_gaussian_bayes_error_no_boundary():
    """If one class never wins, all of it is misclassified."""
    assert_error([0.1, 0.9], [0.0, 0.0], [1.0, 2.0], 0.1)
    assert_error([0.7, 0.3], [1.0, 1.0], [2.0, 2.0], 0.3)


@weight(1)
def test_gaussian_bayes_error_any_scale():
    """The classes may lie far from 0, and be very wide or very narrow."""
    assert_error([0.5, 0.5], [100.0, 200.0], [50.0, 50.0], 0.158655)  # F(-1)
    assert_error([0.5, 0.5], [0.4, 0.0], [0.1, 0.1], 0.022750)  # F(-2)
