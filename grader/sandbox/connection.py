"""The tests' end of the pipe to one worker, with the clock that limits each call."""

import signal
import time
from collections.abc import Callable
from typing import Any

from grader.course.config import Limits
from grader.errors import GraderError
from grader.sandbox import wire
from grader.sandbox.launching import Process
from grader.sandbox.lending import LentObjects, allowed_operations
from grader.sandbox.peer import Peer
from grader.sandbox.wire import Garbled
from grader.sandbox.worker import LOST_CONNECTION, OUT_OF_MEMORY

_SLICE = 0.05  # seconds between looks at a slow worker's clock


class WorkerEnded(BaseException):
    """The worker crashed or ran out of time. The message completes "Your code ...".

    It is no Exception, so that `assertRaises(Exception)` in a test does not reward a crash.
    """

    def __init__(self, message: str, *, timed_out: bool = False, remarks: Any = None) -> None:
        super().__init__(message)
        self.timed_out, self.remarks = timed_out, remarks


class Connection(Peer):
    """Talks to one worker until it ends."""

    def __init__(self, process: Process, objects: LentObjects, limits: Limits) -> None:
        self.process, self.objects, self.limits = process, objects, limits
        self.operations = allowed_operations(objects)
        self.most_received = limits.reply_mb << 20
        self.on_progress: Callable[..., None] | None = None
        self.ending: WorkerEnded | None = None
        self._buffer = bytearray()
        self.start_clock()

    def start_clock(self, cpu_seconds: float | None = None) -> None:
        """Begin timing a call."""
        self._cpu_limit = cpu_seconds or self.limits.cpu_seconds
        self._cpu_start = self.process.cpu_seconds()
        self._waited = 0.0
        self._queued_start: float | None = None

    def seconds_used(self) -> float:
        """Return what this call has cost. Waiting for a busy machine costs nothing."""
        return max(self.process.cpu_seconds() - self._cpu_start, self._own_wall_time())

    def _own_wall_time(self) -> float:
        if self._waited < _SLICE:
            return 0.0
        if self._queued_start is None:
            # Most calls end sooner, and never pay for this reading. The wait so far may have been
            # for a core, so it counts as one slice at most.
            self._queued_start, self._waited = self.process.queued_seconds(), _SLICE
        return self._waited - _SLICE - (self.process.queued_seconds() - self._queued_start)

    def _check_clock(self, since: float) -> None:
        self._waited += time.monotonic() - since
        if self._waited < min(_SLICE, self._cpu_limit):
            return
        if self.process.cpu_seconds() - self._cpu_start > self._cpu_limit:
            raise self._time_out(self._too_slow())
        if self._own_wall_time() > self.limits.wall_seconds:
            raise self._time_out(
                f"was still waiting when the time limit of {self.limits.wall_seconds:g} s ran out. "
                "Does it sleep, or wait for something?"
            )

    def _too_slow(self) -> str:
        return (
            f"went over the time limit of {self._cpu_limit:g} s of computing. "
            "Look for a loop that never ends, or for a quicker method."
        )

    def send(self, frame: bytes) -> None:
        if self.ending:
            raise self.ending
        rest = memoryview(frame)
        while True:
            started = time.monotonic()
            try:
                rest = rest[self.process.write(rest, _SLICE) :]
            except OSError:
                raise self._crash() from None
            if not rest:
                return
            self._check_clock(started)

    def receive(self) -> tuple[list[Any], bytes]:
        while True:
            message, blob = wire.unpack(self._read_exactly, self.most_received)
            match message:
                case ["stuck", remarks]:
                    raise self.end(self._too_slow(), timed_out=True, remarks=remarks)
                case ["at", str(file), int(line), bool(is_import)] if self.on_progress:
                    self.on_progress(file, line, is_import)
                case _:
                    return message, blob

    def _read_exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            started = time.monotonic()
            data = self.process.read(_SLICE)
            if data == b"":
                raise self._crash()
            self._buffer += data or b""
            self._check_clock(started)
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def must_stop(self, error: BaseException) -> bool:
        return isinstance(error, Garbled | GraderError) or not isinstance(error, Exception)

    def end(self, message: str, **details: Any) -> WorkerEnded:
        """Stop the worker, and return the exception that says why."""
        if self.ending is None:
            self.ending = WorkerEnded(message, **details)
            self.process.stop()
        return self.ending

    def _time_out(self, message: str) -> WorkerEnded:
        self.process.interrupt()
        last_words = self.process.read(0.5) or b""
        self._buffer += last_words

        def read(size: int) -> bytes:
            data = bytes(self._buffer[:size]).ljust(size, b"\0")
            del self._buffer[:size]
            return data

        try:
            kind, remarks = wire.unpack(read, len(self._buffer))[0]
        except (Garbled, ValueError):
            kind = remarks = None
        return self.end(message, timed_out=True, remarks=remarks if kind == "stuck" else None)

    def _crash(self) -> WorkerEnded:
        self.ending = WorkerEnded("was stopped.")
        self.ending = WorkerEnded(_cause_of_death(self.process.stop(explain=True), self.limits))
        return self.ending


def _cause_of_death(status: int | None, limits: Limits) -> str:
    if status == OUT_OF_MEMORY:
        return f"ran out of memory (MemoryError): the limit is {limits.memory_mb} MB."
    if hasattr(signal, "SIGXFSZ") and status == -signal.SIGXFSZ:
        return f"wrote more files than the limit of {max(limits.memory_mb, limits.reply_mb)} MB."
    if status in (None, LOST_CONNECTION, -9):
        return (
            "cut its connection to the grader. Does it close file descriptors that it did not "
            "open, or kill its own process?"
        )
    assert status is not None
    if status < 0:
        name = signal.Signals(-status).name if -status in list(signal.Signals) else -status
        return f"crashed Python ({signal.strsignal(-status)}, signal {name})."
    return f"ended the whole process with exit status {status}. Return instead of calling os._exit."
