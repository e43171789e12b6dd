"""Say when a function is wrong: "It returns None only when `seq` is empty".

A test that passes may be too lax to notice a wrong answer. So where cases come from tests, we say
that the function passes or fails, and not that it is right or wrong.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from grader.feedback.cases import Case
from grader.feedback.properties import ANSWER, Size, properties_of, sizes_of, with_lengths
from grader.sandbox import NoAnswer, cells_in

# How often a condition may fit by chance, were the wrong cases drawn at random.
_CHANCE = 0.05
ONLY_A_COUNT = "Of the"  # starts a sentence that counts cases, and claims nothing beyond them
_FEWEST_RIGHT = 3  # for saying that the failures, too few for a condition, are the empty inputs


class _Words(NamedTuple):
    right: str
    wrong: str
    answer: str
    cases: str


_OF_ANSWERS = _Words("is right", "is wrong", ANSWER, "cases tried")
_OF_TESTS = _Words("passes", "fails", "the expected answer", "cases in its visible tests")


class _Split(NamedTuple):
    wrong: frozenset[int]  # the cases in which the function would be wrong
    sentence: str  # with `{fails}` for what it does there, and `{passes}` for the other cases
    emptiness: str = ""  # such as "`seq` is empty", if that is the whole condition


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
    words = _OF_TESTS if any(case.is_only_accepted for case in cases) else _OF_ANSWERS
    fails, tried = _how_it_fails(cases, wrong) or words.wrong, f"{len(cases)} {words.cases}"
    ways = math.comb(len(cases), len(wrong))
    could_fit: set[frozenset[int]] = set()
    for split in _splits(small, sizes, frozenset(range(len(cases))), wrong):
        if len(split.wrong) == len(wrong):
            could_fit.add(split.wrong)
        if split.wrong != wrong:
            continue
        if len(could_fit) / ways <= _CHANCE:
            sentence = split.sentence.replace("{fails}", fails).replace("{passes}", words.right)
            count = f"It {words.wrong} in" if "{passes}" in split.sentence else "That is"
            return f"{sentence.replace(ANSWER, words.answer)}. {count} {len(wrong)} of the {tried}."
        if split.emptiness and len(cases) - len(wrong) >= _FEWEST_RIGHT:
            # Few suites have enough empty inputs to rule out chance, so this only counts them.
            those = f"the {'one' if len(wrong) == 1 else len(wrong)} where {split.emptiness}"
            return f"{ONLY_A_COUNT} {tried}, it {fails} only in {those}."
        return ""
    return _right_for_one_size(cases, sizes, wrong, words)


def _columns(cases: Sequence[Case], arguments: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    names = [name for name in arguments[0] if all(name in given for given in arguments)]
    values = {f"`{name}`": [given[name] for given in arguments] for name in names}
    answers = [case.right.value for case in cases if case.right and not case.right.raised]
    return values | ({ANSWER: answers} if len(answers) == len(cases) else {})


def _how_it_fails(cases: Sequence[Case], wrong: frozenset[int]) -> str:
    """Return what it does in all the wrong cases, and in no right one, or ""."""
    calls = [case.call for case in cases]
    kinds = [type(c.error) if c.error else None if c.value is None else object for c in calls]
    kind = kinds[min(wrong)]
    if kind is object or {i for i, other in enumerate(kinds) if other is kind} != wrong:
        return ""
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
        yield _Split(each.cases, f"It {{fails}} only when {each.text}", emptiness=each.text)
        yield _Split(
            every - each.cases, f"It {{passes}} only when {each.text}, and otherwise {{fails}}"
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
            yield _Split(every - same, f"It {{passes}} whenever {text}, and {{fails}} {others}")
            text = with_lengths([(size, length)], "more than ")
            yield _Split(more, f"It {{fails}} only when {text}")
    for text, same in _with_twos(sizes, 2):
        yield _Split(every - same, f"It {{passes}} whenever {text}, and otherwise {{fails}}")


def _with_twos(sizes: list[Size], how_many: int) -> Iterator[tuple[str, frozenset[int]]]:
    """Yield the cases in which that many sizes are 2, as in the smallest example of a lecture."""
    for some in itertools.combinations(sizes, how_many):
        lengths = zip(*(size.lengths for size in some), strict=True)
        same = frozenset(i for i, found in enumerate(lengths) if set(found) == {2})
        yield with_lengths([(size, 2) for size in some]), same


def _right_for_one_size(
    cases: Sequence[Case], sizes: list[Size], wrong: frozenset[int], words: _Words
) -> str:
    """Allow for luck: code for two classes may still choose the right one of three.

    No condition then separates the cases, so the sentence only counts them.
    """
    for text, same in [*_with_twos(sizes, 1), *_with_twos(sizes, 2)]:
        others = len(cases) - len(same)
        chance = math.comb(others, len(wrong)) / math.comb(len(cases), len(wrong))
        if not same & wrong and 3 * len(wrong) >= 2 * others and chance < _CHANCE / 10:
            return (
                f"{ONLY_A_COUNT} {len(cases)} {words.cases}, it {words.right} whenever {text} "
                f"({len(same)} cases). It {words.wrong} in {len(wrong)} of the other {others}."
            )
    return ""
