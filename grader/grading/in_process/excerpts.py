"""Cut a course's code down to what one test needs, without running it.

Each top-level statement, and each statement of a test class, is kept or dropped as a whole. One
that binds a name is kept if kept code mentions that name. So is one that no code mentions at all,
since it can only be there for its effect. Other tests and all comments are dropped:

    EASY = [1, 2]                        kept
    HARD = load("exam.csv")              dropped, and so the worker gets no exam.csv
    np.random.seed(0)                    kept
    def test_easy(): check(EASY)         the test
    def test_hard(): check(HARD)         dropped
"""

import ast
import copy
import re
import unittest
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.course.python_source import (
    FunctionNode,
    bound_names,
    imported_names,
    is_main_guard,
    strings_in,
)

_CALLED_BY_RUNNERS = re.compile(r"(?i)(async)?(set_?up|tear_?down)|pytest|__")
_IMPORTS_BY_STRING = {"import_module", "__import__", "run_module", "patch", "pytest_plugins"}


class TestPlace(NamedTuple):
    """Where a test was found."""

    file: str
    classes: tuple[str, ...]  # those around it, and all that they inherit from
    name: str


@dataclass(eq=False)
class Part:
    """One statement. That of a test class stands for its heading alone."""

    file: str
    node: ast.stmt
    parent: "Part | None"
    binds: set[str]
    is_test: bool  # or a test class
    mentions: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)  # in its strings, where paths fall into steps
    members: list["Part"] = field(default_factory=list)


class Excerpt(NamedTuple):
    """What one test needs."""

    parts: set[Part]
    code: dict[str, str]  # by file
    words: set[str]


def is_named(file: str, words: Collection[str], beside: str) -> bool:
    """Say whether `words` hold each step of a file's path, as seen from the file `beside`."""
    *folders, name = file.split("/")
    patterns = (word for word in words if "*" in word and re.search(r"\.\w", word))
    is_found = name in words or any(fnmatchcase(name, pattern) for pattern in patterns)
    return is_found and all(step in words or step in beside.split("/") for step in folders)


