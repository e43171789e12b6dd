"""The short way to write a hidden test: yield inputs, and the reference supplies the answers."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from grader.errors import InputError
from grader.testing.numbers import DEFAULT

_FIXTURE = "matches_reference"


def compare_with_reference(
    name: str,
    *,
    attributes: Sequence[str] = (),
    rel: float = DEFAULT.relative,
    abs: float = DEFAULT.absolute,
) -> Callable[[Callable[..., Iterable[Any]]], Callable[..., None]]:
    """Make a test of a function that yields or returns tuples of arguments.

    The test passes if the student's function `name` answers each as the reference does.
    For a method such as `fit`, `attributes` names what it must set, which is then its answer.
    """
    if not isinstance(name, str):
        raise TypeError('Name the function to compare, as in @compare_with_reference("recall").')

    def make_test(inputs: Callable[..., Iterable[Any]]) -> Callable[..., None]:
        signature = inspect.signature(inputs)

        @functools.wraps(inputs)
        def test(*args: Any, matches_reference: Callable[..., None], **fixtures: Any) -> None:
            __tracebackhide__ = True
            matches_reference(
                name, _checked(inputs(*args, **fixtures)), attributes=attributes, rel=rel, abs=abs
            )

        # pytest reads the signature to learn which fixtures a test needs.
        fixture = inspect.Parameter(_FIXTURE, inspect.Parameter.KEYWORD_ONLY)
        parameters = [*signature.parameters.values(), fixture]
        vars(test)["__signature__"] = signature.replace(parameters=parameters)
        vars(test)["__compares__"] = name
        return test

    return make_test


def _checked(cases: Iterable[Any] | None) -> Iterator[tuple[Any, ...]]:
    is_empty = True
    for case in () if cases is None else cases:
        if not isinstance(case, tuple):
            raise InputError(
                f"The test yielded a value of type {type(case).__name__}. Yield a tuple of "
                "arguments for each case: `yield x, y`, or `yield (x,)` for a single argument."
            )
        is_empty = False
        yield case
    if is_empty:
        raise InputError("The test yielded no input, so any code would pass. Yield at least one.")
