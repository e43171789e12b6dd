"""Read a file, a folder or a zip as a `Submission`: the expected files, and their helpers."""

import os
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from grader.course.assignment import Assignment, stub_path
from grader.course.submission import Submission
from grader.errors import InputError
from grader.files.text import read_bytes, read_text
from grader.intake.choosing import Missing, Wanted, choose, not_empty, read_module
from grader.intake.entries import (
    Entry,
    Unreadable,
    file_entry,
    folder_entries,
    is_archive,
    with_archives_opened,
)
from grader.intake.functions import StubOutline
from grader.intake.helpers import find_helpers
from grader.intake.sources import Source
from grader.text import printable_name


def read_submission(path: Path, assignment: Assignment) -> Submission:
    """Read a file, a folder or a zip. What is wrong with its contents goes in `problems`."""
    if not os.path.exists(path):
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.is_symlink():
        # The caller chose this path, but a script may have taken it from a student's folder.
        if assignment.course and path.resolve().is_relative_to(_solutions(assignment.course)):
            refusal = (
                f"{printable_name(path.name)} is a link into the course. Hand in your own files."
            )
            return read_entries([Entry("", refusal=refusal)], assignment)
        path = path.resolve()
    if path.is_dir():
        return read_entries(folder_entries(path, _secret_folders(path, assignment)), assignment)
    return read_entries([file_entry(path, printable_name(path.name))], assignment, single_file=True)


def _solutions(course: Path) -> Path:
    return (course / "solutions").resolve()


def _secret_folders(folder: Path, assignment: Assignment) -> list[str]:
    """A CI job may check the course out inside the student's folder."""
    if assignment.course is None:
        return []
    solutions, folder = _solutions(assignment.course), folder.resolve()
    return [solutions.relative_to(folder).as_posix()] if folder in solutions.parents else []


def read_entries(
    entries: list[Entry], assignment: Assignment, *, single_file: bool = False
) -> Submission:
    """Read a submission from its listed files. A `single_file` may have any name."""
    if unsafe := next((entry for entry in entries if entry.unsafe), None):
        entries = [Entry("", refusal=unsafe.refusal)]
    any_name = single_file and len(assignment.modules) == 1 and not is_archive(entries[0])
    entries = with_archives_opened(entries)
    sources, passed_over, problems, unreadable = {}, {}, {}, False
    modules = [f"{module}.py" for module in assignment.modules]
    for part in assignment.parts or (assignment,):
        for expected in part.expected_files:
            wanted = _wanted(expected, part, assignment)
            try:
                if any_name and expected in modules:
                    sources[expected] = not_empty(read_module(entries[0], wanted))
                else:
                    sources[expected], passed_over[expected] = choose(wanted, entries)
            except Unreadable as error:
                problems[expected] = str(error)
                unreadable |= expected in modules and not isinstance(error, Missing)

    def helpers_of(user: Assignment) -> dict[str, Source]:
        read = [sources[file] for name in user.modules if (file := f"{name}.py") in sources]
        found = find_helpers(read, entries, _course_modules(assignment))
        return {place: helper for place, helper in found.items() if place not in sources}

    readable, shared = any(module in sources for module in modules), helpers_of(assignment)
    empty = Submission(
        {},
        passed_over={name: paths for name, paths in passed_over.items() if paths},
        problems=problems,
        status="readable" if readable else "unreadable" if unreadable else "missing",
    )
    parts = {
        part.name: _holding(empty, sources | shared | own)
        for part in assignment.parts
        if shared | (own := helpers_of(part)) != shared
    }
    return replace(_holding(empty, sources | shared), parts=parts)


def _holding(submission: Submission, sources: dict[str, Source]) -> Submission:
    return replace(
        submission,
        files={name: source.data for name, source in sources.items()},
        origins={name: source.origin for name, source in sources.items()},
        cells={name: source.cells for name, source in sources.items() if source.cells},
        assumed_encodings={
            source.origin: source.assumed_encoding
            for source in sources.values()
            if source.assumed_encoding
        },
    )


def _course_modules(assignment: Assignment) -> set[str]:
    parts = assignment.parts or (assignment,)
    return {*assignment.modules, *(name for part in parts for name in part.config.support)}


def _wanted(expected: str, part: Assignment, whole: Assignment) -> Wanted:
    return Wanted(
        path=expected,
        stub=_stub_outline(part, expected),
        homes=[expected, f"{part.name}/{expected}"] if whole.parts else [expected],
        other_files=set(whole.expected_files) - {expected},
        course_modules=_course_modules(whole),
    )


def _stub_outline(part: Assignment, expected: str) -> StubOutline:
    """Outline the expected file as it was handed out, or nothing if that is not known."""
    module = expected.removesuffix(".py")
    path = stub_path(part, module)
    is_students = part.solutions is None and path.parent == part.folder
    if module not in part.modules or is_students or not path.is_file():
        return StubOutline("")
    return _outline_of(path, read_bytes(path))


@lru_cache(maxsize=16)  # a whole class has one stub; the contents tell if it has been edited
def _outline_of(path: Path, contents: bytes) -> StubOutline:
    return StubOutline(read_text(path))
