"""Run one collected test, note how it first failed, and score it.

We do not use pytest's reports: they are slow to make, and quote the test's source. So `TestRunner`
goes through pytest's three phases itself, unless the test can be called directly. That relies on
how pytest's own plugins use those hooks, and `tests/grading/test_pytest_internals.py` fails if they
change.
"""

import functools
from collections.abc import Callable, Generator
from typing import Any, Literal

import pytest
from msgspec.structs import replace

from grader.course.stubs import FunctionName
from grader.feedback.failures import Comparison, Evidence, Explainer
from grader.feedback.value_failures import explain_value
from grader.grading.decorators import decoration, finite
from grader.grading.direct import FirstFailure, direct_tests, run_directly
from grader.grading.fixtures import FIXTURE_NAMES, Fixtures
from grader.results.model import Failure, LeaderboardEntry, TestResult, TestStatus
from grader.sandbox import CallLog, StudentCode, cpu_alarm
from grader.text import clip


class TestRun(FirstFailure):
    """What happens in one test, as it runs."""

    def __init__(
        self, student: StudentCode, explainer: Explainer | None, log: CallLog, function: str
    ) -> None:
        """Without an `explainer`, the test runs only for what it leaves behind."""
        super().__init__()
        self.student = student
        self.log = log
        self.evidence: Evidence | None = None  # of its first failure
        self.first_error: BaseException | None = None
        self.variable: FunctionName | None = None  # the student's, if the test is about one
        self._explainer = explainer
        question = explainer.questions.get(function) if explainer else None
        if question and question.kind == "value":
            self.variable = question.target

    def explain(self, error: BaseException) -> None:
        self.first_error = error
        if self._explainer is None:
            return
        self.student.check_disk(error)
        call = self.student.call_that_raised(error) or self.log.last
        if self.variable and not (call and call.error):
            read = self.student.values_read
            self.evidence = explain_value(
                self.variable, read, error, self.comparison, self._explainer
            )
        self.evidence = self.evidence or self._explainer.explain(error, call, self.comparison)

    def finish(self) -> None:
        """Fail a test that caught a crash or a time-out, and went on to pass."""
        call = self.log.unanswered
        if call and call.error and self.evidence is None and self._explainer:
            self.evidence = self._explainer.explain(call.error, call)


class TestRunner:
    """A pytest plugin."""

    def __init__(self, fixtures: Fixtures) -> None:
        self._fixtures = fixtures
        self._direct: set[pytest.Function] = set()  # tests that need nothing of pytest
        self._hooks: dict[pytest.Item, Any] = {}  # `item.ihook` works them out anew each time
        self._current: TestRun | None = None

    def run(self, item: pytest.Function, next_item: pytest.Function | None, run: TestRun) -> None:
        """Run a test. The fixtures that it shares with `next_item` stay set up."""
        self._current = run
        if next_item in self._direct:
            next_item = None
        self._hooks[item].pytest_runtest_protocol(item=item, nextitem=next_item)
        self._current = None
        run.finish()

    def runs_directly(self, item: pytest.Function) -> bool:
        """Say whether a test needs nothing of pytest."""
        return item in self._direct

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._hooks = {item: item.ihook for item in session.items}
        self._direct = direct_tests(session, FIXTURE_NAMES)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Function, nextitem: pytest.Item | None) -> bool:
        run = self._current
        assert run
        with cpu_alarm(3 * run.student.sandbox.config.limits.wall_seconds):
            if item in self._direct:
                run_directly(item, self._fixtures.values_for, run)
            else:
                self._run_phases(item, nextitem, run)
        return True

    def _run_phases(self, item: pytest.Item, next_item: pytest.Item | None, run: TestRun) -> None:
        hooks = self._hooks[item]
        if self._run_phase(item, "setup", hooks.pytest_runtest_setup):
            self._run_phase(item, "call", hooks.pytest_runtest_call)
        if run.log.lost_the_worker:  # a fixture may hold the student's objects, which are gone
            next_item = None
        tear_down = functools.partial(hooks.pytest_runtest_teardown, nextitem=next_item)
        self._run_phase(item, "teardown", tear_down)

    def _run_phase(
        self,
        item: pytest.Item,
        when: Literal["setup", "call", "teardown"],
        hook: Callable[..., None],
    ) -> bool:
        """Return whether the phase raised nothing."""
        call = pytest.CallInfo.from_call(functools.partial(hook, item=item), when)
        if call.excinfo or when == "call":  # unittest's failures surface only in this hook
            self._hooks[item].pytest_runtest_makereport(item=item, call=call)
        return call.excinfo is None

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport:
        if call.excinfo and self._current:
            self._current.note_error(call.excinfo.value)
        # Nothing of ours reads this report. Returning one keeps pytest from making its own.
        when: Any = call.when
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, "passed", None, when)

    @pytest.hookimpl(wrapper=True)
    def pytest_assertrepr_compare(
        self, op: str, left: object, right: object
    ) -> Generator[None, Any, list[Any]]:
        if self._current:
            self._current.comparison = Comparison(op, left, right)
        yield
        return []  # pytest's explanation would end up in the failure's message


def score_test(
    item: pytest.Function, blank: TestResult, run: TestRun, is_untouched: bool
) -> TestResult:
    """Return the result of a test that has just run. `is_untouched`: its answer is the stub's."""
    failure = run.evidence.failure if run.evidence else None
    score = _score(item, blank.max_score, passed=not failure and not run.skipped)
    status: TestStatus
    if run.log.our_fault:
        status = "broken"
        failure = Failure(run.log.our_fault)
        score = 0.0
    elif run.skipped and not failure:
        status = "skipped"
        failure = Failure("This test was skipped, so it earns no points.")
    elif not failure and score >= blank.max_score:
        status = "passed"
    elif is_untouched:
        status = "not_started"
        failure = None
    else:
        status = "failed"
    most_characters = run.student.sandbox.config.limits.output_characters
    output = clip(run.log.printed.getvalue(), most_characters)
    return replace(blank, score=score, status=status, failure=failure, output=output)


def _score(item: pytest.Function, max_score: float, passed: bool) -> float:
    """Partial credit that the test has set counts, even if it then failed."""
    given = decoration(item, "__score__")
    weight = decoration(item, "__weight__")
    if given is None or not weight:
        return max_score if passed else 0.0
    fraction: float = (finite(given) or 0.0) / weight
    return max_score * min(max(fraction, 0.0), 1.0)


def leaderboard_entry(item: pytest.Function, blank: TestResult) -> LeaderboardEntry | None:
    """Return the value that a test has just set, if it is a text or a finite number."""
    given = decoration(item, "__leaderboard_value__")
    value = clip(given, 200) if isinstance(given, str) else finite(given)
    if value is None:
        return None
    return LeaderboardEntry(
        name=str(decoration(item, "__leaderboard_column__")),
        value=value,
        order=str(decoration(item, "__leaderboard_sort_order__")),
        visibility=decoration(item, "__leaderboard_visibility__", blank.visibility),
    )
