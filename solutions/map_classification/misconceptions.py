"""Known wrong answers. Each docstring is the hint that a student reads."""

import math

import map_classification as right
import numpy as np

from grader.testing import misconception


def _last_argmax(table):
    return len(table) - 1 - table[::-1].argmax(axis=0)


def _counts(values, labels, n_values, n_classes):
    counts = np.zeros((n_classes, n_values))
    np.add.at(counts, (labels, values), 1)
    return counts


def _divide(table, totals):
    return np.nan_to_num(table / totals)


@misconception(of="joint_distribution", name="prior_on_wrong_axis")
def prior_along_values(prior, likelihood):
    """Your prior is lined up with the values instead of the classes. Along which axis does NumPy
    lay a 1-D array when it multiplies a table?"""
    return prior * likelihood


@misconception(of="joint_distribution", name="ignores_prior")
def likelihood_as_joint(prior, likelihood):
    """You return the likelihood as it is. What should all the cells of a joint table add up to?"""
    return likelihood


@misconception(of="joint_distribution", name="transposed")
def joint_by_value(prior, likelihood):
    """Your table has a row for each value. What do the rows stand for in this course?"""
    return right.joint_distribution(prior, likelihood).T


@misconception(of="evidence")
def sums_wrong_axis(prior, likelihood):
    """You get one number for each class, which is just the prior again. Which variable should the
    sum get rid of?"""
    return right.joint_distribution(prior, likelihood).sum(axis=1)


@misconception(of="evidence", name="ignores_prior")
def summed_likelihood(prior, likelihood):
    """You add up the likelihoods as they are. Should a rare class contribute as much as a common
    one?"""
    return likelihood.sum(axis=0)


@misconception(of="evidence", name="ignores_prior")
def mean_likelihood(prior, likelihood):
    """You average the likelihoods evenly. Should a rare class contribute as much as a common
    one?"""
    return likelihood.mean(axis=0)


@misconception(of="posterior")
def not_normalised(prior, likelihood):
    """This is the joint distribution. Once x is known, what should the probabilities of the
    classes add up to?"""
    return right.joint_distribution(prior, likelihood)


@misconception(of="posterior", name="ignores_prior")
def normalised_likelihood(prior, likelihood):
    """Your answer is the same however rare a class is. Which part of Bayes' rule is missing?"""
    return right.posterior(np.ones(len(prior)), likelihood)


@misconception(of="posterior")
def normalised_by_row(prior, likelihood):
    """Your rows add up to 1, which brings back the likelihood. What is known here, the class or
    the value?"""
    joint = right.joint_distribution(prior, likelihood)
    return _divide(joint, joint.sum(axis=1, keepdims=True))


@misconception(of="posterior", name="normalised_by_row")
def unguarded_by_row(prior, likelihood):
    """Your rows add up to 1, which brings back the likelihood. What is known here, the class or
    the value?"""
    joint = right.joint_distribution(prior, likelihood)
    return joint / joint.sum(axis=1, keepdims=True)


@misconception(of="posterior", name="zero_over_zero")
def impossible_value_nan(prior, likelihood):
    """An impossible value gives you a column of NaN. What are you dividing by there, and what does
    the docstring ask for?"""
    return right.joint_distribution(prior, likelihood) / right.evidence(prior, likelihood)


@misconception(of="posterior", name="zero_over_zero")
def impossible_value_raises(prior, likelihood):
    """Your code fails when a value is impossible. What are you dividing by there?"""
    if not right.evidence(prior, likelihood).all():
        raise ZeroDivisionError
    return right.posterior(prior, likelihood)


@misconception(of="posterior")
def rare_taken_for_impossible(prior, likelihood):
    """You treat a very rare value as an impossible one. If it does turn up, must it not belong to
    some class?"""
    return right.posterior(prior, likelihood) * (right.evidence(prior, likelihood) > 1e-8)


@misconception(of="map_rule")
def ignores_prior(prior, likelihood):
    """Your choices follow the likelihood alone. What if a class is rare?"""
    return likelihood.argmax(axis=0)


@misconception(of="map_rule")
def ignores_likelihood(prior, likelihood):
    """You choose the commonest class whatever is observed. Can no observation change your mind?"""
    return np.full(likelihood.shape[1], prior.argmax())


