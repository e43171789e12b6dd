"""Try a function on its practice inputs, and find the known mistake that answers as it does."""

from collections.abc import Sequence

from grader.course.stubs import FunctionName
from grader.feedback.practice import KnownMistake, Outcome, PracticeTable, agree
from grader.sandbox import Call, CallRefused, NoAnswer, StudentCode
from grader.testing.comparison import Difference, changed_argument
from grader.testing.numbers import Tolerance

# These are slips of the pen, and say nothing about what the student believes.
_SLIPS = (NoAnswer, NameError, ImportError, NotImplementedError, SystemExit)


def practise(
    student: StudentCode, function: str, name: FunctionName, table: PracticeTable
) -> list[Call]:
    """Try the practice cases, until one gets no answer.

    Practice has the time that the function's tests have left. If that runs out, it tells nothing.
    """
    student.budget.forget_time_outs(function)
    cases = [(case, (right.value,)) for case, right in zip(table.cases, table.right, strict=True)]
    calls = []
    with student.charging(function):
        for call in student.attempt_each(name, cases):
            if isinstance(call.error, CallRefused) and not student.budget.has_time(function):
                return []
            calls.append(call)
            if isinstance(call.error, NoAnswer):
                break
    return calls


def outcomes_of(calls: Sequence[Call]) -> list[Outcome]:
    """Return what each call did."""
    return [
        Outcome(call.value, call.error is not None, change_to_arguments(call) is not None)
        for call in calls
    ]


def change_to_arguments(call: Call) -> Difference | None:
    """Return how a call changed what it was given, or None if it did not."""
    return changed_argument(call.args_after, call.args) if call.args_after else None


def agrees_throughout(outcomes: list[Outcome], known: list[Outcome], tolerance: Tolerance) -> bool:
    """Say whether two functions did the same in every case."""
    return len(outcomes) == len(known) and all(
        agree(outcome, other, tolerance) for outcome, other in zip(outcomes, known, strict=True)
    )


def recognise(calls: Sequence[Call], table: PracticeTable) -> KnownMistake | None:
    """Return the only misconception that agrees on every case."""
    errors = [call.error for call in calls]
    if all(errors) or any(isinstance(error, _SLIPS) for error in errors):
        return None
    outcomes = outcomes_of(calls)
    matching = {
        mistake.name: mistake
        for mistake in table.wrong
        if agrees_throughout(outcomes, mistake.outcomes, table.tolerance)
    }
    return matching.popitem()[1] if len(matching) == 1 else None
