"""Workers on Linux, as the tests' side drives them through the fork server."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Sequence

from grader.course.config import Limits
from grader.errors import GraderError
from grader.sandbox.confinement import guard_this_process
from grader.sandbox.launching import clean_environment, command_for

_SERVER_STOPPED = (
    "the process that starts student code has stopped. "
    "Check that the machine has free memory, then grade again."
)
_CANNOT_START = (
    "a process for student code could not be started ({}). "
    "Check that the machine has free memory and disk space, then grade again."
)


class ForkedWorker:
    """A confined worker. Its clock is read from outside, where its code cannot interfere."""

    def __init__(
        self, pid: int, channel: socket.socket, control: socket.socket, may_kill_itself: bool
    ) -> None:
        self._may_kill_itself = may_kill_itself
        self._pid, self._channel, self._control = pid, channel, control
        self._clock = (~pid << 3) | 2  # what clock_getcpuclockid(3) returns; Python lacks it
        self._readable = select.poll()
        self._readable.register(channel, select.POLLIN)

    def read(self, seconds: float) -> bytes | None:
        if not self._readable.poll(seconds * 1000):
            return None
        try:
            return self._channel.recv(1 << 16)
        except ConnectionError:
            return b""

    def write(self, data: memoryview, seconds: float) -> int:
        try:
            return self._channel.send(data, socket.MSG_DONTWAIT)
        except BlockingIOError:
            select.select([], [self._channel], [], seconds)
            return 0

    def cpu_seconds(self) -> float:
        try:
            return time.clock_gettime(self._clock)
        except OSError:
            return 0.0

    def queued_seconds(self) -> float:
        # An answer also waits while this process has no core to read it with.
        return _queued_seconds(str(self._pid)) + _queued_seconds("thread-self")

    def interrupt(self) -> None:
        # The server reaps only when told, so the id is still this worker's.
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGUSR1)

    def stop(self, explain: bool = False) -> int | None:
        with self._channel:
            _request(self._control, ["explain" if explain else "stop", self._pid])
            status: int | None = json.loads(_answer(self._control)) if explain else None
        if status == -signal.SIGKILL and not self._may_kill_itself:
            raise GraderError(
                "the machine killed the process that runs the student's code, most likely for "
                "lack of memory. Free some memory or use fewer jobs, then grade again."
            )
        return status


def _queued_seconds(process: str) -> float:
    try:
        with open(f"/proc/{process}/schedstat", "rb") as figures:
            return int(figures.read().split()[1]) / 1e9
    except (OSError, IndexError):
        return 0.0


class ForkServer:
    """The server starts at once, and imports NumPy while this process imports pytest."""

    def __init__(
        self, imports: Sequence[str], limits: Limits, secrets: Sequence[str], scratch: str
    ) -> None:
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        job = {
            "imports": imports,
            "secrets": secrets,
            "scratch": scratch,
            "memory_bytes": limits.memory_mb << 20,
            "file_bytes": limits.reply_mb << 20,
        }
        with theirs:
            self._server = subprocess.Popen(
                command_for("grader.sandbox.server", str(theirs.fileno()), json.dumps(job)),
                pass_fds=[theirs.fileno()],
                env=clean_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        guard_this_process()
        self.layers: Sequence[str] = ()

    def ready(self) -> tuple[list[str], bool]:
        greeting = json.loads(_answer(self._control))
        if "not_installed" in greeting:
            raise ModuleNotFoundError(name=greeting["not_installed"])
        if "failed" in greeting:
            raise GraderError(_CANNOT_START.format(greeting["failed"]))
        self.layers = greeting["layers"]
        return greeting["layers"], greeting["safe"]

    def start(self, folder: str) -> ForkedWorker:
        ours, theirs = socket.socketpair()
        with theirs:
            _request(self._control, ["start", folder], [theirs.fileno()])
        pid = int(_answer(self._control))
        worker = ForkedWorker(pid, ours, self._control, "seccomp" not in self.layers)
        if ours.recv(1) != b"+":
            reason = ours.recv(1 << 16).decode(errors="replace")
            worker.stop()
            raise GraderError(_CANNOT_START.format(reason or "it was killed"))
        return worker

    def close(self) -> None:
        self._control.close()
        self._server.wait()


def _request(control: socket.socket, message: object, descriptors: Sequence[int] = ()) -> None:
    try:
        socket.send_fds(control, [json.dumps(message).encode()], descriptors)
    except ConnectionError:
        raise GraderError(_SERVER_STOPPED) from None


def _answer(control: socket.socket) -> bytes:
    with contextlib.suppress(ConnectionError):
        if answer := control.recv(8192):
            return answer
    raise GraderError(_SERVER_STOPPED)
