"""Say what all of a function's wrong answers have in common: "It always returns 0".

Unlike a finding, such a pattern names no mistake, so the search for the line goes on.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.feedback.cases import Case
from grader.feedback.formatting import format_value
from grader.testing.comparison import difference
from grader.testing.numbers import DEFAULT, as_reals

_FEWEST = 3  # cases that must show a pattern
_NEARLY = 1e-3

Pairs = Sequence[tuple[Any, Any]]  # what was returned, and the right answer


def pattern_in(cases: Sequence[Case], arguments: Sequence[dict[str, Any]]) -> str:
    """Return one sentence, or "". `arguments` holds each case's by name."""
    wrong = [case for case in cases if not case.is_right]
    if not wrong or any(case.call.error or not case.right or case.right.raised for case in wrong):
        return ""
    pairs = [(case.call.value, case.right.value) for case in wrong if case.right]
    return _ignores_input(cases, arguments) or _of_items(pairs) or _of_numbers(pairs, len(cases))


def _ignores_input(cases: Sequence[Case], arguments: Sequence[dict[str, Any]]) -> str:
    rights = {format_value(case.right.value) for case in cases if case.right}
    if len(cases) < _FEWEST or len(rights) < 2 or any(case.call.error for case in cases):
        return ""
    tried = f"in all {len(cases)} cases tried"
    texts = {format_value(case.call.value) for case in cases}
    if len(texts) == 1 and len(text := texts.pop()) <= 40 and "<" not in text:
        return f"It always returns {text}, {tried}."
    for name in arguments[0]:
        if all(
            format_value(case.call.value, 17) == format_value(given.get(name, ...), 17)
            for case, given in zip(cases, arguments, strict=True)
        ):
            return f"It returns `{name}` just as it was given, {tried}."
    return ""


def _of_items(pairs: Pairs) -> str:
    if not all(type(side) in (list, tuple, set) for pair in pairs for side in pair):
        return ""
    kinds = {(type(actual), type(expected)) for actual, expected in pairs}
    items = [([*map(format_value, a)], [*map(format_value, e)]) for a, e in pairs]
    if len(pairs) < 2 or any(sorted(actual) != sorted(expected) for actual, expected in items):
        return ""
    if all(actual is not expected for actual, expected in kinds):
        actual, expected = kinds.pop()
        what = f"a {actual.__name__}, where a {expected.__name__} is expected"
        return "" if kinds else f"Where it is wrong, it has the right items, but in {what}."
    if any(actual == expected for actual, expected in items):
        return ""
    is_reversed = all(actual == expected[::-1] for actual, expected in items)
    order = "reverse" if is_reversed else "another"
    return f"Where it is wrong, it has the right items, but in {order} order."


def _of_numbers(pairs: Pairs, tried: int) -> str:
    sides = [(as_reals(actual), as_reals(expected)) for actual, expected in pairs]
    arrays = [(a, e) for a, e in sides if a is not None and e is not None and a.shape == e.shape]
    if len(arrays) < len(pairs) or len(pairs) < 2:
        return ""
    actual, expected = (np.concatenate([pair[i].ravel() for pair in arrays]) for i in (0, 1))
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return ""
    gap = actual - expected
    if not gap.any():
        return ""
    are_whole = (expected == expected.round()).all()
    if not are_whole and (np.abs(gap) <= np.maximum(_NEARLY * np.abs(expected), 1e-9)).all():
        said = "It is nearly right: every answer is within 0.1% of the right one."
        if (np.abs(actual) <= np.abs(expected)).all():
            return f"{said} They fall a little short. Is something added to a denominator?"
        return f"{said} Is something rounded or approximated, or is a small number added?"
    is_constant = not difference(gap, np.full_like(gap, gap[0]), DEFAULT)
    if is_constant and len(set(expected.tolist())) >= _FEWEST:
        where = "Every answer" if len(pairs) == tried else "Where it is wrong, the answer"
        return f"{where} is too {'large' if gap[0] > 0 else 'small'} by {abs(gap[0]):.6g}."
    return ""
