"""Keep the generated cases on which every right solution agrees with the reference.

The reference is tried on each case as it is drawn, so this holds under any seed.
"""

import contextlib
import copy
import functools
import inspect
import io
import math
import random
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from grader.testing.comparison import difference
from grader.testing.draw import by_turns
from grader.testing.numbers import Tolerance
from grader.testing.other_ways import NUDGES, TooManyWays, nudged, switched_copy
from grader.testing.switches import NOTHING, ROUNDING, SEVERAL, TIES, ZERO

Case = tuple[Any, ...]
Function = Callable[..., Any]

EMPTY = "empty input"

_MOST_LINES = 50_000  # counted, not timed, so that every machine keeps the same cases
_NEVER_NONE = r"(int|float|bool|str|(np\.)?ndarray|list|tuple|dict|set)(\[[^|]*\])?"
_MOST_TRIES = 400
_TRIES_FOR_VARIETY = 8  # for each case that is wanted
_JUMP = Tolerance(1e-7, 1e-8)
_LIBRARIES = (sys.prefix, sys.base_prefix, "<frozen")


class NoAnswer(Exception):
    """The text completes "The solution ..."."""


class _TooLong(BaseException):
    """No `except Exception` in the solution can swallow this."""


class Outcome(NamedTuple):
    """What a call returned, and how it left its arguments."""

    answer: Any
    arguments: Case


class _Request(NamedTuple):
    reference: Function
    make_case: Function
    sizes: tuple[int, ...]
    most: int
    edge: str
    allow: tuple[str, ...]


def fair_cases(
    reference: Function,
    make_case: Callable[[np.random.RandomState, int, int], Case],
    rng: np.random.RandomState,
    sizes: tuple[int, int],
    *,
    count: int = 15,
    edge: str = "",
    allow: Collection[str] = (),
) -> Iterator[Case]:
    """Yield up to `count` different cases from `make_case(rng, *sizes)`, with varied answers.

    A case is dropped if the reference raises, warns, gives NaN or runs long on it. So is one at an
    edge, unless `allow` names that. With `edge`, only the cases at that edge are kept.
    """
    # Drawing takes far longer than grading, and gives every student the same.
    request = _Request(reference, make_case, tuple(sizes), count, edge, tuple(allow))
    yield from copy.deepcopy(_drawn(request, rng.bytes(16)))


@functools.lru_cache(maxsize=512)
def _drawn(request: _Request, seed: bytes) -> list[Case]:
    rng = np.random.RandomState(np.frombuffer(seed, "<u4"))
    own_state = random.getstate()
    numpy_state = np.random.get_state()
    cases = list(_draw(request, rng))
    random.setstate(own_state)  # or the first student's tests would differ from the others'
    np.random.set_state(numpy_state)
    return cases


def _draw(request: _Request, rng: np.random.RandomState) -> Iterator[Case]:
    reference, make_case, sizes, count, edge, allow = request
    seen = set()
    answers: Counter[str] = Counter()
    for attempt, source in zip(range(_MOST_TRIES), by_turns(rng), strict=False):
        is_choosy = attempt < _TRIES_FOR_VARIETY * count
        if answers.total() == count or (not is_choosy and answers.total() >= count / 3):
            return
        try:
            case = make_case(source, *sizes)
        except ValueError:  # there is nothing to choose from
            continue
        text = repr(case)
        if text in seen:
            continue
        seen.add(text)
        try:
            outcome = outcome_of(reference, case)
        except NoAnswer:
            continue
        answer = repr(outcome if outcome.answer is None else outcome.answer)
        if is_choosy and answers[answer] >= count / 2:
            continue
        edges = edges_of(reference, case, outcome)
        if edges.issubset([edge, *allow]) and (not edge or edge in edges):
            answers[answer] += 1
            yield case


def outcome_of(function: Function, case: Case) -> Outcome:
    """Call the function on a copy of the case, or raise NoAnswer."""
    arguments = copy.deepcopy(case)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("error", RuntimeWarning)
            answer = _within_limit(function, arguments)
    except _TooLong:
        raise NoAnswer("runs too long") from None
    except (Exception, SystemExit) as error:
        raise NoAnswer(f"raises {type(error).__name__}") from error
    promised = getattr(function, "__annotations__", {}).get("return")
    if answer is None and re.fullmatch(_NEVER_NONE, getattr(promised, "__name__", str(promised))):
        raise NoAnswer("returns nothing")  # as after a loop that found no case of its own
    for leaf in leaves(answer):
        if isinstance(leaf, float) and math.isnan(leaf):
            raise NoAnswer("gives NaN")
    if _has_empty_table(answer):
        raise NoAnswer("gives an empty table")  # whose shape a list cannot have
    return Outcome(answer, arguments)


def _has_empty_table(answer: object) -> bool:
    if isinstance(answer, tuple):
        return any(map(_has_empty_table, answer))
    return isinstance(answer, np.ndarray) and answer.ndim > 1 and not answer.size


