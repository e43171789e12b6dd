"""Known wrong answers. Each docstring is the hint that a student reads."""

import numpy as np
import tumor_diagnosis as right

from grader.testing import misconception


def _normalised(joint):
    return joint / joint.sum(axis=0)


def _densities(means, stds, features):
    z = (features - means[:, None]) / stds[:, None]
    return np.exp(-(z**2) / 2) / (stds[:, None] * np.sqrt(2 * np.pi))


def _precision(prevalence, sensitivity, false_alarms):
    positive = prevalence * sensitivity + (1 - prevalence) * false_alarms
    return prevalence * sensitivity / positive if positive else 0


@misconception(of="fit_normals")
def variance_for_std(features, labels):
    """Your spreads are in the measurements' units squared. Is that a standard deviation?"""
    prior, means, stds = right.fit_normals(features, labels)
    return prior, means, stds**2


@misconception(of="fit_normals")
def divides_by_one_less(features, labels):
    """Your spreads are a little too wide, most of all in a small class. What do you divide by?"""
    prior, means, _ = right.fit_normals(features, labels)
    return prior, means, np.array([features[labels == y].std(axis=0, ddof=1) for y in (0, 1)])


@misconception(of="fit_normals")
def one_spread_for_both(features, labels):
    """You measure the spread of all the cases together. Whose curve is each row meant to be?"""
    prior, means, _ = right.fit_normals(features, labels)
    return prior, means, np.array([features.std(axis=0)] * 2)


@misconception(of="fit_normals")
def malignant_first(features, labels):
    """Your classes are the other way round, as in some copies of this data. Which is class 1?"""
    return right.fit_normals(features, 1 - labels)


@misconception(of="fit_normals")
def counts_for_prior(features, labels):
    """Your prior holds numbers of cases. What should its entries add up to?"""
    return np.bincount(labels), *right.fit_normals(features, labels)[1:]


@misconception(of="log_likelihoods")
def width_left_out(means, stds, features):
    """Your wide curves are as tall as your narrow ones. Can both enclose an area of 1?"""
    return right.log_likelihoods(means, stds, features) + np.log(stds).sum(axis=1)[:, None]


@misconception(of="log_likelihoods")
def constant_left_out(means, stds, features):
    """All your answers are too high by one amount. Which factor of the density have you dropped?"""
    return right.log_likelihoods(means, stds, features) + means.shape[1] * np.log(2 * np.pi) / 2


@misconception(of="log_likelihoods")
def std_taken_for_variance(means, stds, features):
    """You are right only where a spread is 1. Does your formula want a std, or a variance?"""
    return right.log_likelihoods(means, np.sqrt(stds), features)


@misconception(of="log_likelihoods")
def logarithm_not_taken(means, stds, features):
    """You return the densities themselves. What would become of them far from the means?"""
    return _densities(means, stds, features).prod(axis=2)


@misconception(of="log_likelihoods")
def underflow(means, stds, features):
    """Far from a mean your density becomes 0 before you take its logarithm. Can you simplify the
    logarithm on paper first?"""
    return np.log(_densities(means, stds, features)).sum(axis=2)


@misconception(of="log_likelihoods")
def transposed(means, stds, features):
    """Your table has a row for each case. What should its rows stand for?"""
    return right.log_likelihoods(means, stds, features).T


@misconception(of="case_posterior")
def ignores_prior(prior, log_likelihood):
    """Your beliefs follow the likelihood alone. What if cancer is rare?"""
    return right.case_posterior(np.full(2, 0.5), log_likelihood)


@misconception(of="case_posterior")
def prior_not_logged(prior, log_likelihood):
    """You add a probability to a logarithm. Are the two on one scale?"""
    return right.case_posterior(np.exp(prior), log_likelihood)


@misconception(of="case_posterior")
def not_normalised(prior, log_likelihood):
    """You stop at the joint. What should a case's two probabilities add up to?"""
    return prior[:, None] * np.exp(log_likelihood)


@misconception(of="case_posterior", name="underflow")
def leaves_log_space_early(prior, log_likelihood):
    """You are right until the logarithms are far from 0. What is `np.exp(-2000)`, and what could
    you subtract from both without changing the answer?"""
    return _normalised(prior[:, None] * np.exp(log_likelihood))


@misconception(of="case_posterior")
def one_shift_for_all_cases(prior, log_likelihood):
    """You shift the whole table by one number. Does that rescue a case far below the others?"""
    return _normalised(prior[:, None] * np.exp(log_likelihood - log_likelihood.max()))


@misconception(of="referral_loss")
def costs_swapped(false_positive_cost, false_negative_cost, referral_cost):
    """The two mistakes have each other's price. Which cell is a cancer that was called benign?"""
    return right.referral_loss(false_negative_cost, false_positive_cost, referral_cost)


@misconception(of="referral_loss")
def transposed_loss(false_positive_cost, false_negative_cost, referral_cost):
    """You have a row for each class, as some books do. Which index is the decision here?"""
    return right.referral_loss(false_positive_cost, false_negative_cost, referral_cost).T


@misconception(of="referral_loss")
def whole_costs_only(false_positive_cost, false_negative_cost, referral_cost):
    """Your costs lose their fractions. What type of number does your array hold?"""
    return right.referral_loss(false_positive_cost, false_negative_cost, referral_cost).astype(int)


