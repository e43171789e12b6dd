"""The trusted process that holds pytest, the tests and the reference. `Suite` starts it."""

import contextlib
import functools
import gc
import importlib
import io
import os
import pickle
import tempfile
import traceback
from typing import TYPE_CHECKING, BinaryIO

from grader.errors import GraderError, InputError, machine_fault
from grader.grading.job import Grade, Job
from grader.sandbox.launching import CAN_FORK, Launcher

if TYPE_CHECKING:
    from grader.grading.preparing import Prepared


def main() -> None:
    """Prepare the job on standard input, then answer requests until that closes."""
    requests, answers = io.BufferedReader(io.FileIO(os.dup(0))), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    importlib.import_module("pytest")  # while the command is still reading the course
    if not requests.peek(1):  # the command failed before it had a job for us
        return
    job: Job = pickle.load(requests)
    try:
        scratch = os.path.realpath(tempfile.mkdtemp(prefix="priorgrade-"))
        launcher = _launcher(job, scratch)
    except OSError as error:
        _send_error(answers, error)
        return

    def serve(suite: "Prepared") -> None:
        gc.freeze()  # so that a fork's collector leaves these pages shared
        _send(answers, suite.blank)
        _serve(suite, requests, answers)
        _leave(launcher)  # pytest's own winding down takes time and does nothing for us

    try:
        from grader.grading.preparing import prepare  # slow, so the server got a head start

        prepare(job, launcher, scratch, serve)
    except BaseException as error:
        _send_error(answers, error)
    _leave(launcher)


def _launcher(job: Job, scratch: str) -> Launcher:
    assignment = job.assignment
    secrets = []
    if assignment.course:
        secrets = [
            str(p) for name in ("solutions", ".git") if (p := assignment.course / name).exists()
        ]
    arguments = (assignment.config.imports, assignment.config.limits, secrets, scratch)
    if not CAN_FORK:
        from grader.sandbox.spawned import Spawner

        return Spawner(*arguments)
    from grader.sandbox.forked import ForkServer

    return ForkServer(*arguments)


def _serve(suite: "Prepared", requests: BinaryIO, answers: BinaryIO) -> None:
    from grader.feedback.practice import record
    from grader.grading.forking import import_quietly, in_a_fork
    from grader.grading.session import grade

    def answer(request: Grade) -> None:
        try:
            _send(answers, grade(suite, request))
        except BaseException as error:
            _send_error(answers, error)

    imported: list[str] | None = []
    while imported is not None:
        try:
            request = pickle.load(requests)
        except (EOFError, pickle.UnpicklingError):
            break
        if not isinstance(request, Grade):
            _send(answers, record(suite.tables))
        elif CAN_FORK:
            import_quietly(imported, suite.assignment.config.imports)
            imported = in_a_fork(functools.partial(answer, request), requests.fileno())
        else:
            answer(request)
            break  # that used the suite up


def _send(answers: BinaryIO, value: object) -> None:
    answers.write(pickle.dumps(value))
    answers.flush()


def _send_error(answers: BinaryIO, error: BaseException) -> None:
    if isinstance(error, OSError):
        error = machine_fault(error)
    if not isinstance(error, InputError | GraderError):
        error = GraderError("".join(traceback.format_exception(error)))
    with contextlib.suppress(OSError):
        _send(answers, error)


def _leave(launcher: Launcher) -> None:
    os.chdir(os.sep)  # Windows cannot remove the working folder
    launcher.close()
    os._exit(0)
