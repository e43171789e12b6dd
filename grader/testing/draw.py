"""Draw inputs as a person would choose them: short numbers, with repeats and the ends of a range.

Without a `shape` these return a plain Python value, and with one an array.
"""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.random import RandomState

Item = TypeVar("Item")
Shape = int | tuple[int, ...] | None

_SOMETIMES = 0.25
_WIDE = 200
_TRIES = 30


class Coarse(RandomState):
    """Given this as `rng`, the functions here choose among few and round values.

    So two arguments often have one in common, which is where `<` and `<=` differ.
    """


class Negative(RandomState):
    """Given this, all numbers that may be negative are, which shows a maximum that starts at 0."""


def by_turns(rng: RandomState) -> Iterator[RandomState]:
    """Yield the `rng` for each of any number of cases: mostly the plain one."""
    coarse = Coarse(rng.randint(2**31))
    negative = Negative(rng.randint(2**31))
    return itertools.cycle([rng, rng, coarse, rng, negative, rng, coarse])


def again_if_dropped(make_case: Callable[..., Item]) -> Callable[..., Item]:
    """Decorate a generator that drops many of its cases by raising ValueError."""

    @functools.wraps(make_case)
    def keep_trying(*arguments: Any) -> Item:
        for _ in range(_TRIES):
            with contextlib.suppress(ValueError):
                return make_case(*arguments)
        return make_case(*arguments)

    return keep_trying


def is_balanced(text: str) -> bool:
    """Say whether the text has brackets, and closes each in its turn."""
    brackets = re.sub(r"[^][(){}]", "", text)
    removed = len(brackets)
    while removed and brackets:
        brackets, removed = re.subn(r"\(\)|\[\]|\{\}", "", brackets)
    return bool(removed)


