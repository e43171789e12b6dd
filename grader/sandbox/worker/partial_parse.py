"""Parse a file so that a syntax error costs only the top-level statement that holds it.

A file that does not parse is cut at each line where a top-level statement could begin. A piece
grows while Python says that it is merely unfinished, as with an open bracket. If it never parses,
it is given up as far as the next `def`, `class`, `import` or assignment at the margin.
"""

import ast
import re
import warnings
from typing import NamedTuple

_DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")
_FRESH_START = re.compile(r"(?:async\s+def|def|class|import|from)\s|@|try:|[A-Za-z_]\w*\s*=[^=]")
_CONTINUATION = re.compile(r"(?:else|elif|except|finally)\b|[\s#)\]}]|$")
# Words of Python's own messages. The tests of damaged files fail if these change.
_STILL_OPEN = ("never closed", "unterminated triple", "unexpected EOF", "expected 'except'")
_QUOTES = ("'''", '"""')
_MOST_TRIES = 200


class Unparsed(NamedTuple):
    """Lines that are not Python."""

    line: int
    message: str
    names: list[str]  # what they would have defined


def parse_statements(source: str) -> list[ast.stmt | Unparsed]:
    """Return the file's top-level statements in order, with each broken one in its place."""
    whole = _parse(source, 0)
    if isinstance(whole, list):
        return [*whole]
    lines = source.split("\n")
    found: list[ast.stmt | Unparsed] = []
    start = 0
    while start < len(lines):
        statements, start = _next_statement(lines, start)
        found.extend(statements)
    return found


def _parse(text: str, offset: int) -> list[ast.stmt] | SyntaxError:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Padding keeps the line numbers right, also those inside an error's message.
            return ast.parse("\n" * offset + text).body
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("this code is too deeply nested, or is not text")


def _next_statement(lines: list[str], start: int) -> tuple[list[ast.stmt | Unparsed], int]:
    end = start
    for _ in range(_MOST_TRIES):
        end = _next_boundary(lines, end)
        parsed = _parse("\n".join(lines[start:end]), start)
        if isinstance(parsed, list):
            return [*parsed], end
        if end == len(lines) or not any(sign in parsed.msg for sign in _STILL_OPEN):
            break
    return _salvage(lines, start)


def _next_boundary(lines: list[str], index: int) -> int:
    """Return the next line at which a top-level statement could begin."""
    decorated = lines[index].startswith("@")
    for index in range(index + 1, len(lines)):  # noqa: B020
        decorated = decorated and not _DEFINITION.match(lines[index - 1].lstrip())
        if _CONTINUATION.match(lines[index]) or lines[index - 1].endswith("\\"):
            continue
        if not decorated:
            return index
        decorated = lines[index].startswith("@")
    return len(lines)


def _starts_afresh(lines: list[str], start: int, index: int) -> bool:
    quotes = lines[index][:3]
    if quotes in _QUOTES:  # it opens a block of commented-out code, or closes a docstring
        return sum(line.count(quotes) for line in lines[start:index]) % 2 == 0
    return bool(_FRESH_START.match(lines[index]))


def _has_body(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef | ast.ClassDef)


def _salvage(lines: list[str], start: int) -> tuple[list[ast.stmt | Unparsed], int]:
    quotes, end = lines[start][:3], start
    if quotes in _QUOTES and lines[start].count(quotes) == 1:
        end = next((i for i in range(start + 1, len(lines)) if quotes in lines[i]), start)
    end = _next_boundary(lines, end)
    while end < len(lines) and not _starts_afresh(lines, start, end):
        end = _next_boundary(lines, end)
    error = _parse("\n".join(lines[start:end]), start)
    if isinstance(error, list):
        return [*error], end
    line = min(max(error.lineno or 0, start + 1), end)
    message = f"{type(error).__name__}: {error.msg}"
    # A stray indent makes a statement look like part of the sound one above it.
    if isinstance(error, IndentationError) and line - 1 > start:
        earlier = _parse("\n".join(lines[start : line - 1]), start)
        stray = _DEFINITION.match(lines[line - 1].lstrip())
        if isinstance(earlier, list) and (stray or not any(map(_has_body, earlier))):
            return [*earlier, Unparsed(line, message, [stray[1]] if stray else [])], end
    names = [found[1] for text in lines[start:end] if (found := _DEFINITION.match(text))]
    return [Unparsed(line, message, names)], end
