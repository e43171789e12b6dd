"""Find where a solution makes a choice that another right one could make the other way.

A copy of the solution gets a switch at each such place. `scores.argmax()` becomes

    _last_best(scores, "argmax") if _is_switched(3) else scores.argmax()

If the answer changes with switch 3, the input has a tie. Switches 0 and 1 move every result of
arithmetic by a hair, as another order of sums would. The copy also notes each divisor that is 0,
even where a guard keeps the division from being made, each fallback such as `return -1`, and each
slice that reaches beyond the end.
"""

import __future__

import ast
import functools
import linecache
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

TIES = "ties"
THRESHOLDS = "thresholds"
ROUNDING = "rounding"
SEVERAL = "several answers"
ZERO = "0/0"
NOTHING = "nothing found"
TOO_FEW = "too few items"

_OTHER_SIGN = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_TAKE_THE_FIRST = {"max", "min", "sorted", "nlargest", "nsmallest"}
_FIND_A_PLACE = {"argmax", "argmin", "nanargmax", "nanargmin"}
_SOLVERS = {"solve", "inv", "pinv", "lstsq"}
_LOGARITHMS = {"log", "log2", "log10"}
_ORDERS = ("0", "1", "2", "-1")  # for `_places`
_MOST_TIED = 3  # items with one float, for those orders to show every choice among them
_GUARDS = [float(f"1e-{digits}") for digits in range(6, 17)]  # as in `total = a + b + 1e-10`
_HAIR = 1e-9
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
        switches = _Switches()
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


class _Switches(ast.NodeTransformer):
    def __init__(self) -> None:
        self.kinds = [ROUNDING, ROUNDING]  # of each switch
        self._divisors: set[str] = set()
        self._scores: set[str] = set()
        self._compared: set[ast.AST] = set()
        self._kind_of: dict[ast.AST, str] = {}  # for comparisons that are no thresholds

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._divisors = set()
        for part in ast.walk(node):
            self._divisors.update(map(ast.unparse, _divisors_in(part)))
            if isinstance(part, ast.While):
                self._kind_of |= dict.fromkeys(ast.walk(part.test), "")
            if isinstance(part, ast.If):
                self._kind_of |= dict.fromkeys(_best_so_far(part), TIES)
            if isinstance(part, ast.Assign) and _is_a_product(part.value):
                self._scores.update(map(ast.unparse, part.targets))
            if isinstance(part, ast.Compare):  # as in `text[i : i + 4] == "stop"`
                self._compared.update([part.left, *part.comparators])
        for each in _fallbacks_in(node):
            each.value = ast.Call(_parsed("_fallback"), [each.value or ast.Constant(None)], [])
        return self.generic_visit(node)

    def visit_For(self, node: ast.For) -> ast.AST:
        other_way = f"_backwards({ast.unparse(node.iter)})"
        takes_first = any(map(_returns_a_match, ast.walk(node)))
        self.generic_visit(node)
        if takes_first:
            node.iter = self._with_switch(node.iter, SEVERAL, other_way)
        return node

    def _with_switch(self, usual: ast.expr, kind: str, other_way: str) -> ast.expr:
        switch = _parsed(f"_is_switched({len(self.kinds)})")
        self.kinds.append(kind)
        return ast.IfExp(switch, _parsed(other_way), usual)

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.expr):
            return super().visit(node)
        text = ast.unparse(node)
        ways = list(self._other_ways(node))
        items_and_keys = _compared_by_key(node)
        is_of_a_score = isinstance(node, ast.Compare) and self._is_a_score(node.left)
        result = self.generic_visit(node)
        assert isinstance(result, ast.expr)
        if isinstance(node, ast.BinOp):
            result = ast.Call(_parsed("_result"), [result], [])
        match node:
            case ast.Subscript(items, ast.Slice() as cut, ast.Load()) if node not in self._compared:
                bounds = [each or ast.Constant(None) for each in (cut.lower, cut.upper, cut.step)]
                result = ast.Call(_parsed("_sliced"), [items, *bounds], [])
            case ast.Call(_, [items], options) if "default" in [each.arg for each in options]:
                node.args = [ast.Call(_parsed("_or_default"), [items], [])]
            case ast.Compare(score, _, [ast.Constant(0)]) if is_of_a_score:
                node.left = ast.Call(_parsed("_score"), [score], [])
        for kind, code in ways:
            result = self._with_switch(result, kind, code)
        if items_and_keys:
            result = ast.Call(_parsed("_by_key"), [result, *map(_parsed, items_and_keys)], [])
        if isinstance(node, ast.Call) and _called(node) in _SOLVERS and "linalg" in text:
            node.args[:1] = [ast.Call(_parsed("_matrix"), node.args[:1], [])]
        if text in self._divisors and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            result = ast.Call(_parsed("_divisor"), [result], [])
        return result

    def _is_a_score(self, node: ast.expr) -> bool:
        return _is_a_product(node) or ast.unparse(node) in self._scores

    def _other_ways(self, node: ast.expr) -> Iterator[tuple[str, str]]:
        """Yield the kind of each choice that the expression makes, and code for the other way."""
        if isinstance(node, ast.Call):
            yield from _other_calls(node)
        if not isinstance(node, ast.Compare):
            return
        match node:
            case ast.Compare(left, [ast.Eq()], [ast.Constant(0)]):
                yield THRESHOLDS, f"_is_zero_exactly({ast.unparse(left)})"
        kind = self._kind_of.get(node, THRESHOLDS)
        sides = [node.left, *node.comparators]
        for index, sign in enumerate(node.ops):
            is_fixed = any(map(_is_fixed, sides[index : index + 2]))
            if kind and type(sign) in _OTHER_SIGN and (kind == TIES or not is_fixed):
                signs = list(node.ops)
                signs[index] = _OTHER_SIGN[type(sign)]()
                yield kind, ast.unparse(ast.Compare(node.left, signs, node.comparators))


