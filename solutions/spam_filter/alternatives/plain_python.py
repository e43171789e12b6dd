"""Lists, sets and loops, with probabilities where the reference stays in log odds."""

import math


def remove_duplicates(rows):
    return list(dict.fromkeys(map(tuple, rows.tolist())))


def split_emails(rows, dev_every):
    train = remove_duplicates(rows)
    dev = train[::dev_every]
    del train[::dev_every]
    return train, dev


def fit_model(frequencies, labels, smoothing):
    prior, table = [], []
    for y in (0, 1):
        own = [row for row, label in zip(frequencies.tolist(), labels, strict=True) if label == y]
        prior.append(len(own) / len(labels))
        absences = [column.count(0) for column in zip(*own, strict=True)]
        table.append([(len(own) - n + smoothing) / (len(own) + 2 * smoothing) for n in absences])
    return prior, table


def spam_log_odds(prior, word_likelihood, frequencies):
    silent, boosts = math.log(prior[1]) - math.log(prior[0]), []
    for good, spam in zip(*word_likelihood, strict=True):
        absent = math.log((1 - spam) / (1 - good))
        silent += absent
        boosts.append(math.log(spam / good) - absent)
    return [
        silent + math.fsum(boost for boost, value in zip(boosts, email, strict=True) if value)
        for email in frequencies.tolist()
    ]


def flag_spam(log_odds, false_positive_cost, false_negative_cost):
    chances = [(1 + math.tanh(value / 2)) / 2 for value in log_odds]
    return [(1 - spam) * false_positive_cost < spam * false_negative_cost for spam in chances]


def choose_smoothing(candidates, train_frequencies, train_labels, dev_frequencies, dev_labels):
    def accuracy(smoothing):
        scores = spam_log_odds(
            *fit_model(train_frequencies, train_labels, smoothing), dev_frequencies
        )
        guesses = flag_spam(scores, 1, 1)
        return sum(a == b for a, b in zip(guesses, dev_labels, strict=True)) / len(guesses)

    return max(candidates, key=accuracy)


def precision_and_recall(labels, decisions):
    spam = {i for i, label in enumerate(labels) if label}
    flagged = {i for i, decision in enumerate(decisions) if decision}
    return [len(spam & flagged) / len(among) if among else 0 for among in (flagged, spam)]


def filter_emails(rows, new_emails, false_positive_cost):
    model = fit_model(rows[:, :54], rows[:, -1].tolist(), 1)
    return flag_spam(spam_log_odds(*model, new_emails[:, :54]), false_positive_cost, 1)
