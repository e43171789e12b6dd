"""Say which points were won in a second grading, with the reference's callees."""

from collections.abc import Iterable

from grader.results.model import Result, TestResult
from grader.text import all_of


def references_used(tests: Iterable[TestResult]) -> str:
    """Return "the reference's evidence" if any of the tests was graded with that, or nothing."""
    callees = list(dict.fromkeys(callee for test in tests for callee in test.graded_with))
    return f"the reference's {all_of(callees)}" if callees else ""


def credit_of_test(test: TestResult) -> str:
    """Return a sentence for a test whose score is that of the second grading."""
    used = references_used([test])
    return used and f"Graded again with {used}, which gave this score."


def credit_note(view: Result) -> str:
    """Return the note for a report. Visibility has been applied to `view` already."""
    callers = list(dict.fromkeys(test.function for test in view.tests if test.graded_with))
    if not callers:
        return ""
    return (
        f"A mistake is charged only once. So we graded {all_of(callers)} again with "
        f"{references_used(view.tests)} in place of yours, and kept the better score."
    )
