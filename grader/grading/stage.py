"""The tests' working folder: the course's data files, and no Python file to run by mistake."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import gradescope_utils.autograder_utils.files as gradescope_files

from grader.course.assignment import Assignment
from grader.course.inventory import entries_for_tests
from grader.course.submission import Submission


def _merged(paths: Iterable[Path]) -> dict[str, Path]:
    """Return the paths by name. A folder such as `data/` may be part public and part secret."""
    entries: dict[str, Path] = {}
    for path in paths:
        earlier = entries.pop(path.name, None)
        if earlier and earlier.is_dir() and path.is_dir():
            inside = _merged([*earlier.iterdir(), *path.iterdir()])
            entries |= {f"{path.name}/{name}": source for name, source in inside.items()}
        else:
            entries[path.name] = path
    return entries


class Stage:
    """Gives each submission's tests a fresh folder, so that what they write reaches no other."""

    def __init__(self, assignment: Assignment, scratch: str) -> None:
        self._scratch = scratch
        self._submission = Submission({})
        self._entries = _merged(entries_for_tests(assignment)) if assignment.solutions else {}
        self._expected = assignment.expected_files
        self._is_students_own = assignment.solutions is None
        self._folder = assignment.folder
        gradescope_files.check_submitted_files = self._missing_files

    def _missing_files(self, paths: list[str], base: str = "") -> list[str]:
        return [path for path in paths if Path(path).as_posix() not in self._submission.files]

    def enter(self, submission: Submission) -> str | None:
        """Change to the folder for `submission`; return it if it is ours to remove."""
        self._submission = submission
        if self._is_students_own:
            os.chdir(self._folder)
            return None
        folder = tempfile.mkdtemp(dir=self._scratch)
        os.chdir(folder)
        for name, source in self._entries.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.symlink(source, name)
            except OSError:  # Windows allows links only to administrators
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, name)
        for name in self._expected:
            if name in submission.files and not name.endswith(".py") and "/" not in name:
                Path(name).write_bytes(submission.files[name])
        return folder