def _within_limit(function: Function, arguments: Case) -> Any:
    lines = 0
    own_file = inspect.unwrap(function).__code__.co_filename

    def count(frame: Any, event: str, argument: object) -> Any:
        nonlocal lines
        file = frame.f_code.co_filename
        if event == "call" and file != own_file and file.startswith(_LIBRARIES):
            return None
        lines += 1
        if lines > _MOST_LINES:
            raise _TooLong
        return count

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        return function(*arguments)
    finally:
        sys.settrace(earlier)


def leaves(value: Any) -> list[Any]:
    """Return the numbers, texts and other plain items in a nest of containers."""
    if isinstance(value, np.ndarray | np.generic):
        return list(np.ravel(value).tolist())
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list | tuple | set | frozenset | range):
        return [value]
    found = []
    for item in value:
        found += leaves(item)
    return found


def edges_of(function: Function, case: Case, outcome: Outcome) -> set[str]:
    """Return the reasons why a right solution might answer this case otherwise."""
    if any(_is_empty(each.strip() if isinstance(each, str) else each) for each in case):
        return {EMPTY}
    function = inspect.unwrap(function)
    other = switched_copy(function)
    twin = other.names.get(function.__name__, function)
    other.switched = None
    other.reached.clear()
    other.seen.clear()
    _differs(twin, case, outcome)
    edges = set(other.seen)
    for switch in sorted(other.reached):
        other.switched = switch
        kind = other.kinds[switch]
        if kind not in edges and _differs(twin, case, outcome, any_order=kind == SEVERAL):
            edges.add(kind)
    if any(isinstance(leaf, float) and math.isinf(leaf) for leaf in leaves(outcome.answer)):
        edges.add(ZERO)
    if _has_empty_part(outcome.answer) or repr(outcome) == repr(Outcome(None, case)):
        edges.add(NOTHING)
    if ZERO in edges:
        edges.discard(NOTHING)  # one question is enough
    if _has_minus_sign(outcome.answer) and not re.search(r"-\d", repr(case)):
        edges.add(ROUNDING)  # how to write or pad it is seldom said, and so is no question either
    if _finds_one_of_several(case, outcome.answer):
        edges.add(SEVERAL)
    if dict in map(type, case) and _differs(function, tuple(map(_reordered, case)), outcome):
        edges.add(SEVERAL)
    if _fills_a_dict(case, outcome.answer):  # the first or the last of a repeated key may win
        backwards = tuple(each[::-1] if type(each) in (list, tuple) else each for each in case)
        if _differs(function, backwards, outcome):
            edges.add(TIES)
    if any(isinstance(leaf, float) for leaf in leaves(case)):
        for step in NUDGES:
            if _differs(function, nudged(case, step), outcome):
                edges.add(ROUNDING)
    return edges


def _is_empty(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return not value.size
    return isinstance(value, Collection) and not len(value)


def _has_empty_part(value: object) -> bool:
    parts = list(value.values()) if isinstance(value, dict) else value
    has_parts = isinstance(parts, list | tuple) and any(map(_has_empty_part, parts))
    return has_parts or _is_empty(value)


def _has_minus_sign(answer: object) -> bool:
    texts = [leaf for leaf in leaves(answer) if isinstance(leaf, str)]
    return any(re.search(r"(?<!\w)-\d", text) for text in texts)


def _finds_one_of_several(case: Case, answer: object) -> bool:
    """Say whether the answer is a place of an argument in another, which holds it twice."""
    sought = [value for value in case if isinstance(value, int | float | str)]
    for items in case:
        if type(items) in (list, tuple) and type(answer) is int and 0 <= answer < len(items):
            texts = list(map(repr, items))
            if texts[answer] in map(repr, sought) and texts.count(texts[answer]) > 1:
                return True
    return False


def _fills_a_dict(case: Case, answer: object) -> bool:
    """Say whether the answer is a dict whose values are copied from the arguments."""
    if type(answer) is not dict:
        return False
    return set(map(repr, answer.values())) <= set(map(repr, leaves(case)))


def _reordered(value: Any) -> Any:
    """Turn round the keys of a dict, and the neighbours in a graph."""
    if type(value) is not dict:
        return value
    result = {}
    for key, item in reversed(value.items()):
        is_neighbours = type(item) is list and all(each in list(value) for each in leaves(item))
        result[key] = item[::-1] if is_neighbours else _reordered(item)
    return result


def _differs(function: Function, case: Case, outcome: Outcome, any_order: bool = False) -> bool:
    try:
        other = outcome_of(function, case)
    except NoAnswer:
        return False  # then that way is no right one
    except TooManyWays:
        return True
    if outcome.answer is None:
        return bool(difference(other, outcome, _JUMP))
    if any_order:
        return sorted(map(repr, leaves(other.answer))) != sorted(map(repr, leaves(outcome.answer)))
    return bool(difference(other.answer, outcome.answer, _JUMP))
