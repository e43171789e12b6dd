"""The host: the trusted process that has imported pytest, and in which suites are collected.

A suite that is alone is served here, on standard input and output. Otherwise each gets a fork,
which takes a few milliseconds where the imports take hundreds. For that the command sends, through
a socket called the *door*, the id of the job's thread and three pipes: for requests, for answers,
and a *leash*. The fork is ended when the command closes its leash.

A shared host imports none of a course's packages. A test may set them up before it imports them,
and one assignment's must not hide another's modules.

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
from grader.processes import ends_soon, schedule_like
from grader.sandbox import CAN_FORK, Launcher, LaunchSettings, die_with_parent, start_launcher
from grader.startup import freeze_for_gc

if TYPE_CHECKING:
    from grader.sandbox import ForkServer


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
            launcher.close()
    finally:
        os._exit(1)


class _Fork(NamedTuple):
    pid: int
    server: "ForkServer"
    copy: "ForkServer"  # of that server, for this fork alone


class _Forks:
    """The suites' processes of a shared host. Nothing here waits for a course's packages."""

    def __init__(self, door: socket.socket) -> None:
        schedule_like(os.getppid())  # and not like the one job that may have started us
        self._door = door
        self._forks: dict[int, _Fork] = {}  # by leash
        self._servers: list[ForkServer] = []
        self._events = select.poll()
        self._events.register(door, select.POLLIN)

    def serve(self) -> None:
        """Return when the door closes, and all has been tidied up."""
        while self._answer_next():
            pass
        for leash in list(self._forks):
            self._end(leash)
        self._close_unused_servers()

    def _answer_next(self) -> bool:
        for descriptor, _ in self._events.poll():
            if descriptor in self._forks:
                self._end(descriptor)
                return True
        thread, pipes, _, _ = socket.recv_fds(self._door, 100, 3)
        if thread:
            self._start(int(thread), *pipes)
        return bool(thread)

    def _start(self, thread: int, requests: int, answers: int, leash: int) -> None:
        for descriptor in (requests, answers, leash):
            os.set_inheritable(descriptor, False)
        with contextlib.closing(HostPipe(requests, answers)) as pipe:
            try:
                self._forks[leash] = self._fork(thread, pipe)
                self._events.register(leash, select.POLLHUP)
            except Exception as error:
                pipe.send_error(error)
                os.close(leash)

    def _fork(self, thread: int, pipe: HostPipe) -> _Fork:
        request: SuiteRequest = pipe.receive()
        server = self._server_for(_settings_for(request))
        importlib.import_module("grader.grading.serve")
        copy = server.copy(thread)
        freeze_for_gc()
        pid = os.fork()
        if pid == 0:
            die_with_parent()
            schedule_like(thread)
            self._let_go_of_others()
            _serve(request, copy, pipe)
        return _Fork(pid, server, copy)

    def _let_go_of_others(self) -> None:
        self._door.close()
        for leash, fork in self._forks.items():
            os.close(leash)
            fork.copy.close()
        for server in self._servers:
            server.close()

    def _end(self, leash: int) -> None:
        fork = self._forks.pop(leash)
        self._events.unregister(leash)
        os.close(leash)
        if not ends_soon(fork.pid):  # as it does when its requests end, after tidying up
            os.kill(fork.pid, signal.SIGKILL)
        os.waitpid(fork.pid, 0)
        fork.copy.close()

    def _server_for(self, settings: LaunchSettings) -> "ForkServer":
        from grader.sandbox import start_server  # only Linux can import it

        for server in self._servers:
            if _fits(server.settings, settings) and server.is_running():
                return server
        self._close_unused_servers()
        self._servers.append(start_server(_with_scratch(settings)))
        return self._servers[-1]

    def _close_unused_servers(self) -> None:
        used = [fork.server for fork in self._forks.values()]
        for server in list(self._servers):
            if server not in used:
                self._servers.remove(server)
                server.close()


def _with_scratch(settings: LaunchSettings) -> LaunchSettings:
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="priorgrade-"))
    return replace(settings, scratch=scratch)


def _fits(running: LaunchSettings, wanted: LaunchSettings) -> bool:
    """Say whether a server that is running confines its workers as wanted."""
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