@misconception(of="map_rule")
def argmin_for_argmax(prior, likelihood):
    """You choose the least probable class. What does the M in MAP stand for?"""
    return right.joint_distribution(prior, likelihood).argmin(axis=0)


@misconception(of="map_rule")
def best_value_for_each_class(prior, likelihood):
    """You choose a value for each class. What is a rule given, and what does it decide?"""
    return right.joint_distribution(prior, likelihood).argmax(axis=1)


@misconception(of="map_rule")
def probability_for_class(prior, likelihood):
    """You return how probable the winner is. Which class is it?"""
    return right.posterior(prior, likelihood).max(axis=0)


@misconception(of="map_rule")
def last_tie_wins(prior, likelihood):
    """When classes tie you choose the highest. What should happen when a later class only equals
    the best so far?"""
    return _last_argmax(right.joint_distribution(prior, likelihood))


@misconception(of="map_rule")
def two_classes_only(prior, likelihood):
    """You compare classes 0 and 1 only. What if a third is more probable than both?"""
    return right.map_rule(prior[:2], likelihood[:2])


@misconception(of="estimate_model")
def ignores_smoothing(values, labels, n_values, n_classes, smoothing):
    """Your likelihood is the same whatever `smoothing` is. What probability does a value get that
    a class has not shown yet?"""
    return right.estimate_model(values, labels, n_values, n_classes, 0)


@misconception(of="estimate_model")
def smoothing_twice(values, labels, n_values, n_classes, smoothing):
    """Your likelihood is smoothed twice as much as asked. In how many places do you add it?"""
    return right.estimate_model(values, labels, n_values, n_classes, 2 * smoothing)


@misconception(of="estimate_model", name="smoothing_twice")
def total_smoothed_twice(values, labels, n_values, n_classes, smoothing):
    """Your smoothed rows add up to less than 1. Do the counts that you total already include the
    smoothing?"""
    counts = _counts(values, labels, n_values, n_classes)
    totals = counts.sum(axis=1, keepdims=True) + 2 * n_values * smoothing
    return counts.sum(axis=1) / len(labels), _divide(counts + smoothing, totals)


@misconception(of="estimate_model")
def smoothed_prior(values, labels, n_values, n_classes, smoothing):
    """Your prior moves with `smoothing`. Which of the two tables is to be smoothed?"""
    sizes = np.bincount(labels, minlength=n_classes) + smoothing
    likelihood = right.estimate_model(values, labels, n_values, n_classes, smoothing)[1]
    return sizes / sizes.sum(), likelihood


@misconception(of="estimate_model", name="smoothed_prior")
def prior_from_smoothed_counts(values, labels, n_values, n_classes, smoothing):
    """Your prior moves with `smoothing`. Do you count the classes before or after you add it?"""
    sizes = np.bincount(labels, minlength=n_classes) + n_values * smoothing
    likelihood = right.estimate_model(values, labels, n_values, n_classes, smoothing)[1]
    return sizes / sizes.sum(), likelihood


@misconception(of="estimate_model", name="rows_do_not_sum_to_one")
def total_smoothed_once(values, labels, n_values, n_classes, smoothing):
    """Your smoothed rows add up to more than 1. If every cell of a row grows, by how much does
    its total grow?"""
    counts = _counts(values, labels, n_values, n_classes)
    sizes = counts.sum(axis=1)
    return sizes / len(labels), _divide(counts + smoothing, sizes[:, None] + smoothing)


@misconception(of="estimate_model", name="rows_do_not_sum_to_one")
def total_smoothed_by_class(values, labels, n_values, n_classes, smoothing):
    """Your smoothed rows add up to 1 only when the table is square. How many cells has a row?"""
    counts = _counts(values, labels, n_values, n_classes)
    sizes = counts.sum(axis=1)
    return sizes / len(labels), _divide(counts + smoothing, sizes[:, None] + n_classes * smoothing)


@misconception(of="estimate_model")
def joint_for_likelihood(values, labels, n_values, n_classes, smoothing):
    """Your whole table adds up to 1, as a joint distribution does. Among which samples is
    P(x | y) a share?"""
    counts = _counts(values, labels, n_values, n_classes)
    return counts.sum(axis=1) / len(labels), (counts + smoothing) / (counts + smoothing).sum()


