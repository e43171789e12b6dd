"""What counts as a secret, and how to tell that a text holds one, even reformatted."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from grader.course.assignment import Assignment
from grader.course.inventory import alternative_files, secret_files, suite_files
from grader.course.python_source import FunctionNode, body_of, functions_in, parse_text, shape_of
from grader.errors import InputError
from grader.files.text import read_text
from grader.verify.flaws import in_course

# Brackets, commas, quotes and comment or quotation marks are dropped: copying changes them.
_WORD = re.compile(r"\w+|[-+*/%@&|^~<=!\[]")
_MOST_OF_IT = 0.6
_TELLING_WORDS = 6  # a solution shorter than this could be written by chance
_LONG_WORDS = 10  # and one longer than this is known even under other names


class Secret(NamedTuple):
    """Code that students must not see."""

    what: str
    statements: list[str]  # each as `words_of` gives it
    beside: str = ""  # words that must be there too, when the code alone is commonplace
    shape: str = ""

    def is_in(self, words: str, shapes: Sequence[str]) -> bool:
        """Say whether a text, given by its words and its functions' shapes, holds most of this."""
        found = sum(len(statement) for statement in self.statements if statement in words)
        whole = sum(map(len, self.statements))
        return (found > _MOST_OF_IT * whole and self.beside in words) or self.shape in shapes


def words_of(text: str) -> str:
    """Return the words and operators of `text`, with a space on either side of each."""
    return f" {' '.join(_WORD.findall(text))} "


@functools.lru_cache(maxsize=256)  # each assignment is searched for the whole course's secrets
def functions_of(source: str) -> dict[str, tuple[FunctionNode, list[str], str]]:
    """Return each function in `source` with its statements and its shape."""
    parsed = parse_text(source)
    functions = functions_in(parsed.tree) if parsed else {}
    lines = [line.encode() for line in source.split("\n")]
    return {name: (f, _statements(f, lines), shape_of(f)) for name, f in functions.items()}


def _statements(function: FunctionNode, lines: list[bytes]) -> list[str]:
    found = []
    for node in (inner for statement in body_of(function) for inner in ast.walk(statement)):
        match node:
            case ast.If(part) | ast.While(part) | ast.For(_, part):
                found.append(words_of(source_of(part, lines)))
            case ast.Pass() | ast.Raise() | ast.Import() | ast.ImportFrom():
                pass
            case ast.stmt() if not hasattr(node, "body") and not hasattr(node, "cases"):
                found.append(words_of(source_of(node, lines)))
    return found


def source_of(node: ast.expr | ast.stmt, lines: list[bytes]) -> str:
    """Return the text of a node, from its file's lines."""
    own = lines[node.lineno - 1 : node.end_lineno]
    own[-1] = own[-1][: node.end_col_offset]
    return b"\n".join(own)[node.col_offset :].decode()


def secrets_of(assignment: Assignment) -> Iterator[Secret]:
    """Yield the secret code under the assignment's `solutions/`."""
    assert assignment.solutions
    tests = suite_files(assignment.solutions)
    given = {
        name: statements
        for module in (*assignment.modules, *assignment.config.support)
        for name, (_, statements, _) in _read(assignment.folder / f"{module}.py").items()
    }
    alternatives = alternative_files(assignment).values()
    for path in sorted([*secret_files(assignment).values(), *alternatives]):
        if path.suffix != ".py":
            continue
        file, functions = in_course(assignment, path), _read(path)
        solves = path.stem in assignment.modules or path in alternatives
        if path in tests:
            default = assignment.config.default_visibility
            functions = {n: f for n, f in functions.items() if not _is_visible(f[0], default)}
        elif not solves and path.stem not in assignment.config.support:
            everything = [line for _, statements, _ in functions.values() for line in statements]
            # `new --public` gives students the part of a helper that their tests use.
            part = assignment.folder / path.relative_to(assignment.solutions)
            is_adopted = (assignment.folder / "adopted.yaml").is_file()
            is_shared = is_adopted and part.is_file() and part.read_bytes() != path.read_bytes()
            if _length(everything) >= 3 * _LONG_WORDS and path.stem != "practice" and not is_shared:
                yield Secret(f"most of {file}", everything)
        for name, (function, statements, shape) in functions.items():
            what, header = f"{name} from {file}", f" def {function.name} "
            if solves:
                own = [
                    statement for statement in statements if statement not in given.get(name, ())
                ]
                if _length(own) >= _LONG_WORDS and own == statements:
                    yield Secret(what, own, shape=shape)
                elif _length(own) >= _TELLING_WORDS and name in given:
                    yield Secret(what, own)
                elif _length(own) > 2 and name in given:
                    yield Secret(what, own, header)
            elif function.name.startswith("test") if path in tests else _is_marked(function):
                yield Secret(what, statements, header)


def _read(path: Path) -> dict[str, tuple[FunctionNode, list[str], str]]:
    try:
        return functions_of(read_text(path))
    except InputError:  # the other checks report that
        return {}


def _length(statements: list[str]) -> int:
    return sum(len(statement.split()) for statement in statements)


def _is_marked(function: FunctionNode) -> bool:
    return any("misconception(" in ast.unparse(mark) for mark in function.decorator_list)


def _is_visible(function: FunctionNode, default: str) -> bool:
    marks = [text for text in map(ast.unparse, function.decorator_list) if "visibility(" in text]
    return "'visible'" in marks[0] if marks else default == "visible"
