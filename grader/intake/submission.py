"""Decide which handed-in file is which expected one. When in doubt, say so and guess nothing."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course.assignment import Assignment, stub_path
from grader.course.submission import Submission
from grader.errors import InputError
from grader.files.text import read_text
from grader.intake import names
from grader.intake.entries import (
    Entry,
    Unreadable,
    file_entry,
    folder_entries,
    is_archive,
    printable,
    with_archives_opened,
)
from grader.intake.helpers import find_helpers
from grader.intake.sources import MOST_OTHER, Source, read_python

_MOST_CANDIDATES = 30  # files read in search of one expected file
_DEFINITION = re.compile(rb"^(?:def|class) +([A-Za-z]\w*)", re.MULTILINE)


class _Missing(Unreadable):
    """Nothing that was handed in could be the expected file."""


class _Candidate(Struct, frozen=True):
    entry: Entry
    distance: int
    depth: int

    def beats(self, other: "_Candidate") -> bool:
        """Say whether this is better in its name or its place, and worse in neither."""
        nowhere_worse = self.distance <= other.distance and self.depth <= other.depth
        return nowhere_worse and (self.distance, self.depth) != (other.distance, other.depth)


def read_submission(path: Path, assignment: Assignment) -> Submission:
    """Read a file, a folder or a zip. What is wrong with its contents goes in `problems`."""
    if not os.path.exists(path):
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.is_symlink():
        # The caller chose this path, but a script may have taken it from a student's folder.
        if assignment.course and path.resolve().is_relative_to(_solutions(assignment.course)):
            refusal = f"{printable(path.name)} is a link into the course. Hand in your own files."
            return read_entries([Entry("", refusal=refusal)], assignment)
        path = path.resolve()
    if path.is_dir():
        return read_entries(folder_entries(path, _secret_folders(path, assignment)), assignment)
    return read_entries([file_entry(path, printable(path.name))], assignment, single_file=True)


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
    sources, problems, unreadable = {}, {}, False
    modules = [f"{module}.py" for module in assignment.modules]
    for part in assignment.parts or (assignment,):
        for expected in part.expected_files:
            try:
                if any_name and expected in modules:
                    sources[expected] = _not_empty(read_python(entries[0]))
                else:
                    sources[expected] = _choose(expected, entries, part, assignment)
            except Unreadable as error:
                problems[expected] = str(error)
                unreadable |= expected in modules and not isinstance(error, _Missing)

    def helpers_of(user: Assignment) -> dict[str, Source]:
        read = [sources[file] for name in user.modules if (file := f"{name}.py") in sources]
        found = find_helpers(read, entries, _course_modules(assignment))
        return {place: helper for place, helper in found.items() if place not in sources}

    readable, shared = any(module in sources for module in modules), helpers_of(assignment)
    empty = Submission(
        {},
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
    )


def _course_modules(assignment: Assignment) -> set[str]:
    parts = assignment.parts or (assignment,)
    return {*assignment.modules, *(name for part in parts for name in part.config.support)}


def _choose(expected: str, entries: list[Entry], part: Assignment, whole: Assignment) -> Source:
    stub = _stub(part, expected)
    named = _named(expected, entries, part, whole)
    work, untouched = _best(named, expected, stub)
    if work:
        return work
    if stub and (work := _best(_by_contents(entries, stub, whole), expected, stub)[0]):
        return work
    # The work may lie in what could not be opened, so an untouched stub is no answer then.
    for entry in entries:
        if entry.refusal and (is_archive(entry) or not (entry.name and untouched)):
            raise Unreadable(entry.refusal)
    if untouched:
        return _not_empty(untouched)
    listed = ", ".join(entry.path for entry in entries[:5]) + (", …" if entries[5:] else "")
    raise _Missing(
        f"{expected} was not handed in ({f'found: {listed}' if entries else 'there are no files'})."
        f" Hand in a file named {expected}."
    )


def _stub(part: Assignment, expected: str) -> bytes:
    """Return the expected file as it was handed out, or nothing if that is not known."""
    module = expected.removesuffix(".py")
    path = stub_path(part, module)
    is_students = part.solutions is None and path.parent == part.folder
    if module not in part.modules or is_students or not path.is_file():
        return b""
    return read_text(path).encode().strip()


def _named(
    expected: str, entries: list[Entry], part: Assignment, whole: Assignment
) -> list[_Candidate]:
    found = []
    wanted = expected.rpartition("/")[2]
    claimed = set(whole.expected_files) - {expected}
    for entry in entries:
        distance = names.distance(entry.name, wanted)
        if distance is not None and entry.path not in claimed:
            in_place = entry.path in (expected, f"{part.name}/{expected}" if whole.parts else None)
            found.append(_Candidate(entry, distance, 0 if in_place else entry.path.count("/")))
    return found


def _by_contents(entries: list[Entry], stub: bytes, whole: Assignment) -> list[_Candidate]:
    """Return the files of other names that define at least half of what the stub does."""
    wanted, taken = set(_DEFINITION.findall(stub)), _course_modules(whole)
    others = [
        entry
        for entry in entries
        if names.python_stem(entry.name)
        and not names.is_test_file(entry.name)
        and all(names.distance(entry.name, f"{module}.py") is None for module in taken)
    ]
    found = []
    for entry in others[:_MOST_CANDIDATES]:
        with suppress(Unreadable):
            defined = wanted.intersection(_DEFINITION.findall(read_python(entry).data))
            if defined and 2 * len(defined) >= len(wanted):
                found.append(_Candidate(entry, names.RENAMED, entry.path.count("/")))
    return found


def _best(
    candidates: list[_Candidate], expected: str, stub: bytes
) -> tuple[Source | None, Source | None]:
    """Return the student's work, and else an empty file or an untouched stub."""
    best: list[_Candidate] = []
    work = untouched = None
    for count, candidate in enumerate(sorted(candidates, key=lambda c: (c.distance, c.depth))):
        if any(other.beats(candidate) for other in best):
            continue
        if count >= _MOST_CANDIDATES:
            raise Unreadable(f"Too many files could be {expected}. Hand in only one of them.")
        entry = candidate.entry
        if expected.endswith(".py"):
            source = read_python(entry)
        else:
            source = Source(entry.path, entry.read(MOST_OTHER))
        if source.data.strip() in (b"", stub):
            untouched = untouched or source
        elif work and source.data.strip() != work.data.strip():
            raise Unreadable(
                f"Both {work.origin} and {source.origin} could be {expected}, and they differ, "
                "so neither was graded. Hand in only one of them."
            )
        else:
            work = work or source
            best.append(candidate)
    return work, untouched


def _not_empty(source: Source) -> Source:
    if not source.data.strip():
        raise Unreadable(f"{source.origin} is empty. Save your work, then hand it in again.")
    return source
