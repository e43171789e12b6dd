"""The page on which staff see one student's work, and how the score came about."""

from functools import lru_cache, partial
from pathlib import Path

from markupsafe import Markup, escape
from msgspec import Struct
from msgspec.structs import replace

from grader.batch.file_views import file_view, lines_in_question
from grader.batch.graded_files import STUDENTS
from grader.batch.grades import GradeRules, StudentGrade, number
from grader.batch.marks import Answer
from grader.course.submission import Submission
from grader.reports.credit import credit_of_test
from grader.reports.failures import evidence, place, reason
from grader.reports.outline import hand_marked, points_of, tests_by_function
from grader.reports.score import out_of
from grader.results.model import Result, TestResult, Visibility, total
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
        number=number,
        place=place,
        test_lines=partial(_test_lines, course, grade.row.has_work),
        prose=html_prose,
    )


def _test_lines(course: Path | None, has_work: bool, tests: list[TestResult]) -> Markup:
    """Return the tests as HTML. An outcome that students share is rendered only once."""
    lines = []
    for test in tests:
        details = credit_of_test(test) if test.graded_with else ""
        if test.status != "passed" and has_work:
            details = f"{reason(test)}\n{evidence(test.failure, test)}\n{details}".strip()
        facts = (test.id, test.title, test.visibility, test.status, test.score, test.max_score)
        lines.append(_test_line(course, *facts))
        if details:
            lines.append(f"<pre>{escape(details)}</pre>\n")
    return Markup("".join(lines))


@lru_cache(maxsize=2048)
def _test_line(
    course: Path | None,
    test_id: str,
    title: str,
    visibility: Visibility,
    status: str,
    score: float,
    max_score: float,
) -> str:
    test = TestResult(test_id, title, "", visibility, max_score, score)
    values = {"title": html_prose(title), "status": status, "points": points_of(test)}
    return render("batch/staff-test.html.j2", course, test=test, **values)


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
