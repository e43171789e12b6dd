"""The folder in which adopted tests run: like `/autograder/source`, but with no solution in it.

The tests are imported from here, so neither a relative path nor `__file__` leads to the reference,
and a test that starts the student's file as a program finds none.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradescope_utils.autograder_utils.files as gradescope_files

from grader.course.assignment import Assignment
from grader.course.importing import describe_course_error
from grader.course.inventory import public_files, secret_files, suite_files
from grader.course.stubs import read_stubs
from grader.course.submission import Submission
from grader.errors import InputError
from grader.files.text import read_bytes
from grader.grading.adopted import ADOPTED_FILE, Adopted, discovered, empty_packages, relocated
from grader.grading.adopted_imports import graded_copy
from grader.plugin.proxy import Proxies
from grader.plugin.unittest_style import Discovery, StudentModules
from grader.sandbox.folders import remove_folder
from grader.sandbox.shared_files import SharedFiles
from grader.sandbox.surroundings import Surroundings

_TEMPORARY = "temporary-files"


class AdoptedStage:
    """Has one path for every submission, since tests keep paths from when they were imported."""

    def __init__(self, assignment: Assignment, adopted: Adopted, scratch: str) -> None:
        assert assignment.solutions
        self._assignment, self._adopted, self._solutions = assignment, adopted, assignment.solutions
        self.folder = Path(scratch, "source")
        self._submission = Submission({})
        secret = secret_files(assignment)
        self.test_modules = {
            secret[name]: module for name, module in discovered(secret, adopted).items()
        }
        if not self.test_modules:
            raise InputError(
                f"{assignment.solutions / ADOPTED_FILE}: no file in '{adopted.start}' matches "
                f"'{adopted.pattern}'. Correct 'start' or 'pattern'."
            )
        aliases = (f"{alias.replace('.', '/')}.py" for alias in adopted.aliases)
        absent = {*assignment.expected_files, *aliases}
        files = {
            name: relocated(read_bytes(path), self.folder)
            if name[-3:] == ".py"
            else read_bytes(path)
            for name, path in (public_files(assignment) | secret).items()
            if name not in absent
        }
        graded = {module: stub.graded for module, stub in read_stubs(assignment).items()}
        if copy := graded_copy(files, adopted, graded):
            raise InputError(
                f"{assignment.solutions}: {copy.describe()} If the student's file takes its place, "
                f"add `aliases: {{{copy.imported_as}: {copy.module}}}` to {ADOPTED_FILE} there. "
                "Otherwise change the test's import."
            )
        self._files = empty_packages(files, adopted) | files

    def code_folders(self) -> list[Path]:
        """Return the folders from which unittest would import."""
        return [self.folder / (self._adopted.top or self._adopted.start), self.folder]

    def take_over(self) -> Surroundings:
        """Make this process look to the tests as Gradescope's did."""
        adopted = self._adopted
        self.enter(self._submission)
        sys.dont_write_bytecode = True
        tempfile.tempdir = str(self.folder / _TEMPORARY)
        gradescope_files.check_submitted_files = self._missing_files
        for owner, names in ((os.path, ("exists", "isfile")), (Path, ("exists", "is_file"))):
            for name in names:
                setattr(owner, name, self._or_submitted(getattr(owner, name)))
        files = SharedFiles(
            self.folder,
            frozenset(self._files),
            *(adopted.sends_files, adopted.fetches_files, adopted.fixed_files),
        )
        return Surroundings(files, adopted.patched, adopted.forwards_warnings)

    def test_files(self) -> list[Path]:
        """Return the adopted test files, and `test_hidden.py` for tests in our own style."""
        added = self._solutions / "test_hidden.py"
        if added.is_file() and added not in self.test_modules:
            return [*self.test_modules, added]
        return list(self.test_modules)

    def plugin(self, proxies: Proxies, public_only: bool) -> Discovery:
        """Route imports of the student's modules, and return the plugin that finds the tests."""
        modules = StudentModules(
            proxies, self._assignment.modules, self._adopted.aliases, self._solutions
        )
        sys.meta_path.insert(0, modules)  # before any copy of the reference on sys.path
        public = [] if public_only else suite_files(self._assignment.folder)
        return Discovery(self.test_modules, public)

    def _is_submitted(self, path: Any) -> bool:
        name = os.path.relpath(self.folder / path, self.folder)
        return Path(name).as_posix() in self._submission.files

    def _missing_files(self, paths: list[str], base: str = "") -> list[str]:
        return [path for path in paths if not self._is_submitted(path)]

    def _or_submitted(self, exists: Callable[..., bool]) -> Callable[..., bool]:
        def check(path: Any, **options: Any) -> bool:
            named = isinstance(path, str | Path) and str(path).endswith(".py")
            return exists(path, **options) or (named and self._is_submitted(os.path.abspath(path)))

        return check

    def enter(self, submission: Submission) -> str:
        """Lay the folder out afresh for `submission`, change to it and return it."""
        self._submission = submission
        os.chdir(self.folder.parent)
        remove_folder(str(self.folder))
        self.folder.mkdir(mode=0o700)
        os.chdir(self.folder)
        os.mkdir(_TEMPORARY)
        others = (name for name in self._assignment.config.files if not name.endswith(".py"))
        handed_in = {name: submission.files[name] for name in others if name in submission.files}
        for name, contents in (self._files | handed_in).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(contents)
            os.utime(name, (0, 0))
        return str(self.folder)

    def was_written_to(self) -> bool:
        """Say whether the tests have written a file since `enter`."""
        return any(path.is_file() and path.stat().st_mtime for path in self.folder.rglob("*"))

    def describe(self, error: BaseException, path: Path) -> str:
        """Say where in the course's own files a test file failed to import."""
        if path in self.test_modules:
            path = self.folder / path.relative_to(self._solutions)
        return describe_course_error(error, path).replace(str(self.folder), str(self._solutions))
