"""Say when a function is wrong: "It returns None only when `seq` is empty"."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from grader.feedback.cases import Case
from grader.feedback.properties import ANSWER, Size, properties_of, sizes_of, with_lengths
from grader.sandbox import NoAnswer, cells_in

# How often a condition may fit by chance, were the wrong cases drawn at random.
_CHANCE = 0.05
_FEWEST_RIGHT = 3  # beside the one empty input, which is too common a slip to need more


class _Split(NamedTuple):
    wrong: frozenset[int]  # the cases in which the function would be wrong
    sentence: str  # with `{fails}` for what it does there
    is_emptiness: bool = False


def condition_of(
    cases: Sequence[Case], arguments: Sequence[dict[str, Any]], axes: Mapping[str, Sequence[str]]
) -> str:
    """Return what tells the wrong cases from the right ones, or "".

    `arguments` holds each case's by name. `axes` names those of some of them, and of `ANSWER`.
    """
    wrong = frozenset(i for i, case in enumerate(cases) if not case.is_right)
    if not 0 < len(wrong) < len(cases):
        return ""
    values = _columns(cases, arguments)
    sizes = sizes_of(values, {n if n == ANSWER else f"`{n}`": names for n, names in axes.items()})
    small = {name: c for name, c in values.items() if None not in map(cells_in, c)}
    ways = math.comb(len(cases), len(wrong))
    could_fit: set[frozenset[int]] = set()
    for split in _splits(small, sizes, frozenset(range(len(cases))), wrong):
        if len(split.wrong) == len(wrong):
            could_fit.add(split.wrong)
        if split.wrong == wrong:
            is_common = split.is_emptiness and len(cases) - len(wrong) >= _FEWEST_RIGHT
            if not is_common and len(could_fit) / ways > _CHANCE:
                return ""
            sentence = split.sentence.replace("{fails}", _how_it_fails(cases, wrong))
            return f"{sentence}. That is {len(wrong)} of the {len(cases)} cases tried."
    return _right_for_one_size(cases, sizes, wrong)


def _columns(cases: Sequence[Case], arguments: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    names = [name for name in arguments[0] if all(name in given for given in arguments)]
    values = {f"`{name}`": [given[name] for given in arguments] for name in names}
    answers = [case.right.value for case in cases if case.right and not case.right.raised]
    return values | ({ANSWER: answers} if len(answers) == len(cases) else {})


def _how_it_fails(cases: Sequence[Case], wrong: frozenset[int]) -> str:
    """Return what it does in all the wrong cases, and in no right one."""
    calls = [case.call for case in cases]
    kinds = [type(c.error) if c.error else None if c.value is None else object for c in calls]
    kind = kinds[min(wrong)]
    if kind is object or {i for i, other in enumerate(kinds) if other is kind} != wrong:
        return "is wrong"
    if kind is None:
        return "returns None"
    return "gives no answer" if issubclass(kind, NoAnswer) else f"raises {kind.__name__[:100]}"


def _splits(
    values: Mapping[str, list[Any]], sizes: list[Size], every: frozenset[int], wrong: frozenset[int]
) -> Iterator[_Split]:
    """Yield the conditions to try, the simplest first."""
    properties = [each for each in properties_of(values) if each.cases and each.cases != every]
    empty = [each for each in properties if each.is_emptiness]
    for each in empty:
        yield _Split(each.cases, f"It {{fails}} only when {each.text}", is_emptiness=True)
        yield _Split(
            every - each.cases, f"It is right only when {each.text}, and otherwise {{fails}}"
        )
    yield from _size_splits(sizes, every)
    for each in properties:
        yield _Split(each.cases, f"It {{fails}} only when {each.text}")
    for each in properties:
        yield _Split(every - each.cases, f"It {{fails}} only when {each.opposite}")
    for first, second in itertools.product(empty, properties):
        if not first.cases <= second.cases:
            either = f"when {first.text}, or when {second.text}"
            yield _Split(first.cases | second.cases, f"It {{fails}} only {either}")


def _size_splits(sizes: list[Size], every: frozenset[int]) -> Iterator[_Split]:
    for size in sizes:
        lengths = sorted(set(size.lengths))
        for length in lengths[:3]:
            same = frozenset(i for i in every if size.lengths[i] == length)
            more = frozenset(i for i in every if size.lengths[i] > length)
            text = with_lengths([(size, length)])
            yield _Split(same, f"It {{fails}} only when {text}")
            others = "with more" if length == lengths[0] else "otherwise"
            yield _Split(every - same, f"It is right whenever {text}, and {{fails}} {others}")
            text = with_lengths([(size, length)], "more than ")
            yield _Split(more, f"It {{fails}} only when {text}")
    for text, same in _with_twos(sizes, 2):
        yield _Split(every - same, f"It is right whenever {text}, and otherwise {{fails}}")


def _with_twos(sizes: list[Size], how_many: int) -> Iterator[tuple[str, frozenset[int]]]:
    """Yield the cases in which that many sizes are 2, as in the smallest example of a lecture."""
    for some in itertools.combinations(sizes, how_many):
        lengths = zip(*(size.lengths for size in some), strict=True)
        same = frozenset(i for i, found in enumerate(lengths) if set(found) == {2})
        yield with_lengths([(size, 2) for size in some]), same


def _right_for_one_size(cases: Sequence[Case], sizes: list[Size], wrong: frozenset[int]) -> str:
    """Allow for luck: code for two classes may still choose the right one of three.

    The sentence then claims only one direction, and counts the rest.
    """
    for text, same in [*_with_twos(sizes, 1), *_with_twos(sizes, 2)]:
        others = len(cases) - len(same)
        chance = math.comb(others, len(wrong)) / math.comb(len(cases), len(wrong))
        if not same & wrong and 3 * len(wrong) >= 2 * others and chance < _CHANCE / 10:
            return (
                f"It is right whenever {text} ({len(same)} cases tried), "
                f"but wrong in {len(wrong)} of the {others} other cases."
            )
    return ""
