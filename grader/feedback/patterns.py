"""Say what all of a function's wrong answers have in common: "It always returns 0".

Unlike a finding, such a pattern names no mistake, so the search for the line goes on.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.feedback.cases import Case
from grader.feedback.formatting import format_exactly, format_value
from grader.testing.comparison import difference
from grader.testing.numbers import DEFAULT, as_reals

_FEWEST = 3  # cases that must show a pattern
_NEARLY = 1e-3
_KINDS: dict[type, str] = {
    int: "a number",
    float: "a number",
    bool: "True or False",
    str: "text",
    list: "a list",
    tuple: "a tuple",
    set: "a set",
    dict: "a dict",
}

Pairs = Sequence[tuple[Any, Any]]  # what was returned, and the right answer


def pattern_in(cases: Sequence[Case], arguments: Sequence[dict[str, Any]]) -> str:
    """Return one sentence, or "". `arguments` holds each case's by name."""
    answered = [
        (case, given) for case, given in zip(cases, arguments, strict=True) if not case.call.error
    ]
    wrong = [case for case, _ in answered if not case.is_right]
    pairs = [(c.call.value, c.right.value) for c in wrong if c.right and not c.right.raised]
    if not wrong or len(pairs) < len(wrong):
        return ""
    if sentence := _ignores_input(answered, len(cases)):
        return sentence
    if len(answered) == len(cases) and (sentence := _nearly_right(pairs)):
        return sentence
    what = len(pairs) >= 2 and (_of_items(pairs) or _of_types(pairs) or _offset(pairs))
    is_by_tests = any(case.is_only_accepted for case in cases)  # which may miss a wrong answer
    where = "a test rejects its answer" if is_by_tests else "its answer is wrong"
    return f"Where {where}, {what}." if what else ""


def _ignores_input(answered: Sequence[tuple[Case, dict[str, Any]]], count: int) -> str:
    cases, arguments = zip(*answered, strict=True)
    rights = {format_value(case.right.value) for case in cases if case.right}
    if len(cases) < _FEWEST or len(rights) < 2:
        return ""
    tried = f"in all {len(cases)} cases {'tried' if len(cases) == count else 'where it answers'}"
    texts = {format_value(case.call.value) for case in cases}
    if len(texts) == 1 and len(text := texts.pop()) <= 40 and "<" not in text:
        return f"It always returns {text}, {tried}."
    for name in arguments[0]:
        if all(
            _is_same(case.call.value, given.get(name, ...))
            for case, given in zip(cases, arguments, strict=True)
        ):
            return f"It returns `{name}` just as it was given, {tried}."
    return ""


def _is_same(value: object, other: object) -> bool:
    text = format_exactly(value)
    return text == format_exactly(other) and "…" not in text  # long values are cut short


def _of_items(pairs: Pairs) -> str:
    if not all(type(side) in (list, tuple, set) for pair in pairs for side in pair):
        return ""
    items = [([*map(format_value, a)], [*map(format_value, e)]) for a, e in pairs]
    extra = [Counter(actual) - Counter(expected) for actual, expected in items]
    missing = [Counter(expected) - Counter(actual) for actual, expected in items]
    if any(extra) or any(missing):
        if len(pairs) >= _FEWEST and all(extra) and not any(missing):
            return "it holds all the right items, and more that do not belong"
        if len(pairs) >= _FEWEST and all(missing) and not any(extra):
            return "it holds only right items, but some are missing"
        return ""
    if kinds := _of_types(pairs):
        return f"the items are right, but {kinds}"
    if any(actual == expected for actual, expected in items):
        return ""
    is_reversed = all(actual == expected[::-1] for actual, expected in items)
    return f"it holds the right items, but in {'reverse' if is_reversed else 'another'} order"


def _of_types(pairs: Pairs) -> str:
    kinds = {(_KINDS.get(type(actual)), _KINDS.get(type(expected))) for actual, expected in pairs}
    actual, expected = kinds.pop()
    differ = not kinds and actual and expected and actual != expected
    # Most tests take a tuple for a list, so that is to blame only if nothing else differs.
    if {actual, expected} == {"a list", "a tuple"}:
        differ = differ and not any(difference(*pair, DEFAULT) for pair in pairs)
    return f"it is {actual} where {expected} is expected" if differ else ""


def _finite_cells(pairs: Pairs) -> tuple[Any, Any] | None:
    """Return all the cells of both sides, if they are finite numbers in equal shapes."""
    sides = [(as_reals(actual), as_reals(expected)) for actual, expected in pairs]
    arrays = [(a, e) for a, e in sides if a is not None and e is not None and a.shape == e.shape]
    if len(arrays) < max(len(pairs), 2):
        return None
    actual, expected = (np.concatenate([pair[i].ravel() for pair in arrays]) for i in (0, 1))
    is_finite = np.isfinite(actual).all() and np.isfinite(expected).all()
    return (actual, expected) if is_finite and (actual != expected).any() else None


def _nearly_right(pairs: Pairs) -> str:
    if (cells := _finite_cells(pairs)) is None:
        return ""
    actual, expected = cells
    are_near = np.abs(actual - expected) <= np.maximum(_NEARLY * np.abs(expected), 1e-9)
    if not are_near.all() or (expected == expected.round()).all():
        return ""
    said = "It is nearly right: where it fails, it is off by 0.1% at most."
    if (np.abs(actual) <= np.abs(expected)).all():
        return f"{said} Those answers all fall short. Is something added to the denominator?"
    return f"{said} Is something rounded or approximated, or is a small number added?"


def _offset(pairs: Pairs) -> str:
    if (cells := _finite_cells(pairs)) is None or len(set(cells[1].tolist())) < _FEWEST:
        return ""
    gap = cells[0] - cells[1]
    if difference(gap, np.full_like(gap, gap[0]), DEFAULT):
        return ""
    return f"it is too {'large' if gap[0] > 0 else 'small'} by {abs(gap[0]):.6g}"