def _parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def _called(node: ast.Call) -> str:
    return ast.unparse(node.func).rpartition(".")[2]


def _is_fixed(node: ast.expr) -> bool:
    """A comparison with a whole number or a length is the task itself, as in `n < 2`."""
    if isinstance(node, ast.Constant):
        return not isinstance(node.value, float) or node.value == 0
    return ast.unparse(node).startswith("len(")


def _is_a_product(node: ast.expr) -> bool:
    """Say whether it has a product of vectors in it."""
    return bool(re.search(r" @ |\b(dot|matmul|inner)\(|\bsum\(.* \* ", ast.unparse(node)))


def _compared_by_key(node: ast.expr) -> list[str]:
    """For `a[1] < b[1]` or `len(a) < len(b)`, return code for both items, and for both keys."""
    if not isinstance(node, ast.Compare) or type(node.ops[0]) not in _OTHER_SIGN:
        return []
    sides = (node.left, node.comparators[0])
    match sides:
        case ast.Subscript(one, ast.Constant(key)), ast.Subscript(other, ast.Constant(same)):
            is_alike = key == same
        case ast.Call(ast.Name(key), [one]), ast.Call(ast.Name(same), [other]):
            is_alike = key == same
        case _:
            return []
    if not is_alike:
        return []
    return [", ".join(map(ast.unparse, pair)) for pair in ((one, other), sides)]


def _best_so_far(node: ast.If) -> Iterator[ast.Compare]:
    """Yield the comparison of `if score > best: best = score`."""
    changed: set[str] = set()
    for statement in node.body:
        for part in ast.walk(statement):
            if isinstance(part, ast.Assign):
                for target in part.targets:
                    changed.update(map(ast.unparse, getattr(target, "elts", [target])))
    for part in ast.walk(node.test):
        if isinstance(part, ast.Compare):
            names = [name for name in ast.walk(part) if isinstance(name, ast.Name)]
            if changed.intersection(map(ast.unparse, [part.left, *part.comparators, *names])):
                yield part


