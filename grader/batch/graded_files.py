"""Keep the files that were graded, for staff to read and for similarity checkers."""

import shutil
from collections.abc import Collection
from pathlib import Path

from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.files.text import read_bytes
from grader.files.writing import write_atomically

GRADED_FILES = "graded-files"
STUDENTS = f"{GRADED_FILES}/students"


def keep_files(folder: Path, submission: Submission) -> None:
    """Make `folder` hold the submission's files and no others."""
    if folder.exists():
        shutil.rmtree(folder, ignore_errors=True)
    for name, contents in submission.files.items():
        write_atomically(folder / name, contents)


def keep_stub(out: Path, assignment: Assignment) -> None:
    """Keep the files as they were handed out, which a checker must not count as copied."""
    paths = {
        name: part.folder / name
        for part in assignment.parts or (assignment,)
        for name in part.expected_files
    }
    files = {name: read_bytes(path) for name, path in paths.items() if path.is_file()}
    keep_files(out / GRADED_FILES / "stub", Submission(files))


def remove_others(out: Path, folders: Collection[str]) -> None:
    """Remove what earlier runs kept under other names, or a student would match themselves."""
    for path in (out / STUDENTS).glob("*"):
        if path.name not in folders:
            shutil.rmtree(path, ignore_errors=True)
