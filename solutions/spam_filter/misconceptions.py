"""Known wrong answers. Each docstring is the hint that a student reads.

`filter_emails` is graded by its results: `breaks` names the Mistake that a public test must raise,
which has its own hint.
"""

import math

import numpy as np
import spam_filter as right

from grader.testing import misconception


def _firsts(keys):
    return np.sort(np.unique(keys, axis=0, return_index=True)[1])


def _every(rows, dev_every, start=0):
    chosen = np.arange(len(rows)) % dev_every == start
    return rows[~chosen], rows[chosen]


def _totals(values, labels):
    return np.array([values[labels == y].sum(axis=0) for y in (0, 1)]), np.bincount(labels)[:, None]


def _prior(labels):
    return np.bincount(labels) / len(labels)


def _evidence(word_likelihood):
    """The log ratios that each word brings when present, and when absent."""
    good, spam = word_likelihood
    return np.log(spam / good), np.log((1 - spam) / (1 - good))


def _errors(candidates, fit_on, judge_on):
    models = (right.fit_model(*fit_on, smoothing) for smoothing in candidates)
    return np.array(
        [np.sum((right.spam_log_odds(*m, judge_on[0]) > 0) != judge_on[1]) for m in models]
    )


@misconception(of="remove_duplicates")
def sorted_rows(rows):
    """The copies are gone, but the rows come out sorted. Where did each one first stand?"""
    return np.unique(rows, axis=0)


@misconception(of="remove_duplicates")
def keeps_last_copy(rows):
    """Each row stands where its last copy stood. Which copy should stay?"""
    return right.remove_duplicates(rows[::-1])[::-1]


@misconception(of="remove_duplicates")
def drops_every_copy(rows):
    """A row that occurs twice vanishes altogether. Was that email never sent?"""
    return rows[(rows[:, None] == rows).all(axis=2).sum(axis=1) == 1]


@misconception(of="remove_duplicates")
def neighbours_only(rows):
    """You compare each row with the one before it. Must copies stand side by side?"""
    return rows[np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]]


@misconception(of="remove_duplicates")
def ignores_label(rows):
    """You take rows with different labels for copies. Which columns have to be equal?"""
    return rows[_firsts(rows[:, :-1])]


@misconception(of="split_emails")
def copies_kept(rows, dev_every):
    """Copies stay in your parts. What does a dev email prove if its twin was in train?"""
    return _every(rows, dev_every)


@misconception(of="split_emails")
def split_before_cleaning(rows, dev_every):
    """You clean each part after the split. What becomes of a row with one copy on each side?"""
    return tuple(map(right.remove_duplicates, _every(rows, dev_every)))


@misconception(of="split_emails")
def parts_swapped(rows, dev_every):
    """Your parts are right, but in the other order. Which one comes first?"""
    return right.split_emails(rows, dev_every)[::-1]


@misconception(of="split_emails")
def dev_left_in_train(rows, dev_every):
    """Your train part still holds the dev rows. Can the model be judged on what it has seen?"""
    return right.remove_duplicates(rows), right.split_emails(rows, dev_every)[1]


@misconception(of="split_emails")
def counts_from_one(rows, dev_every):
    """Your dev rows are evenly spaced, but start late. At which position is the first?"""
    return _every(right.remove_duplicates(rows), dev_every, start=dev_every - 1)


@misconception(of="fit_model")
def frequencies_summed(frequencies, labels, smoothing):
    """You add up the frequencies. Does this model ask how often a word occurs, or whether?"""
    totals, sizes = _totals(frequencies, labels)
    return _prior(labels), (totals + smoothing) / (sizes + 2 * smoothing)


@misconception(of="fit_model")
def faint_words_missed(frequencies, labels, smoothing):
    """Words with a frequency below 1 count as absent. What does turning 0.3 into an integer do?"""
    return right.fit_model(frequencies.astype(int), labels, smoothing)


@misconception(of="fit_model")
def ignores_smoothing(frequencies, labels, smoothing):
    """Your likelihoods are plain shares. What would one of exactly 0 do to a new email?"""
    return right.fit_model(frequencies, labels, 0)


@misconception(of="fit_model")
def total_not_smoothed(frequencies, labels, smoothing):
    """You raise the count but not the total, so a probability can pass 1. What is the total now?"""
    counts, sizes = _totals(frequencies > 0, labels)
    return _prior(labels), (counts + smoothing) / sizes


@misconception(of="fit_model")
def absence_not_smoothed(frequencies, labels, smoothing):
    """A word in every email of a class still gets probability 1. How many counts get smoothed?"""
    counts, sizes = _totals(frequencies > 0, labels)
    return _prior(labels), (counts + smoothing) / (sizes + smoothing)


