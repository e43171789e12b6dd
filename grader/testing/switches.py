"""Find where a solution makes a choice that another right one could make the other way.

A copy of the solution gets a switch at each such place. `scores.argmax()` becomes

    _last_best(scores, "argmax") if _is_switched(3) else scores.argmax()

If the answer changes with switch 3, the input has a tie. Switches 0 and 1 move every result of
arithmetic by a hair, as another order of sums would. The copy also notes each divisor that is 0,
even where a guard keeps the division from being made, each fallback such as `return -1`, and each
slice that reaches beyond the end. `other_ways.py` has the functions that the copy calls.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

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
_HAIR = 1e-9


class Switches(ast.NodeTransformer):
    """Rewrites one function after another."""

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
