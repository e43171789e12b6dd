"""Workers on Linux, as the client drives them through the fork server in `server.py`.

Both are trusted, and talk over a socket, one JSON message to a packet:

    server: Greeting     once, when it has imported the packages and tried the layers
    client: Start        with the worker's ends of two pipes
    server: 4711         the worker's process id
    client: Stop         later; only the server reaps, so until then that id stays the worker's

Requests and replies go over the pipes, without the server. Each job of a command has a server of
its own, but only the first is a new Python: `Copy`, with another socket, has it fork the others.
"""

import contextlib
import fcntl
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from io import FileIO
from typing import Any

import msgspec
from msgspec import Struct

from grader.errors import GraderError
from grader.processes import Helper, start_python
from grader.results.model import Protections
from grader.sandbox.confinement.kernel import guard_this_process
from grader.sandbox.launch.launcher import (
    LOOK_SECONDS,
    READY,
    LaunchSettings,
    clean_environment,
    remove_folder,
)
from grader.sandbox.launch.process_group import ProcessGroup, queued_seconds_of

MOST_BYTES = 1 << 16  # in one message


class Greeting(Struct):
    """The server's first message: whether it can start workers."""

    protections: Protections | None = None
    missing_package: str | None = None
    problem: str = ""


class Start(Struct, tag=True):
    """Fork a worker."""

    folder: str
    modules: Sequence[str]  # to import first


class Stop(Struct, tag=True):
    """With `wants_status`, the answer is the exit status, or null if it had not ended."""

    pid: int
    wants_status: bool


class Copy(Struct, tag=True):
    """Fork a server, which greets and serves the socket that comes with this."""

    scheduled_like: int  # a thread's id


_PIPE_BYTES = 1 << 18
_LOOK_MILLISECONDS = int(1000 * LOOK_SECONDS)

_SERVER_STOPPED = (
    "the process that starts student code has stopped. "
    "Check that the machine has free memory, then grade again."
)
_CANNOT_START = (
    "a process for student code could not be started ({}). "
    "Check that the machine has free memory and disk space, then grade again."
)
_KILLED = (
    "the machine killed the process that runs the student's code, most likely for lack of memory. "
    "Free some memory or use fewer jobs, then grade again."
)


