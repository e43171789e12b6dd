"""Tell which of the stub's functions a file has written.

This reads lines and not a syntax tree, because a file with a syntax error is still work.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from grader.text import one_line

# A comment or a string. One that is never closed ends with its line or with the file.
_COMMENT_OR_STRING = re.compile(
    r"""\#[^\n]*
      | ('''|\"\"\")(?:\\.|[^\\])*?(?:\1|\\?\Z)
      | (['"])(?:\\.|[^\\\n])*?(?:\2|(?=\n)|\\?\Z)
    """,
    re.VERBOSE | re.DOTALL,
)
_BRACKET = re.compile(r"[()\[\]{}]")
_DEFINITION = re.compile(r"(?:async +)?(def|class) +(\w+)")
_ASSIGNMENT = re.compile(r"(\w+) *(?::[^=]*)?= *[A-Za-z_(]")  # of what may be a function
_IMPORT = re.compile(r"from +([\w.]+) +import\b(.*)")
_DOCSTRING = re.compile(r'[rRuU]?"\d+"')
_PLACEHOLDER = re.compile(r"pass|\.\.\.|return(None|NotImplemented)?|raiseNotImplemented.*")
_DUMMY_VALUE = re.compile(r"return(-?[\d.]+|False|True|\[\]|\{\})|[\w.,]+=(None|\.\.\.)")
_MOST_IMPORTS = 100

# Gives a module's code by its name: "" for a library, and None for a module of the assignment.
ModuleReader = Callable[[str], str | None]


class _Statement(NamedTuple):
    """One statement, as `without_text` leaves it."""

    start: int  # its first line, from 0
    end: int  # one past its last line
    indent: int
    text: str


class _Binding(NamedTuple):
    """A definition, assignment or import that gives a name its value."""

    name: str
    lines: range
    bodies: dict[str, list[str]]  # of the function, or of each `Class.method`


def quoted_texts(code: str) -> list[str]:
    """Return the string literals, with their quotes."""
    return [found[0] for found in _COMMENT_OR_STRING.finditer(code) if found[0][0] != "#"]


def without_text(code: str) -> str:
    """Return `code` without comments, and with a checksum in place of each string."""
    return _COMMENT_OR_STRING.sub(_masked, code)


@lru_cache(maxsize=2)  # each file is asked several questions in a row
def _statements(code: str) -> list[_Statement]:
    """Return the statements at every depth, leaving out docstrings."""
    lines = without_text(code).split("\n")
    found, start, depth = [], 0, 0
    for end, line in enumerate(lines, start=1):
        for bracket in _BRACKET.findall(line):
            depth += 1 if bracket in "([{" else -1
        goes_on = depth > 0 or line.endswith("\\")
        # A bracket that is never closed must not hide the next function.
        if goes_on and end < len(lines) and not _DEFINITION.match(lines[end].lstrip()):
            continue
        text = " ".join(part.removesuffix("\\") for part in lines[start:end]).expandtabs()
        words = one_line(text)
        if words and not _DOCSTRING.fullmatch(words):
            found.append(_Statement(start, end, len(text) - len(text.lstrip()), words))
        start, depth = end, 0
    return found


def _masked(found: re.Match[str]) -> str:
    if found[0].startswith("#"):
        return ""
    checksum = zlib.crc32(found[0].strip("'\"").encode())
    return f'"{checksum}"' + "\\\n" * found[0].count("\n")


def _blocks(found: list[_Statement]) -> Iterator[list[_Statement]]:
    """Yield each definition with its decorators and body, and each assignment."""
    index = 0
    while index < len(found):
        start = index
        while found[index].text.startswith("@") and index + 1 < len(found):
            index += 1
        head, index = found[index], index + 1
        if _DEFINITION.match(head.text):
            while index < len(found) and found[index].indent > head.indent:
                index += 1
            yield found[start:index]
        elif _ASSIGNMENT.match(head.text):
            yield [head]


def _bindings(found: list[_Statement], *, in_class: bool = False) -> Iterator[_Binding]:
    for block in _blocks(found):
        lines = range(block[0].start, block[-1].end)
        undecorated = next((i for i, s in enumerate(block) if not s.text.startswith("@")), 0)
        head, *body = block[undecorated:]
        if assignment := _ASSIGNMENT.match(head.text):
            # `risk = risk(table)` tries the function out, and does not write it.
            if assignment[1] not in re.findall(r"(?<![\w.])(\w+)\(", head.text):
                yield _Binding(assignment[1], lines, {assignment[1]: [head.text]})
        elif definition := _DEFINITION.match(head.text):
            kind, name = definition.groups()
            members = _bindings(body, in_class=True) if kind == "class" and not in_class else ()
            bodies = {f"{name}.{member.name}": member.bodies[member.name] for member in members}
            texts = [_after_signature(head.text), *(statement.text for statement in body)]
            own = [text.replace(" ", "") for text in texts if text]
            yield _Binding(name, lines, bodies or {name: own})


def _after_signature(text: str) -> str:
    """Return the body of a definition that stands on one line."""
    depth = 0
    for index, sign in enumerate(text):
        depth += (sign in "([{") - (sign in ")]}")
        if sign == ":" and depth == 0:
            return text[index + 1 :].strip()
    return ""


class StubOutline:
    """A module as it was handed out, to compare students' files with."""

    def __init__(self, code: str) -> None:
        found = _statements(code)
        self._code = _without_imports(found)
        definitions = [_DEFINITION.match(s.text) for s in found if not s.indent]
        self.names = {definition[2] for definition in definitions if definition}
        self._bodies = {
            name: body
            for binding in _bindings(found)
            if binding.name in self.names
            for name, body in binding.bodies.items()
        }
        # A function that the stub provides is no task, unless the task is to improve given code.
        self._tasks = {n for n, body in self._bodies.items() if _has_gap(body)} or {*self._bodies}

    def is_half_defined_in(self, code: str) -> bool:
        """Say whether `code` defines at least half of the stub's public functions and classes."""
        public = {name for name in self.names if not name.startswith("_")}
        defined = public.intersection(re.findall(r"(?m)^(?:def|class) +(\w+)", code))
        return bool(defined) and 2 * len(defined) >= len(public)

    def is_changed_in(self, code: str) -> bool:
        """Say whether `code` differs in more than comments, docstrings, layout and imports."""
        return _without_imports(_statements(code)) not in ([], self._code)

    def written_in(self, code: str) -> dict[str, list[str]]:
        """Return the body of each of the stub's functions and methods that `code` has written."""
        written: dict[str, list[str]] = {}
        for binding in _bindings(_statements(code)):
            written |= self._work(binding)
        return written

    def imported_in(self, code: str, helper_code: ModuleReader) -> dict[str, list[str]]:
        """Return the stub's functions and methods that `code` takes from other modules."""
        found = _statements(code)
        defined_at = {binding.name: binding.lines[0] for binding in _bindings(found)}
        imports = [(s, match) for s in found if (match := _IMPORT.match(s.text))]
        imported = {}
        for statement, match in imports[:_MOST_IMPORTS]:
            if (helper := helper_code(match[1].rpartition(".")[2])) is not None:
                listed = set(re.findall(r"\w+", helper if "*" in match[2] else match[2]))
                for name in self._tasks:
                    owner = name.partition(".")[0]
                    if owner in listed and statement.start > defined_at.get(owner, -1):
                        imported[name] = [statement.text]
        return imported

    def _work(self, binding: _Binding) -> dict[str, list[str]]:
        if binding.name not in self.names:
            return {}
        work = {
            name: body
            for name, body in binding.bodies.items()
            if body != self._bodies.get(name) and not all(map(_PLACEHOLDER.fullmatch, body))
        }
        if binding.name in work:  # a function, or a class that is made without methods of its own
            members = (name for name in self._tasks if name.partition(".")[0] == binding.name)
            return dict.fromkeys(members, work[binding.name])
        return {name: body for name, body in work.items() if name in self._tasks}

    def without_leftovers(self, code: str) -> str:
        """Blank each unwritten definition that would replace a written one above it."""
        lines, written = code.split("\n"), set()
        for binding in _bindings(_statements(code)):
            if not lines[binding.lines[0]].startswith(("def ", "async ", "class ", "@")):
                continue
            if self._work(binding):
                written.add(binding.name)
            elif binding.name in written and any(map(_has_gap, binding.bodies.values())):
                for number in binding.lines:
                    lines[number] = ""
        return "\n".join(lines)


def _has_gap(body: list[str]) -> bool:
    """Say whether a body is empty, or has a line such as `pass`, `return 0` or `total = None`."""
    return not body or any(_PLACEHOLDER.fullmatch(t) or _DUMMY_VALUE.fullmatch(t) for t in body)


def same_code(first: str, second: str) -> bool:
    """Say whether two files differ only in comments, docstrings and empty lines."""
    return [s[2:] for s in _statements(first)] == [s[2:] for s in _statements(second)]


def _without_imports(found: list[_Statement]) -> list[str]:
    return [s.text.replace(" ", "") for s in found if not s.text.startswith(("import ", "from "))]