@misconception(of="estimate_model", name="zero_over_zero")
def unseen_class_nan(values, labels, n_values, n_classes, smoothing):
    """A class with no samples and no smoothing gives you a row of NaN. What does the docstring ask
    for?"""
    prior, likelihood = right.estimate_model(values, labels, n_values, n_classes, smoothing)
    return prior, likelihood / likelihood.sum(axis=1, keepdims=True)


@misconception(of="estimate_model", name="zero_over_zero")
def unseen_class_raises(values, labels, n_values, n_classes, smoothing):
    """Your code fails for a class with no samples and no smoothing. What are you dividing by?"""
    if not smoothing and len(set(labels)) < n_classes:
        raise ZeroDivisionError
    return right.estimate_model(values, labels, n_values, n_classes, smoothing)


@misconception(of="classify_sequence")
def underflow(prior, likelihood, values):
    """You are right on short sequences only. Print your scores for a long one. How small can a
    float get, and what could you compare instead of products?"""
    return (prior * likelihood[:, values].prod(axis=1)).argmax()


@misconception(of="classify_sequence")
def class_lost_on_the_way(prior, likelihood, values):
    """You are right until a class falls far behind and then catches up. Print your scores along the
    way. Does one become 0 or infinite, and what could you compare instead of products?"""
    scores = prior.tolist()
    for column in likelihood.T[values].tolist():
        largest = max(scores) or 1
        scores = [score / largest * chance for score, chance in zip(scores, column, strict=True)]
    return np.argmax(scores)


@misconception(of="classify_sequence", name="ignores_prior")
def sequence_without_prior(prior, likelihood, values):
    """You go by the observations alone. What did you know before the first of them?"""
    return right.classify_sequence(np.ones(len(prior)), likelihood, values)


@misconception(of="classify_sequence")
def prior_for_each_observation(prior, likelihood, values):
    """You apply the prior again with every observation. How many times was the class drawn?"""
    return np.log(right.joint_distribution(prior, likelihood))[:, values].sum(axis=1).argmax()


@misconception(of="classify_sequence")
def probabilities_added(prior, likelihood, values):
    """You add the likelihoods of the observations. How do the probabilities of independent events
    combine?"""
    return (prior * likelihood[:, values].sum(axis=1)).argmax()


@misconception(of="classify_sequence")
def repeats_counted_once(prior, likelihood, values):
    """You count each distinct value once. Is a second head no further evidence?"""
    return right.classify_sequence(prior, likelihood, np.unique(values))


@misconception(of="classify_sequence", name="log_of_zero")
def log_of_zero_raises(prior, likelihood, values):
    """Your code fails when it meets a probability of 0. What score should a class get that has
    been ruled out?"""
    rows = zip(prior, likelihood, strict=True)
    return np.argmax([math.log(p) + sum(map(math.log, row[values])) for p, row in rows])


@misconception(of="classify_sequence", name="log_of_zero")
def zero_times_infinity(prior, likelihood, values):
    """A zero in the table upsets your answer even when that value was never observed. What is 0
    times minus infinity in floating point?"""
    counts = np.bincount(values, minlength=likelihood.shape[1])
    return (np.log(prior) + (counts * np.log(likelihood)).sum(axis=1)).argmax()


@misconception(of="classify_sequence")
def zero_replaced_by_small_number(prior, likelihood, values):
    """A class that has been ruled out can still win in your code. Can enough other evidence make
    up for a very small probability? For one that is exactly 0?"""
    return right.classify_sequence(prior + 1e-12, likelihood + 1e-12, values)


@misconception(of="classify_sequence", name="last_tie_wins")
def sequence_last_tie_wins(prior, likelihood, values):
    """When classes tie you choose the highest. What should happen when a later class only equals
    the best so far?"""
    return _last_argmax(np.log(prior) + np.log(likelihood)[:, values].sum(axis=1))


@misconception(of="classify_sequence")
def ties_dropped(prior, likelihood, values):
    """You give no answer when classes tie. Which one should win?"""
    scores = np.log(prior) + np.log(likelihood)[:, values].sum(axis=1)
    return scores.argmax() if (scores == scores.max()).sum() == 1 else None
