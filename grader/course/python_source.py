"""Read Python source without running it. This imports only the standard library."""

import ast
from collections.abc import Iterable, Iterator


def all_nodes(source: str) -> list[ast.AST]:
    """Return every node of a file's syntax tree, and none if it is not valid Python."""
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return []


def imported_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the dotted names that the nodes import.

    `from a import b` gives `a` and `a.b`. A relative import keeps its dots, as in `..a`.
    """
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (node.module or "")
            if node.module:
                yield origin
                origin += "."
            yield from (origin + alias.name for alias in node.names)


def strings_in(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the string constants among the nodes."""
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}
