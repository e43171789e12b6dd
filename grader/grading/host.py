"""The trusted process that holds pytest, the tests and the reference. `Suite` starts it."""

import contextlib
import gc
import os
import pickle
import select
import signal
import tempfile
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from grader.errors import GraderError, InputError
from grader.grading.job import Grade, Job
from grader.sandbox.launching import CAN_FORK, Launcher

if TYPE_CHECKING:
    from grader.grading.preparing import Prepared

_ANSWERED = 77  # not 0, which a test that ends its own process would give too


def main() -> None:
    """Prepare the job on standard input, then answer requests until that closes."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    gc.disable()  # imports make little garbage, and collecting it is a tenth of their cost
    job: Job = pickle.load(requests)
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="priorgrade-"))
    launcher = _launcher(job, scratch)

    def serve(suite: "Prepared") -> None:
        gc.freeze()  # so that a fork's collector leaves these pages shared
        gc.enable()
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
    from grader.grading.session import grade

    while True:
        try:
            request = pickle.load(requests)
        except (EOFError, pickle.UnpicklingError):
            return None
        if not isinstance(request, Grade):
            _send(answers, record(suite.tables))
        elif not CAN_FORK:
            return _send(answers, grade(suite, request))  # that used the suite up
        elif not _in_a_fork(lambda: _send(answers, grade(suite, request)), requests, answers):  # noqa: B023
            return None


def _in_a_fork(work: Callable[[], None], requests: BinaryIO, answers: BinaryIO) -> bool:
    """Do `work` in a child. Return False if it failed, or if our own parent has gone."""
    from grader.sandbox.confinement import die_with_parent

    ended, alive = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            die_with_parent()
            work()
            os._exit(_ANSWERED)
        except BaseException as error:
            _send_error(answers, error)
        finally:
            os._exit(1)
    os.close(alive)
    hang_ups = select.poll()
    hang_ups.register(ended, select.POLLHUP)
    hang_ups.register(requests, select.POLLHUP)
    if any(descriptor != ended for descriptor, _ in hang_ups.poll()):
        os.kill(pid, signal.SIGKILL)
    os.close(ended)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == _ANSWERED


def _send(answers: BinaryIO, value: object) -> None:
    answers.write(pickle.dumps(value))
    answers.flush()


def _send_error(answers: BinaryIO, error: BaseException) -> None:
    if not isinstance(error, InputError | GraderError):
        error = GraderError("".join(traceback.format_exception(error)))
    with contextlib.suppress(OSError):
        _send(answers, error)


def _leave(launcher: Launcher) -> None:
    os.chdir(os.sep)  # Windows cannot remove the working folder
    launcher.close()
    os._exit(0)
