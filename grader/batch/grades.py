"""One student's grade, and the sheets that list them."""

from collections.abc import Iterator
from datetime import datetime, timezone

from msgspec import Struct
from msgspec.structs import replace

from grader.batch.matching import GradeRow
from grader.course.late import (
    ADJUSTMENTS_FILE,
    Adjustment,
    ClassAdjustment,
    LatePolicy,
    TestAdjustment,
    adjustment_for,
    entries_for,
    parse_time,
)
from grader.errors import InputError
from grader.grading.final_score import final_score
from grader.reports.failures import place
from grader.reports.outline import passed_over_notes
from grader.results.model import Frame, Result, ScoreRule, total
from grader.text import one_line

_COLUMNS = (
    *("student", "score", "max_score", "status", "raw_score", "name", "email", "roster_id"),
    *("late", "submitted", "note", "reason", "submission", "files", "folder"),
)
_LONGEST_PROBLEM = 1000


class GradeRules(Struct, frozen=True):
    """What turns a raw score into a final one."""

    policy: LatePolicy | None
    due: datetime | None
    adjustments: dict[str, Adjustment]
    everyone: ClassAdjustment | None = None
    tests: dict[str, TestAdjustment] = {}


class StudentGrade(Struct, frozen=True, kw_only=True):
    """All that is kept in memory of one result."""

    row: GradeRow
    status: str
    score: float | None  # None after a fault, or while work or marks are missing
    raw_score: float | None
    max_score: float
    points: dict[str, float] = {}  # by function
    marks: dict[str, float | None] = {}  # by part that is marked by hand
    pending: bool = False  # the score waits for somebody to mark or settle an answer
    files: str = ""
    late: str = ""  # yes, no, unknown, or blank where the question does not arise
    submitted: datetime | None = None
    rule: ScoreRule = ScoreRule()  # lateness and adjustments
    problem: str = ""  # what staff should look at
    has_syntax_error: bool = False
    adjustment: Adjustment | None = None
    protected: bool = True
    course_at_fault: bool = False

    @property
    def state(self) -> str:
        """`status`, or `pending` for graded work that waits for a mark."""
        return "pending" if self.pending and self.status == "graded" else self.status

    @property
    def waiting(self) -> str:
        """A sentence on the marks that the score waits for."""
        parts = [name for name, points in self.marks.items() if points is None]
        return f"Not marked yet: {', '.join(parts)}." if self.pending and parts else ""

    @property
    def seat(self) -> GradeRow:
        """`row`, under the name that templates use."""
        return self.row

    @property
    def note(self) -> str:
        """What the student is told about lateness and adjustments."""
        return self.rule.told


class Change(Struct, frozen=True):
    """A final score that differs from the last run's."""

    student: str
    before: float | None
    after: float | None


def check_adjustments(rows: list[GradeRow], adjustments: dict[str, Adjustment]) -> None:
    """Refuse an entry that fits two students, and entries for one student that clash."""
    fitting: dict[str, GradeRow] = {}
    for row in rows:
        adjustment_for(adjustments, row.identifiers)
        for key in entries_for(adjustments, row.identifiers):
            if key in fitting:
                raise InputError(
                    f"{ADJUSTMENTS_FILE}: '{key}' fits both {fitting[key].described} and "
                    f"{row.described}. Name the student by their email or another of their ids."
                )
            fitting[key] = row


