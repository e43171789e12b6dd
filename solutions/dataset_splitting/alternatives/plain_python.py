"""Lists and the random module, with no NumPy; sizes are rounded up, and parts are sorted."""

import math
import random


def deal(items, dev_fraction, test_fraction, generator):
    test = generator.sample(items, math.ceil(len(items) * test_fraction))
    rest = sorted(set(items) - set(test))
    dev = generator.sample(rest, math.ceil(len(items) * dev_fraction))
    return [sorted(set(rest) - set(dev)), sorted(dev), sorted(test)]


def positions(keys):
    found = {}
    for index, key in enumerate(keys.tolist()):
        found.setdefault(key, []).append(index)
    return found


def split_indices(n, dev_fraction, test_fraction, seed):
    return deal(range(n), dev_fraction, test_fraction, random.Random(seed))


def stratified_split(labels, dev_fraction, test_fraction, seed):
    generator, parts = random.Random(seed), ([], [], [])
    for members in positions(labels).values():
        shares = deal(members, dev_fraction, test_fraction, generator)
        for part, share in zip(parts, shares, strict=True):
            part.extend(share)
    return parts


def group_split(groups, dev_fraction, test_fraction, seed):
    members = positions(groups)
    parts = deal(list(members), dev_fraction, test_fraction, random.Random(seed))
    return [tuple(index for group in part for index in members[group]) for part in parts]


def find_leaks(train_rows, test_rows):
    known = train_rows.tolist()
    return [index for index, row in enumerate(test_rows.tolist()) if row in known]


def select_and_evaluate(classifiers, dev_x, dev_y, test_x, test_y):
    def errors(classifier, rows, labels):
        return sum(guess != label for guess, label in zip(classifier(rows), labels, strict=True))

    _, index = min((errors(one, dev_x, dev_y), i) for i, one in enumerate(classifiers))
    return [index, 1 - errors(classifiers[index], test_x, test_y) / len(test_y)]
