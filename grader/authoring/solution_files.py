"""Read the solution that `new` is given, and the files beside it that it needs."""

import ast
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from grader.authoring.stubs import DerivedStub
from grader.course.python_files import parse_file, python_among
from grader.course.python_source import (
    ParsedFile,
    imported_packages,
    nodes_when_imported,
    strings_in,
)
from grader.errors import InputError
from grader.files.folders import read_folder
from grader.files.text import read_bytes, read_text
from grader.intake.entries import Unreadable
from grader.intake.notebooks import joined, python_cells
from grader.intake.sources import MOST_PYTHON


def read_solution(path: Path) -> ParsedFile:
    """Return a Python file or a notebook's code, or say what is wrong with it."""
    if path.suffix.lower() == ".ipynb":
        return _read_notebook(path)
    if path.suffix.lower() != ".py" and path.exists():
        raise InputError(f"{path} is not a .py file. Give a plain Python file or a notebook.")
    return parse_file(path)


def _read_notebook(path: Path) -> ParsedFile:
    try:
        cells = python_cells(read_text(path), str(path), MOST_PYTHON)
    except Unreadable as problem:
        raise InputError(str(problem)) from None
    text, starts = joined([cell for cell in cells if not cell.file])
    try:
        return ParsedFile(text, ast.parse(text))
    except SyntaxError as error:
        first, cell = max((s for s in starts if s[0] <= (error.lineno or 1)), default=(1, 1))
        raise InputError(
            f"{path}, cell {cell}, line {(error.lineno or 1) - first + 1}: {error.msg}. "
            "Fix that cell, then try again."
        ) from None


def own_stubs(paths: Sequence[Path], modules: Sequence[str]) -> dict[str, DerivedStub]:
    """Return the instructor's starter code, by module. A lone file may have any name."""
    stubs = {}
    for path in paths:
        module = modules[0] if len(paths) == len(modules) == 1 else path.stem
        if module not in modules:
            raise InputError(
                f"--stub {path}: no solution is called {module}. Name each stub as its solution."
            )
        stubs[module] = DerivedStub(read_solution(path).text, [], [])
    return stubs


def files_of_module(module: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the Python files of a top-level module or package."""
    if f"{module}.py" in files:
        return {f"{module}.py": files[f"{module}.py"]}
    return {
        n: data for n, data in files.items() if n.startswith(f"{module}/") and n.endswith(".py")
    }


def files_beside(path: Path, source: ParsedFile, skip: Collection[str]) -> dict[str, bytes]:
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
            waiting += python_among(code).values()
        for name in sorted(map(os.path.normpath, strings_in(nodes_when_imported([current])))):
            inside = not os.path.isabs(name) and not name.startswith(".") and ":" not in name
            if inside and not name.endswith(".py") and os.path.isfile(folder / name):
                found[Path(name).as_posix()] = read_bytes(folder / name)
    return found