class CourseCode:
    """The Python files that a suite's tests may need."""

    def __init__(
        self, trees: Mapping[str, ast.Module], tests: Iterable[TestPlace], students: Collection[str]
    ) -> None:
        """`students` are the dotted names of the student's modules, which hide any of `trees`."""
        places = list(tests)
        self._test_classes = {place.classes[0] for place in places if place.classes}
        self._students, self._top = students, {}
        for file, tree in trees.items():
            is_test_file = any(place.file == file for place in places)
            body = [node for node in tree.body if not (is_test_file and is_main_guard(node))]
            self._top[file] = list(self._parts(file, body, None))
        self._all = [part for top in self._top.values() for part in _with_members(top)]
        self._mentioned = set().union(*(part.mentions for part in self._all))

    def definitions_of(self, test: TestPlace) -> list[Part]:
        """Return where a test is written. There is no such place if code has made it."""
        around = [
            part
            for part in self._all
            if isinstance(part.node, FunctionNode)
            and (part.parent.binds & {*test.classes} if part.parent else part.file == test.file)
        ]
        exact = [part for part in around if test.name in part.binds]
        # Libraries that expand one function into many tests add to its name.
        return exact or [part for part in around if test.name.startswith(f"{min(part.binds)}_")]

    def excerpt(self, test: TestPlace, files: Iterable[str]) -> Excerpt:
        """Return what is needed by a test, and by the Python files among `files`."""
        wanted = {*self.definitions_of(test)}
        wanted |= {part for part in self._top[test.file] if part.binds & {*test.classes}}
        needed = {test.file, *(file for file in files if file in self._top)}
        kept: set[Part] = set()
        names, words = {*test.classes[:1]}, set[str]()
        while True:
            needed |= {f"{up}/__init__.py" for f in needed for up in PurePosixPath(f).parents}
            new = [
                part
                for part in self._all
                if part not in kept
                and part.file in needed
                and (part.parent in kept or not part.parent)
                if part in wanted or part.binds & names or self._is_always_needed(part)
            ]
            if not new:
                break
            kept.update(new)
            for part in new:
                names |= part.mentions
                words |= part.words
                needed.update(*(self._files_of(dotted, part.file) for dotted in part.imports))
            scripts = words - {f"{module}.py" for module in self._students}
            needed |= {file for file in self._top if is_named(file, scripts, test.file)}
        code = {file: _text(top, kept) for file, top in self._top.items() if file in needed}
        return Excerpt(kept, code, words)

    def _is_always_needed(self, part: Part) -> bool:
        decorators = getattr(part.node, "decorator_list", ())
        return not part.is_test and (
            part.binds.isdisjoint(self._mentioned)
            or any(_CALLED_BY_RUNNERS.match(name) for name in part.binds)
            or any(part.parent and hasattr(unittest.TestCase, name) for name in part.binds)
            or any("autouse" in ast.unparse(decorator) for decorator in decorators)
        )

    def _files_of(self, dotted: str, importer: str) -> Iterator[str]:
        """Yield the files that an import may load. A test can put any folder on `sys.path`."""
        steps = dotted.lstrip(".").split(".")
        for count in range(1, len(steps) + 1):
            if ".".join(steps[:count]) in self._students:
                return
            path = "/".join(steps[:count])
            ends = (f"/{path}.py", f"/{path}/__init__.py")
            found = [file for file in self._top if f"/{file}".endswith(ends)]
            folder = importer.rpartition("/")[0]
            usual = [*(folder + end for end in ends), *(end[1:] for end in ends)]
            yield from [file for file in found if file in usual] or found

    def _parts(self, file: str, body: list[ast.stmt], parent: Part | None) -> Iterator[Part]:
        variables = {n for node in body if isinstance(node, ast.Assign) for n in bound_names(node)}
        for node in (single for statement in body for single in _one_import_each(statement)):
            binds = {*bound_names(node)} - {"*"} or _changed_variable(node) & variables
            is_test = isinstance(node, FunctionNode) and node.name.startswith("test")
            part = Part(file, node, parent, binds, is_test)
            own: list[ast.AST] = [node]
            if isinstance(node, ast.ClassDef):
                members = list(self._parts(file, node.body, part))
                if node.name in self._test_classes or any(member.is_test for member in members):
                    part.members, part.is_test = members, True
                    own = [*node.bases, *node.keywords, *node.decorator_list]
            _note_uses(part, [inner for outer in own for inner in ast.walk(outer)])
            yield part


def _note_uses(part: Part, nodes: list[ast.AST]) -> None:
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = strings_in(node for node in nodes if node not in docstrings)
    dotted = {text for text in strings if text.replace(".", "_").isidentifier()}
    part.words = {word for text in strings for word in (text, *re.split(r"[\s/\\<>|;'\"]", text))}
    part.imports = set(imported_names(nodes))
    part.mentions = {step for name in dotted for step in name.split(".")}
    for node in nodes:
        match node:
            case ast.Name(name, ast.Load()) | ast.Attribute(attr=name) | ast.arg(name):
                part.mentions.add(name)
            case ast.ImportFrom(names=aliases):
                part.mentions.update(alias.name for alias in aliases)
    if _IMPORTS_BY_STRING & (part.mentions | part.binds):
        part.imports |= dotted


def _one_import_each(node: ast.stmt) -> Iterator[ast.stmt]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    for alias in node.names:
        single = copy.copy(node)
        single.names = [alias]
        yield single


def _changed_variable(node: ast.stmt) -> set[str]:
    """Return the `x` of `x[key] = value`, `x += more` or `x.append(value)`."""
    match node:
        case (
            ast.Assign([ast.Subscript(ast.Name(name))])
            | ast.AugAssign(ast.Name(name))
            | ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "update")))
        ):
            return {name}
    return set()


def _with_members(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        yield from _with_members(part.members)


def _statements(parts: Iterable[Part], kept: Collection[Part]) -> Iterator[ast.stmt]:
    for part in (part for part in parts if part in kept):
        node = copy.copy(part.node)
        if isinstance(node, ast.ClassDef) and part.members:
            node.body = list(_statements(part.members, kept)) or [ast.Pass()]
        yield node


def _text(parts: Iterable[Part], kept: Collection[Part]) -> str:
    return ast.unparse(ast.Module(list(_statements(parts, kept)), [])) + "\n"
