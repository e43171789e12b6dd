"""Fill in the Canvas gradebook or Moodle worksheet that served as the roster."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo

from msgspec import Struct
from msgspec.structs import replace

from grader.batch.class_list import ClassList
from grader.batch.downloads import Site
from grader.batch.grades import StudentGrade, maximum_of, number
from grader.batch.matching import GradeRow
from grader.errors import InputError, did_you_mean
from grader.files.roster import Student, moodle_grade_column
from grader.files.tables import Table, header_key, with_cells
from grader.text import some_of

FILE_NAMES = {"Canvas": "canvas-gradebook.csv", "Moodle": "moodle-worksheet.csv"}

_PENDING = "the score is pending"
_CANVAS_ID = re.compile(r"\s*[(（]\d+[)）]$")
_MOODLE_TIMES = ("%A, %d %B %Y, %I:%M %p", "%A, %d %B %Y, %H:%M", "%A, %B %d, %Y, %I:%M %p")


class Gradebook(Struct, frozen=True):
    """A course site's sheet, and the column that takes the scores."""

    site: Site
    table: Table
    students: dict[int, Student]  # by row
    column: int  # one past the end, for an assignment that Canvas does not have yet
    maxima: dict[int, float | None]  # by row: what the site marks out of


def find_gradebook(roster: ClassList, names: Sequence[str], title: str | None) -> Gradebook | None:
    """Return the gradebook that a roster is, if it is one.

    Canvas's column is the one called `title`, or else one that fits the assignment's `names`.
    """
    table, students = roster.table, roster.by_row
    if table is None:
        return None
    if roster.site == "Canvas":
        column, row = _canvas_column(table, names, title), _points_row(table)
        is_new = column == len(table.header)
        maximum = None if row is None or is_new else _maximum(table, row, column)
        return Gradebook(
            site="Canvas",
            table=table,
            students=students,
            column=column,
            maxima=dict.fromkeys(students, maximum),
        )
    if title:
        raise InputError(f"{table.path} is not a Canvas gradebook. Leave out --column.")
    if (grade := moodle_grade_column(table)) is None:
        return None
    top = table.column("Maximum grade")
    if top is None and table.column("Grade") is None:  # a translation has it after the grade
        top = grade + 1
    maxima = {row: None if top is None else _maximum(table, row, top) for row in students}
    given = {maximum for maximum in maxima.values() if maximum is not None}
    if len(given) == 1:  # it is the assignment's, so it holds for a row that has lost it too
        maxima = dict.fromkeys(students, given.pop())
    return Gradebook(site="Moodle", table=table, students=students, column=grade, maxima=maxima)


def _points_row(table: Table) -> int | None:
    rows = enumerate(table.rows[:3])
    return next((i for i, row in rows if "pointspossible" in map(header_key, row)), None)


def _maximum(table: Table, row: int, column: int) -> float | None:
    cell = table.rows[row][column]
    # Drop the thousands separator of `1,000.00` or `1.000,00`. Both sites write decimals.
    digits = re.sub(r"[., ](?=\d{3}[.,]\d)", "", cell)
    if cell and not re.fullmatch(r"\d+([.,](\d{1,2}|\d{4,}))?", digits):
        raise InputError(
            f"{table.path}, line {table.lines[row]}: the maximum '{cell}' under "
            f"'{table.header[column]}' is not a plain number. Export the sheet again."
        )
    return float(digits.replace(",", ".")) if cell else None


def _canvas_column(table: Table, names: Sequence[str], title: str | None) -> int:
    titles = {
        column: _CANVAS_ID.sub("", text)
        for column, text in enumerate(table.header)
        if _CANVAS_ID.search(text)
    }
    wanted = [_words(name) for name in ([title] if title else names)]
    fitting = [c for c, text in enumerate(table.header) if _words(text) in wanted]
    fitting = fitting or [c for c, text in titles.items() if _words(text) in wanted]
    if not fitting and not title:
        # A looser fit may be another assignment's column, so it must hold no grades yet.
        empty = {c: text for c, text in titles.items() if not _has_grades(table, c)}
        fitting = [c for c, text in empty.items() if any(w in _words(text) for w in wanted)]
        fitting = fitting or (list(empty) if len(titles) == 1 else [])
    if len(fitting) > 1:
        choices = ", ".join(f"'{table.header[column]}'" for column in fitting)
        raise InputError(f"{table.path}: the scores could go under {choices}. Pick with --column.")
    if title and not fitting:
        advice = did_you_mean(title, (table.header[column] for column in titles))
        raise InputError(f"{table.path}: there is no column '{title}'. {advice}")
    return fitting[0] if fitting else len(table.header)


def _words(title: str) -> str:
    """Return ` hw 1 ` for `HW-1`. With the outer spaces, `in` finds only whole words."""
    return re.sub(r"[\W_]+", " ", f" {title.casefold()} ")


def _has_grades(table: Table, column: int) -> bool:
    points = _points_row(table)
    below = table.rows if points is None else table.rows[points + 1 :]
    return any(re.search(r"\d", row[column]) for row in below)


