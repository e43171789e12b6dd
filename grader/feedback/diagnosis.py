"""Decide what to tell the student about each function. A wrong label is worse than none."""

import zlib
from collections.abc import Sequence

from msgspec.structs import replace

from grader.feedback.failures import Evidence, Explainer
from grader.feedback.findings import Answer, generic_finding
from grader.feedback.formatting import format_value
from grader.feedback.practice import Outcome, Table, agree
from grader.results.model import Diagnosis, TestResult
from grader.sandbox.connection import WorkerEnded
from grader.sandbox.link import Call, Link, Refused, call_behind
from grader.sandbox.mutables import plain_copy
from grader.testing.assertions import ChangedArguments, Mismatch, Mistake
from grader.testing.comparison import changed_argument, difference
from grader.testing.numbers import Tolerance, as_reals

Failed = Sequence[tuple[TestResult, Evidence]]
_UNRECOGNISED = "This matches no mistake that we know. Work through the failing case by hand."


def diagnose(
    function: str, link: Link, explainer: Explainer, table: Table | None, failed: Failed
) -> Diagnosis | None:
    """Diagnose one function from practice inputs and from `failed`, its failed visible tests."""
    key = explainer.keys[function]
    if explainer.is_untouched(function):
        return Diagnosis(function, "not_started", "Not started. Its docstring says what to do.")
    if not explainer.loaded.defines(key):
        return Diagnosis(function, "finding", explainer.why_missing(key), name="not_defined")
    if found := broken_property(function, failed):
        return found
    too_slow = any(getattr(evidence.error, "timed_out", False) for _, evidence in failed)
    if table and not too_slow:
        calls = practise(link, function, key, table)
        if calls and (found := _from_practice(function, calls, table, explainer)):
            return found
    return _from_tests(function, [evidence for _, evidence in failed]) if failed else None


def broken_property(function: str, failed: Failed) -> Diagnosis | None:
    """Return the first Mistake that a test raised, as visible as that test is."""
    for test, (failure, error, _) in failed:
        if isinstance(error, Mistake):
            return Diagnosis(
                function, "misconception", error.hint, error.name, "", failure, "", test.visibility
            )
    return None


def practise(
    link: Link, name: str, key: str, table: Table
) -> list[tuple[Call, tuple[object, ...]]]:
    """Try the practice cases until one costs the worker; return calls and arguments after.

    Practice has the time that the function's tests have left. If that runs out, it tells nothing.
    """
    link.account, link.time_outs[name] = name, 0
    function, tried = link.function(key), []
    for case in table.cases:
        if not link.has_time():
            return []
        arguments = plain_copy(case)
        try:
            function(*arguments)
            stop = False
        except BaseException as error:
            if link.last_call is None or link.last_call.error is not error:
                raise
            stop = isinstance(error, WorkerEnded | Refused)
        assert link.last_call
        tried.append((link.last_call, arguments))
        if stop:
            break
    return tried


def outcomes_of(tried: Sequence[tuple[Call, tuple[object, ...]]]) -> list[Outcome]:
    """Return what each call did."""
    return [
        Outcome(
            call.value,
            raised=call.error is not None,
            changed_arguments=call.changed_arguments and bool(changed_argument(after, call.args)),
        )
        for call, after in tried
    ]


def agrees_throughout(outcomes: list[Outcome], known: list[Outcome], tolerance: Tolerance) -> bool:
    """Say whether two functions did the same in every case."""
    return len(outcomes) == len(known) and all(
        agree(outcome, other, tolerance) for outcome, other in zip(outcomes, known, strict=True)
    )


def recognise(
    tried: Sequence[tuple[Call, tuple[object, ...]]], table: Table
) -> tuple[str, str] | None:
    """Return the name and hint of the only misconception that agrees on every case."""
    errors = [call.error for call, _ in tried]
    # A slip of the pen raises too, but says nothing about what the student believes.
    slips = (WorkerEnded, Refused, NameError, ImportError, NotImplementedError, SystemExit)
    if all(errors) or any(isinstance(error, slips) for error in errors):
        return None
    outcomes = outcomes_of(tried)
    matching = {
        name: hint
        for name, hint, answers in table.wrong
        if agrees_throughout(outcomes, answers, table.tolerance)
    }
    return matching.popitem() if len(matching) == 1 else None


def _from_practice(
    function: str, tried: list[tuple[Call, tuple[object, ...]]], table: Table, explainer: Explainer
) -> Diagnosis | None:
    outcomes = outcomes_of(tried)
    wrong = (i for i, o in enumerate(outcomes) if not agree(o, table.right[i], table.tolerance))
    first = next(wrong, None)
    if first is None:
        return None
    (call, arguments), right = tried[first], table.right[first]
    error = _error_in(call, arguments, right, table.tolerance)
    example = explainer.explain(error, call, None).failure
    if named := recognise(tried, table):
        return Diagnosis(function, "misconception", named[1], named[0], example=example)
    if not any(outcome.raised for outcome in outcomes):
        answers = [
            Answer(call.value, known.value, call.changed_arguments, bool(call.printed))
            for (call, _), known in zip(tried, table.right, strict=True)
        ]
        if finding := generic_finding(answers, table.tolerance):
            return Diagnosis(function, "finding", finding[1], finding[0], example=example)
    unknown = _unrecognised(function, error)
    return replace(unknown, example=example, fingerprint=_fingerprint(tried))


def _error_in(
    call: Call, arguments: tuple[object, ...], right: Outcome, tolerance: Tolerance
) -> BaseException:
    if call.error:
        call.expected = (right.value,)
        return call.error
    if right.raised:
        return AssertionError(f"{call.name} should have raised an exception.")
    if found := difference(call.value, right.value, tolerance):
        return Mismatch(found, call.value, right.value, tolerance)
    if found := changed_argument(arguments, call.args):
        return ChangedArguments(found)
    return AssertionError(f"{call.name} does not treat its arguments as the docstring says.")


def _from_tests(function: str, evidence: list[Evidence]) -> Diagnosis:
    example, first_error, _ = evidence[0]
    answers, tolerance = [], Tolerance()
    for _, error, call in evidence:
        printed = bool(call and call.printed)
        if isinstance(error, Mismatch):
            answers.append(Answer(error.actual, error.expected, False, printed))
            tolerance = error.tolerance
    if len(answers) == len(evidence) and (finding := generic_finding(answers, tolerance)):
        return Diagnosis(function, "finding", finding[1], finding[0], example=example)
    return replace(_unrecognised(function, first_error), example=example)


def _unrecognised(function: str, error: BaseException) -> Diagnosis:
    if isinstance(error, WorkerEnded | Refused):
        return Diagnosis(
            function, "unrecognised", "It gives no answer. Run it yourself on this case."
        )
    if call_behind(error):
        hint = f"It raises {type(error).__name__[:100]}. Start from the last of your lines shown."
        return Diagnosis(function, "unrecognised", hint)
    return Diagnosis(function, "unrecognised", _UNRECOGNISED)


def _fingerprint(tried: Sequence[tuple[Call, tuple[object, ...]]]) -> str:
    def canonical(value: object) -> object:
        if isinstance(value, tuple):
            return [canonical(part) for part in value[:20]]
        numbers = as_reals(value)
        return value if numbers is None else numbers.round(9) + 0.0

    texts = [
        type(call.error).__name__ if call.error else format_value(canonical(call.value), 5)
        for call, _ in tried
    ]
    return f"{zlib.crc32(ascii(texts).encode()):08x}"
