"""The host: the trusted process that has imported pytest, and in which suites are collected.

A suite that is alone is served here, on standard input and output. Otherwise each gets a fork,
which takes a few milliseconds where the imports take from a fifth of a second to several. For that
the command sends three pipes through a socket, the *door*: for requests, for answers, and a
lifeline. The fork is killed when the command closes its lifeline.

This module is light. It starts the launcher of workers first, so that the fork server imports NumPy
while `serve.py` is being imported here.
"""

import contextlib
import importlib
import os
import select
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from msgspec.structs import replace

from grader.course.config import Limits
from grader.grading.host_pipe import HostPipe, ManySuites, SuiteRequest
from grader.processes import schedule_like
from grader.sandbox import CAN_FORK, Launcher, LaunchSettings, die_with_parent, start_launcher
from grader.startup import freeze_for_gc

if TYPE_CHECKING:
    from grader.sandbox import ForkServer

# Importing these is slow, and depends on nothing that a test could have set first.
_IMPORTED_ONCE = ("pandas", "scipy", "sklearn")


def main() -> None:
    """Serve the suite that standard input names, or those that come through the door."""
    pipe = HostPipe(os.dup(0), os.dup(1))
    nowhere = os.open(os.devnull, os.O_RDWR)  # so that tests cannot disturb the pipe
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    door = None
    if sys.argv[1:]:
        door = socket.socket(fileno=int(sys.argv.pop()))
        door.set_inheritable(False)
    importlib.import_module("pytest")  # while the command is still reading the course
    request = pipe.receive()
    if door and isinstance(request, ManySuites):
        _Forks(door).serve()
    elif request:
        _serve(request, None, pipe)
    os._exit(0)


def _serve(request: SuiteRequest, launcher: Launcher | None, pipe: HostPipe) -> NoReturn:
    try:
        launcher = launcher or start_launcher(_with_scratch(_settings_for(request)))
        from grader.grading.serve import serve

        serve(request, launcher, pipe)
    except BaseException as error:
        pipe.send_error(error)
        if launcher:
            launcher.close()  # a fork's is closed by the host
    finally:
        os._exit(1)


class _Fork(NamedTuple):
    pid: int
    original: "ForkServer"
    launcher: "ForkServer"  # its own copy of that


class _Forks:
    """The suites' processes of a shared host."""

    def __init__(self, door: socket.socket) -> None:
        schedule_like(os.getppid())  # and not like the one job that may have started us
        self._door = door
        self._forks: dict[int, _Fork] = {}  # by lifeline
        self._launchers: list[ForkServer] = []
        self._events = select.poll()
        self._events.register(door, select.POLLIN)

    def serve(self) -> None:
        """Return when the door closes, and all has been tidied up."""
        while self._answer_next():
            pass
        for lifeline in list(self._forks):
            self._end(lifeline)
        self._close_unused_launchers()

    def _answer_next(self) -> bool:
        for descriptor, _ in self._events.poll():
            if descriptor in self._forks:
                self._end(descriptor)
                return True
        asker, pipes, _, _ = socket.recv_fds(self._door, 100, 3)
        if asker:
            self._start(int(asker), *pipes)
        return bool(asker)

    def _start(self, asker: int, requests: int, answers: int, lifeline: int) -> None:
        for descriptor in (requests, answers, lifeline):
            os.set_inheritable(descriptor, False)
        with contextlib.closing(HostPipe(requests, answers)) as pipe:
            try:
                self._forks[lifeline] = self._fork(asker, pipe)
                self._events.register(lifeline, select.POLLHUP)
            except Exception as error:
                pipe.send_error(error)
                os.close(lifeline)

    def _fork(self, asker: int, pipe: HostPipe) -> _Fork:
        request: SuiteRequest = pipe.receive()
        original = self._launcher_for(_settings_for(request))
        _import_for(request)
        from grader.grading.set_up import protections_of

        protections_of(request.assignment, original)
        launcher = original.copy(asker)
        freeze_for_gc()
        pid = os.fork()
        if pid == 0:
            die_with_parent()
            schedule_like(asker)
            self._door.close()
            _serve(request, launcher, pipe)
        return _Fork(pid, original, launcher)

    def _end(self, lifeline: int) -> None:
        fork = self._forks.pop(lifeline)
        self._events.unregister(lifeline)
        os.close(lifeline)
        os.kill(fork.pid, signal.SIGKILL)
        os.waitpid(fork.pid, 0)
        fork.launcher.close()

    def _launcher_for(self, settings: LaunchSettings) -> "ForkServer":
        from grader.sandbox import start_server  # only Linux can import it

        for launcher in self._launchers:
            if _fits(launcher.settings, settings) and launcher.is_running():
                return launcher
        self._close_unused_launchers()
        self._launchers.append(start_server(_with_scratch(settings)))
        return self._launchers[-1]

    def _close_unused_launchers(self) -> None:
        used = [fork.original for fork in self._forks.values()]
        for launcher in list(self._launchers):
            if launcher not in used:
                self._launchers.remove(launcher)
                launcher.close()


def _import_for(request: SuiteRequest) -> None:
    importlib.import_module("grader.grading.serve")
    for package in request.assignment.config.imports:
        if package in _IMPORTED_ONCE:
            with contextlib.suppress(Exception):  # the launcher says what is missing
                importlib.import_module(package)


def _with_scratch(settings: LaunchSettings) -> LaunchSettings:
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="priorgrade-"))
    return replace(settings, scratch=scratch)


def _fits(running: LaunchSettings, wanted: LaunchSettings) -> bool:
    if not wanted.secrets and not wanted.private:  # as for a handout, which has nothing to guard
        wanted = replace(wanted, secrets=running.secrets, fixed=running.fixed)
    return running == replace(wanted, scratch=running.scratch)


def _settings_for(request: SuiteRequest) -> LaunchSettings:
    assignment = request.assignment
    secrets = []
    fixed = []
    if assignment.course:
        secrets += [assignment.course / "solutions", assignment.course / ".git"]
        fixed += [assignment.course / "assignments", assignment.course / "templates"]
    fixed.append(Path(__file__).parents[1])
    existing = [str(path) for path in secrets if path.exists()]
    limits = assignment.config.limits
    if CAN_FORK:  # the client keeps the time, so one server does for any limits on that
        limits = Limits(memory_mb=limits.memory_mb, reply_mb=limits.reply_mb)
    return LaunchSettings(
        packages=assignment.config.imports,
        limits=limits,
        secrets=existing,
        scratch="",
        private=list(map(os.fsencode, request.private)),
        fixed=list(map(str, fixed)),
        is_for_many=not request.is_alone,
    )
