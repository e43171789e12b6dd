"""Read the course's Python files without running them."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grader.course.assignment import Assignment
from grader.errors import InputError
from grader.files.text import read_text

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(path: Path) -> ast.Module:
    """Return a file's syntax tree."""
    try:
        return ast.parse(read_text(path))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. Mend that line.") from None


def solution_file(assignment: Assignment, name: str) -> Path:
    """Return the path of a file or folder among the assignment's secrets."""
    assert assignment.solutions
    return assignment.solutions / name


def functions_in(parent: ast.Module | ast.ClassDef) -> dict[str, Function]:
    """Return the top-level functions, and the methods as `Class.method`."""
    found: dict[str, Function] = {}
    for node in parent.body:
        if isinstance(node, Function):
            found[node.name] = node
        elif isinstance(node, ast.ClassDef):
            found |= {f"{node.name}.{name}": f for name, f in functions_in(node).items()}
    return found


def body_of(function: Function) -> list[ast.stmt]:
    """Return a function's statements without its docstring."""
    return function.body[ast.get_docstring(function) is not None :]


def shape_of(function: Function) -> str:
    """Return text that two functions share if they differ only in local names and in layout."""
    nodes = [node for statement in body_of(function) for node in ast.walk(statement)]
    arguments = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    assigned = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    own = {name: number for number, name in enumerate(dict.fromkeys(arguments + assigned))}

    def outline(node: ast.AST) -> object:
        if isinstance(node, ast.Name):
            return own.get(node.id, node.id)
        fields = (value for _, value in ast.iter_fields(node) if not isinstance(value, ast.AST))
        return type(node).__name__, [len(v) if isinstance(v, list) else v for v in fields]

    return repr([outline(node) for node in nodes])


def given_functions(assignment: Assignment, module: str) -> dict[str, Function]:
    """Return the functions that the stub has just as the reference does."""
    stub = functions_in(parse(assignment.folder / f"{module}.py"))
    reference = functions_in(parse(solution_file(assignment, f"{module}.py")))
    return {
        name: function
        for name, function in stub.items()
        if name in reference and shape_of(function) == shape_of(reference[name])
    }


def imported_by(tree: ast.AST) -> Iterator[str]:
    """Yield the modules that a file imports, anywhere in it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
