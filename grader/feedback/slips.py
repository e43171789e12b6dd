"""What a student may have meant by an expression: its near neighbours."""

import ast
import copy
import difflib
from collections.abc import Iterator
from typing import Any

_OPERATORS: list[tuple[type, ...]] = [
    (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot, ast.Eq, ast.NotEq),
    (ast.Add, ast.Sub, ast.Mult, ast.Div),
    (ast.Div, ast.FloorDiv, ast.Mod),
    (ast.Mult, ast.MatMult, ast.Pow),
    (ast.BitAnd, ast.BitOr),
    (ast.And, ast.Or),
]
_CONFUSED_NAMES = [
    ("min", "max", "sum", "len"),
    ("argmin", "argmax", "min", "max"),
    ("minimum", "maximum"),
    ("sum", "mean", "prod", "cumsum"),
    ("any", "all"),
    ("floor", "ceil", "round"),
    ("zeros", "ones"),
    ("log", "log2", "exp"),
    ("append", "extend", "remove"),
    ("pop", "remove"),
    ("index", "count"),
    ("sort", "reverse"),
    ("keys", "values", "items"),
    ("list", "tuple", "set", "sorted"),
    ("int", "float", "round"),
]


def parts_of(node: ast.AST) -> Iterator[ast.expr]:
    """Yield the expressions directly within a node."""
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.expr):
            yield part
        else:  # such as a keyword argument, or the `for` of a comprehension
            yield from parts_of(part)


def operands_of(node: ast.expr) -> list[ast.expr]:
    """Return the parts that could stand for the whole."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner), args=args):
            return [owner, *args[:1]]
        case ast.Call(args=args):
            return args[:1]
        case ast.Subscript(value=value, slice=index):
            return [value, index]
        case ast.BinOp() | ast.BoolOp() | ast.UnaryOp() | ast.IfExp() | ast.Attribute():
            return list(parts_of(node))
        case ast.List(elts=[only]) | ast.Tuple(elts=[only]):
            return [only]
    return []


def _changed(node: Any, **fields: object) -> Any:
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def with_other_operators(node: Any) -> Iterator[Any]:
    """Yield the node with one of its operators changed."""
    operators = node.ops if isinstance(node, ast.Compare) else [node.op]
    for position, operator in enumerate(operators):
        for kind in _alternatives(type(operator), _OPERATORS):
            others = [*operators[:position], kind(), *operators[position + 1 :]]
            yield _changed(node, ops=others, op=others[0])


def _alternatives(item: Any, groups: list[Any]) -> list[Any]:
    others = (other for group in groups if item in group for other in group if other != item)
    return list(dict.fromkeys(others))


def spelt_like(name: str, names: set[str]) -> list[str]:
    """Return the names that `name` may be a misspelling of."""
    return difflib.get_close_matches(name, sorted(names))


def slips(node: ast.expr) -> list[str]:
    """Return the expression with one operator, number or name changed, or two parts swapped."""
    others: list[ast.AST] = []
    match node:
        case ast.Constant(bool(value)):
            return [str(not value)]
        case ast.Constant(int(value) | float(value)):
            return list(dict.fromkeys(map(repr, (value + 1, value - 1, -value, 0, 1))))
        case ast.Name(name):
            return _alternatives(name, _CONFUSED_NAMES)
        case ast.Attribute(attr=name):
            others = [_changed(node, attr=new) for new in _alternatives(name, _CONFUSED_NAMES)]
        case ast.Compare() | ast.BoolOp():
            others = list(with_other_operators(node))
        case ast.BinOp(left=left, right=right):
            others = [*with_other_operators(node), _changed(node, left=right, right=left)]
        case ast.Subscript(slice=ast.Tuple(elts=[row, column]) as index):
            others = [_changed(node, slice=_changed(index, elts=[column, row]))]
        case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper) as index):
            bounds = [(upper, lower), (None, upper), (lower, None)]
            others = [_changed(node, slice=_changed(index, lower=a, upper=b)) for a, b in bounds]
        case ast.Subscript(value=value, slice=index):
            others = [ast.Call(value, [index], [])]
        case ast.Tuple(elts=[first, second]):
            others = [_changed(node, elts=[second, first])]
        case ast.Call():
            others = list(_other_calls(node))
    return [ast.unparse(other) for other in others]


def _other_calls(call: ast.Call) -> Iterator[ast.AST]:
    args, keywords = call.args, call.keywords
    for i in range(len(args) - 1):
        yield _changed(call, args=[*args[:i], args[i + 1], args[i], *args[i + 2 :]])
    for keyword in keywords:
        yield _changed(call, keywords=[other for other in keywords if other is not keyword])
    if args:
        yield _changed(call, args=args[:-1])
    if len(args) == 1 and not keywords:
        yield ast.Subscript(call.func, args[0], ast.Load())
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    missing: list[tuple[str, Any]] = []
    if name in ("sort", "sorted"):
        missing = [("reverse", True)]
    elif name in ("sum", "mean", "min", "max", "argmin", "argmax"):
        missing = [("axis", 0), ("axis", 1), ("keepdims", True)]
    for word, value in missing:
        yield _changed(call, keywords=[*keywords, ast.keyword(word, ast.Constant(value))])
