"""The fork server, on Linux: it imports NumPy and no secrets, and workers are forked from it."""

import gc
import json
import os
import select
import signal
import socket
import sys
import time
import traceback
from dataclasses import dataclass
from typing import Any, NoReturn

from grader.sandbox import confinement
from grader.sandbox.confinement import disk
from grader.sandbox.folders import remove_folder
from grader.sandbox.imports import load_allowed
from grader.sandbox.worker import Worker

_MEASURE_SECONDS = (
    0.02  # between looks at the workers' folders, where the kernel does not bound them
)
_EXIT_SECONDS = 1.0  # the longest wait for a worker that has closed its pipe to end by itself


@dataclass
class _Child:
    folder: str
    most_bytes: int  # in that folder
    went_over: bool = False


def main() -> None:
    """Serve `start` and `stop` requests until the socket closes, then leave nothing behind."""
    control, job = socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2])
    workers: dict[int, _Child] = {}
    try:
        _serve(control, job, workers)
    except ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        for pid in list(workers):
            _stop(pid, workers)
        remove_folder(job["scratch"])
        os._exit(0)


def _serve(control: socket.socket, job: dict[str, Any], workers: dict[int, _Child]) -> None:
    try:
        reachable, paths = load_allowed(job["imports"])
        plan = confinement.make_plan(paths, job["secrets"], job["scratch"])
    except (ImportError, OSError) as error:
        missing = isinstance(error, ImportError)
        greeting = {"not_installed": error.name} if missing else {"failed": str(error)}  # type: ignore[union-attr]
        control.send(json.dumps(greeting).encode())
        control.recv(1)  # the folder is in use until the other side has finished
        return
    confinement.become_subreaper()
    confinement.guard_this_process()
    control.send(json.dumps({"layers": plan.layers, "safe": plan.solutions_protected}).encode())
    gc.freeze()
    room = disk.room_for(job["memory_bytes"], job["file_bytes"])
    while True:
        if workers and "disk" not in plan.layers:
            while not select.select([control], [], [], _MEASURE_SECONDS)[0]:
                _stop_those_over_their_room(workers)
        request, descriptors, _, _ = socket.recv_fds(control, 8192, 1)
        if not request:
            return
        action, subject = json.loads(request)
        if action == "start":
            child = _Child(subject, room + disk.bytes_used(subject))
            pid = os.fork()
            if pid == 0:
                control.close()
                _work(descriptors[0], subject, plan, job, reachable)
            os.close(descriptors[0])
            workers[pid] = child
            control.send(b"%d" % pid)
        elif action == "explain":
            control.send(json.dumps(_explain(subject, workers)).encode())
        else:
            _stop(subject, workers)


def _work(
    channel: int, folder: str, plan: confinement.Plan, job: dict[str, Any], reachable: set[str]
) -> NoReturn:
    try:
        os.chdir(folder)
        os.environ.update(HOME=folder, TMPDIR=folder)
        worker = Worker(channel, channel, reachable)
        signal.signal(signal.SIGUSR1, lambda _, frame: worker.give_up(frame))
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 2)
        os.close(nowhere)
        confinement.confine(plan, folder, job["memory_bytes"], job["file_bytes"])
    except BaseException as error:
        # Said before any student code has run, so it cannot be forged.
        os.write(channel, f"!{type(error).__name__}: {error}".encode())
        os._exit(1)
    os.write(channel, b"+")
    worker.serve()


def _stop_those_over_their_room(workers: dict[int, _Child]) -> None:
    for pid, child in workers.items():
        if disk.bytes_used(child.folder, child.most_bytes) > child.most_bytes:
            child.went_over = True
            os.kill(pid, signal.SIGKILL)
            remove_folder(child.folder)


def _explain(pid: int, workers: dict[int, _Child]) -> int | None:
    """Stop a worker whose pipe has closed. Return its exit status, or None if it had not ended."""
    went_over, deadline = workers[pid].went_over, time.monotonic() + _EXIT_SECONDS
    while not (ended := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
        if time.monotonic() > deadline:
            break
        time.sleep(0.001)
    status = _stop(pid, workers)
    if went_over:
        return -signal.SIGXFSZ  # what the kernel sends for one file that is too large
    return status if ended or status != -signal.SIGKILL else None


def _stop(pid: int, workers: dict[int, _Child]) -> int:
    os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    folder = workers.pop(pid).folder
    confinement.sweep(workers)
    remove_folder(folder)
    return status