@misconception(of="decide")
def ignores_loss(posterior, loss):
    """You choose the more probable class. Would you send home someone with a 40% chance of
    cancer?"""
    return posterior.argmax(axis=0)


@misconception(of="decide")
def never_refers(posterior, loss):
    """You weigh two decisions only. How many rows has the loss matrix?"""
    return right.decide(posterior, loss[:2])


@misconception(of="decide")
def argmax_for_argmin(posterior, loss):
    """You choose the decision with the greatest risk. Is risk something to seek?"""
    return right.decide(posterior, -loss)


@misconception(of="decide")
def last_tie_wins(posterior, loss):
    """When decisions tie you choose the highest. What if a later one only equals the best?"""
    return 2 - right.decide(posterior, loss[::-1])


@misconception(of="decide")
def usual_shape_assumed(posterior, loss):
    """You read three cells of the loss matrix, and assume the rest. Must a right diagnosis be free,
    or a referral cost the same for both classes?"""
    return right.decide(posterior, right.referral_loss(loss[1, 0], loss[0, 1], loss[2, 0]))


@misconception(of="operating_point")
def shares_swapped(labels, decisions):
    """Your two numbers have changed places. Which of them is about the malignant cases?"""
    return right.operating_point(labels, decisions)[::-1]


@misconception(of="operating_point")
def referral_is_negative(labels, decisions):
    """You count a referral like "benign". Has a cancer that reaches a specialist been missed?"""
    return right.operating_point(labels, decisions % 2)


@misconception(of="operating_point")
def referral_is_always_wrong(labels, decisions):
    """You count a referral as wrong for both classes. Which decisions are positive results?"""
    return right.operating_point(labels, np.where(decisions == 2, 1 - labels, decisions))


@misconception(of="operating_point")
def referrals_left_out(labels, decisions):
    """You leave the referred cases out. How good would a test look that referred all hard cases?"""
    return right.operating_point(labels[decisions < 2], decisions[decisions < 2])


@misconception(of="operating_point", name="zero_over_zero")
def zero_over_zero_is_nan(labels, decisions):
    """You get NaN when a class does not occur. What is 0/0 in this course?"""
    return tuple(np.sum((decisions[labels == y] > 0) == y) / np.sum(labels == y) for y in (1, 0))


@misconception(of="operating_point", name="zero_over_zero")
def zero_over_zero_raises(labels, decisions):
    """You divide by 0 when a class does not occur. What is 0/0 in this course?"""
    return tuple(
        int(sum((decisions[labels == y] > 0) == y)) / int(sum(labels == y)) for y in (1, 0)
    )


@misconception(of="screening_precision")
def precision_of_the_study(labels, decisions, prevalence):
    """You return the precision among the study's cases. Is cancer as common in the population?"""
    return right.screening_precision(labels, decisions, labels.mean())


@misconception(of="screening_precision")
def sensitivity_for_answer(labels, decisions, prevalence):
    """You return the chance of a positive result given cancer. Which way round is the question?"""
    return right.operating_point(labels, decisions)[0]


@misconception(of="screening_precision")
def joint_for_answer(labels, decisions, prevalence):
    """You return the share of everyone who is ill and positive. Among whom should it be a share?"""
    return prevalence * right.operating_point(labels, decisions)[0]


@misconception(of="screening_precision")
def specificity_for_false_alarms(labels, decisions, prevalence):
    """A more specific test gives you more false alarms. Which benign cases test positive?"""
    return _precision(prevalence, *right.operating_point(labels, decisions))


@misconception(of="screening_precision", name="referral_is_negative")
def referrals_not_screened(labels, decisions, prevalence):
    """You count a referral like "benign". Which decisions are positive results?"""
    return right.screening_precision(labels, decisions % 2, prevalence)


@misconception(of="screening_precision", name="zero_over_zero")
def no_positives_raises(labels, decisions, prevalence):
    """You divide by 0 when no result is positive. What is 0/0 in this course?"""
    sensitivity, specificity = right.operating_point(labels, decisions)
    found = float(prevalence * sensitivity)
    return found / float(found + (1 - prevalence) * (1 - specificity))


@misconception(of="screening_precision", name="zero_over_zero")
def no_positives_is_nan(labels, decisions, prevalence):
    """You get NaN when no result is positive. What is 0/0 in this course?"""
    sensitivity, specificity = right.operating_point(labels, decisions)
    found = np.float64(prevalence * sensitivity)
    return found / (found + (1 - prevalence) * (1 - specificity))


@misconception(of="diagnose", name="ignores_loss")
def most_probable_class(train_features, train_labels, features, loss):
    """You return the more probable class, and never refer. Where do the costs come in?"""
    return right.diagnose(train_features, train_labels, features, 1 - np.eye(2))


@misconception(of="diagnose", name="ignores_prior")
def classes_equally_common(train_features, train_labels, features, loss):
    """You treat the classes as equally common. What do the training labels say?"""
    return right.diagnose(train_features, train_labels, features, loss / np.bincount(train_labels))


@misconception(of="diagnose")
def first_measurement_only(train_features, train_labels, features, loss):
    """Your decisions follow the first column alone. What do the others have to say?"""
    return right.diagnose(train_features[:, :1], train_labels, features[:, :1], loss)
