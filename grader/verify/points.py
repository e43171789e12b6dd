"""Check `points` against the tests, the parts that are marked by hand and the bonus tests."""

import math
from collections.abc import Iterator

from grader.course.assignment import Assignment
from grader.course.late import ADJUSTMENTS_FILE, read_adjustments
from grader.grading.adjusted_tests import with_adjusted_tests
from grader.results.model import Result
from grader.verify.flaws import Flaw, in_course, listed


def check_total(assignment: Assignment, blank: Result) -> Iterator[Flaw]:
    """`points` may count the bonus tests or not, since a test can become one after the deadline."""
    assert assignment.solutions
    declared = assignment.config.points
    adjusted = read_adjustments(assignment.solutions / ADJUSTMENTS_FILE).tests
    totals = (blank.max_with_marks, with_adjusted_tests(blank, adjusted).max_with_marks)
    if not declared or any(math.isclose(declared, each, abs_tol=1e-4) for each in totals):
        return
    file = in_course(assignment, assignment.folder / "assignment.yaml")
    message = f"{file} declares {declared:g} points, but the tests add up to {blank.max_score:g}"
    if blank.manual:
        message += (
            f", and with 'manual' that makes {blank.max_with_marks:g}. "
            "Change 'points', a @weight or the points under 'manual'."
        )
    else:
        message += ". Change 'points' or a @weight."
        if unweighted := [test.id for test in blank.tests if not test.max_score]:
            message += f" These tests have no weight:{listed(unweighted)}"
    yield Flaw("error", "points", message)
