"""Make a docstring's example fit for a test: fair to every form of an answer, and easy to read."""

import ast

_WIDEST = 96  # within a test's body


def unwrapped(node: ast.expr, tolerances: list[float]) -> ast.expr:
    """Drop what only tidies a value for show, such as `.tolist()`, which a right list lacks.

    Rounding becomes an entry in `tolerances`.
    """
    match node:
        case ast.Call(ast.Attribute(inner, "tolist" | "item"), [], []) | ast.Call(
            ast.Name("float"), [ast.Call() | ast.Subscript() | ast.Name() as inner], []
        ):
            return unwrapped(inner, tolerances)
        case ast.Call(
            ast.Name("round") | ast.Attribute(ast.Name("np"), "round"),
            [inner, ast.Constant(int(places))],
            [],
        ) | ast.Call(ast.Attribute(inner, "round"), [ast.Constant(int(places))], []) if (
            ast.unparse(inner) != "np"
        ):
            tolerances.append(0.51 * 10**-places)  # a half may have been rounded either way
            return unwrapped(inner, tolerances)
        case ast.Tuple(items) | ast.List(items):
            node.elts = [unwrapped(item, tolerances) for item in items]
        case ast.ListComp(item):
            node.elt = unwrapped(item, tolerances)
    return node


def import_line(module: str, names: list[str]) -> str:
    """Return the statement that imports `names`."""
    line = f"from {module} import {', '.join(names)}"
    broken = [f"from {module} import (", *(f"    {name}," for name in names), ")"]
    return line if len(line) <= _WIDEST else "\n".join(broken)


def laid_out(statement: ast.stmt) -> str:
    """Return a statement's source, with long calls and lists broken over several lines."""
    text = ast.unparse(statement)
    if not isinstance(statement, ast.Expr | ast.Assign):
        return text
    start = text.removesuffix(ast.unparse(statement.value))
    return "\n".join(_lines(start, statement.value, "")) if len(text) > _WIDEST else text


def _lines(start: str, node: ast.expr | ast.keyword, end: str) -> list[str]:
    whole = start + ast.unparse(node) + end
    if len(whole) <= _WIDEST:
        return [whole]
    parts: list[ast.expr | ast.keyword]
    match node:
        case ast.Call(ast.Name() | ast.Attribute() as function, arguments, keywords):
            opening, closing, parts = f"{ast.unparse(function)}(", ")", [*arguments, *keywords]
        case ast.List(items) | ast.Tuple(items):
            opening, closing = ("[", "]") if isinstance(node, ast.List) else ("(", ")")
            parts = [*items]
        case _:
            return [whole]
    margin = start.removesuffix(start.lstrip())
    inside = [line for part in parts for line in _lines(f"{margin}    ", part, ",")]
    return [start + opening, *inside, margin + closing + end]
