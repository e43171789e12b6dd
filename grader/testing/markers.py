"""Decorators that only label a function, for the grader to find."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from grader.testing.numbers import DEFAULT, Tolerance
from grader.text import one_line

F = TypeVar("F", bound=Callable[..., Any])


class Misconception(NamedTuple):
    """The label of a known wrong function."""

    of: str
    name: str
    hint: str
    by_property: bool  # recognised by the Mistake that it makes a test raise


class PracticeInputs(NamedTuple):
    """The label of a generator of practice inputs."""

    of: tuple[str, ...]
    tolerance: Tolerance
    attributes: Sequence[str] = ()


def misconception(*, of: str, name: str = "", breaks: str = "") -> Callable[[F], F]:
    """Mark a wrong version of the function or `Class.method` `of`. Its docstring is the hint.

    It is reported under its own name, or `name`, which lets several functions share a mistake.
    For a function graded by properties, `breaks` names the Mistake that a public test must raise.
    """

    def label(function: F) -> F:
        hint = one_line(function.__doc__ or "")
        mark = Misconception(of, breaks or name or function.__name__, hint, bool(breaks))
        vars(function)["__misconception__"] = mark
        return function

    return label


def practice(
    *,
    of: str | tuple[str, ...],
    rel: float = DEFAULT.relative,
    abs: float = DEFAULT.absolute,
    attributes: Sequence[str] = (),
) -> Callable[[F], F]:
    """Mark a generator that takes a RandomState and yields argument tuples, smallest first.

    These inputs are not secret: reports show them, and handouts carry them with their answers.
    """

    def label(function: F) -> F:
        names = (of,) if isinstance(of, str) else of
        vars(function)["__practice__"] = PracticeInputs(names, Tolerance(rel, abs), attributes)
        return function

    return label


def in_process(test: F) -> F:
    """Mark a test, or a class of tests, to run in the same process as the student's code."""
    test.__in_process__ = True  # type: ignore[attr-defined]
    return test
