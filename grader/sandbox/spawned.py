"""Workers on macOS and Windows: plain child processes, with time limits and no confinement."""

import contextlib
import importlib.util
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from grader.course.config import Limits
from grader.errors import GraderError
from grader.sandbox.folders import remove_folder
from grader.sandbox.launching import clean_environment, command_for


class SpawnedWorker:
    """Threads do the reading and writing, since Windows cannot wait on a pipe with a time limit."""

    def __init__(self, command: list[str], folder: str) -> None:
        self._folder = folder
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env=clean_environment() | dict.fromkeys(("HOME", "TMPDIR", "TEMP"), folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._child.stdout
        if self._child.stdout.read(1) != b"+":  # start-up is not the student's time
            raise GraderError("the process for student code did not start. Reinstall priorgrade.")
        self._received: queue.Queue[bytes] = queue.Queue(maxsize=16)
        self._to_send: queue.Queue[bytes] = queue.Queue()
        for task in (self._receive, self._send):
            threading.Thread(target=task, daemon=True).start()

    def _receive(self) -> None:
        assert self._child.stdout
        with contextlib.suppress(OSError):
            while data := os.read(self._child.stdout.fileno(), 1 << 16):
                self._received.put(data)
        self._received.put(b"")

    def _send(self) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            while data := self._to_send.get():
                pipe.write(data)
                pipe.flush()

    def read(self, seconds: float) -> bytes | None:
        try:
            return self._received.get(timeout=seconds)
        except queue.Empty:
            return None

    def write(self, data: memoryview, seconds: float) -> int:
        self._to_send.put(bytes(data))
        return len(data)

    def cpu_seconds(self) -> float:
        return 0.0

    def queued_seconds(self) -> float:
        return 0.0

    def interrupt(self) -> None:
        """Windows has no signal for this."""

    def stop(self, explain: bool = False) -> int | None:
        if explain:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(1)
        self._child.kill()
        status = self._child.wait()
        self._to_send.put(b"")
        remove_folder(self._folder)
        return status


class Spawner:
    """Starts a fresh interpreter for each worker."""

    layers: Sequence[str] = ()

    def __init__(
        self, imports: Sequence[str], limits: Limits, secrets: Sequence[str], scratch: str
    ) -> None:
        self._imports, self._scratch, self._has_secrets = imports, scratch, bool(secrets)
        job = json.dumps([imports, limits.cpu_seconds])
        self._command = command_for("grader.sandbox.spawned", job)

    def ready(self) -> tuple[list[str], bool]:
        for name in self._imports:
            if importlib.util.find_spec(name) is None:
                raise ModuleNotFoundError(name=name)
        return [], not self._has_secrets

    def start(self, folder: str) -> SpawnedWorker:
        return SpawnedWorker(self._command, folder)

    def close(self) -> None:
        remove_folder(self._scratch)


def main() -> None:
    """Be a worker, on the pipes that came as standard input and output."""
    incoming, outgoing, nowhere = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    from grader.sandbox.imports import load_allowed
    from grader.sandbox.worker import Worker

    imports, cpu_seconds = json.loads(sys.argv[1])
    worker = Worker(incoming, outgoing, load_allowed(imports)[0])
    deadline: float | None = None

    def busy(working: bool) -> None:
        nonlocal deadline
        deadline = time.process_time() + cpu_seconds if working else None

    def watch(main_thread: int) -> None:
        while (limit := deadline) is None or time.process_time() < limit:
            threading.Event().wait(0.05)
        worker.give_up(sys._current_frames().get(main_thread))

    worker.busy = busy
    threading.Thread(target=watch, args=[threading.get_ident()], daemon=True).start()
    os.write(outgoing, b"+")
    worker.serve()
