"""The command's end of the pipe to a suite's process.

A suite that is alone has a host to itself. All others are forks of one shared host, which has done
the slow imports once. Where there are no forks, every suite has its own.
"""

import atexit
import contextlib
import os
import pickle
import socket
import threading
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, TypeVar

from grader import startup
from grader.errors import GraderError
from grader.grading.host_pipe import (
    GradeRequest,
    ManySuites,
    PracticeRequest,
    SuiteRequest,
    next_message,
)
from grader.results.model import Result
from grader.sandbox import CAN_FORK, guard_this_process

T = TypeVar("T")

_CLOSING_SECONDS = 10


class _Line(NamedTuple):
    """The way to one suite's process."""

    requests: IO[bytes]
    answers: IO[bytes]
    kill: Callable[[], None]
    end: Callable[[], None]


class Seat:
    """A place for one suite at a time. Use it from one thread at a time.

    It changes to whichever suite it is asked about. That suite's process starts when it is needed,
    and again after it has ended.
    """

    def __init__(self) -> None:
        self._line: _Line | None = None
        self._suite: SuiteRequest | None = None
        self._blank: Result | None = None  # once the process has collected that suite

    def start(self, suite: SuiteRequest) -> None:
        """Have the suite collected, without waiting for that."""
        if suite is self._suite:
            return
        self._end_suite()
        if CAN_FORK:
            guard_this_process()
        is_shared = CAN_FORK and not suite.is_alone
        self._line = _shared_host.line_for(self) if is_shared else _line_to_own_host()
        self._suite = suite
        _send(suite, self._line.requests)

    def blank(self, suite: SuiteRequest) -> Result:
        """Return every test, with no points."""
        self.start(suite)
        if self._blank is None:
            self._blank = self._receive(Result)
        return self._blank

    def grade(self, suite: SuiteRequest, request: GradeRequest) -> Result:
        result = self._ask(suite, request, Result)
        if not CAN_FORK:  # that used the process up
            self._end_suite()
        return result

    def stored_practice(self, suite: SuiteRequest) -> bytes:
        return self._ask(suite, PracticeRequest(), bytes)

    def close(self) -> None:
        """End the suite, and with it every worker."""
        self._end_suite()
        _shared_host.leave(self)

    def _end_suite(self) -> None:
        line = self._line
        self._line = None
        self._suite = None
        self._blank = None
        if line:
            line.end()

    def _ask(self, suite: SuiteRequest, request: object, expected: type[T]) -> T:
        self.blank(suite)
        assert self._line
        _send(request, self._line.requests)
        return self._receive(expected)

    def _receive(self, expected: type[T]) -> T:
        assert self._line and self._suite
        assignment = self._suite.assignment
        # Student code is stopped far sooner than this; only a test that hangs by itself gets here.
        limits = assignment.config.limits
        seconds = 10 * limits.submission_seconds + 60 * limits.wall_seconds
        with _unless_done_within(seconds, self._line.kill):
            answer = next_message(self._line.answers)
        if isinstance(answer, expected):
            return answer
        self._end_suite()
        if isinstance(answer, Exception):
            raise answer
        raise GraderError(
            f"the process that runs the tests of {assignment.name} crashed, hung or "
            "was killed. Check the machine's memory, and run `priorgrade verify` on the suite."
        )


def _line_to_own_host() -> _Line:
    host = startup.start_host()
    process = host.process
    assert process.stdin and process.stdout
    return _Line(process.stdin, process.stdout, process.kill, lambda: _end_host(host))


def _line_to_fork(requests: IO[bytes], answers: IO[bytes], leash: IO[bytes]) -> _Line:
    return _Line(requests, answers, leash.close, lambda: _close_each(requests, answers, leash))


class _SharedHost:
    """It runs while any seat uses it, or until the command ends if that keeps its host."""

    def __init__(self) -> None:
        self._host: startup.Host | None = None
        self._seats: set[Seat] = set()
        self._turn = threading.RLock()

    def line_for(self, seat: Seat) -> _Line:
        """Ask for a new fork. `host.py` says what the three pipes are for."""
        their_requests, requests = os.pipe()
        answers, their_answers = os.pipe()
        their_leash, leash = os.pipe()
        theirs = [their_requests, their_answers, their_leash]
        with self._turn:
            self._seats.add(seat)
            door = self._running().door
            assert door
            with contextlib.suppress(OSError):  # if it has just died, the first read reports it
                socket.send_fds(door, [str(threading.get_native_id()).encode()], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        return _line_to_fork(
            os.fdopen(requests, "wb"), os.fdopen(answers, "rb"), os.fdopen(leash, "wb")
        )

    def leave(self, seat: Seat) -> None:
        with self._turn:
            self._seats.discard(seat)
            if not self._seats and not startup.keeps_host:
                self.end()

    def end(self) -> None:
        host = self._host
        self._host = None
        if host:
            _end_host(host)

    def _running(self) -> startup.Host:
        if self._host and self._host.process.poll() is not None:
            self.end()
        if self._host is None:
            self._host = startup.start_host()
            assert self._host.process.stdin
            _send(ManySuites(), self._host.process.stdin)
        return self._host


_shared_host = _SharedHost()
atexit.register(_shared_host.end)


def _send(message: object, requests: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # if the process has died, the next read reports it
        requests.write(pickle.dumps(message))
        requests.flush()


def _end_host(host: startup.Host) -> None:
    process = host.process
    _close_each(process.stdin, process.stdout, host.door)
    with _unless_done_within(_CLOSING_SECONDS, process.kill):
        process.wait()
    process.end()  # with any program that a test has left running


def _close_each(*pipes: IO[bytes] | socket.socket | None) -> None:
    for pipe in filter(None, pipes):
        with contextlib.suppress(OSError):
            pipe.close()


@contextlib.contextmanager
def _unless_done_within(seconds: float, kill: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(seconds, kill)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
