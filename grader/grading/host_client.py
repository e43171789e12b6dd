"""Start a host process and talk to it."""

import contextlib
import pickle
import subprocess
import threading
from typing import Any

from grader.errors import GraderError
from grader.grading.host_messages import GradeRequest, PracticeRequest, SuiteRequest
from grader.results.model import Result
from grader.sandbox import CAN_FORK, guard_this_process
from grader.startup import start_host


class HostClient:
    """One assignment's host process. It starts at once, and again whenever it has ended."""

    def __init__(self, suite: SuiteRequest) -> None:
        self.assignment, self._suite = suite.assignment, suite
        self._process: subprocess.Popen[bytes] | None = None
        self._blank: Result | None = None
        self._has_collected = False  # whether the running host has sent its first answer
        self.warm_up()
        if CAN_FORK:
            guard_this_process()

    def warm_up(self) -> None:
        """Get ready for the next request, without waiting."""
        if self._process is None:
            self._process, self._has_collected = start_host(), False
            self._send(self._suite)

    def blank(self) -> Result:
        """Return every test, with no points."""
        return self._blank or self._wait_until_collected()

    def grade(self, request: GradeRequest) -> Result:
        """Return a submission's result."""
        result: Result = self._ask(request)
        if not CAN_FORK:  # that used the host up
            self.close()
        return result

    def stored_practice(self) -> bytes:
        """Return the practice tables, as a handout stores them."""
        stored: bytes = self._ask(PracticeRequest())
        return stored

    def _wait_until_collected(self) -> Result:
        self.warm_up()
        if not self._has_collected:
            self._blank, self._has_collected = self._receive(), True
        assert self._blank
        return self._blank

    def _ask(self, request: GradeRequest | PracticeRequest) -> Any:
        self._wait_until_collected()
        self._send(request)
        return self._receive()

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # if the host has died, the next read reports it
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _receive(self) -> Any:
        process = self._process
        assert process and process.stdout
        # Student code is stopped far sooner than this; only a test that hangs by itself gets here.
        limits = self.assignment.config.limits
        seconds = 10 * limits.submission_seconds + 60 * limits.wall_seconds
        backstop = threading.Timer(seconds, process.kill)
        backstop.daemon = True
        backstop.start()
        try:
            answer = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            answer = GraderError(
                f"the process that runs the tests of {self.assignment.name} crashed, hung or "
                "was killed. Check the machine's memory, and run `priorgrade verify` on the suite."
            )
        finally:
            backstop.cancel()
        if isinstance(answer, Exception):
            self.close()
            raise answer
        return answer

    def close(self) -> None:
        """End the host, and with it every worker."""
        process, self._process = self._process, None
        if process:
            assert process.stdin and process.stdout
            for pipe in (process.stdin, process.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
            backstop = threading.Timer(10, process.kill)
            backstop.start()
            process.wait()
            backstop.cancel()
