"""Read gradescope-utils' decorators: what each test is worth, and who may see it."""

import inspect
import math
import unittest
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import pytest

from grader.course.assignment import Assignment
from grader.course.stubs import FunctionName
from grader.errors import InputError, did_you_mean
from grader.grading.attribution import function_under_test
from grader.grading.numbering import numbered
from grader.results.model import TestResult
from grader.results.visibility import ORDER


def layers_of(item: pytest.Function) -> Iterator[Any]:
    """Yield the test's function and all that it wraps; each decorator writes on its own layer."""
    layer = item.function
    while layer is not None:
        yield layer
        layer = getattr(layer, "__wrapped__", None)


def decoration(item: pytest.Function, name: str, default: Any = None) -> Any:
    """Return the value that a decorator stored, such as `__weight__`."""
    return next((vars(f)[name] for f in layers_of(item) if name in vars(f)), default)


def forget_scores(item: pytest.Function) -> None:
    """Remove what an earlier case of a parametrised test has set. They share one function."""
    for layer in layers_of(item):
        for name in ("__score__", "__leaderboard_value__"):
            vars(layer).pop(name, None)


def is_secret(item: pytest.Function, assignment: Assignment) -> bool:
    """Say whether a test lies under `solutions/`."""
    return assignment.solutions is not None and assignment.solutions in item.path.parents


def file_of(path: Path, assignment: Assignment) -> str:
    """Return the name of a test file within its side of the assignment."""
    if assignment.solutions and assignment.solutions in path.parents:
        return path.relative_to(assignment.solutions).as_posix()
    return path.relative_to(assignment.folder).as_posix()


def id_of(item: pytest.Function, assignment: Assignment) -> str:
    """Return a name for the test that is the same on every machine."""
    side = "solutions" if is_secret(item, assignment) else "public"
    within_file = item.nodeid.partition("::")[2]
    return f"{side}/{file_of(item.path, assignment)}::{within_file}"


def describe_tests(
    items: Sequence[pytest.Function], assignment: Assignment, functions: Mapping[str, FunctionName]
) -> list[TestResult]:
    """Return each test's result as it stands before it has run: all its points lost."""
    cases = Counter((item.parent, item.originalname) for item in items)
    tests = [
        _describe(item, cases[item.parent, item.originalname], assignment, functions)
        for item in items
    ]
    return numbered(tests, functions)


def _describe(
    item: pytest.Function, cases: int, assignment: Assignment, functions: Mapping[str, FunctionName]
) -> TestResult:
    where = f"{item.path}, {item.name}"
    weight = decoration(item, "__weight__", 0)
    if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
        raise InputError(f"{where}: the weight {weight!r} is not a number of 0 or more. Fix it.")
    default = assignment.config.default_visibility if is_secret(item, assignment) else "visible"
    visibility = decoration(item, "__visibility__", default)
    if visibility not in ORDER:
        raise InputError(
            f"{where}: unknown visibility {visibility!r}. {did_you_mean(str(visibility), ORDER)}"
        )
    compared = decoration(item, "__compares__")
    if compared is not None and compared not in functions:
        raise InputError(
            f"{where}: the stub has no '{compared}'. {did_you_mean(compared, functions)}"
        )
    if compared is not None and issubclass(item.cls or object, unittest.TestCase):
        raise InputError(
            f"{where}: @compare_with_reference cannot run in a TestCase. Make the test a function."
        )
    tags = tuple(map(str, decoration(item, "__tags__", ())))
    title = (inspect.getdoc(item.function) or item.originalname).splitlines()[0].strip()
    return TestResult(
        id=id_of(item, assignment),
        title=f"{title} {item.name.removeprefix(item.originalname)}".strip(),
        function=function_under_test(
            item, [*tags, compared], functions, assignment.config.functions
        ),
        visibility=visibility,
        max_score=float(weight) / cases,
        number=str(decoration(item, "__number__", "")),
        tags=tags,
        hidden_error=str(decoration(item, "__hide_errors__") or ""),
    )
