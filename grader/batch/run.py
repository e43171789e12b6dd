"""One run of `batch`, from the download to the sheets."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import gradebooks, store
from grader.batch.class_report import CLASS_REPORT, class_report
from grader.batch.cluster import grade_on_cluster
from grader.batch.downloads import Download, Site, recognise
from grader.batch.gradebooks import Gradebook
from grader.batch.grades import Change, Grade, Terms, changes_since, grade_rows, number
from grader.batch.jobs import Grading, grade_here
from grader.batch.listing import opened
from grader.batch.results import Grader, collect
from grader.batch.returns import REPORTS_ZIP, write_reports_zip
from grader.batch.seats import Seat, assign_seats
from grader.batch.tally import Tally
from grader.course.assignment import Assignment
from grader.course.late import ADJUSTMENTS_FILE, read_adjustments, time_zone
from grader.course.loading import COURSE_FILE, CourseConfig
from grader.errors import InputError
from grader.files.roster import read_roster_table, students_by_row
from grader.files.tables import csv_text
from grader.files.text import read_bytes
from grader.files.writing import write_atomically
from grader.results.model import Visibility
from grader.sandbox.launching import usable_cores

GRADES, CHANGES = "grades.csv", "changes.csv"
_OUR_FILES = (GRADES, CHANGES, CLASS_REPORT, REPORTS_ZIP, *gradebooks.FILE_NAMES.values())


class Request(Struct, frozen=True, kw_only=True):
    """What the command line asks for."""

    source: Path
    out: Path
    roster: Path | None
    column: str | None
    released: Visibility
    jobs: int | None
    dask: str | None
    force: bool


class Outcome(Struct, frozen=True):
    """What there is to tell when the run has ended."""

    site: Site
    grades: list[Grade]
    reused: int
    changes: list[Change]
    warnings: list[str]
    written: list[Path] = []


def run_batch(
    request: Request, grading: Grading, config: CourseConfig, progress: Callable[[int, int], None]
) -> Outcome:
    """Grade the class. Whatever is wrong with the inputs is raised before any grading."""
    assignment, out = grading.assignment, request.out
    assert assignment.solutions
    adjustments = read_adjustments(assignment.solutions / ADJUSTMENTS_FILE)
    terms = Terms(config.late, config.due_time(assignment.name), adjustments)
    with opened(request.source) as top:
        download = recognise(top, assignment, skip=_out_within_source(request))
        seats, book = _seats(request, download, assignment, config)
        last = _last_run(request, assignment)
        with store.locked(out):
            store.save(out / store.LAST_RUN, last)
            collected = collect(
                seats,
                grading,
                _grader(request, grading),
                terms=terms,
                out=out,
                released=request.released,
                progress=progress,
            )
            warnings = _warnings(request, download, collected.grades, terms)
            changes = changes_since(last.scores, collected.grades)
            outcome = Outcome(download.site, collected.grades, collected.reused, changes, warnings)
            return _write_summaries(outcome, collected.tally, book, assignment, out, last)


def _write_summaries(
    outcome: Outcome,
    tally: Tally,
    book: Gradebook | None,
    assignment: Assignment,
    out: Path,
    last: store.LastRun,
) -> Outcome:
    """Write the files about the whole class, and last of all the record that the run has ended."""
    grades, warnings = outcome.grades, [*outcome.warnings]
    files = {GRADES: csv_text(grade_rows(grades)).encode()}
    if book:
        sheet, notes = gradebooks.filled_in(book, grades, assignment.config.title)
        files[gradebooks.FILE_NAMES[book.site]] = sheet
        warnings += notes
    elif outcome.site in gradebooks.FILE_NAMES:
        warnings.append(f"To have {outcome.site}'s sheet of grades filled in, pass it as --roster.")
    sheets = {name: store.digest(contents) for name, contents in files.items()}
    warnings += _keep_edited_sheets(out, last, sheets)
    files[CLASS_REPORT] = class_report(assignment, grades, tally, warnings).encode()
    if outcome.changes:
        rows = [(c.student, number(c.before), number(c.after)) for c in outcome.changes]
        files[CHANGES] = csv_text([("student", "before", "after"), *rows]).encode()
    for name, contents in files.items():
        write_atomically(out / name, contents)
    written = list(files)
    if outcome.site in gradebooks.FILE_NAMES:
        write_reports_zip(grades, out)
        written.append(REPORTS_ZIP)
    warnings += _stale_files(out, written)
    scores = {grade.seat.student: grade.score for grade in grades}
    store.save(out / store.LAST_RUN, replace(last, scores=scores, sheets=last.sheets | sheets))
    return replace(outcome, warnings=warnings, written=[out / name for name in written])


def _grader(request: Request, grading: Grading) -> Grader:
    if request.dask:
        return partial(grade_on_cluster, grading=grading, address=request.dask)
    return partial(grade_here, grading=grading, jobs=request.jobs or usable_cores())


def _out_within_source(request: Request) -> str:
    """Return the name of the output folder if it lies among the students', which it may."""
    source, out = request.source.resolve(), request.out.resolve()
    if out.parent == source:
        return out.name
    if out.is_relative_to(source):
        raise InputError(f"{request.out} lies among the submissions. Choose another --out.")
    return ""


