"""Compare an answer with the expected one: type, then shape, then values.

`np.testing` broadcasts, so a lone 0 would pass for an array of zeros. Here it does not, while
lists for arrays, floats for counts and the like do.
"""

from decimal import Decimal
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tolerance(NamedTuple):
    """Two numbers agree if they lie within either bound."""

    relative: float = 1e-6
    absolute: float = 1e-12


DEFAULT = Tolerance()


def as_numbers(value: object) -> NDArray[Any] | None:
    """Return a number, or a regular nest of numbers, as an array of reals; otherwise None."""
    if not _holds_only_numbers(value):
        return None
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = array.astype(complex)
    except (ValueError, TypeError, OverflowError):
        return None
    if array.dtype.kind == "c":
        return None if array.imag.any() else array.real
    return array


def _holds_only_numbers(value: object, depth: int = 0) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind != "O":
            return value.dtype.kind in "biufc"
        value = value.ravel().tolist()
    if isinstance(value, list | tuple):
        return depth < 8 and all(_holds_only_numbers(item, depth + 1) for item in value)
    if isinstance(value, range):
        return not value[10**7 :]
    return isinstance(value, Number | Decimal)


def agreeing(actual: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance) -> NDArray[Any]:
    """Return which cells of two arrays of one shape agree. NaN agrees with NaN."""
    ours, theirs = expected.astype(float), actual.astype(float)
    with np.errstate(all="ignore"):
        slack = np.maximum(tolerance.relative * np.abs(ours), tolerance.absolute)
        if expected.dtype.kind != "f":
            slack = np.minimum(slack, 0.25)  # a large count that is off by one is still wrong
        near = (np.abs(theirs - ours) <= slack) & np.isfinite(ours)
    return np.asarray(near | (theirs == ours) | (np.isnan(theirs) & np.isnan(ours)))


class Difference(NamedTuple):
    """The first place where two answers part."""

    problem: str  # completes "The function ..."
    actual: object
    expected: object
    part: str = ""  # such as "[1]", when the two are parts of the whole answers


def difference(actual: object, expected: object, tolerance: Tolerance) -> Difference | None:
    """Return how `actual` differs from `expected`, or None if it is as good.

    An expected tuple stands for several results, each compared by itself.
    """
    numbers = None if isinstance(expected, tuple) else as_numbers(expected)
    if numbers is not None:
        problem = _numeric_problem(actual, numbers, tolerance)
        return Difference(problem, actual, expected) if problem else None
    if isinstance(expected, np.ndarray):
        expected = expected.tolist()
    if isinstance(expected, tuple | list):
        parts = actual.tolist() if isinstance(actual, np.ndarray) else actual
        if not isinstance(parts, tuple | list) or len(parts) != len(expected):
            problem = f"returned {_describe(actual)}; expected {len(expected)} values"
            return Difference(problem, actual, expected)
        return _first_difference(parts, expected, range(len(expected)), tolerance)
    if isinstance(expected, dict) and isinstance(actual, dict):
        if actual.keys() != expected.keys():
            return Difference("returned a dict with the wrong keys", actual, expected)
        return _first_difference(actual, expected, expected, tolerance)
    sets = isinstance(actual, set | frozenset) and isinstance(expected, set | frozenset)
    if not sets and not isinstance(actual, str if isinstance(expected, str) else type(expected)):
        problem = f"returned {_describe(actual)}; expected {_describe(expected)}"
        return Difference(problem, actual, expected)
    return None if expected == actual else Difference("returned the wrong value", actual, expected)


def _first_difference(
    actual: Any, expected: Any, keys: Any, tolerance: Tolerance
) -> Difference | None:
    for key in keys:
        if found := difference(actual[key], expected[key], tolerance):
            return found._replace(part=f"[{key!r}]{found.part}")
    return None


def _numeric_problem(actual: object, expected: NDArray[Any], tolerance: Tolerance) -> str:
    numbers = as_numbers(actual)
    if numbers is None or (numbers.ndim == 0) != (expected.ndim == 0):
        return f"returned {_describe(actual)}; expected {_describe(expected)}"
    if numbers.shape != expected.shape:
        return f"returned shape {numbers.shape}; expected {expected.shape}"
    if numbers.dtype == expected.dtype and numbers.tobytes() == expected.tobytes():
        return ""  # the usual case, and many times quicker
    wrong = expected.size - int(agreeing(numbers, expected, tolerance).sum())
    if not wrong:
        return ""
    if expected.size == 1:
        return "returned the wrong value"
    return f"returned wrong values in {wrong} of {expected.size} places"


def _describe(value: object) -> str:
    if value is None:
        return "None"
    numbers = as_numbers(value)
    if numbers is not None:
        return f"an array of shape {numbers.shape}" if numbers.ndim else "a single number"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    return "text" if isinstance(value, str) else f"a value of type {type(value).__name__}"
