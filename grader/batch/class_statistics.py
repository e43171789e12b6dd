"""Count what the class got wrong, one result at a time, keeping none of them."""

from collections import defaultdict

from msgspec import Struct, field

from grader.course.digests import digest
from grader.results.model import Diagnosis, Failure, Result, TestResult
from grader.text import shortened

_MOST_SHOWN = 600  # characters of a value in an example


class PassRate(Struct):
    """How one test went."""

    title: str
    function: str
    visibility: str
    id: str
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
    positions: list[int] = field(default_factory=list)  # of the students, in the list of grades

    @property
    def seats(self) -> list[int]:
        """`positions`, under the name that templates use."""
        return self.positions


class ClassStatistics(Struct):
    """The counts so far."""

    tests: dict[str, PassRate] = field(default_factory=dict)
    mistakes: dict[tuple[str, str], Group] = field(default_factory=dict)
    unrecognised: dict[tuple[str, str], Group] = field(default_factory=dict)


def add_result(counts: ClassStatistics, position: int, result: Result) -> None:
    """Add one student's result."""
    if result.status != "graded":
        return
    failed: defaultdict[str, list[TestResult]] = defaultdict(list)
    for test in result.tests:
        if test.id not in counts.tests:
            counts.tests[test.id] = PassRate(test.title, test.function, test.visibility, test.id)
        if test.status != "skipped":
            counts.tests[test.id].ran += 1
        if test.status == "passed":
            counts.tests[test.id].passed += 1
        elif test.status == "failed":
            failed[test.function].append(test)
    # A function that could not be loaded gave no answer to compare with other students'.
    unloaded = [name for name, tests in failed.items() if all(map(_met_a_syntax_error, tests))]
    for function in unloaded:
        _add_known_mistake(
            counts, Diagnosis(function, "finding", "", name="syntax_error"), position
        )
        del failed[function]
    for found in result.diagnoses:
        if found.function in unloaded:
            continue
        if found.kind in ("misconception", "finding"):
            _add_known_mistake(counts, found, position)
        elif found.kind == "unrecognised" and found.fingerprint:
            _add_wrong_answer(counts, found.function, found.fingerprint, found.example, position)
        elif found.kind == "unrecognised":
            continue
        failed.pop(found.function, None)
    # These functions have no practice inputs, so compare what they answered in the tests.
    for function, tests in failed.items():
        answers = [(test.id, _answer(test.failure)) for test in tests]
        _add_wrong_answer(counts, function, digest(answers), tests[0].failure, position)


def _met_a_syntax_error(test: TestResult) -> bool:
    return test.failure is not None and " has SyntaxError" in test.failure.message


def _add_known_mistake(counts: ClassStatistics, found: Diagnosis, position: int) -> None:
    # A finding, such as a transposed result, is counted across functions. Its hint is left out,
    # because it describes one student's answer.
    is_known = found.kind == "misconception"
    key = (found.function if is_known else "", found.name)
    group = counts.mistakes.setdefault(key, Group([], found.name, found.hint if is_known else ""))
    group.hint = min(group.hint, found.hint, key=lambda hint: (len(hint), hint))
    if found.function not in group.functions:
        group.functions.append(found.function)
    if not group.positions or group.positions[-1] != position:
        group.positions.append(position)


def _answer(failure: Failure | None) -> str:
    if failure is None:
        return ""
    return failure.actual.text if failure.actual else failure.message


def _add_wrong_answer(
    counts: ClassStatistics, function: str, fingerprint: str, shown: Failure | None, position: int
) -> None:
    group = counts.unrecognised.setdefault((function, fingerprint), Group([function]))
    # Only groups of two or more are shown, so wait for the second student to keep an example.
    if shown and len(group.positions) == 1:
        group.example = Example(
            message=shortened(shown.message, _MOST_SHOWN),
            call=shortened(shown.call, _MOST_SHOWN),
            expected=shortened(shown.expected.text if shown.expected else "", _MOST_SHOWN),
            actual=shortened(shown.actual.text if shown.actual else "", _MOST_SHOWN),
        )
    group.positions.append(position)
