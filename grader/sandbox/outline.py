"""What can be told of a student's statements without running them."""

import ast
import types
from collections.abc import Iterator


def is_untouched(statement: ast.stmt) -> bool:
    """Say whether a function, or every method of a class, is still as the stub left it."""
    if isinstance(statement, ast.ClassDef):
        methods = [part for part in statement.body if isinstance(part, ast.FunctionDef)]
        return bool(methods) and all(map(is_untouched, methods))
    return isinstance(statement, ast.FunctionDef) and all(map(_is_placeholder, statement.body))


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
    return False


def names_used(code: types.CodeType) -> set[str]:
    """Return the global and attribute names that compiled code mentions."""
    inner = (names_used(part) for part in code.co_consts if isinstance(part, types.CodeType))
    return set(code.co_names).union(*inner)


def one_import_each(statement: ast.stmt) -> Iterator[ast.stmt]:
    """Split `import a, b`, so that one name that fails does not take the others along."""
    if not isinstance(statement, ast.Import | ast.ImportFrom) or len(statement.names) == 1:
        yield statement
        return
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            yield ast.copy_location(ast.Import([alias]), statement)
        else:
            single = ast.ImportFrom(statement.module, [alias], statement.level)
            yield ast.copy_location(single, statement)


def is_needed_by_definitions(statement: ast.stmt, statements: list[ast.stmt]) -> bool:
    """Say whether a statement defines, imports, or sets a name that a function reads."""
    definitions = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
    if any(isinstance(node, definitions) for node in ast.walk(statement)):
        return True
    read = {
        node.id
        for other in statements
        if isinstance(other, definitions)
        for node in ast.walk(other)
        if isinstance(node, ast.Name)
    }
    return isinstance(statement, ast.Assign | ast.AnnAssign) and any(
        isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in read
        for node in ast.walk(statement)
    )


def is_within_try(line: int, statements: list[ast.stmt]) -> bool:
    """Say whether a line lies in the guarded part of a `try` that has a handler."""
    return any(
        isinstance(node, ast.Try)
        and node.handlers
        and node.lineno <= line < node.handlers[0].lineno
        for statement in statements
        if statement.lineno <= line <= (statement.end_lineno or line)
        for node in ast.walk(statement)
    )


def bodiless_function(statement: object) -> str | None:
    """Return the name of a function that has a docstring and nothing else."""
    match statement:
        case ast.FunctionDef(name, body=[ast.Expr(ast.Constant(str()))]):
            return name
    return None


def guarded_imports(statement: ast.stmt) -> list[ast.Import | ast.ImportFrom]:
    """Return the imports at the top of a `try`, one for each name."""
    body = statement.body if isinstance(statement, ast.Try) else []
    singles = (single for part in body for single in one_import_each(part))
    return [single for single in singles if isinstance(single, ast.Import | ast.ImportFrom)]


def bound_name(single: ast.Import | ast.ImportFrom) -> str:
    """Return the name that an import of one thing defines."""
    return single.names[0].asname or single.names[0].name.partition(".")[0]


def hiding_line(name: str, statements: list[ast.stmt]) -> int | None:
    """Return where script code assigns `name`, provided that some function calls `name`."""
    called, line = False, None
    for statement in statements:
        is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        for node in ast.walk(statement):
            match node:
                case ast.Call(ast.Name(found)) if found == name and is_definition:
                    called = True
                case ast.Name(found, ast.Store()) if found == name and not is_definition:
                    line = line or node.lineno
    return line if called else None
