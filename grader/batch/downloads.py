"""Recognise a course site's download, and tell whose files are whose."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.batch.gradescope_metadata import METADATA_FILE, read_metadata
from grader.batch.listing import Folder, children, files_in
from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.files.roster import Student
from grader.intake import names
from grader.intake.entries import Entry, is_archive
from grader.intake.submission import read_entries

Site = Literal["folders", "Canvas", "Moodle", "Gradescope"]

_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+(_(?P<file>.*))?")
_CANVAS = (
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]{5})_\d+_(?P<file>.+)"),
    re.compile(
        r"(?P<name>.*?)_(?P<late>LATE_|late_)?(?P<id>\d+)_"
        r"(\d+_|(?=(text|link)\.html$))(?P<file>.+)"
    ),
)
_MOST_WRAPPERS = 3


class Handin(Struct, frozen=True):
    """One or more files or folders that the download files under one student."""

    site: Site
    student: Student  # as the download knows them
    label: str  # the name in the download
    items: list[Folder | Entry]
    submitted: datetime | None = None
    marked_late: bool | None = None  # None: the site does not say
    reply_prefix: str = ""  # the site gives a file whose name starts so to this student


class Download(Struct, frozen=True):
    """All that was found."""

    site: Site
    handins: list[Handin]
    strays: list[str]  # files that are nobody's


def recognise(top: Folder, assignment: Assignment, skip: str = "") -> Download:
    """Sort the contents of `top`, but for its folder `skip`, by student."""
    items = [item for item in children(top) if item.name != skip]
    strays: list[Folder | Entry] = []
    for _ in range(_MOST_WRAPPERS):
        owned = [item for item in items if _could_be_students(item, assignment)]
        if len(owned) != 1 or not isinstance(owned[0], Folder) or _site_of(items) != "folders":
            break
        inside = children(owned[0])
        if not _is_class(owned[0].name, inside, top.name, assignment):
            break
        strays += [item for item in items if item is not owned[0]]
        items = inside
    site = _site_of(items)
    handins, rest = _from_gradescope(items) if site == "Gradescope" else ([], items)
    merged: dict[tuple[str, ...], Handin] = {}
    for item in rest:
        handin = _from_name(item, site) or _plain(item, assignment)
        if handin is None:
            strays.append(item)
        elif (earlier := merged.setdefault((handin.site, handin.student.id), handin)) is not handin:
            merged[handin.site, handin.student.id] = combined(earlier, handin)
    left_out = [item.path if isinstance(item, Entry) else item.name for item in strays]
    return Download(site, [*handins, *merged.values()], left_out)


def combined(first: Handin, second: Handin) -> Handin:
    """Return two hand-ins of one student as one. Intake flags the files that then compete."""
    return replace(
        first,
        items=first.items + second.items,
        submitted=first.submitted if first.submitted == second.submitted else None,
        marked_late=first.marked_late or second.marked_late,
    )


def read_handin(handin: Handin | None, assignment: Assignment) -> Submission:
    """Read a student's files, as `grade` would."""
    items = handin.items if handin else []
    folders = sum(isinstance(item, Folder) or is_archive(item) for item in items)
    entries = []
    for item in items:
        named = isinstance(item, Folder) and folders > 1
        entries += [
            replace(entry, path=f"{item.name}/{entry.path}") if named else entry
            for entry in files_in(item)
        ]
    alone = len(items) == 1 and not folders and bool(names.python_stem(items[0].name))
    return read_entries(entries, assignment, single_file=alone)


def _site_of(items: list[Folder | Entry]) -> Site:
    if any(isinstance(item, Entry) and item.path == METADATA_FILE for item in items):
        return "Gradescope"
    if any(_MOODLE.fullmatch(item.name) for item in items):
        return "Moodle"
    # `ada_2026_03_hw.zip` fits Canvas's pattern too, but then many names share one id.
    fitting = [found for item in items if (found := _canvas_name(item))]
    people = {(found["name"], found["id"]) for found in fitting}
    files = sum(isinstance(item, Folder) or _is_work(item) for item in items)
    is_canvas = 2 * len(fitting) >= files and len(people) == len({key for _, key in people})
    return "Canvas" if fitting and is_canvas else "folders"


def _canvas_name(item: Folder | Entry) -> re.Match[str] | None:
    if isinstance(item, Folder) or "/" in item.path:
        return None
    return _CANVAS[0].fullmatch(item.name) or _CANVAS[1].fullmatch(item.name)


def _is_work(entry: Entry) -> bool:
    return is_archive(entry) or entry.unsafe or bool(names.python_stem(entry.name))


def _could_be_students(item: Folder | Entry, assignment: Assignment) -> bool:
    if isinstance(item, Folder):
        return True
    nameless = any(names.distance(item.name, n) is not None for n in assignment.expected_files)
    return _is_work(item) and not nameless and "/" not in item.path


def _is_class(name: str, inside: list[Folder | Entry], top: str, assignment: Assignment) -> bool:
    """Say whether a lone folder wraps the class, or is the only student's."""
    if _site_of(inside) != "folders":
        return True
    if any(
        item.name in assignment.config.parts
        or (isinstance(item, Entry) and _is_work(item) and not _could_be_students(item, assignment))
        for item in inside
    ):
        return False
    students = sum(_could_be_students(item, assignment) for item in inside)
    return students > 1 or (students == 1 and name.lower() in (top.lower(), "submissions"))


def _from_gradescope(items: list[Folder | Entry]) -> tuple[list[Handin], list[Folder | Entry]]:
    rest = {item.name: item for item in items}
    metadata = rest.pop(METADATA_FILE)
    assert isinstance(metadata, Entry)
    handins = []
    for label, record in read_metadata(metadata).items():
        found = [rest.pop(label)] if label in rest else []
        for student in record.students or [Student(label)]:
            handins.append(Handin("Gradescope", student, label, found, record.submitted))
    return handins, list(rest.values())


def _from_name(item: Folder | Entry, site: Site) -> Handin | None:
    found = _canvas_name(item) if site == "Canvas" else _MOODLE.fullmatch(item.name)
    if not found or site not in ("Canvas", "Moodle"):
        return None
    late = bool(found["late"]) if site == "Canvas" else None
    own = replace(item, path=found["file"] or item.path) if isinstance(item, Entry) else item
    if site == "Canvas":
        prefix = item.name[: found.start("file")]
    else:
        prefix = f"{found['name']}_{found['id']}_assignsubmission_file_"
    student = Student(found["id"], found["name"])
    return Handin(site, student, item.name, [own], marked_late=late, reply_prefix=prefix)


def _plain(item: Folder | Entry, assignment: Assignment) -> Handin | None:
    if not _could_be_students(item, assignment):
        return None
    ending = r"(?i)(\.(zip|py|ipynb|txt|rar|7z|tar|tgz|gz|bz2|xz))+$"
    name = item.name if isinstance(item, Folder) else re.sub(ending, "", item.name)
    return Handin("folders", Student(name), item.name, [item])
