"""Run the copy of a solution that `switches.py` writes, with any one choice made the other way."""

import __future__

import ast
import functools
import linecache
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.testing.switches import NOTHING, ROUNDING, THRESHOLDS, TIES, TOO_FEW, ZERO, Switches

_MOST_TIED = 3  # items with one float, for the orders of `_places` to show every choice among them
_GUARDS = [float(f"1e-{digits}") for digits in range(6, 17)]  # as in `total = a + b + 1e-10`
NUDGES = (1e-10, -1e-10)


class TooManyWays(BaseException):
    """They cannot all be tried, so one of them may well give another answer."""


class SwitchedCopy:
    """A solution's functions, with their switches."""

    def __init__(self, file: str, names: dict[str, Any]) -> None:
        self.switched: int | None = None
        self.reached: set[int] = set()
        self.seen: set[str] = set()  # edges that need no switch
        self.names = names | {
            "_is_switched": self._is_switched,
            "_divisor": self._divisor,
            "_last_best": _last_best,
            "_argsort": _argsort,
            "_is_zero_exactly": _is_zero_exactly,
            "_by_key": self._by_key,
            "_matrix": self._matrix,
            "_result": self._result,
            "_score": self._score,
            "_fallback": self._fallback,
            "_or_default": self._or_default,
            "_sliced": self._sliced,
            "_backwards": _backwards,
            "_loosely": _loosely,
            "_sort_loosely": _sort_loosely,
            "_moved": _moved,
        }
        switches = Switches()
        functions: list[ast.stmt] = []
        for node in ast.parse("".join(linecache.getlines(file))).body:
            if isinstance(node, ast.FunctionDef):
                node.decorator_list = []  # a cache would hide the switches
                functions.append(switches.visit(node))
        self.kinds = switches.kinds
        tree = ast.fix_missing_locations(ast.Module(functions, []))
        exec(compile(tree, file, "exec", flags=__future__.annotations.compiler_flag), self.names)

    def _is_switched(self, switch: int) -> bool:
        self.reached.add(switch)
        return switch == self.switched

    def _result(self, value: Any) -> Any:
        if not isinstance(value, float | np.ndarray):
            return value
        self.reached.update((0, 1))
        if self.switched not in (0, 1):
            return value
        return nudged(value, NUDGES[self.switched])

    def _by_key(self, verdict: Any, items: tuple[Any, Any], keys: tuple[Any, Any]) -> Any:
        """A sort that is written out may leave equals as they are under either sign."""
        if repr(keys[0]) == repr(keys[1]) and repr(items[0]) != repr(items[1]):
            self.seen.add(TIES)
        return verdict

    def _divisor(self, value: Any) -> Any:
        if isinstance(value, int | float | np.number | np.ndarray):
            if np.any(value == 0) or np.isin(value, _GUARDS).any():
                self.seen.add(ZERO)
            if np.any((value != 0) & (np.abs(value) < 1e-13)):
                self.seen.add(ROUNDING)
        return value

    def _score(self, value: Any) -> Any:
        """At just 0, `X @ w > 0` could as well be `>=` or `np.sign`."""
        if np.any(value == 0):
            self.seen.add(THRESHOLDS)
        return value

    def _fallback(self, value: Any) -> Any:
        self.seen.add(NOTHING)
        return value

    def _or_default(self, items: Any) -> Any:
        return list(items) or self._fallback([])

    def _sliced(self, items: Any, start: Any, stop: Any, step: Any) -> Any:
        if (stop or 0) > len(items) or (start or 0) < -len(items):
            self.seen.add(TOO_FEW)
        return items[start:stop:step]

    def _matrix(self, value: Any) -> Any:
        """Equations that are nearly singular have many solutions."""
        rows, columns = np.shape(value)[-2:]
        if rows < columns or np.any(np.linalg.cond(value) > 1e4):
            self.seen.add(ROUNDING)
        return value


@functools.cache
def switched_copy(function: Callable[..., Any]) -> SwitchedCopy:
    """Return the copy of the module that defines a plain function."""
    return SwitchedCopy(function.__code__.co_filename, function.__globals__)


def _last_best(name: str, values: Any, *arguments: Any, **options: Any) -> Any:
    """Do as `argmax` or `argmin`, but take the last of equal values."""
    values = np.asarray(values)
    axis = arguments[0] if arguments else options.get("axis")
    length = values.size if axis is None else values.shape[axis]
    return length - 1 - getattr(np, name)(np.flip(values, axis), *arguments, **options)


def _places(order: int, keys: list[Any], items: Sequence[Any]) -> list[int]:
    """Among equal keys, start with the one of that number, or for -1 go backwards."""
    groups = defaultdict(list)
    for place, key in enumerate(keys):
        groups[key if isinstance(key, int | float) else repr(key)].append(place)
    places = []
    for key, group in groups.items():
        if isinstance(key, float) and len({repr(items[place]) for place in group}) > _MOST_TIED:
            raise TooManyWays
        places += group[::-1] if order < 0 else group[order:] + group[:order]
    return places


def _argsort(order: int, values: Any, axis: int = -1) -> Any:
    def of_one_row(row: Any) -> Any:
        places = np.array(_places(order, row.tolist(), range(len(row))), int)
        return places[np.argsort(row[places], kind="stable")]

    return np.apply_along_axis(of_one_row, axis, values)


def _is_zero_exactly(value: Any) -> Any:
    """A float that is worked out in another way may be a hair off."""
    return not isinstance(value, float) and value == 0


def _backwards(items: Any) -> Any:
    if isinstance(items, dict) and hasattr(items, "most_common"):
        return type(items)(dict(reversed(items.items())))
    return list(items)[::-1]


def _loosely(order: int, choose: Any, *arguments: Any, key: Any = None, **options: Any) -> Any:
    """Do as `max` or `sorted`, in that order, by only the first part of a tuple."""

    def first_part(item: Any) -> Any:
        value = key(item) if key else item
        return value[0] if isinstance(value, tuple) else value

    given = list(arguments[-1])
    items = [given[place] for place in _places(order, list(map(first_part, given)), given)]
    return choose(*arguments[:-1], items, key=first_part, **options)


def _sort_loosely(order: int, items: list[Any], **options: Any) -> None:
    items[:] = _loosely(order, sorted, items, **options)


def nudged(value: Any, step: float) -> Any:
    """Move each float by a hair. Equal ones stay equal, and those such as 1 or 0.25 are exact."""
    if isinstance(value, float) and not (value * 1024).is_integer():
        share = zlib.crc32(value.hex().encode()) / 2**31 - 1
        return value * (1 + step * share)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.array(nudged(value.tolist(), step), value.dtype).reshape(value.shape)
    if type(value) in (list, tuple):
        return type(value)(nudged(item, step) for item in value)
    if type(value) is dict:
        return {key: nudged(item, step) for key, item in value.items()}
    return value


def _moved(value: Any, hair: float) -> Any:
    return value + hair * (abs(value) + 1)
