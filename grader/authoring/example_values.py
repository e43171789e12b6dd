"""Turn a value that a docstring shows into a comparison that is fair to every form of it."""

import ast

_PRINTED_DECIMALS = 1e-8  # NumPy rounds the cells of an array when it shows them


def comparison_with(actual: ast.expr, shown: str) -> str | None:
    """Return the call that expects of `actual` the value that a session showed as `shown`."""
    try:
        tree = ast.parse(shown.strip(), mode="eval").body
        literal = _literal(tree)
    except (SyntaxError, ValueError):
        return None
    rounded = "array(" in shown and "." in shown and "e-" not in shown
    tolerances = [_PRINTED_DECIMALS] if rounded else []
    arguments = [ast.unparse(_unwrapped(actual, tolerances)), literal]
    if tolerances:
        arguments.append(f"abs={max(tolerances):.2g}")
    return f"assert_matches({', '.join(arguments)})"


def _literal(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Name("array") | ast.Attribute(ast.Name("np")), [inner]):
            return _literal(inner)
        case ast.Attribute(ast.Name("np"), "True_" | "False_" as truth):
            return truth[:-1]
        case ast.Name("nan" | "inf" as word):
            return f"float({word!r})"
        case ast.UnaryOp(ast.USub(), operand):
            return f"-{_literal(operand)}"
        case ast.List(items):
            return f"[{', '.join(map(_literal, items))}]"
        case ast.Tuple(items):
            inside = ", ".join(map(_literal, items))
            return f"({inside},)" if len(items) == 1 else f"({inside})"
        case ast.Dict(keys, values):
            pairs = zip(filter(None, keys), values, strict=True)
            return f"{{{', '.join(f'{_literal(k)}: {_literal(v)}' for k, v in pairs)}}}"
    value = ast.literal_eval(node)
    if value is ... or isinstance(value, complex):
        raise ValueError
    return ast.unparse(node)


def _unwrapped(node: ast.expr, tolerances: list[float]) -> ast.expr:
    """Drop what only tidies a value for show, such as `.tolist()`, which a right list lacks.

    Rounding becomes an entry in `tolerances`.
    """
    match node:
        case ast.Call(ast.Attribute(inner, "tolist" | "item"), [], []) | ast.Call(
            ast.Name("float"), [ast.Call() | ast.Subscript() | ast.Name() as inner], []
        ):
            return _unwrapped(inner, tolerances)
        case ast.Call(
            ast.Name("round") | ast.Attribute(ast.Name("np"), "round"),
            [inner, ast.Constant(int(places))],
            [],
        ) | ast.Call(ast.Attribute(inner, "round"), [ast.Constant(int(places))], []) if (
            ast.unparse(inner) != "np"
        ):
            tolerances.append(0.51 * 10**-places)  # a half may have been rounded either way
            return _unwrapped(inner, tolerances)
        case ast.Tuple(items) | ast.List(items):
            node.elts = [_unwrapped(item, tolerances) for item in items]
        case ast.ListComp(item):
            node.elt = _unwrapped(item, tolerances)
    return node
