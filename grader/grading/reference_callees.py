"""The host's half of a second grading: let a student's function call the reference's.

The reference runs in a worker of its own, so student code gets its answers and never its code. Only
plain data passes between the two. A class, for example, would cross as its name, and in that worker
the name could stand for any of the reference's functions, the caller's own among them.
"""

import builtins
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from grader.course.assignment import Assignment
from grader.course.stubs import FunctionName
from grader.course.submission import Submission
from grader.grading.set_up import SuiteSetUp
from grader.results.model import TestResult
from grader.sandbox import (
    CallRefused,
    Loaded,
    NoAnswer,
    StudentCode,
    Unsendable,
    text_of,
    to_stored,
)

# Or a callee that reads a file could be asked to read the reference.
_REMOVE_OWN_SOURCE = b"\n__import__('os').remove(__file__)\n"


def callees_in_use(set_up: SuiteSetUp, loaded: Loaded) -> dict[str, tuple[str, ...]]:
    """Return, for each caller, the declared callees that the student's code for it mentions."""
    found = {}
    for caller, uses in set_up.assignment.config.uses.items():
        if caller not in set_up.functions:  # only in a student's copy without the stub
            continue
        declared = tuple(callee for callee in uses if callee in set_up.functions)
        module, name = set_up.functions[caller]
        start = FunctionName(module, name.partition(".")[0])  # a method's class
        if start in loaded.definitions:
            mentioned = _names_reached(start, loaded)
            found[caller] = tuple(c for c in declared if set_up.functions[c].name in mentioned)
        elif loaded.defines(start):  # by an assignment, so we do not know what it mentions
            found[caller] = declared
    return {caller: callees for caller, callees in found.items() if callees}


def _names_reached(start: FunctionName, loaded: Loaded) -> set[str]:
    reached: set[str] = set()
    fresh = set(loaded.definitions[start].uses)
    while fresh:
        reached |= fresh
        definitions = (d for d in loaded.definitions.values() if d.name in fresh)
        fresh = {name for definition in definitions for name in definition.uses} - reached
    return reached


def run_with_reference(
    set_up: SuiteSetUp,
    student: StudentCode,
    callees: Sequence[str],
    tests: Sequence[TestResult],
    run_test: Callable[[TestResult], TestResult],
) -> Iterator[TestResult]:
    """Yield each test's result from a fresh worker, in which `callees` are the reference's.

    `tests` must be in order of secrecy, since they share their time.
    """
    assert set_up.reference
    source = _without_readable_source(set_up.reference, set_up.assignment)
    with StudentCode(set_up.sandbox, source, student.budget) as reference:
        for test in tests:
            stand_ins = _StandIns(reference)
            # If the student's module resists, its own callees stay, and the test earns nothing.
            with student.charging(test.function), contextlib.suppress(Exception, NoAnswer):
                for name in (set_up.functions[callee] for callee in callees):
                    for module in _modules_with(name, student.loaded):
                        setattr(student.module(module), name.name, stand_ins.of(name))
            result = run_test(test)
            student.stop_worker()
            # Without a call, this would only be a second try for code that passes by luck.
            yield result if stand_ins.were_called else test


def _without_readable_source(reference: Submission, assignment: Assignment) -> Submission:
    names = (f"{module}.py" for module in assignment.modules)
    changed = {name: reference.files[name] + _REMOVE_OWN_SOURCE for name in names}
    return replace(reference, files=reference.files | changed)


def _modules_with(callee: FunctionName, loaded: Loaded) -> Iterator[str]:
    """Yield the callee's module, and the others, which may have imported it by name."""
    for module in loaded.names:
        there = FunctionName(module, callee.name)
        if there == callee or there not in loaded.definitions:
            yield module


class _StandIns:
    """Makes the functions that student code calls in place of its own."""

    def __init__(self, reference: StudentCode) -> None:
        self._reference = reference
        self.were_called = False

    def of(self, callee: FunctionName) -> Callable[..., Any]:
        right = self._reference.function(callee)

        def stand_in(*args: Any, **kwargs: Any) -> Any:
            self.were_called = True
            _require_plain(args, kwargs)
            try:
                answer = right(*args, **kwargs)
            except Exception as error:
                _require_plain(args, kwargs)
                raise _plain_error(error) from None
            _require_plain(args, kwargs, answer)  # the reference may have changed its arguments
            return answer

        return stand_in


def _require_plain(*values: object) -> None:
    try:
        to_stored(values)
    except Unsendable:
        raise CallRefused("Only plain data may pass to and from the reference.") from None


def _plain_error(error: Exception) -> BaseException:
    """Return the nearest built-in kind of error, with nothing in it but the message."""
    kinds = type(error).__mro__
    kind: Any = next(k for k in kinds if vars(builtins).get(k.__name__) is k)
    plain: BaseException = kind.__new__(kind, text_of(error))
    return plain
