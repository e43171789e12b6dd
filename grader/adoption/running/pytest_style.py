"""Choose and weigh the tests of a suite that was written for plain pytest."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pytest

from grader.grading.decorators import decoration

_WEIGHT_MARKS = ("weight", "points")


def is_left_out(item: pytest.Function) -> bool:
    """Say whether a test is marked to be skipped or to fail, whoever wrote the solution."""
    if item.get_closest_marker("skip"):
        return True
    marks = (mark for name in ("skipif", "xfail") for mark in item.iter_markers(name))
    conditions = (
        mark.args[0] if mark.args else mark.kwargs.get("condition", True) for mark in marks
    )
    return any(condition and not isinstance(condition, str) for condition in conditions)


def given_weight(item: pytest.Function) -> Any:
    """Return a test's `@weight(n)`, `@pytest.mark.weight(n)` or `@pytest.mark.points(n)`."""
    marks = (mark for name in _WEIGHT_MARKS for mark in item.iter_markers(name) if mark.args)
    return decoration(item, "__weight__", next((mark.args[0] for mark in marks), None))


def set_weights(items: Sequence[pytest.Function], default: float) -> None:
    """Put each weight where the grader reads it. `default` is for each case of a test."""
    cases = Counter((item.parent, item.originalname) for item in items)
    for item in items:
        weight = given_weight(item)
        if weight is None:
            weight = default * cases[item.parent, item.originalname]
        vars(getattr(item.function, "__func__", item.function))["__weight__"] = weight