def _seats(
    request: Request, download: Download, assignment: Assignment, config: CourseConfig
) -> tuple[list[Seat], Gradebook | None]:
    if not download.handins:
        raise InputError(
            f"{request.source}: there are no submissions here. Give a folder or zip with a folder "
            "for each student, or a download from Canvas, Moodle or Gradescope. For one student, "
            "use `priorgrade grade`."
        )
    roster, book = [], None
    if request.roster:
        table = read_roster_table(request.roster)
        students = students_by_row(table)
        roster = list(dict.fromkeys(students.values()))
        book = gradebooks.find_gradebook(table, students, assignment, request.column)
    seats = assign_seats(download.handins, roster, book.site if book else None, _OUR_FILES)
    if book:
        seats = gradebooks.with_moodle_lateness(seats, book, time_zone(config.timezone))
    return seats, book


def _last_run(request: Request, assignment: Assignment) -> store.LastRun:
    out = request.out
    last = store.load(out / store.LAST_RUN, store.LastRun)
    if last and last.assignment == assignment.name:
        return last
    in_the_way = [] if (out / store.STORE).exists() else [out / name for name in _OUR_FILES]
    if not request.force and (last or any(map(os.path.exists, in_the_way))):
        found = f"the grades of '{last.assignment}'" if last else "files that batch would replace"
        raise InputError(f"{out} holds {found}. Choose another --out, or pass --force.")
    return store.LastRun(assignment=assignment.name)


def _keep_edited_sheets(out: Path, last: store.LastRun, new: dict[str, str]) -> list[str]:
    """Copy the sheets that somebody has edited since we wrote them, and say so."""
    said = []
    for name, ours in last.sheets.items():
        if name in new and (out / name).is_file():
            contents = read_bytes(out / name)
            if (found := store.digest(contents)) not in (ours, new[name]):
                copy = name.replace(".csv", f".edited-{found[:6]}.csv")
                write_atomically(out / copy, contents)
                said.append(
                    f"{name} had been edited, and that version is kept as {copy}. Changes of "
                    f"score last if they stand in the assignment's {ADJUSTMENTS_FILE}."
                )
    return said


def _stale_files(out: Path, written: list[str]) -> list[str]:
    if CHANGES not in written:
        with suppress(OSError):
            (out / CHANGES).unlink()
    stale = [name for name in _OUR_FILES if name not in written and (out / name).exists()]
    return [f"{name} is from an earlier run. Do not upload it." for name in stale]


def _warnings(request: Request, download: Download, grades: list[Grade], terms: Terms) -> list[str]:
    unmatched = [
        grade.seat.handin.label
        for grade in grades
        if request.roster and grade.seat.handin and not grade.seat.enrolled
    ]
    known = {name.casefold() for grade in grades for name in grade.seat.identifiers}
    unused = [key for key in terms.adjustments if key not in known]
    untimed = [
        grade.seat.described
        for grade in grades
        if grade.late == "yes" and grade.seat.handin and not grade.seat.handin.submitted
    ]
    lists = {
        "Graded, but matched to nobody on the roster": unmatched,
        "Left out, as they are no student's": download.strays,
        f"In {ADJUSTMENTS_FILE}, but not in this class": unused,
        "Marked late with no time given, so nothing was taken off": untimed,
    }
    warnings = [f"{title}: {'; '.join(names)}." for title, names in lists.items() if names]
    if terms.policy and not terms.due:
        warnings.append(
            f"The late policy was not applied: {COURSE_FILE.as_posix()} has no time under 'due' "
            "for this assignment."
        )
    if not all(grade.protected for grade in grades):
        warnings.append(
            "Student code could have read the solutions where it ran. "
            "--require-protection refuses to grade there."
        )
    return warnings
