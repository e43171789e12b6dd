"""The properties of a split. Tests check these, and never compare with one particular shuffle.

Each check takes the function and its arguments, and raises a Mistake that names what is broken.
"""

import copy
from math import comb

import numpy as np

from grader.testing import Mistake, Strips

__tracebackhide__ = True  # pytest shows the line of the test instead


def check_complete(split, data, dev_fraction, test_fraction, seed):
    """Every index is in exactly one part, and the arguments are left alone."""
    given = copy.copy(data)
    result = split(given, dev_fraction, test_fraction, seed)
    if not np.array_equal(given, data):
        raise Mistake(
            "arguments_changed",
            "The array that was passed in had changed after the call.",
            "The caller's labels are now out of step with their rows. What could you reorder "
            "instead of the data?",
        )
    parts = _read_parts(result, data)
    if not np.ndim(data):
        _require_a_split(parts, data, dev_fraction, test_fraction, "sample")


def check_sizes(split, n, dev_fraction, test_fraction, seed):
    """Dev and test each hold their fraction of all the samples."""
    parts = _call(split, n, dev_fraction, test_fraction, seed)
    _require_sizes(parts, n, dev_fraction, test_fraction, "sample")


def check_stratified(split, labels, dev_fraction, test_fraction, seed):
    """Dev and test each hold their fraction of every class."""
    parts = _call(split, labels, dev_fraction, test_fraction, seed)
    classes = _by_class(parts, labels)
    # Rounding within each class may move a total by almost 1 for each class.
    _require_sizes(parts, len(labels), dev_fraction, test_fraction, "sample", slack=len(classes))
    for label, size, own in classes:
        if problem := _size_problem(own, size, dev_fraction, test_fraction, "sample"):
            raise Mistake(
                "not_stratified",
                f"Within class {label}, the {problem}",
                "The totals look right, but the classes are not shared out evenly. Is each class "
                "split by itself, and do your indices still refer to `labels` as it was given?",
                _picture(own, size, f"sample of class {label}"),
            )


def check_groups_whole(split, groups, dev_fraction, test_fraction, seed):
    """No group has samples in two parts."""
    parts = _by_group(_call(split, groups, dev_fraction, test_fraction, seed), groups)
    _require_a_split(parts, len(set(groups)), dev_fraction, test_fraction, "group")


def check_group_sizes(split, groups, dev_fraction, test_fraction, seed):
    """Dev and test each hold their fraction of the groups."""
    parts = _by_group(_call(split, groups, dev_fraction, test_fraction, seed), groups)
    _require_sizes(parts, len(set(groups)), dev_fraction, test_fraction, "group")


def check_shuffled(split, n, dev_fraction, test_fraction, seed):
    """No part is a block of neighbours, or evenly spaced."""
    _require_irregular(_call(split, n, dev_fraction, test_fraction, seed), n, "sample")


def check_classes_shuffled(split, labels, dev_fraction, test_fraction, seed):
    """The same, within each class."""
    parts = _call(split, labels, dev_fraction, test_fraction, seed)
    for label, size, own in _by_class(parts, labels):
        _require_irregular(own, size, f"class {label} sample")


def check_groups_shuffled(split, groups, dev_fraction, test_fraction, seed):
    """The same, for the groups in order of id and in order of first appearance."""
    parts = _call(split, groups, dev_fraction, test_fraction, seed)
    ids, first, ranks = np.unique(groups, return_index=True, return_inverse=True)
    _require_irregular(_by_group(parts, groups), len(ids), "group")
    _require_irregular(_by_group(parts, first[ranks]), len(ids), "group")


def check_seeds(split, data, dev_fraction, test_fraction, seeds):
    """Each seed has a split of its own. `data` must be large enough to rule out coincidence."""
    seen = {}
    for seed in seeds:
        parts, again = (_call(split, data, dev_fraction, test_fraction, seed) for _ in range(2))
        if parts != again and seed == 0:
            raise Mistake(
                "seed_zero_ignored",
                "Two calls with the seed 0 gave different splits.",
                "0 is a seed like any other. What does Python make of 0 in a condition?",
            )
        if parts != again:
            raise Mistake(
                "seed_ignored",
                f"Two calls with the seed {seed} gave different splits.",
                "Nobody could repeat your experiment. Does all of your randomness come from "
                "`seed`, afresh in each call?",
            )
        for name in ("dev", "test"):
            other = seen.setdefault((name, tuple(parts[name])), seed)
            if other != seed:
                raise Mistake(
                    "seed_ignored",
                    f"The seeds {other} and {seed} put the same samples in {name}.",
                    "Does `seed` reach the generator that decides who goes where?",
                )


def _call(split, data, *settings):
    return _read_parts(split(copy.copy(data), *settings), data)