def _fallbacks_in(function: ast.FunctionDef) -> list[ast.Return]:
    """Return each `return -1` or the like beside an answer that is worked out.

    In a recursion these are the base cases, unless they are for a number that has gone below 0.
    """
    nodes = list(ast.walk(function))
    returns = [node for node in nodes if isinstance(node, ast.Return)]
    fixed = [node for node in returns if not node.value or not _names_in(node.value)]
    if len(fixed) == len(returns):
        return []
    if function.name in _names_in(function):
        guards = [node for node in nodes if isinstance(node, ast.If)]
        below = [node.body[0] for node in guards if ast.unparse(node.test).endswith(" < 0")]
        fixed = [node for node in fixed if node in below]
    return [node for node in fixed if ast.unparse(node) not in ("return True", "return False")]


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _returns_a_match(node: ast.AST) -> bool:
    """Say whether it is like `if item == wanted: return index`."""
    match node:
        case ast.If(ast.Compare(_, [ast.Eq() | ast.In()]), [ast.Return(value)]):
            return not isinstance(value, ast.Constant)
    return False


def _divisors_in(node: ast.AST) -> list[ast.expr]:
    """Return what the node divides by or takes the logarithm of, without any guard against 0."""
    match node:
        case ast.BinOp(_, ast.Div(), divisor) | ast.AugAssign(_, ast.Div(), divisor):
            return _unguarded(divisor)
        case ast.Call(_, [_, divisor, *_]) if _called(node) in ("divide", "true_divide"):
            return _unguarded(divisor)
        case ast.Call(_, [number, *_]) if _called(node) in _LOGARITHMS:
            return _unguarded(number)
    return []


def _unguarded(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Constant():
            return []
        case ast.BoolOp(ast.Or(), [inner, *_]) | ast.Subscript(inner, ast.Compare()):
            return [inner]
        case ast.BinOp(inner, ast.Add(), ast.Constant(float(tiny))) if tiny < 1e-5:
            return [inner]
        case ast.BinOp(left, ast.Mult(), right):
            return _unguarded(left) + _unguarded(right)
        case ast.Call(_, parts) if _called(node) in ("max", "maximum", "where", "clip"):
            return [part for part in parts if not isinstance(part, ast.Constant | ast.Compare)]
    return [node]


def _other_calls(node: ast.Call) -> Iterator[tuple[str, str]]:
    name = _called(node)
    function = ast.unparse(node.func)
    owner = function.rpartition(".")[0]
    given = [ast.unparse(part) for part in node.args]
    options = [ast.unparse(part) for part in node.keywords]
    on_values = given if owner in ("", "np", "numpy") else [f"({owner})", *given]
    if name in _FIND_A_PLACE:
        yield TIES, _call("_last_best", repr(name), *on_values, *options)
    elif name in ("argsort", "argpartition") and on_values:
        axis = on_values[2:3] if name == "argpartition" else on_values[1:2]
        axis += [option for option in options if option.startswith("axis=")]
        for order in _ORDERS:
            yield TIES, _call("_argsort", order, on_values[0], *axis)
    elif name in _TAKE_THE_FIRST and owner in ("", "heapq") and given:
        if owner or len(given) == 1:
            for order in _ORDERS:
                yield TIES, _call("_loosely", order, function, *given, *options)
    elif name == "sort" and not given:
        for order in _ORDERS:
            yield TIES, _call("_sort_loosely", order, owner, *options)
    elif name == "most_common":
        yield TIES, _call(f"_backwards({owner}).most_common", *given, *options)
    elif name == "mode" and len(given) == 1:
        yield TIES, _call(function, f"_backwards({given[0]})", *options)
    elif name == "index" and len(given) == 1:
        yield (
            TIES if re.search("max|min|best", given[0]) else SEVERAL,
            f"len({owner}) - 1 - ({owner})[::-1].index({given[0]})",
        )
    elif name in ("round", "rint") and on_values:
        rounder = "round" if owner not in ("np", "numpy") else function
        for hair in (_HAIR, -_HAIR):
            moved = f"_moved({on_values[0]}, {hair})"
            yield ROUNDING, _call(rounder, moved, *on_values[1:], *options)
    elif name in ("searchsorted", "bisect", "bisect_left", "bisect_right") and len(on_values) > 1:
        for hair in (_HAIR, -_HAIR):
            yield THRESHOLDS, _call(function, *given[:-1], f"_moved({given[-1]}, {hair})", *options)


def _call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(arguments)})"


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
