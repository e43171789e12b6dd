"""Run collected tests against one submission, and score them."""

import contextlib
import io
import math
import sys
import unittest
from collections.abc import Sequence
from typing import Any

import pytest
from msgspec.structs import replace

from grader.feedback.failures import Comparison, Evidence, Explainer
from grader.feedback.formatting import clip, tidy_picture
from grader.plugin.manifest import decoration, layers_of
from grader.plugin.shortcut import needs_pytest, run_directly
from grader.results.model import Failure, LeaderboardEntry, TestResult
from grader.sandbox.launching import cpu_alarm
from grader.sandbox.link import Link
from grader.testing import assertions
from grader.testing.numbers import as_reals

Planned = tuple[pytest.Function, TestResult]
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
_STORED = ("__score__", "__leaderboard_value__")


class Runner:
    """A pytest plugin. It replaces pytest's reports, which are slow and quote the test's source."""

    link: Link
    explainer: Explainer

    def __init__(self) -> None:
        self.results: dict[str, TestResult] = {}
        self.evidence: dict[str, Evidence] = {}
        self.leaderboard: list[LeaderboardEntry] = []
        self._comparison: Comparison | None = None
        self._problem: Evidence | None = None
        self._skipped = False
        self._direct: set[pytest.Item] = set()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests = (item for item in session.items if isinstance(item, pytest.Function))
        self._direct = {item for item in tests if not needs_pytest(item)}

    def run(self, planned: Sequence[Planned]) -> None:
        """Run tests in order, but stop after one that costs the worker, and so its objects."""
        lost = self.link.workers_lost
        following = [None if item in self._direct else item for item, _ in planned[1:]]
        for (item, blank), next_item in zip(planned, [*following, None], strict=True):
            self._run_one(item, next_item, blank)
            if self.link.workers_lost > lost:
                return

    def _run_one(self, item: pytest.Function, next_item: Any, blank: TestResult) -> None:
        link = self.link
        link.account, link.last_call, link.fatal_call = blank.function, None, None
        self._problem, self._comparison, self._skipped = None, None, False
        for layer in layers_of(item):
            for name in _STORED:
                vars(layer).pop(name, None)
        printed = link.own_output = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        link.own_output = sys.stdout
        if link.fatal_call and link.fatal_call.error and not self._problem:
            self._problem = self.explainer.explain(link.fatal_call.error, None, None)
        self._record(item, blank, printed.getvalue())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Function, nextitem: pytest.Item | None) -> bool:
        with cpu_alarm(3 * self.link.sandbox.limits.wall_seconds):
            if item in self._direct:
                run_directly(item, self._note)
            else:
                self._run_phases(item, nextitem)
        return True

    def _run_phases(self, item: pytest.Item, next_item: pytest.Item | None) -> None:
        hook, lost = item.ihook, self.link.workers_lost
        if self._phase(item, "setup", lambda: hook.pytest_runtest_setup(item=item)):
            self._phase(item, "call", lambda: hook.pytest_runtest_call(item=item))
        keep = next_item if self.link.workers_lost == lost else None
        self._phase(
            item, "teardown", lambda: hook.pytest_runtest_teardown(item=item, nextitem=keep)
        )

    def _phase(self, item: pytest.Item, when: Any, act: Any) -> bool:
        call = pytest.CallInfo.from_call(act, when)
        if call.excinfo or when == "call":  # unittest's failures surface only in this hook
            item.ihook.pytest_runtest_makereport(item=item, call=call)
        return call.excinfo is None

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport:
        if call.excinfo:
            self._note(call.excinfo.value)
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, "passed", None, call.when)  # type: ignore[arg-type]

    def _note(self, error: BaseException) -> None:
        if isinstance(error, _SKIPS):
            self._skipped = True
        elif self._problem is None:
            self.link.check_disk(error)
            self._problem = self.explainer.explain(error, self.link.last_call, self._comparison)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._comparison = Comparison(op, left, right)

    def _record(self, item: pytest.Function, blank: TestResult, printed: str) -> None:
        failure = self._problem.failure if self._problem else None
        score = 0.0 if failure or self._skipped else blank.max_score
        given, weight = decoration(item, "__score__"), decoration(item, "__weight__")
        if given is not None and weight:
            fraction = float(given) / weight if _is_finite(given) else 0.0
            score = blank.max_score * min(max(fraction, 0.0), 1.0)
        status: Any = "failed" if failure or score < blank.max_score else "passed"
        if self._skipped and not failure:
            status, failure = "skipped", Failure("This test was skipped, so it earns no points.")
        elif status == "failed" and self.explainer.is_untouched(blank.function):
            status, failure = "not_started", None
        if self._problem:
            self.evidence[blank.id] = self._problem
        pictures = list(filter(None, map(tidy_picture, assertions.shown)))
        assertions.shown.clear()
        output = clip(printed, self.link.sandbox.limits.output_characters)
        self.results[blank.id] = replace(
            blank, score=score, status=status, failure=failure, output=output, pictures=pictures
        )
        value = decoration(item, "__leaderboard_value__")
        if isinstance(value, str) or _is_finite(value):
            self.leaderboard.append(
                LeaderboardEntry(
                    str(decoration(item, "__leaderboard_column__")),
                    clip(value, 200) if isinstance(value, str) else float(value),
                    str(decoration(item, "__leaderboard_sort_order__")),
                    blank.visibility,
                )
            )


def _is_finite(value: Any) -> bool:
    number = as_reals(value)
    return number is not None and number.ndim == 0 and math.isfinite(number)
