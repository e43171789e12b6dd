"""Add a line to each diagnosis that has no name. This runs last, once the scores are fixed."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grader.feedback.cases import Case, SeenCases
from grader.feedback.describing import without_general_advice
from grader.feedback.edits import Edit
from grader.feedback.locate import WORK_FOR_A_SUBMISSION, Search, TestsRun, paths_to_edit
from grader.feedback.notices import frame_at
from grader.feedback.practice import PracticeTable
from grader.grading.set_up import SuiteSetUp
from grader.results.model import Diagnosis, TestResult
from grader.sandbox import Call, NoAnswer, OutOfTime, StudentCode, TimeBudget

# Only code that is slow inside a library gets this far before the search's own count ends it.
_MOST_SECONDS = 2.0
_WHERE = {
    "at": "One small change to",
    "before": "One more short step before",
    "after": "One more short step after",
}
_WORK_OF_A_TEST, _WORK_OF_AN_IMPORT = 1500, 25_000  # in the units of `locate.py`


class Rerun(NamedTuple):
    """What came of running some tests again."""

    results: list[TestResult]
    seen: SeenCases
    was_imported: bool  # whether their file had to be imported again


RunTests = Callable[[StudentCode, Sequence[TestResult]], Rerun]


def with_lines(
    diagnoses: Sequence[Diagnosis],
    cases: Mapping[str, Sequence[Case]],
    tests: Sequence[TestResult],
    student: StudentCode,
    set_up: SuiteSetUp,
    run_tests: RunTests,
) -> list[Diagnosis]:
    """Return the diagnoses, with a line where one small edit makes the function right."""
    wanted = [found for found in diagnoses if found.can_be_located]
    graded = [name.name for name in set_up.functions.values()]
    wrong = [set_up.functions[found.function].name for found in diagnoses]
    located, work = {}, WORK_FOR_A_SUBMISSION
    for count, found in enumerate(wanted):
        function, name = found.function, set_up.functions[found.function]
        shown = [t for t in tests if t.function == function and _is_shown(t)]
        known = _with_practice(cases[function], set_up.tables.get(function), name.name)
        if name.method:  # only a test can build the object that it needs
            known = []
        share = work // (len(wanted) - count)
        seconds = 0.5 + _MOST_SECONDS * share / WORK_FOR_A_SUBMISSION
        fresh = _fresh(student, set_up, seconds)
        search = Search(
            fresh, name, known, _VisibleTests(fresh, shown, run_tests, seconds).run, share
        )
        file, edit = student.submission.files.get(f"{name.module}.py", b""), None
        # Whatever the student's code does to the search, the grade stands.
        with contextlib.suppress(Exception, NoAnswer, OutOfTime), fresh:
            paths = paths_to_edit(file, name.name, graded, wrong)
            failed_in = found.example.call.partition("(")[0] if found.example else ""
            paths.sort(key=lambda path: "." not in path or path != failed_in)  # that method first
            edit = search.first_fix(paths, len(shown))
        work -= share - max(search.work_left, 0)
        if edit:
            located[function] = _at_line(found, edit, student, f"{name.module}.py")
    return [located.get(found.function, found) for found in diagnoses]


def _is_shown(test: TestResult) -> bool:
    is_visible = test.visibility == "visible" and not test.hidden_error
    # A test in process has a worker of its own, which no edit reaches.
    return is_visible and test.status != "skipped" and not test.in_process


def _with_practice(cases: Sequence[Case], table: PracticeTable | None, name: str) -> list[Case]:
    """Add the practice cases that were not tried, as after a time-out."""
    if not table or len(cases) == len(table.cases):
        return list(cases)
    pairs = zip(table.cases, table.right, strict=True)
    return [
        *cases,
        *(Case(Call(name, args), True, right, table.tolerance) for args, right in pairs),
    ]


def _fresh(student: StudentCode, set_up: SuiteSetUp, seconds: float) -> StudentCode:
    """Return the submission anew, with nothing that a hidden test or the reference has touched."""
    config = set_up.sandbox.config
    limits = replace(config.limits, cpu_seconds=min(config.limits.cpu_seconds, 1))
    sandbox = dataclasses.replace(set_up.sandbox, config=replace(config, limits=limits))
    fresh = StudentCode(sandbox, student.submission, TimeBudget(seconds))
    set_up.kind.leave_folder()
    set_up.kind.enter_folder(student.submission)
    set_up.modules.switch_to(fresh)
    return fresh


class _VisibleTests:
    """Runs one function's tests, starting with one that failed the last time."""

    def __init__(
        self, student: StudentCode, tests: list[TestResult], run_tests: RunTests, seconds: float
    ) -> None:
        self._student, self._run_tests = student, run_tests
        self._tests = sorted(tests, key=lambda test: test.status == "passed")
        self._deadline = time.process_time() + seconds

    def run(self) -> TestsRun:
        cases: list[Case] = []
        work = 0
        for some in filter(None, (self._tests[:1], self._tests[1:])):
            if time.process_time() > self._deadline:
                raise OutOfTime
            results, seen, was_imported = self._run_tests(self._student, some)
            cases += seen.of(some[0].function).cases
            work += len(some) * _WORK_OF_A_TEST + was_imported * _WORK_OF_AN_IMPORT
            if failed := {result.id for result in results if result.status != "passed"}:
                self._tests.sort(key=lambda test: test.id not in failed)
                return TestsRun(False, work, cases)
        return TestsRun(True, work, cases)


def _at_line(found: Diagnosis, edit: Edit, student: StudentCode, file: str) -> Diagnosis:
    hint = without_general_advice(found.hint)
    line = frame_at(student.submission, file, edit.line)
    number = f"line {line.line}" + (f" of cell {line.cell}" if line.cell else "")
    where = f"{_WHERE[edit.place]} {number} would make it pass every case that we tried."
    return replace(found, hint=f"{hint} {where}".strip(), lines=[line])