def _read_parts(result, data):
    """Return each part's sorted indices by name, if the result is a complete split."""
    n = len(data) if np.ndim(data) else data
    if isinstance(result, np.ndarray):
        result = result.tolist()
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise Mistake(
            "not_a_split",
            "The function returned None." if result is None else "The result is not three arrays.",
            "Does it end by returning train, dev and test?",
        )
    named = zip(("train", "dev", "test"), result, strict=True)
    parts = {name: _read_indices(name, part, n) for name, part in named}
    uses = np.bincount(np.array([i for part in parts.values() for i in part], int), minlength=n)
    if (uses > 1).any():
        index = int(np.argmax(uses > 1))
        places = [name for name, part in parts.items() if index in part]
        where = " and in ".join(places) if len(places) > 1 else f"{places[0]} more than once"
        raise Mistake(
            "parts_overlap" if len(places) > 1 else "samples_repeated",
            f"Index {index} is in {where}.",
            "Each sample may be used once. Does each part begin just where the last one ends, "
            "and can one index be drawn twice?",
            _picture(parts, n, "sample"),
        )
    if not uses.all():
        raise Mistake(
            "samples_left_out",
            f"Index {int(uses.argmin())} is in no part.",
            "Where do the samples go that are left over after rounding? Do your parts hold "
            "positions, or what is stored at those positions?",
            _picture(parts, n, "sample"),
        )
    return parts


def _read_indices(name, part, n):
    items = part.tolist() if isinstance(part, np.ndarray) else part
    if not isinstance(items, list | tuple | range):
        problem = "is not an array"
    elif not all(map(_is_integer, set(map(type, items)))):
        problem = "is not a flat array of integers"
    elif outside := [index for index in items if not 0 <= index < n]:
        problem = f"holds {outside[0]}, but the indices run from 0 to {n - 1}"
    else:
        return sorted(map(int, items))
    raise Mistake(
        "not_indices",
        f"The {name} part {problem}.",
        "A part lists the positions of its samples. What are the dtype and the shape of yours?",
    )


def _is_integer(kind):
    return issubclass(kind, int | np.integer) and kind is not bool


def _by_class(parts, labels):
    """Return each class, its size, and the parts as positions among its own samples."""
    classes = []
    for label in np.unique(labels):
        place = {index: i for i, index in enumerate(np.flatnonzero(labels == label).tolist())}
        own = {name: [place[i] for i in part if i in place] for name, part in parts.items()}
        classes.append((label, len(place), own))
    return classes


def _by_group(parts, groups):
    """Return the parts as positions among the sorted group ids, if every group is whole."""
    ids, ranks = np.unique(groups, return_inverse=True)
    held = {name: sorted(set(ranks[part].tolist())) for name, part in parts.items()}
    uses = np.bincount([rank for part in held.values() for rank in part])
    if (uses > 1).any():
        rank = int(np.argmax(uses > 1))
        places = " and in ".join(name for name, part in held.items() if rank in part)
        raise Mistake(
            "group_split_up",
            f"Group {ids[rank]} has samples in {places}.",
            "A classifier could score well just by recognising the patient. What should be "
            "shuffled and dealt out, if not the samples?",
            _picture(held, len(ids), "group"),
        )
    return held


def _size_problem(parts, size, dev_fraction, test_fraction, item, slack=1):
    for name, fraction in (("dev", dev_fraction), ("test", test_fraction)):
        share = round(size * fraction, 9)
        if abs(len(parts[name]) - share) >= slack:
            return (
                f"{name} part holds {len(parts[name])} of the {size} {item}s, "
                f"but {fraction:g} of them is {share:g}."
            )
    return ""


def _require_sizes(parts, size, dev_fraction, test_fraction, item, slack=1):
    if problem := _size_problem(parts, size, dev_fraction, test_fraction, item, slack):
        raise Mistake(
            "wrong_sizes",
            f"The {problem}",
            f"Is each fraction taken of all the {item}s, or only of those that are left? Do the "
            "parts come back as train, dev, test, and does train absorb the rounding?",
            _picture(parts, size, item),
        )


def _require_a_split(parts, size, dev_fraction, test_fraction, item):
    """Putting everything in train keeps most rules, but earns nothing."""
    if not parts["dev"] and not parts["test"]:
        _require_sizes(parts, size, dev_fraction, test_fraction, item)


def _require_irregular(parts, size, item):
    for name, part in parts.items():
        # Fewer than size ** 3 parts have equal gaps but for one. Judge only where a fair shuffle
        # would hit one of them far less than once in 1e9 tries, or where a part is missing.
        judged = comb(size, len(part)) > 1e11 * size**3 or not part
        gaps = np.diff(part)
        if judged and (not part or np.count_nonzero(gaps != np.median(gaps)) <= 1):
            raise Mistake(
                "not_shuffled",
                f"The {item}s in {name} are a block, or evenly spaced."
                if part
                else f"No {item} was drawn for {name}.",
                "Data often arrives sorted by date or by class. Does chance decide which part "
                "each one joins, or only the order within the parts?",
                _picture(parts, size, item),
            )


def _picture(parts, size, item):
    caption = f"Where each {item} went, numbered in order from 0. Each belongs in exactly one part."
    return Strips(caption, item, size, parts)
