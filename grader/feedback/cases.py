"""The cases from which a wrong function is explained. None is secret, and none is made up.

They are its practice inputs or, without those, the calls that its visible tests made. In that case
the right answers are the ones that the tests accepted or showed, so the reference is never asked.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from grader.feedback.failures import Evidence
from grader.feedback.formatting import format_call
from grader.feedback.practice import Outcome, PracticeTable
from grader.results.model import TestResult
from grader.sandbox import Call, CallLog, CallRefused, cells_in, plain_copy
from grader.testing.assertions import Mismatch
from grader.testing.numbers import DEFAULT, Tolerance

_MOST_CALLS = 20  # kept of one test


class Case(NamedTuple):
    """One call of the student's function, and how it was judged."""

    call: Call
    is_right: bool
    right: Outcome | None  # unknown where a test stopped before it compared anything
    tolerance: Tolerance = DEFAULT

    @property
    def key(self) -> str:
        """A text that cases with the same input share."""
        return format_call("", self.call.args, self.call.kwargs)


class Seen(NamedTuple):
    """The cases that one function's tests made."""

    cases: list[Case]
    is_complete: bool  # whether each failed test showed which of its calls was wrong


class KeptCalls(CallLog):
    """Also keeps a test's first calls of one function, if they hold only small, plain values."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.calls: list[Call] = []
        self.answers: list[object] = []  # of `calls`, as the test got them
        self.count = 0  # of its calls, kept or not
        self.ends_with_last = False  # whether `calls[-1]` is a copy of `last`

    def add(self, call: Call) -> None:
        super().add(call)
        self.ends_with_last = False
        if call.name != self._name:
            return
        self.count += 1
        parts = (call.args, call.kwargs, call.value)
        if cells_in(parts) is not None:
            args, kwargs, value = plain_copy(parts)  # the test may go on to change them
            del self.calls[_MOST_CALLS:], self.answers[_MOST_CALLS:]
            self.answers.append(call.value)
            self.calls.append(replace(call, args=args, kwargs=kwargs, value=value))
            self.ends_with_last = True


def practice_cases(calls: Sequence[Call], wrong: Sequence[int], table: PracticeTable) -> list[Case]:
    """Return the practice cases. `wrong` holds the positions of those with a wrong answer."""
    return [
        Case(call, position not in wrong, table.right[position], table.tolerance)
        for position, call in enumerate(calls)
    ]


class SeenCases:
    """Gathers the cases of each function, as its visible tests run."""

    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` holds the functions to follow, each with the name that its calls have."""
        self.names = names
        self._cases: defaultdict[str, list[Case]] = defaultdict(list)
        self._unclear: set[str] = set()

    def new_log(self, test: TestResult) -> CallLog:
        """Return the log for a test that is about to run."""
        is_shown = test.visibility == "visible" and not test.hidden_error
        name = self.names.get(test.function, "")
        # What a method returns depends on its object too, so its arguments would mislead.
        return KeptCalls(name) if is_shown and name.isidentifier() else CallLog()

    def add(self, test: TestResult, log: CallLog, evidence: Evidence | None) -> None:
        """Note a test that has run."""
        if not isinstance(log, KeptCalls) or test.status not in ("passed", "failed"):
            return
        if test.status == "passed":
            self._cases[test.function] += _passed_cases(log.calls)
        elif evidence and (cases := _failed_cases(log, evidence)) is not None:
            self._cases[test.function] += cases
        else:
            self._unclear.add(test.function)

    def of(self, function: str) -> Seen:
        """Return a function's cases."""
        return Seen(self._cases[function], is_complete=function not in self._unclear)


def _passed_cases(calls: Iterable[Call]) -> list[Case]:
    return [Case(call, True, Outcome(call.value, raised=bool(call.error))) for call in calls]


def _failed_cases(log: KeptCalls, evidence: Evidence) -> list[Case] | None:
    """Return what a failed test shows, or None if it does not show which call was wrong."""
    last, error, sides = log.last, evidence.error, evidence.sides
    if last is None or not log.ends_with_last or isinstance(last.error, CallRefused):
        return None
    *earlier, call = log.calls
    if last.error is error:
        return [Case(call, False, Outcome(call.expected[0]) if call.expected else None)]
    if last.error is None and any(side is last.value for side in sides):
        expected = sides[1] if sides[0] is last.value else sides[0]
        if not _is_shared(expected) and any(expected is answer for answer in log.answers):
            return None  # two of the student's own answers differ, and either may be the wrong one
        right = None if cells_in(expected) is None else Outcome(expected)
        tolerance = error.tolerance if isinstance(error, Mismatch) else DEFAULT
        # Small numbers are shared objects, so the test may have meant an earlier, equal answer.
        others = [each for each in earlier if each.value is not last.value]
        return [*_passed_cases(others), Case(call, False, right, tolerance)]
    return [Case(call, False, None)] if log.count == 1 else None


def _is_shared(value: object) -> bool:
    """Say whether Python may keep one object for all equal values, so that `is` tells nothing."""
    return (
        value is None
        or isinstance(value, int | np.bool_)
        or (isinstance(value, str | tuple) and len(value) <= 1)
    )


def distinct(cases: Iterable[Case]) -> list[Case]:
    """Return one case for each input. A wrong one stands, since a lax test may accept anything."""
    found: dict[str, Case] = {}
    for case in cases:
        other = found.setdefault(key := case.key, case)
        if not case.is_right and (other.is_right or other.right is None):
            found[key] = case
    return list(found.values())
