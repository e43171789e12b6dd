"""The page on which staff see one student's work, and how the score came about."""

from functools import lru_cache
from pathlib import Path

from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from grader.batch.file_views import file_view, lines_in_question
from grader.batch.graded_files import STUDENTS
from grader.batch.grades import GradeRules, StudentGrade, number
from grader.batch.marks import Answer
from grader.course.submission import Submission
from grader.reports.failures import evidence, place, reason
from grader.reports.outline import hand_marked, points_of, tests_by_function
from grader.reports.score import out_of
from grader.results.model import Result, total
from grader.templating import render
from grader.text import html_prose

STAFF_PAGE = "staff.html"


class StudentWork(Struct, frozen=True):
    """What a student handed in."""

    submission: Submission
    answers: list[Answer]
    kept_in: str  # the folder of the graded files, which a group shares


class _Step(Struct, frozen=True):
    what: str
    points: str
    why: str = ""


def staff_page(
    grade: StudentGrade, result: Result, work: StudentWork, rules: GradeRules, course: Path | None
) -> str:
    """Return the page. `result` holds the marks and the adjusted tests."""
    remarks = lines_in_question(result, work.submission)
    files = [file_view(n, data, remarks.get(n, {})) for n, data in work.submission.files.items()]
    answers = {answer.part.name: answer for answer in work.answers}
    return render(
        "batch/staff.html.j2",
        course,
        grade=grade,
        result=result,
        steps=_steps(grade, result, rules),
        functions={name: tests for name, tests in tests_by_function(result).items() if tests},
        diagnoses={found.function: found for found in result.diagnoses},
        manual=[(hand_marked(part), answers[part.name]) for part in result.manual],
        files=files,
        files_folder=f"../{STUDENTS}/{work.kept_in}",
        evidence=evidence,
        number=number,
        place=place,
        test_line=lambda t: _test_line(course, t.id, t.title, t.visibility, t.status, points_of(t)),
        prose=html_prose,
        reason=reason,
    )


@lru_cache(maxsize=2048)  # most of a class has the same outcome for a test
def _test_line(
    course: Path | None, id: str, title: str, visibility: str, status: str, points: str
) -> Markup:
    values = {"id": id, "visibility": visibility, "status": status, "points": points}
    return Markup(render("batch/staff-test.html.j2", course, title=html_prose(title), **values))


def _steps(grade: StudentGrade, result: Result, rules: GradeRules) -> list[_Step]:
    """List what makes up the final score, in the order in which it is applied."""
    rule, steps = grade.rule, []
    granted = grade.adjustment.reason if grade.adjustment else ""
    if grade.raw_score is not None:
        changes = [
            f"{name}: {'a bonus' if entry.bonus else 'full credit'} ({entry.reason})."
            for name, entry in rules.tests.items()
        ]
        steps.append(_Step("Tests", out_of(result.score, result.max_score), " ".join(changes)))
        steps += [_Step(p.title, hand_marked(p).points, "Marked by hand") for p in result.manual]
        points = result.score_with_marks
        unadjusted = replace(rule, added=0, set_score=None)
        on_time = replace(unadjusted, for_everyone=0).applied_to(points)
        if grade.late == "yes":
            steps.append(_Step("Lateness", _signed(on_time - points)))
        if rules.everyone and rule.for_everyone:
            gain = unadjusted.applied_to(points) - on_time
            steps.append(_Step("For everyone", _signed(gain), rules.everyone.reason))
    if rule.set_score is not None:
        steps.append(_Step("Score set by staff", number(rule.set_score, 2), granted))
    elif grade.adjustment:
        steps.append(_Step("Adjustment", _signed(rule.added) if rule.added else "", granted))
    return steps


def _signed(points: float) -> str:
    return f"{round(total([points]), 2):+g}" if total([points]) else "0"