def integers(
    rng: RandomState, low: int, high: int, shape: Shape = None, *, near: Sequence[int] = ()
) -> Any:
    """Return whole numbers from `low` to `high`. A lone one often has a factor in `near`."""
    high = max(low, high)
    if isinstance(rng, Negative) and low < -1:
        high = min(high, -1)
    if isinstance(rng, Coarse):
        low = max(low, min(-2, high - 4))
        high = min(high, low + 4)
    if shape is None:
        if near and rng.rand() < 2 * _SOMETIMES:
            step = one_of(rng, near)
            multiple = step * int(rng.randint(low, high + 1) // step)
            return min(max(low, max(step, multiple) + one_of(rng, [0, 0, 0, -1, 1])), high)
        if rng.rand() < _SOMETIMES:
            low = max(low, min(-1, high))
            high = min(high, low + 3)
        elif high > _WIDE > low and rng.rand() < 2 * _SOMETIMES:  # with fewer digits
            most = 10 ** int(rng.randint(1, len(str(high))))
            low = max(low, -most)
            high = max(low, most)
        return int(rng.randint(low, high + 1, dtype=np.int64))
    values = rng.randint(low, high + 1, shape, dtype=np.int64)
    if low == 0 and values.ndim > 1:
        values = _with_zeros(rng, values)
    return _with_repeats(rng, values)


def reals(
    rng: RandomState, low: float, high: float, shape: Shape = None, *, ends: bool = False
) -> Any:
    """Return numbers between `low` and `high`. With `ends`, some are just one of those."""
    if isinstance(rng, Negative) and low < 0 and not ends:
        high = min(high, 0)
    digits = 2 - int(np.floor(np.log10((high - low) / 2)))
    step = 10.0**-digits
    values = np.round(rng.uniform(low + step, high - step, shape), digits)
    if isinstance(rng, Coarse):
        values = rng.choice(_round_numbers(low, high), shape)
    values = np.where(values, values, step)  # 0 has no sign, and right answers may give it either
    if ends:
        values = np.where(rng.random_sample(shape) < _SOMETIMES / 2, low, values)
        values = np.where(rng.random_sample(shape) < _SOMETIMES / 2, high, values)
    if shape is None:
        return float(values)
    repeated = _with_repeats(rng, values)
    if repeated is values:
        return values
    # Sums of these are exact, so that equal values have a spread of just 0.
    grain = 2 ** np.floor(np.log2((high - low) / 64))
    steps = np.clip(np.round(repeated / grain), low // grain + 1, -(-high // grain) - 1)
    return np.where(steps, steps, 1) * grain


def _round_numbers(low: float, high: float) -> list[float]:
    """Return the few that are nearest to 0. Their sums are exact."""
    grain = min(2 ** np.floor(np.log2((high - low) / 4)), 1)
    first = int(max(low // grain + 1, min(-2, high // grain - 4)))
    return [step * grain for step in range(first, first + 5) if step and step * grain < high]


def probabilities(
    rng: RandomState, shape: Shape, axis: int | None = None, *, zeros: bool = False
) -> Any:
    """Return an array that sums to 1: along `axis`, or as a whole."""
    weights = _with_repeats(rng, np.asarray(rng.uniform(0.2, 1, shape)) ** 2)
    # Not for a table: ties in two of its rows can cancel out, and so pass unnoticed.
    if isinstance(rng, Coarse) and weights.ndim == 1:
        return _round_shares(rng, len(weights), zeros)
    if zeros:
        sparse = _with_zeros(rng, weights)
        if isinstance(rng, Coarse):
            is_largest = weights == weights.max(axis, keepdims=True)
            sparse = weights * (is_largest | (rng.random_sample(shape) < _SOMETIMES))
        if sparse.sum(axis).all():
            weights = sparse
    return weights / weights.sum(axis, keepdims=True)


def _round_shares(rng: RandomState, count: int, zeros: bool) -> Any:
    """Return halves, eighths or the like. Thirds would tie in one order of sums and not another."""
    parts = np.full(count, 0 if zeros else 1)
    total = 2 if zeros else 2 ** int(count).bit_length()
    np.add.at(parts, rng.randint(count, size=total - parts.sum()), 1)
    return parts / total


def with_shares(rng: RandomState, items: Sequence[Item]) -> list[tuple[Item, float]]:
    """Return each item with a probability. Those sum to 1."""
    return list(zip(items, probabilities(rng, len(items)).tolist(), strict=True))


def including(rng: RandomState, needed: Iterable[Item], items: Sequence[Item]) -> list[Item]:
    """Return the items, and those needed ones that they lack, in any order."""
    absent = [item for item in dict.fromkeys(needed) if item not in items]
    every = [*items, *sorted(absent, key=repr)]
    return some_of(rng, every, len(every), distinct=True)


def labels(rng: RandomState, classes: int, count: int, *, each: bool = False) -> Any:
    """Return `count` labels below `classes`. With `each`, every class occurs."""
    values = rng.randint(classes, size=count, dtype=np.int64)
    if each and count < classes:
        raise ValueError("There are too few labels for every class to occur.")
    if each:
        values[rng.permutation(count)[:classes]] = np.arange(classes)
    return values


def graph(
    rng: RandomState, nodes: Sequence[Item], *, undirected: bool = False, acyclic: bool = False
) -> dict[Item, list[Item]]:
    """Return each node's neighbours. No node is its own."""
    neighbours: dict[Item, list[Item]] = {node: [] for node in nodes}
    density = rng.uniform(0.2, 0.6)
    order = some_of(rng, nodes, len(nodes), distinct=True)
    for index, node in enumerate(order):
        for other in order[index + 1 :]:
            is_joined = rng.rand() < density
            if is_joined:
                neighbours[node].append(other)
            if is_joined if undirected else not acyclic and rng.rand() < density / 2:
                neighbours[other].append(node)
    return neighbours


def nest(rng: RandomState, low: int, high: int, depth: int = 3) -> list[Any]:
    """Return a list of whole numbers and of such lists."""
    items: list[Any] = []
    for _ in range(rng.randint(1, 5)):
        is_a_list = depth and rng.rand() < 0.4
        items.append(nest(rng, low, high, depth - 1) if is_a_list else integers(rng, low, high))
    return items


def one_of(rng: RandomState, options: Iterable[Item]) -> Item:
    """Return one of the options."""
    choices = sorted(options, key=repr) if isinstance(options, set) else list(options)
    return choices[rng.randint(len(choices))]


def some_of(
    rng: RandomState, options: Iterable[Item], count: int, *, distinct: bool = False
) -> list[Item]:
    """Return `count` of the options. If they must be `distinct`, there may be fewer."""
    choices = list(options)
    order = rng.permutation(len(choices))
    if distinct:
        return [choices[index] for index in order[:count]]
    few = order[: rng.randint(2, count + 4)]  # so that some repeat
    if isinstance(rng, Coarse):
        few = order[:2]
    return [choices[index] for index in rng.choice(few, count)]


def _with_repeats(rng: RandomState, values: Any) -> Any:
    if len(values) > 2 and rng.rand() < _SOMETIMES:
        return values[rng.randint(len(values) - 1, size=len(values))]
    return values


def _with_zeros(rng: RandomState, values: Any) -> Any:
    """Sometimes clear a cell of a list, or a row or a column of a table."""
    values = values.copy()
    for axis in range(values.ndim):
        if values.size and rng.rand() < _SOMETIMES:
            values.swapaxes(0, axis)[rng.randint(values.shape[axis])] = 0
    return values
