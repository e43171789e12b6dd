"""Choose the course's files for the worker of one in-process test."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from grader.course.assignment import Assignment
from grader.course.inventory import provided_files, public_files, secret_files, shared_files
from grader.course.python_source import (
    DefinitionNode,
    FunctionNode,
    module_file,
    parse_text,
    shape_of,
)
from grader.course.submission import Submission
from grader.files.text import decode, read_bytes
from grader.grading.in_process.excerpts import CourseCode, Excerpt, TestPlace, is_named
from grader.grading.in_process.marks import InProcessSettings
from grader.grading.in_process.parts import Part

_NAMED_LIKE_A_SOLUTION = re.compile(r"(?i)(solution|reference|soln?\b).*\.(py|ipynb)$")
_SHORTEST_TELLING_SHAPE = 250  # characters: shorter functions are often alike by chance


class ChosenFiles(NamedTuple):
    """The course's files for one test, by their place in the worker's folder."""

    folder: str  # the working folder; the course's shared files lie above it
    contents: dict[str, bytes]
    packages: set[str]  # what the code imports that is not among the course's files
    solutions: list[str]  # files that hold a solution, and that nobody has allowed
    shown_tests: list[TestPlace]  # less visible tests that could not be cut out


class CourseFiles:
    """The files that tests on one side, `assignments` or `solutions`, can use."""

    def __init__(
        self,
        assignment: Assignment,
        side: str,
        settings: InProcessSettings,
        tests: Sequence[TestPlace],
        reference: Submission | None,
    ) -> None:
        self.folder, self._settings = f"{side}/{assignment.name}", settings
        self._students = {*assignment.modules, *settings.aliases}
        own, self._secret = public_files(assignment), set[str]()
        if side == "solutions":
            if not settings.modules:  # pytest applies it to the public tests alone, unless adopted
                own.pop("conftest.py", None)
            own |= (secret := secret_files(assignment))
            self._secret = set(secret)
        copies = (module_file(alias) for alias in settings.aliases)
        for name in (*assignment.expected_files, *copies, *provided_files(assignment)):
            own.pop(name, None)  # the submission and the public files come as for every worker
        shared = shared_files(assignment) if assignment.course else {}
        self._above = {place for place in shared if place not in own}
        self._paths: dict[str, Path] = shared | own
        trees = {name: _tree(path) for name, path in self._paths.items() if name.endswith(".py")}
        self._code = CourseCode(trees, tests, self._students)
        self._own_names = {step for name in trees for step in name[:-3].split("/")}
        texts = (decode(code) or "" for code in (reference.files.values() if reference else ()))
        self._reference = [parsed.tree for parsed in map(parse_text, texts) if parsed]

    def choose(
        self, test: TestPlace, allowed: Collection[str], less_visible: Iterable[TestPlace]
    ) -> ChosenFiles:
        """Return a test's files. It gets those in `allowed` whatever they hold."""
        conftests = (
            name
            for name in self._paths
            if Path(name).name == "conftest.py"
            and (name in self._above or Path(name).parent in Path(test.file).parents)
        )
        excerpt = self._code.excerpt(test, [*allowed, *conftests])
        contents = {
            name: read_bytes(path)
            for name, path in self._paths.items()
            if not name.endswith(".py")
            and (name in allowed or is_named(name, excerpt.words, test.file))
        }
        contents |= {name: code.encode() for name, code in excerpt.code.items()}
        suspects = sorted(contents.keys() & self._secret - {*allowed})
        imported = {dotted.partition(".")[0] for part in excerpt.parts for dotted in part.imports}
        return ChosenFiles(
            folder=self.folder,
            contents={self._place(name): data for name, data in contents.items()},
            packages=imported - self._own_names - self._students - {""},
            solutions=[name for name in suspects if self._holds_a_solution(name, excerpt, test)],
            shown_tests=[other for other in less_visible if self._shows(excerpt, other)],
        )

    def _place(self, name: str) -> str:
        return name if name in self._above else f"{self.folder}/{name}"

    def _shows(self, excerpt: Excerpt, other: TestPlace) -> bool:
        definitions = self._code.definitions_of(other)
        if not definitions:  # code made it, and we cannot tell which
            return other.file in excerpt.code
        return not excerpt.parts.isdisjoint(definitions)

    def _holds_a_solution(self, file: str, excerpt: Excerpt, test: TestPlace) -> bool:
        parts = [part for part in excerpt.parts if part.file == file]
        if _shapes(part.node for part in parts if not part.members) & _shapes(self._reference):
            return True
        if file == test.file or (file.endswith(".py") and not parts):
            return False
        solved = {
            node.name
            for tree in self._reference
            for node in tree.body
            if isinstance(node, DefinitionNode) and node.name != "main"
        }
        return bool(
            _NAMED_LIKE_A_SOLUTION.search(file) or solved & _defined_in(parts)
        ) or excerpt.code.get(file, "").strip() in map(ast.unparse, self._reference)


def copies_of_modules(files: Mapping[str, bytes], aliases: Mapping[str, str]) -> dict[str, bytes]:
    """Return the student's modules again, in the places where tests import them from."""
    return {
        module_file(alias): files[f"{module}.py"]
        for alias, module in aliases.items()
        if f"{module}.py" in files
    }


def _tree(path: Path) -> ast.Module:
    parsed = parse_text(decode(read_bytes(path)) or "")
    return parsed.tree if parsed else ast.Module([], [])


def _defined_in(parts: Iterable[Part]) -> set[str]:
    return {p.node.name for p in parts if isinstance(p.node, DefinitionNode) and not p.parent}


def _shapes(trees: Iterable[ast.AST]) -> set[str]:
    functions = (node for tree in trees for node in ast.walk(tree))
    shapes = (shape_of(node) for node in functions if isinstance(node, FunctionNode))
    return {shape for shape in shapes if len(shape) >= _SHORTEST_TELLING_SHAPE}