@misconception(of="fit_model")
def smoothed_by_vocabulary(frequencies, labels, smoothing):
    """Your total grows with the number of words. How many outcomes does one word have?"""
    counts, sizes = _totals(frequencies > 0, labels)
    return _prior(labels), (counts + smoothing) / (sizes + frequencies.shape[1] * smoothing)


@misconception(of="fit_model")
def rows_sum_to_one(frequencies, labels, smoothing):
    """You make each class's row sum to 1. Does one word in an email rule out the others?"""
    counts = _totals(frequencies > 0, labels)[0] + smoothing
    return _prior(labels), counts / counts.sum(axis=1, keepdims=True)


@misconception(of="fit_model")
def prior_smoothed(frequencies, labels, smoothing):
    """Your prior moves with the smoothing. Which of the two tables is smoothed in this course?"""
    sizes = np.bincount(labels) + smoothing
    return sizes / sizes.sum(), right.fit_model(frequencies, labels, smoothing)[1]


@misconception(of="spam_log_odds")
def ignores_prior(prior, word_likelihood, frequencies):
    """Your odds follow the words alone. What if spam is rare?"""
    return right.spam_log_odds(np.full(2, 0.5), word_likelihood, frequencies)


@misconception(of="spam_log_odds")
def ignores_absent_words(prior, word_likelihood, frequencies):
    """Only present words count. If most spam says "free", what does its absence tell you?"""
    return np.log(prior[1] / prior[0]) + (frequencies > 0) @ _evidence(word_likelihood)[0]


@misconception(of="spam_log_odds")
def weighted_by_frequency(prior, word_likelihood, frequencies):
    """A word weighs more the more often it occurs. What is `word_likelihood` the chance of?"""
    present, absent = _evidence(word_likelihood)
    return np.log(prior[1] / prior[0]) + frequencies @ present + (1 - frequencies) @ absent


@misconception(of="spam_log_odds")
def odds_of_good_mail(prior, word_likelihood, frequencies):
    """Every sign is the wrong way round. Should a likely spam score above 0, or below?"""
    return -right.spam_log_odds(prior, word_likelihood, frequencies)


@misconception(of="spam_log_odds")
def base_ten(prior, word_likelihood, frequencies):
    """All your answers are too small by one factor. Which base does a natural logarithm have?"""
    return right.spam_log_odds(prior, word_likelihood, frequencies) / np.log(10)


@misconception(of="spam_log_odds")
def underflow(prior, word_likelihood, frequencies):
    """You are right for a few words, but not for thousands. What is `0.4 ** 2000` in Python, and
    how early could you take logarithms?"""
    chances = np.where(frequencies[:, None] > 0, word_likelihood, 1 - word_likelihood)
    good, spam = (prior * chances.prod(axis=2)).T
    return np.log(spam / good)


@misconception(of="flag_spam")
def ignores_costs(log_odds, false_positive_cost, false_negative_cost):
    """You flag whatever is more likely spam than not. Would you bin a job offer at 51%?"""
    return right.flag_spam(log_odds, 1, 1)


@misconception(of="flag_spam")
def costs_swapped(log_odds, false_positive_cost, false_negative_cost):
    """You flag more as losing good mail gets dearer. Which mistake is the false positive?"""
    return right.flag_spam(log_odds, false_negative_cost, false_positive_cost)


@misconception(of="flag_spam", name="threshold_on_another_scale")
def probability_threshold(log_odds, false_positive_cost, false_negative_cost):
    """You compare log odds with a threshold for probabilities. Are the two on one scale?"""
    return log_odds > false_positive_cost / (false_positive_cost + false_negative_cost)


@misconception(of="flag_spam", name="threshold_on_another_scale")
def odds_threshold(log_odds, false_positive_cost, false_negative_cost):
    """You compare log odds with a threshold for plain odds. Are the two on one scale?"""
    return log_odds > false_positive_cost / false_negative_cost


@misconception(of="flag_spam")
def tie_is_flagged(log_odds, false_positive_cost, false_negative_cost):
    """You flag an email whose two risks are equal. Which decision wins a tie?"""
    return log_odds >= np.log(false_positive_cost / false_negative_cost)


@misconception(of="flag_spam")
def overflow(log_odds, false_positive_cost, false_negative_cost):
    """Huge log odds make your function raise. Do you need to leave log space at all?"""
    return [false_negative_cost * math.exp(value) > false_positive_cost for value in log_odds]


