"""One student's grade, and the sheets that list them."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from grader.batch.seats import Seat
from grader.course.late import Adjustment, LatePolicy, adjustment_for, final_score
from grader.results.model import Result, total

_COLUMNS = (
    *("student", "score", "max_score", "status", "raw_score", "name", "email", "roster_id"),
    *("late", "submitted", "note", "reason", "submission", "files", "folder"),
)


class Terms(Struct, frozen=True):
    """What turns a raw score into a final one."""

    policy: LatePolicy | None
    due: datetime | None
    adjustments: dict[str, Adjustment]


class Grade(Struct, frozen=True):
    """All that is kept in memory of one result."""

    seat: Seat
    status: str
    score: float | None  # None after a grader fault, unless staff have set a score
    raw_score: float | None
    max_score: float
    points: dict[str, float]  # by function
    files: str
    late: str  # yes, no, unknown, or blank where the question does not arise
    note: str  # about lateness and adjustments; the student sees it
    problem: str  # why something was not graded
    adjustment: Adjustment | None
    protected: bool
    course_at_fault: bool


class Change(Struct, frozen=True):
    """A final score that differs from the last run's."""

    student: str
    before: float | None
    after: float | None


def grade_of(seat: Seat, result: Result, problem: str, terms: Terms, maximum: float) -> Grade:
    """Return the grade that `result` earns. `maximum` serves where the result has no tests."""
    handin, faulty = seat.handin, result.status == "grader_fault"
    maximum = maximum if faulty or not result.tests else result.max_score
    adjustment = adjustment_for(terms.adjustments, seat.identifiers)
    submitted = handin.submitted if handin else None
    final = final_score(
        result.score,
        maximum,
        policy=terms.policy,
        due=terms.due,
        submitted=submitted,
        adjustment=adjustment,
    )
    late, note = "", final.note
    if submitted and terms.due:
        late = "yes" if final.seconds_late else "no"
    elif handin and handin.marked_late:
        late, lacking = "yes", "due" if submitted else "submission"
        note = f"Marked late. Nothing is taken off, as the {lacking} time is not known. {note}"
    elif handin and handin.marked_late is False:
        late = "no"
    elif handin and terms.due:
        late = "unknown"
    by_function: dict[str, list[float]] = {function: [] for function in result.functions}
    for test in result.tests:
        by_function.setdefault(test.function, []).append(test.score)
    problem = problem if handin else "Nothing was handed in."
    is_set = adjustment is not None and adjustment.score is not None
    return Grade(
        seat,
        result.status,
        score=None if faulty and not is_set else final.score,
        raw_score=None if faulty else result.score,
        max_score=maximum,
        points={} if faulty else {name: total(scores) for name, scores in by_function.items()},
        files=", ".join(result.files.values()),
        late=late,
        note=note.strip(),
        problem=(result.fault if faulty else problem)[:1000],
        adjustment=adjustment,
        protected=result.status != "graded" or result.protections.solutions_protected,
        course_at_fault=result.course_at_fault,
    )


def number(points: float | None, places: int = 6) -> str:
    """Return `7.5` for 7.5, `7` for 7.0 and nothing for None."""
    return "" if points is None else f"{points:.{places}f}".rstrip("0").removesuffix(".")


def grade_rows(grades: list[Grade]) -> Iterator[list[str]]:
    """Yield the rows of `grades.csv`."""
    functions = list(dict.fromkeys(function for grade in grades for function in grade.points))
    yield [*_COLUMNS, *(f"{name}()" if name in _COLUMNS else name for name in functions)]
    for grade in grades:
        seat, handin = grade.seat, grade.seat.handin
        yield [
            seat.student,
            number(grade.score),
            number(grade.max_score),
            grade.status,
            number(grade.raw_score),
            seat.name,
            seat.email,
            seat.enrolled.id if seat.enrolled else "",
            grade.late,
            handin.submitted.isoformat(" ") if handin and handin.submitted else "",
            f"{grade.problem} {grade.note}".strip(),
            grade.adjustment.reason if grade.adjustment else "",
            handin.label if handin else "",
            grade.files,
            seat.folder,
            *(number(grade.points.get(function)) for function in functions),
        ]


def changes_since(before: dict[str, float | None], grades: list[Grade]) -> list[Change]:
    """Return the students of the last run whose score has moved, or who are gone."""
    now = {grade.seat.student: grade.score for grade in grades}
    return [Change(key, old, now.get(key)) for key, old in before.items() if now.get(key) != old]
