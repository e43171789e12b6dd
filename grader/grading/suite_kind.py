"""What differs between kinds of suite: our own (`native.py`), and those that were adopted."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.grading.in_process.marks import InProcessSettings
from grader.grading.native import NativeSuite
from grader.sandbox import CallWrapper, StudentCode, StudentModules

# A file in solutions/NAME/ or a handout, and the module whose `suite_kind` runs such a suite.
_OTHER_KINDS = {"adopted.yaml": "grader.adoption.running.suite_kind"}


class SuiteKind(Protocol):
    """Where a suite's tests are, and in what surroundings they run."""

    def public_test_files(self) -> list[Path]:
        """Return the test files that students have."""

    def secret_test_files(self) -> list[Path]:
        """Return the test files under `solutions/`."""

    def code_folders(self) -> list[Path]:
        """Return the folders from which the tests import."""

    def call_wrappers(self) -> Sequence[Callable[[StudentCode], CallWrapper]]:
        """Return what makes the wrappers around each call of student code."""

    def install(self, modules: StudentModules, public_only: bool) -> list[object]:
        """Make `import NAME` give the student's module. Return any pytest plugins."""

    def enter_folder(self, submission: Submission) -> None:
        """Change to a fresh working folder, so that what tests write reaches no other student."""

    def leave_folder(self) -> None:
        """Remove that folder."""

    def tests_wrote_files(self) -> bool:
        """Say whether importing the tests left files that each fresh folder will need too."""

    def in_process_settings(self) -> InProcessSettings:
        """Return which tests run in process without a decorator, and how tests run there."""

    def describe_import_error(self, error: BaseException, path: Path) -> str:
        """Say where in the course's own files a test file failed to import."""


def kind_of(assignment: Assignment, scratch: str) -> SuiteKind:
    """Return the assignment's kind of suite. Its working folders will lie in `scratch`."""
    for settings_file, module in _OTHER_KINDS.items():
        if ((assignment.solutions or assignment.folder) / settings_file).is_file():
            kind: SuiteKind = importlib.import_module(module).suite_kind(assignment, scratch)
            return kind
    return NativeSuite(assignment, scratch)