@misconception(of="choose_smoothing")
def chosen_on_train(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    """You count errors on the emails that the model was fitted to. What is dev for?"""
    train = train_frequencies, train_labels
    return candidates[_errors(candidates, train, train).argmin()]


@misconception(of="choose_smoothing")
def fitted_on_dev_too(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    """Your models have seen the dev emails. Can those still show how a model does on new mail?"""
    both = np.r_[train_frequencies, dev_frequencies], np.r_[train_labels, dev_labels]
    return candidates[_errors(candidates, both, (dev_frequencies, dev_labels)).argmin()]


@misconception(of="choose_smoothing")
def index_for_value(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    """You return the winner's position. What would the caller pass on to `fit_model`?"""
    parts = (train_frequencies, train_labels), (dev_frequencies, dev_labels)
    return _errors(candidates, *parts).argmin()


@misconception(of="choose_smoothing")
def worst_wins(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    """You choose the candidate with the most errors. Is your score an accuracy or an error?"""
    parts = (train_frequencies, train_labels), (dev_frequencies, dev_labels)
    return candidates[_errors(candidates, *parts).argmax()]


@misconception(of="choose_smoothing")
def last_tie_wins(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    """The last of the tied candidates wins. What if a later one only equals the best so far?"""
    parts = train_frequencies, train_labels, dev_frequencies, dev_labels
    return right.choose_smoothing(candidates[::-1], *parts)


@misconception(of="choose_smoothing")
def smallest_tie_wins(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    """The smallest of the tied candidates wins. Do the candidates arrive in order of size?"""
    parts = train_frequencies, train_labels, dev_frequencies, dev_labels
    return right.choose_smoothing(np.sort(candidates), *parts)


@misconception(of="precision_and_recall")
def shares_swapped(labels, decisions):
    """Your two numbers have changed places. Which of them is a share of the flagged emails?"""
    return right.precision_and_recall(decisions, labels)


@misconception(of="precision_and_recall")
def good_mail_positive(labels, decisions):
    """You measure how well good mail is found. Which class is the positive one?"""
    return right.precision_and_recall(1 - labels, 1 - decisions)


@misconception(of="precision_and_recall", name="zero_over_zero")
def zero_over_zero_is_nan(labels, decisions):
    """You get NaN when nothing is flagged or nothing is spam. What is 0/0 in this course?"""
    return labels @ decisions / decisions.sum(), labels @ decisions / labels.sum()


@misconception(of="precision_and_recall", name="zero_over_zero")
def zero_over_zero_raises(labels, decisions):
    """You divide by 0 when nothing is flagged or nothing is spam. What is 0/0 in this course?"""
    caught = int(labels @ decisions)
    return caught / int(decisions.sum()), caught / int(labels.sum())


@misconception(of="filter_emails", breaks="not_one_decision_per_email")
def new_emails_cleaned(rows, new_emails, false_positive_cost):
    """Copies are dropped from the new emails too."""
    return right.filter_emails(rows, right.remove_duplicates(new_emails), false_positive_cost)


@misconception(of="filter_emails", breaks="scores_for_decisions")
def log_odds_returned(rows, new_emails, false_positive_cost):
    """The last step is missing."""
    model = right.fit_model(rows[:, :54], rows[:, -1].astype(int), 1)
    return right.spam_log_odds(*model, new_emails[:, :54])


@misconception(of="filter_emails", breaks="changes_arguments")
def binarised_in_place(rows, new_emails, false_positive_cost):
    """The caller's frequencies are overwritten with 0s and 1s."""
    new_emails[new_emails > 0] = 1
    return right.filter_emails(rows, new_emails, false_positive_cost)


@misconception(of="filter_emails", breaks="classes_swapped")
def good_mail_flagged(rows, new_emails, false_positive_cost):
    """1 is taken for good mail."""
    return 1 - right.filter_emails(rows, new_emails, false_positive_cost)


@misconception(of="filter_emails", breaks="costs_too_much")
def never_flags(rows, new_emails, false_positive_cost):
    """No good mail is lost, and all the spam gets through."""
    return np.zeros(len(new_emails), dtype=int)


@misconception(of="filter_emails", breaks="ignores_costs")
def threshold_not_moved(rows, new_emails, false_positive_cost):
    """The MAP rule is used at every cost."""
    return right.filter_emails(rows, new_emails, 1)


@misconception(of="filter_emails", breaks="costs_swapped")
def threshold_moved_down(rows, new_emails, false_positive_cost):
    """The cost is charged for keeping spam."""
    return right.filter_emails(rows, new_emails, 1 / false_positive_cost)
