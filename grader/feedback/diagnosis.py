"""Decide what to tell the student about each function. A wrong label is worse than none."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.stubs import FunctionName
from grader.feedback.failures import Evidence, Explainer
from grader.feedback.findings import Answer, generic_finding
from grader.feedback.formatting import format_value
from grader.feedback.practice import KnownMistake, Outcome, PracticeTable, agree
from grader.results.model import Diagnosis, TestResult
from grader.sandbox import Call, NoAnswer, NotDefined, StudentCode, WorkerEnded, plain_copy
from grader.testing.assertions import ChangedArguments, Mismatch, Mistake
from grader.testing.comparison import Difference, changed_argument, difference
from grader.testing.numbers import Tolerance, as_reals

# These are slips of the pen, and say nothing about what the student believes.
_SLIPS = (NoAnswer, NameError, ImportError, NotImplementedError, SystemExit)


class FailedTest(NamedTuple):
    """A test, and why it failed."""

    test: TestResult
    evidence: Evidence


def diagnose(
    function: str,
    student: StudentCode,
    explainer: Explainer,
    table: PracticeTable | None,
    failed: Sequence[FailedTest],
) -> Diagnosis | None:
    """Diagnose one function from practice inputs and from `failed`, its failed visible tests."""
    name = explainer.functions[function]
    if explainer.is_untouched(function):
        return Diagnosis(function, "not_started", "Not started. Its docstring says what to do.")
    if not explainer.loaded.defines(name):
        return Diagnosis(function, "finding", explainer.why_missing(name), name="not_defined")
    if found := broken_property(function, failed):
        return found
    errors = [each.evidence.error for each in failed]
    too_slow = any(isinstance(error, WorkerEnded) and error.timed_out for error in errors)
    if table and not too_slow:
        calls = practise(student, function, name, table)
        if found := _from_practice(function, calls, table, explainer):
            return found
    return _from_tests(function, [each.evidence for each in failed]) if failed else None


def broken_property(function: str, failed: Sequence[FailedTest]) -> Diagnosis | None:
    """Return the first Mistake that a test raised, as visible as that test is."""
    for test, evidence in failed:
        if isinstance(evidence.error, Mistake):
            return Diagnosis(
                function,
                "misconception",
                hint=evidence.error.hint,
                name=evidence.error.name,
                example=evidence.failure,
                visibility=test.visibility,
            )
    return None


def practise(
    student: StudentCode, function: str, name: FunctionName, table: PracticeTable
) -> list[Call]:
    """Try the practice cases, until one gets no answer.

    Practice has the time that the function's tests have left. If that runs out, it tells nothing.
    """
    student.budget.forget_time_outs(function)
    calls = []
    with student.charging(function):
        for case, right in zip(table.cases, table.right, strict=True):
            if not student.budget.has_time(function):
                return []
            calls.append(student.attempt(name, plain_copy(case), expected=(right.value,)))
            if isinstance(calls[-1].error, NoAnswer):
                break
    return calls


def outcomes_of(calls: Sequence[Call]) -> list[Outcome]:
    """Return what each call did."""
    return [
        Outcome(call.value, call.error is not None, _changed_argument(call) is not None)
        for call in calls
    ]


def _changed_argument(call: Call) -> Difference | None:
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


def _from_practice(
    function: str, calls: list[Call], table: PracticeTable, explainer: Explainer
) -> Diagnosis | None:
    outcomes = outcomes_of(calls)
    wrong = (i for i, o in enumerate(outcomes) if not agree(o, table.right[i], table.tolerance))
    first = next(wrong, None)
    if first is None:
        return None
    error = _error_in(calls[first], table.right[first], table.tolerance)
    evidence = explainer.explain(error, calls[first])
    example = evidence.failure
    if mistake := recognise(calls, table):
        return Diagnosis(function, "misconception", mistake.hint, mistake.name, example=example)
    if not any(outcome.raised for outcome in outcomes):
        answers = [
            Answer(outcome.value, right.value, outcome.changed_arguments, bool(call.printed))
            for call, outcome, right in zip(calls, outcomes, table.right, strict=True)
        ]
        if finding := generic_finding(answers, table.tolerance):
            return Diagnosis(function, "finding", finding.hint, finding.name, example=example)
    return replace(_unrecognised(function, evidence), fingerprint=_fingerprint(calls))


def _error_in(call: Call, right: Outcome, tolerance: Tolerance) -> BaseException:
    """Return what a test of this case would have raised."""
    if call.error:
        return call.error
    if right.raised:
        return AssertionError(f"{call.name} should have raised an exception.")
    if found := difference(call.value, right.value, tolerance):
        return Mismatch(found, call.value, right.value, tolerance)
    if found := _changed_argument(call):
        return ChangedArguments(found)
    return AssertionError(f"{call.name} does not treat its arguments as the docstring says.")


def _from_tests(function: str, evidence: list[Evidence]) -> Diagnosis:
    answers, tolerance = [], Tolerance()
    for _, error, call in evidence:
        if isinstance(error, Mismatch):
            answers.append(
                Answer(error.actual, error.expected, printed=bool(call and call.printed))
            )
            tolerance = error.tolerance
    if len(answers) == len(evidence) and (finding := generic_finding(answers, tolerance)):
        example = evidence[0].failure
        return Diagnosis(function, "finding", finding.hint, finding.name, example=example)
    return _unrecognised(function, evidence[0])


def _unrecognised(function: str, evidence: Evidence) -> Diagnosis:
    example, error, call = evidence
    if isinstance(error, NoAnswer):
        hint = "It gives no answer. Run it yourself on this case."
    elif isinstance(error, NotDefined):
        hint = f"Its tests also need {error.function.name}, which is missing."
    elif call and call.error is error:
        hint = f"It raises {type(error).__name__[:100]}. Start from the last of your lines shown."
    else:
        hint = "This matches no mistake that we know. Work through the failing case by hand."
    return Diagnosis(function, "unrecognised", hint, example=example)


def _fingerprint(calls: Sequence[Call]) -> str:
    """Return a text that two submissions share if they gave the same practice answers."""

    def canonical(value: object) -> object:
        if isinstance(value, tuple):
            return [canonical(part) for part in value[:20]]
        numbers = as_reals(value)
        return value if numbers is None else numbers.round(9) + 0.0

    texts = [
        type(call.error).__name__ if call.error else format_value(canonical(call.value), 5)
        for call in calls
    ]
    return f"{zlib.crc32(ascii(texts).encode()):08x}"
