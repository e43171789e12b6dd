"""Read an instructor's Python files, and see what they import and name, without running them."""

import ast
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from grader.errors import InputError
from grader.files.folders import read_folder
from grader.files.text import decode, read_bytes, read_text


class Source(NamedTuple):
    """One Python file."""

    text: str
    tree: ast.Module


def read_solution(path: Path) -> Source:
    """Return a solution file, or say what is wrong with it."""
    if path.suffix.lower() != ".py" and path.exists():
        raise InputError(f"{path} is not a .py file. Give the solution as a plain Python file.")
    text = read_text(path)
    try:
        return Source(text, ast.parse(text))
    except SyntaxError as error:
        raise InputError(
            f"{path}, line {error.lineno}: {error.msg}. Mend the solution, then try again."
        ) from None


def python_files(files: Mapping[str, bytes]) -> dict[str, Source]:
    """Return those of `files` that are valid Python."""
    found = {}
    for name, data in files.items():
        if name.endswith(".py") and (text := decode(data)) is not None:
            try:
                found[name] = Source(text, ast.parse(text))
            except SyntaxError:
                continue  # if anything imports it, running the tests says so
    return found


def is_main_guard(node: ast.AST) -> bool:
    """Say whether a statement is `if __name__ == "__main__":`."""
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def _walk(tree: ast.Module) -> Iterator[ast.AST]:
    """Walk what can run when the file is imported."""
    return (node for part in tree.body if not is_main_guard(part) for node in ast.walk(part))


def bound_names(node: ast.stmt) -> list[str]:
    """Return the names that a definition, an import or an assignment binds."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (part for target in targets for part in ast.walk(target))
            return [n.id for n in names if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
    return []


def imported_paths(sources: Iterable[Source]) -> set[str]:
    """Return the dotted names that the files import; `from a import b` gives `a` and `a.b`."""
    found = set()
    for node in (node for source in sources for node in _walk(source.tree)):
        match node:
            case ast.Import(aliases):
                found |= {alias.name for alias in aliases}
            case ast.ImportFrom(str(module), aliases, 0):
                found |= {module, *(f"{module}.{alias.name}" for alias in aliases)}
    return found


def imported_packages(sources: Iterable[Source]) -> set[str]:
    """Return the top-level names that the files import."""
    return {path.partition(".")[0] for path in imported_paths(sources)}


def strings_in(tree: ast.Module) -> set[str]:
    """Return the file's string constants."""
    constants = (node.value for node in _walk(tree) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def words_in(sources: Iterable[Source]) -> set[str]:
    """Return the names that the files could be asking of another module."""
    found = set()
    for source in sources:
        names = [node for node in _walk(source.tree) if isinstance(node, ast.Name)]
        assigned = {name.id for name in names if type(name.ctx) is ast.Store}
        imports = (node for node in _walk(source.tree) if isinstance(node, ast.Import))
        assigned.update(*map(bound_names, imports))
        found |= {name.id for name in names} - assigned
        found |= {node.attr for node in _walk(source.tree) if isinstance(node, ast.Attribute)}
        found |= strings_in(source.tree)
        found |= {path.rpartition(".")[2] for path in imported_paths([source]) if "." in path}
    return found


def files_of_module(module: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the Python files of a top-level module or package."""
    if f"{module}.py" in files:
        return {f"{module}.py": files[f"{module}.py"]}
    return {n: data for n, data in files.items() if n.startswith(f"{module}/") and n[-3:] == ".py"}


def files_beside(path: Path, source: Source, skip: Collection[str]) -> dict[str, bytes]:
    """Return the modules beside a solution that it imports, and the files that these all name."""
    found: dict[str, bytes] = {}
    folder, waiting, seen = path.parent, [source], {*skip, path.stem}
    while waiting:
        current = waiting.pop()
        for module in sorted(imported_packages([current]) - seen):
            seen.add(module)
            if (file := folder / f"{module}.py").is_file():
                code = {file.name: read_bytes(file)}
            else:
                tree = read_folder(folder / module)
                code = files_of_module(module, {f"{module}/{n}": data for n, data in tree.items()})
            found |= code
            waiting += python_files(code).values()
        for name in sorted(map(os.path.normpath, strings_in(current.tree))):
            inside = not os.path.isabs(name) and not name.startswith(".") and ":" not in name
            if inside and not name.endswith(".py") and os.path.isfile(folder / name):
                found[Path(name).as_posix()] = read_bytes(folder / name)
    return found