def grade_of(
    row: GradeRow, result: Result, problems: list[str], rules: GradeRules, maximum: float
) -> StudentGrade:
    """Return the grade that `result` earns. `maximum` serves where the result has no tests."""
    handin, faulty = row.handin, result.status == "grader_fault"
    maximum = maximum if faulty or not result.tests else result.max_with_marks
    adjustment = adjustment_for(rules.adjustments, row.identifiers)
    submitted = handin.submitted if handin else None
    if not submitted and adjustment and adjustment.submitted:
        submitted = parse_time(
            adjustment.submitted, rules.due.tzinfo if rules.due else timezone.utc
        )
    final = final_score(
        result.score_with_marks,
        maximum,
        policy=rules.policy,
        due=rules.due,
        submitted=submitted,
        adjustment=adjustment,
        everyone=rules.everyone if row.has_work else None,
    )
    late, note = "", final.rule.note
    if submitted and rules.due:
        late = "yes" if final.seconds_late else "no"
    elif handin and handin.marked_late:
        late, lacking = "yes", "due" if submitted else "submission"
        note = f"Marked late. Nothing is taken off, as the {lacking} time is not known. {note}"
    elif handin and handin.marked_late is False:
        late = "no"
    elif handin and rules.due:
        late = "unknown"
    by_function: dict[str, list[float]] = {function: [] for function in result.functions}
    for test in result.tests:
        by_function.setdefault(test.function, []).append(test.score)
    syntax = [f"Syntax error in {place(frame)}." for frame in syntax_errors(result)[:3]]
    problem = " ".join(filter(None, [*syntax, *problems]))
    if faulty:
        problem = _sentence(result.fault)
    elif row.doubt:
        problem = f"No work was found, and no score is given. {row.doubt}"
    elif not handin:
        problem = "Nothing was handed in."
    problem = " ".join([problem[:_LONGEST_PROBLEM], *passed_over_notes(result)]).strip()
    unknown = faulty or bool(row.doubt)
    pending = bool(result.unmarked) and not unknown and final.rule.set_score is None
    return StudentGrade(
        row=row,
        status=result.status,
        score=final.rule.set_score if unknown or pending else final.score,
        raw_score=None if unknown else result.score_with_marks,
        max_score=maximum,
        points={} if unknown else {name: total(scores) for name, scores in by_function.items()},
        marks={part.name: part.score for part in result.manual},
        pending=pending,
        submitted=submitted,
        has_syntax_error=bool(syntax),
        files=", ".join(result.files.values()),
        late=late,
        rule=replace(final.rule, note=note.strip()),
        problem=problem,
        adjustment=adjustment,
        protected=result.status != "graded" or result.protections.solutions_protected,
        course_at_fault=result.course_at_fault,
    )


def syntax_errors(result: Result) -> list[Frame]:
    """Return the lines of the submission that Python cannot parse."""
    return [n.frame for n in result.notices if n.frame and n.message.startswith("SyntaxError")]


def maximum_of(grades: list[StudentGrade]) -> float:
    """Return the points on offer. A result with a grader fault may not tell."""
    sound = (grade for grade in grades if grade.status != "grader_fault")
    return next(sound, grades[0]).max_score


def _sentence(fault: str) -> str:
    text = one_line(fault) or "The grader failed without giving a reason"
    return text if text.endswith((".", "?", "!")) else f"{text}."


def number(points: float | None, places: int = 6) -> str:
    """Return `7.5` for 7.5, `7` for 7.0 and nothing for None."""
    return "" if points is None else f"{points:.{places}f}".rstrip("0").removesuffix(".")


def sheet_rows(grades: list[StudentGrade]) -> Iterator[list[str]]:
    """Yield the rows of `grades.csv`."""
    functions = list(dict.fromkeys(function for grade in grades for function in grade.points))
    parts = list(dict.fromkeys(part for grade in grades for part in grade.marks))
    yield [
        *_COLUMNS,
        *(f"{name}()" if name in _COLUMNS else name for name in functions),
        *(f"{name} (by hand)" if name in (*_COLUMNS, *functions) else name for name in parts),
    ]
    for grade in grades:
        row, handin = grade.row, grade.row.handin
        yield [
            row.student,
            number(grade.score),
            number(grade.max_score),
            grade.state,
            number(grade.raw_score),
            row.name,
            row.email,
            row.enrolled.id if row.enrolled else "",
            grade.late,
            grade.submitted.isoformat(" ") if grade.submitted else "",
            " ".join(filter(None, (grade.problem, grade.waiting, grade.note))),
            grade.adjustment.reason if grade.adjustment else "",
            handin.label if handin else "",
            grade.files,
            row.folder,
            *(number(grade.points.get(function)) for function in functions),
            *(number(grade.marks.get(part)) for part in parts),
        ]


def changes_since(before: dict[str, float | None], grades: list[StudentGrade]) -> list[Change]:
    """Return the students of the last run whose score has moved, or who are gone."""
    now = {grade.row.student: grade.score for grade in grades}
    return [Change(key, old, now.get(key)) for key, old in before.items() if now.get(key) != old]
