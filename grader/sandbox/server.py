"""The fork server, on Linux: it imports NumPy and no secrets, and workers are forked from it."""

import gc
import json
import os
import signal
import socket
import sys
import traceback
from typing import Any, NoReturn

from grader.sandbox import confinement
from grader.sandbox.folders import remove_folder
from grader.sandbox.imports import load_allowed
from grader.sandbox.worker import Worker


def main() -> None:
    """Serve `start` and `stop` requests until the socket closes, then leave nothing behind."""
    control, job = socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2])
    workers: dict[int, str] = {}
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


def _serve(control: socket.socket, job: dict[str, Any], workers: dict[int, str]) -> None:
    try:
        reachable, paths = load_allowed(job["imports"])
    except ImportError as error:
        control.send(json.dumps({"not_installed": error.name}).encode())
        control.recv(1)  # the folder is in use until the other side has finished
        return
    plan = confinement.make_plan(paths, job["secrets"], job["scratch"])
    confinement.become_subreaper()
    confinement.guard_this_process()
    control.send(json.dumps({"layers": plan.layers, "safe": plan.solutions_protected}).encode())
    gc.freeze()
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, 8192, 1)
        if not request:
            return
        action, subject = json.loads(request)
        if action == "start":
            pid = os.fork()
            if pid == 0:
                control.close()
                _work(descriptors[0], subject, plan, job, reachable)
            os.close(descriptors[0])
            workers[pid] = subject
            control.send(b"%d" % pid)
        else:
            status = _stop(subject, workers)
            if action == "explain":
                control.send(b"%d" % status)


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
    except BaseException:
        # Said before any student code has run, so it cannot be forged.
        os.write(channel, b"!" + traceback.format_exc().encode())
        os._exit(1)
    os.write(channel, b"+")
    worker.serve()


def _stop(pid: int, workers: dict[int, str]) -> int:
    os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    folder = workers.pop(pid)
    confinement.sweep(workers)
    remove_folder(folder)
    return status
