"""Known wrong answers. Each docstring is the hint that a student reads."""

from statistics import NormalDist

import bayes_error as right
import numpy as np

from grader.testing import misconception

EVEN = np.array([0.5, 0.5])


@misconception(of="error_probability")
def accuracy_for_error(rule, joint):
    """You return the probability of being right. What should a perfect rule get?"""
    return 1 - right.error_probability(rule, joint)


@misconception(of="error_probability")
def ignores_rule(rule, joint):
    """You return the error of the best possible rule. Which rule were you asked about?"""
    return right.bayes_error_rate(joint)


@misconception(of="error_probability", name="two_classes_only")
def the_other_class(rule, joint):
    """You count one wrong class for each guess. How many are there with three classes?"""
    return joint[1 - rule, np.arange(len(rule))].sum()


@misconception(of="error_probability")
def transposed_joint(rule, joint):
    """You read the joint table the other way round. Which index is the class?"""
    return 1 - joint[np.arange(len(rule)), rule].sum()


@misconception(of="bayes_error_rate")
def two_classes_only(joint):
    """You count only the least probable class at each x, which is right for two classes. With
    three, which ones does the best guess miss?"""
    return joint.min(axis=0).sum()


@misconception(of="bayes_error_rate", name="accuracy_for_error")
def best_accuracy(joint):
    """You return how often the best rule is right. What should classes that never overlap get?"""
    return joint.max(axis=0).sum()


@misconception(of="bayes_error_rate")
def best_value_for_each_class(joint):
    """You pick the best value for each class. What is a rule given, and what does it choose?"""
    return 1 - joint.max(axis=1).sum()


@misconception(of="bayes_error_rate")
def values_weighted_equally(joint):
    """You average the errors of the values evenly. Should a rare x count as much as a common
    one?"""
    return np.mean(1 - joint.max(axis=0) / joint.sum(axis=0))


@misconception(of="bayes_error_rate", name="zero_over_zero")
def impossible_value_nan(joint):
    """An impossible value turns your answer into NaN. How much error can it add, and do you need
    to divide at all?"""
    evidence = joint.sum(axis=0)
    return (evidence * (1 - joint.max(axis=0) / evidence)).sum()


@misconception(of="majority_error_rate", name="accuracy_for_error")
def majority_share(joint):
    """You return how often the guess is right. How often is it wrong?"""
    return joint.sum(axis=1).max()


@misconception(of="majority_error_rate")
def likeliest_value(joint):
    """You find the likeliest value, not the likeliest class. Which axis must be summed away?"""
    return 1 - joint.sum(axis=0).max()


@misconception(of="majority_error_rate", name="two_classes_only")
def rarest_class(joint):
    """You return the share of the rarest class, which is right for two classes. With three, which
    ones does the guess miss?"""
    return joint.sum(axis=1).min()


@misconception(of="majority_error_rate")
def largest_cell(joint):
    """You use the largest single cell. Is all of a class's probability in one cell?"""
    return 1 - joint.max()


@misconception(of="gaussian_boundaries")
def midpoint(priors, means, stds):
    """You always go halfway between the means. What if one class is rarer, or wider?"""
    return [means.mean()]


@misconception(of="gaussian_boundaries")
def ignores_prior(priors, means, stds):
    """You find where the two densities cross. Should the boundary stay there if one class becomes
    rare?"""
    return right.gaussian_boundaries(EVEN, means, stds)


@misconception(of="gaussian_boundaries")
def priors_swapped(priors, means, stds):
    """Your boundary gives more room to the rarer class. Which way should it move? Check the signs
    of your logarithms."""
    return right.gaussian_boundaries(priors[::-1], means, stds)


@misconception(of="gaussian_boundaries")
def std_taken_for_variance(priors, means, stds):
    """You treat `stds` as variances. Which of the two does each place in your formula need?"""
    return right.gaussian_boundaries(priors, means, np.sqrt(stds))


@misconception(of="gaussian_boundaries")
def height_ignored(priors, means, stds):
    """In your answer a wide curve peaks as high as a narrow one. Can both then have an area of 1?
    Look at what stands before the exponential."""
    return right.gaussian_boundaries(priors * stds, means, stds)


@misconception(of="gaussian_boundaries", name="one_boundary_only")
def nearest_boundary(priors, means, stds):
    """You keep only the crossing nearest the middle. Which class wins far out on each side?"""
    points = right.gaussian_boundaries(priors, means, stds)
    return sorted(points, key=lambda x: (round(abs(x - means.mean()), 6), -x))[:1]


@misconception(of="gaussian_boundaries", name="not_ascending")
def unsorted_roots(priors, means, stds):
    """Your points are right, but not always in order. Does the same root come first whichever
    class is the wider?"""
    return right.gaussian_boundaries(priors, means, stds)[:: 1 if stds[0] < stds[1] else -1]


@misconception(of="gaussian_boundaries", name="not_ascending")
def unsorted_roots_other_sign(priors, means, stds):
    """Your points are right, but not always in order. Does the same root come first whichever
    class is the wider?"""
    return unsorted_roots(priors, means, stds)[::-1]


@misconception(of="gaussian_boundaries", name="equal_spreads_missed")
def always_quadratic(priors, means, stds):
    """Your code fails when the standard deviations are equal. What kind of equation is left
    then?"""
    if stds[0] == stds[1]:
        raise ZeroDivisionError
    return right.gaussian_boundaries(priors, means, stds)


@misconception(of="gaussian_boundaries", name="assumes_a_crossing")
def negative_discriminant_raises(priors, means, stds):
    """Your code fails when a narrow curve lies wholly under a wide one. How many solutions does
    your equation have then?"""
    points = right.gaussian_boundaries(priors, means, stds)
    if stds[0] != stds[1] and not len(points):
        raise ValueError("math domain error")
    return points


@misconception(of="gaussian_boundaries", name="assumes_a_crossing")
def negative_discriminant_nan(priors, means, stds):
    """You get NaN when a narrow curve lies wholly under a wide one. How many solutions does your
    equation have then?"""
    points = right.gaussian_boundaries(priors, means, stds)
    return [np.nan, np.nan] if stds[0] != stds[1] and not len(points) else points


@misconception(of="gaussian_bayes_error", name="ignores_prior")
def error_of_even_priors(priors, means, stds):
    """You treat the classes as equally common. Can the best rule be wrong more often than the
    rarer class occurs?"""
    return right.gaussian_bayes_error(EVEN, means, stds)


@misconception(of="gaussian_bayes_error", name="ignores_prior")
def overlap_of_densities(priors, means, stds):
    """You measure the overlap of two curves that each have an area of 1. How much of all the
    probability belongs to each class?"""
    return 2 * right.gaussian_bayes_error(EVEN, means, stds)


@misconception(of="gaussian_bayes_error", name="accuracy_for_error")
def area_under_higher_curve(priors, means, stds):
    """You return how often the best rule is right. Which of the two curves is it wrong about?"""
    return 1 - right.gaussian_bayes_error(priors, means, stds)


@misconception(of="gaussian_bayes_error", name="std_taken_for_variance")
def error_with_variances(priors, means, stds):
    """You treat `stds` as variances. Which of the two does each place in your formula need?"""
    return right.gaussian_bayes_error(priors, means, np.sqrt(stds))


@misconception(of="gaussian_bayes_error", name="midpoint")
def error_at_midpoint(priors, means, stds):
    """You measure the rule that cuts halfway between the means. Is that the best rule when one
    class is rarer, or wider?"""
    beyond = [NormalDist().cdf(-abs(means[0] - means[1]) / (2 * std)) for std in stds]
    return priors @ beyond
