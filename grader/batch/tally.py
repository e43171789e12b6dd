"""Count what the class got wrong, one result at a time, keeping none of them."""

from collections import defaultdict

from msgspec import Struct, field

from grader.course.digests import digest
from grader.results.model import Diagnosis, Failure, Result, TestResult

_MOST_SHOWN = 600  # characters of a value in an example


class PassRate(Struct):
    """How one test went."""

    title: str
    function: str
    visibility: str
    passed: int = 0
    ran: int = 0


class Example(Struct, frozen=True):
    """One wrong answer."""

    message: str
    call: str
    expected: str
    actual: str


class Group(Struct):
    """Students who went wrong in the same way."""

    functions: list[str]
    name: str = ""  # of the mistake, if it was recognised
    hint: str = ""
    example: Example | None = None
    seats: list[int] = field(default_factory=list)


class Tally(Struct):
    """The counts so far."""

    tests: dict[str, PassRate] = field(default_factory=dict)
    mistakes: dict[tuple[str, str], Group] = field(default_factory=dict)
    unrecognised: dict[tuple[str, str], Group] = field(default_factory=dict)


def count(tally: Tally, seat: int, result: Result) -> None:
    """Add one student's result."""
    if result.status != "graded":
        return
    failed: defaultdict[str, list[TestResult]] = defaultdict(list)
    for test in result.tests:
        if test.id not in tally.tests:
            tally.tests[test.id] = PassRate(test.title, test.function, test.visibility)
        tally.tests[test.id].ran += test.status != "skipped"
        tally.tests[test.id].passed += test.status == "passed"
        if test.status == "failed":
            failed[test.function].append(test)
    for found in result.diagnoses:
        if found.kind in ("misconception", "finding"):
            _blame(tally, found, seat)
        elif found.kind == "unrecognised" and found.fingerprint:
            _join(tally, found.function, found.fingerprint, found.example, seat)
        elif found.kind == "unrecognised":
            continue
        failed.pop(found.function, None)
    for function, tests in failed.items():  # no practice inputs, so the tests' own must serve
        answers = [(test.id, _answer(test.failure)) for test in tests]
        _join(tally, function, digest(answers), tests[0].failure, seat)


def _blame(tally: Tally, found: Diagnosis, seat: int) -> None:
    # A finding is one mistake in whatever function, and its hint speaks of one student's answer.
    is_known = found.kind == "misconception"
    key = (found.function if is_known else "", found.name)
    group = tally.mistakes.setdefault(key, Group([], found.name, found.hint if is_known else ""))
    group.hint = min(group.hint, found.hint, key=lambda hint: (len(hint), hint))
    if found.function not in group.functions:
        group.functions.append(found.function)
    if group.seats[-1:] != [seat]:
        group.seats.append(seat)


def _answer(failure: Failure | None) -> str:
    if failure is None:
        return ""
    return failure.actual.text if failure.actual else failure.message


def _join(tally: Tally, function: str, fingerprint: str, shown: Failure | None, seat: int) -> None:
    group = tally.unrecognised.setdefault((function, fingerprint), Group([function]))
    if shown and len(group.seats) == 1:  # most wrong answers are given once, and never shown
        texts = (
            shown.message,
            shown.call,
            *(v.text if v else "" for v in (shown.expected, shown.actual)),
        )
        group.example = Example(*(_clipped(text) for text in texts))
    group.seats.append(seat)


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…"
