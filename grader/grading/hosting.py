"""Start a host process and talk to it."""

import contextlib
import pickle
import subprocess
import threading
from typing import Any

from grader.errors import GraderError
from grader.grading.head_start import start_host
from grader.grading.job import Grade, Job, RecordPractice
from grader.results.model import Result
from grader.sandbox.launching import CAN_FORK


class Host:
    """One assignment's host process. It starts at once, and again whenever it has ended."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._process: subprocess.Popen[bytes] | None = None
        self._blank: Result | None = None
        self._start()
        if CAN_FORK:
            from grader.sandbox.confinement.processes import guard_this_process

            guard_this_process()

    def _start(self) -> None:
        self._process = start_host()
        self._greeted = False
        self._send(self.job)

    @property
    def blank(self) -> Result:
        """Every test, with no points. Waits for the suite to be collected."""
        if self._blank is None:
            self._greet()
        assert self._blank
        return self._blank

    def _greet(self) -> None:
        self.warm_up()
        if not self._greeted:
            self._blank, self._greeted = self._receive(), True

    def ask(self, request: Grade | RecordPractice) -> Any:
        """Return the host's answer to one request."""
        self._greet()
        self._send(request)
        answer = self._receive()
        if not CAN_FORK and isinstance(request, Grade):
            self.close()
        return answer

    def warm_up(self) -> None:
        """Get ready for the next request, without waiting."""
        if self._process is None:
            self._start()

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # the answer that never comes says more
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _receive(self) -> Any:
        process = self._process
        assert process and process.stdout
        # Student code is stopped far sooner than this; only a test that hangs by itself gets here.
        limits = self.job.assignment.config.limits
        seconds = 10 * limits.submission_seconds + 60 * limits.wall_seconds
        backstop = threading.Timer(seconds, process.kill)
        backstop.daemon = True
        backstop.start()
        try:
            answer = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            answer = GraderError(
                f"the process that runs the tests of {self.job.assignment.name} crashed, hung or "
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
