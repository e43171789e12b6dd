"""Runners: the forks of a suite's process in which submissions are graded.

A runner grades one submission after another, for as long as `rewinding.py` can put it back as it
was. Then it ends, and the next submission gets a fresh one.
"""

import contextlib
import functools
import importlib
import os
import select
import signal
import sys
import time
from typing import TYPE_CHECKING, NoReturn

from grader.feedback.practice import store_tables
from grader.grading.host_pipe import GradeRequest, HostPipe, PracticeRequest
from grader.grading.lasting_effects import is_known
from grader.grading.submission import CollectedSuite, grade_submission, run_aside
from grader.sandbox import CAN_FORK, die_with_parent
from grader.source import is_standard
from grader.startup import freeze_for_gc

if TYPE_CHECKING:
    from grader.grading.rewinding import Bookmark

# That a fresh runner is wanted. An exit status would not do: a test may end its process with any.
_SPENT = "spent"
_MOST_BYTES = 60_000  # of a runner's report, so that it fits in its pipe
# A runner that computes for longer may have been interrupted in the middle of anything, or have
# grown large. Beside so much, a fork costs little.
_LONG_TURN_SECONDS = 1.0
_MOST_TURNS = 200


class Runners:
    """Answers the requests about one suite, with one runner at a time.

    Each runner reports the modules that it had to import, such as `numpy.testing`. They are then
    imported here, once, to spare the later ones.
    """

    def __init__(self, suite: CollectedSuite, pipe: HostPipe, may_keep: bool) -> None:
        """Without `may_keep`, each submission has a fresh runner."""
        self._suite = suite
        self._pipe = pipe
        self._may_keep = may_keep and not (suite.imports_again or suite.in_process)
        self._bookmark: Bookmark | None = None
        self._imported_by_runner: list[str] = []

    def answer_requests(self) -> None:
        """Return when the pipe closes, or a runner dies."""
        while request := self._next_request():
            if not CAN_FORK:
                self._grade(request)
                return
            self._prepare()
            if self._run_a_runner(request) != _SPENT:
                return

    def _next_request(self) -> GradeRequest | None:
        while True:
            request: GradeRequest | PracticeRequest | None = self._pipe.receive()
            if not isinstance(request, PracticeRequest):
                return request
            self._pipe.send(_stored_practice(self._suite))

    def _prepare(self) -> None:
        packages = self._suite.set_up.assignment.config.imports
        for name in self._imported_by_runner:
            package = name.partition(".")[0]
            if is_standard(package) or is_known(name) or package in packages:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
                self._bookmark = None  # an import may change settings
        if self._may_keep and self._bookmark is None:
            from grader.grading.rewinding import bookmark_for  # one `check` needs none

            self._bookmark = bookmark_for(self._suite)
            self._may_keep = self._bookmark is not None
        freeze_for_gc()

    def _run_a_runner(self, first: GradeRequest) -> str:
        """Return how it ended, or nothing if it died or the command went meanwhile."""
        from_runner, to_parent = os.pipe()
        pid = os.fork()
        if pid == 0:
            self._be_a_runner(first, to_parent)
        os.close(to_parent)
        ending, *self._imported_by_runner = self._wait_for_report(from_runner).split(" ")
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(from_runner)
        return ending

    def _wait_for_report(self, from_runner: int) -> str:
        events = select.poll()
        events.register(from_runner, select.POLLIN)
        events.register(self._pipe.fileno(), select.POLLHUP)
        if from_runner not in dict(events.poll()):
            return ""
        return os.read(from_runner, _MOST_BYTES).decode(errors="replace")

    def _be_a_runner(self, first: GradeRequest, to_parent: int) -> NoReturn:
        try:
            die_with_parent()
            known = len(sys.modules)
            words = [self._take_turns(first), *list(sys.modules)[known:]]
            os.write(to_parent, " ".join(words).encode()[:_MOST_BYTES])
        finally:
            os._exit(0)

    def _take_turns(self, request: GradeRequest) -> str:
        limits = self._suite.set_up.assignment.config.limits
        long_turn = min(_LONG_TURN_SECONDS, limits.wall_seconds)
        turns = 0
        while True:
            started = time.process_time()
            is_answered = self._grade(request)
            turns += 1
            is_long = time.process_time() - started > long_turn
            if not is_answered or is_long or turns == _MOST_TURNS or request.try_in_process:
                return _SPENT
            if self._bookmark is None or not self._bookmark.rewind():
                return _SPENT
            following = self._next_request()
            if following is None:
                return ""
            request = following

    def _grade(self, request: GradeRequest) -> bool:
        try:
            self._pipe.send(grade_submission(self._suite, request))
        except BaseException as error:
            self._pipe.send_error(error)
            return False
        return True


def _stored_practice(suite: CollectedSuite) -> bytes:
    """Leave out a value that has secret tests: a mistake such as `1 - answer` gives it away."""
    from grader.grading.smaller_cases import all_smaller_cases  # only a handout needs it

    tables = dict(suite.set_up.tables)
    for test in suite.blank.tests:
        if not test.is_public() and test.function in tables and not tables[test.function].cases:
            del tables[test.function]
    run_tests = functools.partial(run_aside, suite)
    return store_tables(tables, all_smaller_cases(suite.blank.tests, suite.set_up, run_tests))