def with_moodle_lateness(
    rows: list[GradeRow], book: Gradebook, zone: tzinfo | None
) -> list[GradeRow]:
    """Take over what an English worksheet says about lateness.

    Its times are in the reader's zone, which may not be the course's, so they count only for
    work that Moodle itself calls late.
    """
    status, modified = book.table.column("Status"), book.table.column("Last modified (submission)")
    if book.site != "Moodle" or status is None or modified is None:
        return rows
    cells_of = {student: book.table.rows[row] for row, student in book.students.items()}
    updated = []
    for row in rows:
        if row.enrolled and row.handin:
            cells = cells_of[row.enrolled]
            late = bool(re.search(r"\blate\b", cells[status]))
            submitted = _moodle_time(cells[modified], zone) if late else None
            row = replace(row, handin=replace(row.handin, marked_late=late, submitted=submitted))
        updated.append(row)
    return updated


def _moodle_time(text: str, zone: tzinfo | None) -> datetime | None:
    for pattern in _MOODLE_TIMES if zone else ():
        with suppress(ValueError):
            return datetime.strptime(text, pattern).replace(tzinfo=zone)
    return None


def filled_in(book: Gradebook, grades: list[StudentGrade], title: str) -> tuple[bytes, list[str]]:
    """Return the sheet with the final scores in it, and what staff should know before uploading."""
    table, column = book.table, book.column
    enrolled = {grade.row.enrolled: grade for grade in grades}
    comma = any(re.fullmatch(r"\d+,\d\d", cell) for row in table.rows[:5] for cell in row)
    cells: dict[int, str] = {}
    notes = []
    is_new = column == len(table.header)
    if is_new:
        cells = dict.fromkeys(range(len(table.rows)), "")
        cells[-1] = title  # row -1 is the header
        if (row := _points_row(table)) is not None:
            cells[row] = _cell(maximum_of(grades), comma)
        notes.append(
            f"The gradebook has no column for '{title}', so one was added, which Canvas will "
            "offer as a new assignment. To fill in another, pass --column."
        )
    else:
        notes.append(f"Filled in the column '{table.header[column]}' of {book.site}'s sheet.")
    kept: dict[str, dict[str, None]] = {}  # reason: the students, each once
    for row, student in book.students.items():
        grade, maximum = enrolled[student], book.maxima[row]
        reason = _reason_to_keep("" if is_new else table.rows[row][column], grade, book.site)
        if reason or grade.score is None:
            kept.setdefault(reason, {})[grade.row.described] = None
            continue
        score = grade.score
        if maximum and grade.max_score and maximum != grade.max_score:
            score *= maximum / grade.max_score
            notes.append(f"Scores were scaled to {book.site}'s maximum of {number(maximum)}.")
        elif maximum is None and not is_new:
            notes.append(
                f"The sheet gives no maximum, so scores are out of {number(grade.max_score)}. "
                f"Check that {book.site} marks out of the same."
            )
        if book.site == "Moodle" and maximum and score > maximum:
            score = maximum
            notes.append("Moodle takes no score above the maximum, so such scores were capped.")
        cells[row] = _cell(score, comma)
    for reason, students in kept.items():
        # Before marking starts, that is the whole class.
        listed = some_of(list(students)) if reason == _PENDING else "; ".join(students)
        notes.append(f"The gradebook's cell was left as it was ({reason}): {listed}.")
    if book.site == "Canvas" and (adjusted := _adjusted_group_members(grades)):
        notes.append(
            "Canvas gives a whole group the same score, unless it grades students individually. "
            f"Check the groups of these, who have an adjustment: {'; '.join(adjusted)}."
        )
    sheet = with_cells(table, {row: {column: text} for row, text in cells.items()})
    return sheet, list(dict.fromkeys(notes))


def _adjusted_group_members(grades: list[StudentGrade]) -> list[str]:
    return [
        grade.row.described
        for grade in grades
        if grade.adjustment and grade.row.handin and grade.row.handin.by_group
    ]


def _reason_to_keep(cell: str, grade: StudentGrade, site: Site) -> str:
    """Say why a cell of the gradebook must stay as it is, if it must."""
    if site == "Canvas" and cell.upper() in ("EX", "N/A"):
        return "excused"
    if grade.row.may_be_a_partner:
        return "a score for one member of a group would replace the whole group's"
    if grade.pending:
        return _PENDING
    if grade.score is None:
        return "a grader fault" if grade.status == "grader_fault" else "their work may be elsewhere"
    is_decided = grade.raw_score or grade.rule.added > 0 or grade.rule.set_score is not None
    if grade.status == "graded" or is_decided:  # points for everyone decide nothing
        return ""
    if grade.row.submitted_on_site:
        return "submitted, but nothing in it could be graded"
    return "an earlier grade, and no work to grade" if cell else ""


def _cell(points: float, comma: bool) -> str:
    return f"{points:.2f}".replace(".", "," if comma else ".")