def start_server(settings: LaunchSettings) -> "ForkServer":
    """The server starts at once, and imports NumPy while this process imports pytest."""
    control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        process = start_python(
            "grader.sandbox.launch.server",
            [str(theirs.fileno()), msgspec.json.encode(settings).decode()],
            pass_fds=[theirs.fileno()],
            env=clean_environment(),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
    guard_this_process()
    return ForkServer(settings, control, process)


class ForkServer:
    """The way to one server. A copy has no `process` of ours."""

    def __init__(
        self, settings: LaunchSettings, control: socket.socket, process: Helper | None
    ) -> None:
        self.settings = settings
        self.scratch = settings.scratch
        self._control = control
        self._process = process
        self._greeting: Greeting | None = None
        self._starter = os.getpid()

    def copy(self, scheduled_like: int) -> "ForkServer":
        """Return a server like this one, with workers of its own. Close it before this one."""
        control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self.send(Copy(scheduled_like), [theirs.fileno()])
        return ForkServer(self.settings, control, None)

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def protections(self) -> Protections:
        """The server greets once, so call this before any fork that will use it."""
        if self._greeting is None:
            self._greeting = self.receive(Greeting)
        greeting: Greeting = self._greeting
        if greeting.missing_package:
            raise ModuleNotFoundError(name=greeting.missing_package)
        if greeting.protections is None:
            raise GraderError(_CANNOT_START.format(greeting.problem))
        return greeting.protections

    def start(self, folder: str, modules: Sequence[str]) -> "ForkedWorker":
        self.protections()
        their_input, requests = _pipe()
        replies, their_output = _pipe()
        with their_input, their_output:
            self.send(Start(folder, modules), [their_input.fileno(), their_output.fileno()])
        pid = self.receive(int)
        first_bytes = replies.read(MOST_BYTES)
        worker = ForkedWorker(pid, requests, replies, self)
        if first_bytes != READY:
            reason = first_bytes[1:].decode(errors="replace")
            worker.stop()
            raise GraderError(_CANNOT_START.format(reason or "it was killed"))
        if self.settings.job:
            worker.group = ProcessGroup(pid)
        return worker

    def close(self) -> None:
        """End the server. A fork only borrows it, and just lets go."""
        if os.getpid() != self._starter:
            self._control.close()
            return
        with self._control, contextlib.suppress(OSError):
            if self._process and not self._has_greeted():  # its imports may take any time
                self._process.end()
                remove_folder(self.scratch)
            self._control.shutdown(socket.SHUT_RDWR)  # a test's fork may still hold the socket
        if self._process:
            self._process.wait()
            self._process.end()

    def _has_greeted(self) -> bool:
        return bool(self._greeting or select.select([self._control], [], [], 0)[0])

    def send(self, message: Start | Stop | Copy, descriptors: Sequence[int] = ()) -> None:
        """Send the server a message."""
        try:
            socket.send_fds(self._control, [msgspec.json.encode(message)], descriptors)
        except ConnectionError:
            raise GraderError(_SERVER_STOPPED) from None

    def receive(self, expected: Any) -> Any:
        """Return the server's next message."""
        with contextlib.suppress(ConnectionError):
            answer = self._control.recv(MOST_BYTES)
            if answer:
                return msgspec.json.decode(answer, type=expected)
        raise GraderError(_SERVER_STOPPED)


def _pipe() -> tuple[FileIO, FileIO]:
    """A round trip over two pipes is quicker than over a socket."""
    read_end, write_end = os.pipe()
    with contextlib.suppress(OSError):  # large arrays then cross in fewer turns
        fcntl.fcntl(read_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return FileIO(read_end), FileIO(write_end, "w")


class ForkedWorker:
    """A confined worker."""

    group: ProcessGroup | None = None

    def __init__(self, pid: int, requests: FileIO, replies: FileIO, server: ForkServer) -> None:
        self._pid = pid
        self._requests = requests
        self._replies = replies
        self._server = server
        self._cpu_clock = cpu_clock_of(pid)
        self.pipe_bytes = fcntl.fcntl(requests, fcntl.F_GETPIPE_SZ)
        os.set_blocking(requests.fileno(), False)
        self._readable = select.poll()
        self._readable.register(replies, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(requests, select.POLLOUT)

    def read(self) -> bytes | None:
        if self._readable.poll(_LOOK_MILLISECONDS):
            return self._replies.read(1 << 16)
        return None

    def write(self, data: bytes | bytearray | memoryview) -> int:
        written = self._requests.write(data)
        if written:
            return written
        self._writable.poll(_LOOK_MILLISECONDS)
        return 0

    def cpu_seconds(self) -> float:
        if self.group:
            return self.group.cpu_seconds()
        try:
            return time.clock_gettime(self._cpu_clock)
        except OSError:
            return 0.0

    def queued_seconds(self) -> float:
        # An answer also waits while this process has no core to read it with.
        seconds = queued_seconds_of(self._pid) + queued_seconds_of("thread-self")
        if self.group:
            seconds += self.group.queued_seconds()
        return seconds

    def interrupt(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGUSR1)

    def stop(self) -> None:
        with self._requests, self._replies:
            if self._server.protections().has_uid_alone:  # wait until its files in /tmp are gone
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._pid, signal.SIGKILL)
                self._server.send(Stop(self._pid, wants_status=True))
                self._server.receive(int | None)
            else:
                self._server.send(Stop(self._pid, wants_status=False))

    def exit_status(self) -> int | None:
        try:
            with self._requests, self._replies:
                self._server.send(Stop(self._pid, wants_status=True))
                status: int | None = self._server.receive(int | None)
        except GraderError:  # the worker has died with the server, but its programs have not
            if self.group:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._pid, signal.SIGKILL)
            raise
        # Under seccomp, student code cannot send this signal to itself.
        if status == -signal.SIGKILL and "seccomp" in self._server.protections().layers:
            raise GraderError(_KILLED)
        return status


def cpu_clock_of(pid: int) -> int:
    """Return what clock_getcpuclockid(3) would on Linux. Python does not offer that function."""
    return (~pid << 3) | 2
