"""Workers on Linux, as the tests' side drives them through the fork server."""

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


class ForkedWorker:
    """A confined worker. Its clock is read from outside, where its code cannot interfere."""

    def __init__(self, pid: int, channel: socket.socket, control: socket.socket) -> None:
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
        try:
            with open(f"/proc/{self._pid}/schedstat", "rb") as figures:
                return int(figures.read().split()[1]) / 1e9
        except (OSError, IndexError):
            return 0.0

    def interrupt(self) -> None:
        os.kill(self._pid, signal.SIGUSR1)  # the server reaps only when told, so the id is ours

    def stop(self, explain: bool = False) -> int | None:
        self._control.send(json.dumps(["explain" if explain else "stop", self._pid]).encode())
        status = int(_answer(self._control)) if explain else None
        self._channel.close()
        return status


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

    def ready(self) -> tuple[list[str], bool]:
        greeting = json.loads(_answer(self._control))
        if "not_installed" in greeting:
            raise ModuleNotFoundError(name=greeting["not_installed"])
        return greeting["layers"], greeting["safe"]

    def start(self, folder: str) -> ForkedWorker:
        ours, theirs = socket.socketpair()
        with theirs:
            request = json.dumps(["start", folder]).encode()
            socket.send_fds(self._control, [request], [theirs.fileno()])
        worker = ForkedWorker(int(_answer(self._control)), ours, self._control)
        if ours.recv(1) != b"+":
            reason = ours.recv(1 << 16).decode(errors="replace")
            worker.stop()
            raise GraderError(f"student code could not be confined, so it was not run.\n{reason}")
        return worker

    def close(self) -> None:
        self._control.close()
        self._server.wait()


def _answer(control: socket.socket) -> bytes:
    if answer := control.recv(8192):
        return answer
    raise GraderError("the server that starts workers has stopped. Run the command again.")
