"""What staff should know about a class before they upload its grades."""

import math

from grader.batch import gradebooks
from grader.batch.class_list import ClassList
from grader.batch.downloads import Download
from grader.batch.grades import LateRules, StudentGrade, maximum_of, number
from grader.course.assignment import Assignment
from grader.course.late import ADJUSTMENTS_FILE
from grader.course.loading import COURSE_FILE
from grader.text import counted


def class_warnings(
    roster: ClassList,
    download: Download,
    grades: list[StudentGrade],
    rules: LateRules,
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
        grade.row.described
        for grade in grades
        if grade.late == "yes" and grade.row.handin and not grade.row.handin.submitted
    ]
    lists = {
        "Graded, but matched to nobody on the roster": unmatched,
        "Left out, as they are no student's": download.strays,
        f"In {ADJUSTMENTS_FILE}, but not in this class": unused,
        "Marked late with no time given, so nothing was taken off": untimed,
    }
    warnings = [f"{title}: {'; '.join(names)}." for title, names in lists.items() if names]
    if unmatched and download.site in gradebooks.FILE_NAMES and download.site != roster.site:
        warnings.append(
            f"{download.site}'s ids are its own. To match by them, pass its sheet of grades for "
            "this assignment as --roster."
        )
    warnings += _undecided(grades) + _weights_warning(grades, assignment)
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


def _weights_warning(grades: list[StudentGrade], assignment: Assignment) -> list[str]:
    weights, points = maximum_of(grades), assignment.config.points
    if math.isclose(weights, points, abs_tol=1e-4):
        return []
    return [
        f"The tests' weights add up to {number(weights)}, but assignment.yaml says "
        f"{number(points)} points. Scores are out of {number(weights)}. "
        "Run `priorgrade verify`, and change 'points' or a @weight."
    ]
