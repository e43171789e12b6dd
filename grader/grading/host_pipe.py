"""The pipe between a command and a suite's process: its messages, and the suite's end of it.

    command              suite's process
    SuiteRequest   ->    collects the tests, and answers with their blank Result
    GradeRequest   ->    answers with the submission's Result, any number of times

Any answer may instead be an InputError or a GraderError, which the command raises. Both ends are
trusted, so they use pickle. The process ends when the pipe closes. `seats.py` has the other end.
"""

import contextlib
import os
import pickle
import traceback
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from grader.course.assignment import Assignment, Submission
from grader.errors import GraderError, InputError, machine_fault


class SuiteRequest(Struct, frozen=True):
    """Which suite to collect."""

    assignment: Assignment  # without parts
    seed: str
    public_only: bool
    private: tuple[str, ...] = ()  # paths that student code should not read, beside the solutions
    is_alone: bool = False  # the host has no other suite, and collects this one itself


class SecondGrading(Struct, frozen=True):
    """Which tests to run again, and which functions are the reference's then."""

    callees: tuple[str, ...]
    tests: tuple[str, ...]  # ids


class GradeRequest(Struct, frozen=True):
    """Run the suite on a submission."""

    submission: Submission
    only: tuple[str, ...]  # questions; none means all
    diagnose: bool
    second: SecondGrading | None = None
    may_win_back: bool = True  # points, in a second grading
    try_in_process: tuple[str, ...] = ()  # ids of tests to run that way, if it exposes nothing
    explain: bool = False  # look for the slip and the line of each mistake that has no name
    locate: bool = False  # and search for longer


class PracticeRequest(Struct, frozen=True):
    """The answer is the practice tables, as a handout stores them."""


class ManySuites(Struct, frozen=True):
    """In place of a SuiteRequest, to a new host: a pipe for each will come through its door."""


class BrokenTestFile(InputError):
    """A test file could not be imported."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path


def next_message(pipe: IO[bytes]) -> Any:
    """Return None if the other end has gone."""
    try:
        return pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return None


class HostPipe:
    """The suite's end, made of two descriptors."""

    def __init__(self, requests: int, answers: int) -> None:
        self._requests = os.fdopen(requests, "rb")
        self._answers = os.fdopen(answers, "wb")

    def close(self) -> None:
        for pipe in (self._requests, self._answers):
            with contextlib.suppress(OSError):
                pipe.close()

    def fileno(self) -> int:
        """Return the descriptor that hangs up when the command has gone."""
        return self._requests.fileno()

    def receive(self) -> Any:
        """Return the next request, or None if the command has gone."""
        return next_message(self._requests)

    def send(self, answer: object) -> None:
        self._answers.write(pickle.dumps(answer))
        self._answers.flush()

    def send_error(self, error: BaseException) -> None:
        """Answer with an error that staff can read."""
        if isinstance(error, OSError):
            error = machine_fault(error)
        elif not isinstance(error, InputError | GraderError):
            error = GraderError("".join(traceback.format_exception(error)))
        with contextlib.suppress(OSError):
            self.send(error)
