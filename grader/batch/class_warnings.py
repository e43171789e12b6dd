"""What staff should know about a class before they upload its grades."""

import math

from msgspec.structs import replace

from grader.batch import gradebooks
from grader.batch.class_list import ClassList
from grader.batch.downloads import Download
from grader.batch.grades import GradeRules, StudentGrade, maximum_of, number
from grader.batch.marking_pages import page_name
from grader.batch.marks import MARKS_SHEET, Marks
from grader.course.assignment import Assignment
from grader.course.late import ADJUSTMENTS_FILE
from grader.course.loading import COURSE_FILE
from grader.results.model import Visibility
from grader.text import counted, some_of


def class_warnings(
    roster: ClassList,
    download: Download,
    grades: list[StudentGrade],
    rules: GradeRules,
    assignment: Assignment,
) -> list[str]:
    """Return one sentence or two for each matter."""
    unmatched = [
        grade.row.handin.label
        for grade in grades
        if roster.students and grade.row.handin and not grade.row.enrolled
    ]
    known = {name.casefold() for grade in grades for name in grade.row.identifiers}
    unused = [key for key in rules.adjustments if key not in known]
    untimed = [
        grade.row.described for grade in grades if grade.late == "yes" and not grade.submitted
    ]
    timed_twice = [
        grade.row.described
        for grade in grades
        if grade.adjustment
        and grade.adjustment.submitted
        and grade.row.handin
        and grade.row.handin.submitted
    ]
    above = [
        f"{grade.row.described} has {number(grade.score, 2)} of {number(grade.max_score, 2)}"
        for grade in grades
        if grade.score is not None and grade.score > grade.max_score
    ]
    lists = {
        "Graded, but matched to nobody on the roster": unmatched,
        "Left out, as they are no student's": download.strays,
        f"In {ADJUSTMENTS_FILE}, but not in this class": unused,
        "Marked late with no time given, so nothing was taken off": untimed,
        f"The download has a time, so 'submitted' in {ADJUSTMENTS_FILE} is not used": timed_twice,
        "Scores above the maximum": above,
    }
    warnings = [f"{title}: {'; '.join(names)}." for title, names in lists.items() if names]
    if unmatched and download.site in gradebooks.FILE_NAMES and download.site != roster.site:
        warnings.append(
            f"{download.site}'s ids are its own. To match by them, pass its sheet of grades for "
            "this assignment as --roster."
        )
    warnings += _undecided(grades) + _for_everyone(grades, rules)
    if any(entry.bonus for entry in rules.tests.values()):
        warnings.append(
            f"Without the bonus tests, scores are out of {number(maximum_of(grades), 2)}."
        )
    else:
        warnings += _weights_warning(grades, assignment)
    if rules.policy and not rules.due:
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


def marking_notes(marks: Marks, grades: list[StudentGrade], released: Visibility) -> list[str]:
    """Say what is left to do about the parts that are marked by hand."""
    notes = [*marks.notes]
    if pending := sum(grade.pending for grade in grades):
        pages = some_of([page_name(part) for part in marks.parts])
        notes.append(
            f"No score yet for {counted(pending, 'student')} with unmarked work. Mark it in "
            f"{pages} or in a sheet like {MARKS_SHEET}, then run again with --marks FILE."
        )
    elif marks.parts and released != "after_published":
        notes.append("To show the marks in students' reports, pass --release after_published.")
    return notes


def _undecided(grades: list[StudentGrade]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for grade in grades:
        if grade.row.doubt and grade.score is None:
            by_reason.setdefault(grade.row.doubt, []).append(grade.row.described)
    return [
        f"No score for {counted(len(students), 'student')} without work. {reason} "
        f"They are: {'; '.join(students)}."
        for reason, students in by_reason.items()
    ]


def _for_everyone(grades: list[StudentGrade], rules: GradeRules) -> list[str]:
    if not rules.everyone or not rules.everyone.add:
        return []
    capped = 0
    for grade in grades:
        if grade.rule.for_everyone and grade.score is not None and grade.rule.set_score is None:
            uncapped = replace(grade.rule, maximum=math.inf).applied_to(grade.raw_score or 0)
            capped += uncapped > grade.score
    return [
        f"Everyone who handed work in gets {counted(rules.everyone.add, 'point')} more."
        + (
            f" That would exceed the maximum for {counted(capped, 'student')}, so it stops there."
            if capped
            else ""
        )
    ]


def _weights_warning(grades: list[StudentGrade], assignment: Assignment) -> list[str]:
    weights, points = maximum_of(grades), assignment.config.points
    if not points or math.isclose(weights, points, abs_tol=1e-4):
        return []
    by_hand = " and the points under 'manual'" if any(grade.marks for grade in grades) else ""
    return [
        f"The tests' weights{by_hand} add up to {number(weights)}, but assignment.yaml says "
        f"{number(points)} points. Scores are out of {number(weights)}. "
        "Run `priorgrade verify`, and change 'points' or a @weight."
    ]
