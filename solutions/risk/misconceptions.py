"""Known wrong answers. Each docstring is the hint that a student reads."""

import numpy as np
import risk as right

from grader.testing import misconception


def _off_diagonal(loss):
    return loss * (1 - np.eye(*loss.shape))


@misconception(of="zero_one_loss")
def reward_for_loss(n_classes):
    """Your matrix charges for right decisions and lets wrong ones go free. What does a cell on the
    diagonal stand for?"""
    return np.eye(n_classes)


@misconception(of="zero_one_loss")
def distance_for_loss(n_classes):
    """Your loss grows with the distance between the class numbers. Is one error more of an error
    than another here?"""
    return abs(np.subtract.outer(np.arange(n_classes), np.arange(n_classes)))


@misconception(of="zero_one_loss", name="two_classes_only")
def ones_on_other_diagonal(n_classes):
    """Your ones lie along one line, which is right for two classes only. With three, how many
    wrong decisions are there for each class?"""
    return np.eye(n_classes)[::-1]


@misconception(of="risk_of_rule", name="transposed_loss")
def rule_with_transposed_loss(rule, joint, loss):
    """You read the loss matrix the other way round, as some books do. Which index is the decision
    in this course?"""
    return right.risk_of_rule(rule, joint, loss.T)


@misconception(of="risk_of_rule")
def errors_counted(rule, joint, loss):
    """You return the probability of a wrong decision. Do all mistakes cost the same?"""
    return right.risk_of_rule(rule, joint, _off_diagonal(np.ones(loss.shape)))


@misconception(of="risk_of_rule", name="right_decisions_free")
def rule_without_diagonal(rule, joint, loss):
    """You charge nothing when the decision equals the class. Must the diagonal of a loss matrix
    be 0?"""
    return right.risk_of_rule(rule, joint, _off_diagonal(loss))


@misconception(of="risk_of_rule")
def ignores_rule(rule, joint, loss):
    """You return the risk of the best possible rule. Which rule were you asked about?"""
    return (loss @ joint).min(axis=0).sum()


@misconception(of="risk_of_rule")
def averaged_over_values(rule, joint, loss):
    """You divide by the number of values. Does the joint distribution not already say how much
    each one weighs?"""
    return right.risk_of_rule(rule, joint, loss) / len(rule)


@misconception(of="conditional_risk")
def transposed_loss(posterior, loss):
    """You read the loss matrix the other way round, as some books do. Which index is the decision
    in this course?"""
    return loss.T @ posterior


@misconception(of="conditional_risk")
def cell_by_cell(posterior, loss):
    """You multiply the two tables cell by cell. How many true classes contribute to the risk of
    one decision?"""
    return loss * posterior


@misconception(of="conditional_risk")
def transposed(posterior, loss):
    """Your table has a row for each value. What should its rows stand for?"""
    return (loss @ posterior).T


@misconception(of="conditional_risk")
def right_decisions_free(posterior, loss):
    """You charge nothing when the decision equals the class. Must the diagonal of a loss matrix
    be 0?"""
    return _off_diagonal(loss) @ posterior


@misconception(of="conditional_risk", name="one_decision_per_class")
def risks_of_classes(posterior, loss):
    """You assume as many decisions as classes. Where would "refer to a specialist" go?"""
    return loss[np.arange(len(posterior))] @ posterior


@misconception(of="min_risk_rule")
def argmax_for_argmin(posterior, loss):
    """You choose the decision with the greatest risk. Is risk something to seek?"""
    return (loss @ posterior).argmax(axis=0)


@misconception(of="min_risk_rule")
def ignores_loss(posterior, loss):
    """You choose the most probable class, whatever a mistake costs. Would you send home someone
    with a 40% chance of cancer?"""
    return posterior.argmax(axis=0)


@misconception(of="min_risk_rule", name="transposed_loss")
def choice_with_transposed_loss(posterior, loss):
    """You read the loss matrix the other way round, as some books do. Which index is the decision
    in this course?"""
    return right.min_risk_rule(posterior, loss.T)


@misconception(of="min_risk_rule")
def best_value_for_each_decision(posterior, loss):
    """You choose a value for each decision. What is a rule given, and what does it return?"""
    return (loss @ posterior).argmin(axis=1)


@misconception(of="min_risk_rule")
def risk_for_decision(posterior, loss):
    """You return the least risk itself. Which decision has it?"""
    return (loss @ posterior).min(axis=0)


@misconception(of="min_risk_rule")
def last_tie_wins(posterior, loss):
    """When decisions tie you choose the highest. What should happen when a later decision only
    equals the best so far?"""
    return len(loss) - 1 - (loss @ posterior)[::-1].argmin(axis=0)


@misconception(of="min_risk_rule")
def gains_taken_for_losses(posterior, loss):
    """You choose the risk that is nearest to 0. Is a large gain a bad thing?"""
    return abs(loss @ posterior).argmin(axis=0)


@misconception(of="decision_threshold")
def costs_swapped(false_positive_cost, false_negative_cost):
    """Your threshold rises as a miss gets dearer. Should it then take more evidence to raise the
    alarm, or less?"""
    return right.decision_threshold(false_negative_cost, false_positive_cost)


@misconception(of="decision_threshold")
def odds_for_probability(false_positive_cost, false_negative_cost):
    """Your threshold is on the odds, and can exceed 1. Which probability has those odds?"""
    return false_positive_cost / false_negative_cost


@misconception(of="decision_threshold")
def ignores_costs(false_positive_cost, false_negative_cost):
    """A half is right when both mistakes cost the same. Where are the two decisions equally dear
    when they do not?"""
    return 0.5
