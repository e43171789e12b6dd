"""The fork server, on Linux: it imports NumPy and no secrets, and workers are forked from it.

A fork takes a millisecond where a new Python would take a hundred. The server is also the parent of
every worker, so it is the one that stops them and removes what they leave. Between requests it
measures what the kernel sets no bound to. `fork_server.py` has the messages.
"""

import contextlib
import importlib
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import msgspec

from grader.processes import ends_soon, outlive_starter, schedule_like
from grader.results.model import Protections
from grader.sandbox.confinement.kernel import become_subreaper, guard_this_process, sweep
from grader.sandbox.confinement.layers import ConfinementPlan, confine
from grader.sandbox.confinement.limits import Sizes, bytes_used, memory_filled
from grader.sandbox.confinement.planning import exposed_paths, make_plan
from grader.sandbox.confinement.spare_user import (
    left_in_shared_folders,
    reroute_imports,
    spare_uid,
)
from grader.sandbox.launch.fork_server import MOST_BYTES, Copy, Greeting, Start, Stop
from grader.sandbox.launch.launcher import READY, LaunchSettings, remove_folder
from grader.sandbox.launch.packages import find_allowed, import_allowed, prepare_pyplot
from grader.sandbox.launch.rehearsal import rehearse
from grader.sandbox.wire.frames import OUT_OF_MEMORY, TOO_MANY_FILES
from grader.sandbox.worker.job import JobWorker, own_code
from grader.sandbox.worker.main import Worker
from grader.startup import freeze_for_gc

_MEASURE_SECONDS = 0.02  # between looks at the workers
_SPARE_BYTES = 64 << 20  # for what a worker fills of the memory that it was given with its start
_MOST_EXPOSED = 20  # paths in a greeting


def main() -> None:
    """Serve requests until the socket closes, then leave nothing behind."""
    control = socket.socket(fileno=int(sys.argv[1]))
    settings = msgspec.json.decode(sys.argv[2], type=LaunchSettings)
    try:
        _serve(control, settings)
    except ConnectionError:
        pass  # the client has gone
    except BaseException:
        traceback.print_exc()
    finally:
        remove_folder(settings.scratch)
        os._exit(0)


def _serve(control: socket.socket, settings: LaunchSettings) -> None:
    try:
        server = _Server(control, settings)
    except (ImportError, OSError) as error:
        greeting = Greeting(missing_package=getattr(error, "name", None), problem=str(error))
        _refuse(control, msgspec.json.encode(greeting))
        return
    outlive_starter()  # the socket closes then, and no worker or folder must be left
    guard_this_process()
    server.serve()


def _refuse(control: socket.socket, greeting: bytes) -> None:
    """Tell the client and whoever asks for a copy. The folder is in use until the socket closes."""
    control.send(greeting)
    while sockets := socket.recv_fds(control, MOST_BYTES, 1)[1]:
        with socket.socket(fileno=sockets[0]) as theirs, contextlib.suppress(ConnectionError):
            theirs.send(greeting)


@dataclass
class _Child:
    folder: str
    most_bytes: int  # in that folder
    went_over: int | None = None  # the exit status that stands for the limit

    def has_too_many_files(self) -> bool:
        return bytes_used(self.folder, self.most_bytes) > self.most_bytes


class _Server:
    def __init__(self, control: socket.socket, settings: LaunchSettings) -> None:
        """Plan the workers' confinement, and import all that they will need."""
        self._control = control
        self._settings = settings
        self._children: dict[int, _Child] = {}
        self._copies: set[int] = set()
        self._job: Callable[[bytes], bytes] | None = None
        limits = settings.limits
        self._sizes = Sizes(
            memory=limits.memory_mb << 20, file=limits.reply_mb << 20, files=limits.files_mb << 20
        )
        self._installed, paths = find_allowed(settings.packages)
        if settings.job:
            paths += own_code()
        # First, since a package may note where it lies, and the plan can change the way there.
        plan = make_plan(paths, settings.secrets, settings.scratch, programs=bool(settings.job))
        self._plan = plan
        self._import_for_workers()
        reroute_imports(plan.opened)
        exposed = _what_is_exposed(plan, settings)
        self._protections = Protections(plan.layers, plan.solutions_protected, exposed)

    def serve(self) -> None:
        """Answer requests until the socket closes, and then stop all workers."""
        become_subreaper()
        try:
            self._answer_requests()
        finally:
            for pid in list(self._children):
                self._stop(pid)
            for pid in self._copies:
                os.waitpid(pid, 0)
            sweep(())  # what a copy that was killed has left

    def _answer_requests(self) -> None:
        self._send(Greeting(self._protections))
        decoder = msgspec.json.Decoder(Start | Stop | Copy)
        freeze_for_gc()
        while True:
            while self._children and not self._is_asked():
                self._enforce_limits()
            data, pipes, _, _ = socket.recv_fds(self._control, MOST_BYTES, 2)
            if not data:
                return
            request = decoder.decode(data)
            if isinstance(request, Start):
                self._send(self._start(request, pipes))
            elif isinstance(request, Copy):
                self._copy(request, socket.socket(fileno=pipes[0]))
            elif request.wants_status:
                self._send(self._exit_status(request.pid))
            else:
                self._stop(request.pid)

    def _copy(self, request: Copy, control: socket.socket) -> None:
        """A server that is copied starts no workers itself."""
        self._copies = {pid for pid in self._copies if os.waitpid(pid, os.WNOHANG)[0] == 0}
        sweep(self._copies)
        with control:
            pid = os.fork()
            if pid == 0:
                self._become_copy(request, control)
        self._copies.add(pid)

    def _become_copy(self, request: Copy, control: socket.socket) -> NoReturn:
        try:
            self._control.close()
            self._control = control
            self._copies = set()
            if self._plan.uid is not None:  # so that its workers cannot reach another copy's
                self._plan = replace(self._plan, uid=spare_uid())
            schedule_like(request.scheduled_like)
            self.serve()
        except ConnectionError:
            pass  # the client has gone
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)

    def _import_for_workers(self) -> None:
        import_allowed(self._settings.packages, self._installed)
        importlib.import_module("numpy.ma")  # or `np.unique` would, in every worker
        if "matplotlib" in self._installed:
            prepare_pyplot()
        if self._settings.is_for_many:
            rehearse(self._settings.packages)
        if self._settings.job:
            self._job = importlib.import_module(self._settings.job).job

    def _send(self, message: object) -> None:
        self._control.send(msgspec.json.encode(message))

    def _is_asked(self) -> bool:
        readable, _, _ = select.select([self._control], [], [], _MEASURE_SECONDS)
        return bool(readable)

    def _start(self, request: Start, pipes: list[int]) -> int:
        for module in request.modules:
            importlib.import_module(module)
        most_bytes = self._sizes.files
        if "disk" not in self._plan.layers:
            most_bytes += bytes_used(request.folder)
        pid = os.fork()
        if pid == 0:
            self._become_worker(request.folder, pipes)
        for pipe in pipes:
            os.close(pipe)
        self._children[pid] = _Child(request.folder, most_bytes)
        return pid

    def _become_worker(self, folder: str, pipes: list[int]) -> NoReturn:
        incoming, outgoing = pipes
        try:
            self._control.close()
            os.environ["HOME"] = folder
            worker: Worker | JobWorker
            if self._job:
                worker = JobWorker(incoming, outgoing, self._job, confined=True)
            else:
                worker = Worker(incoming, outgoing, self._installed)
            signal.signal(signal.SIGUSR1, lambda _, frame: worker.give_up(frame))
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, 2)
            os.close(nowhere)
            confine(self._plan, folder, self._sizes)
            os.write(outgoing, READY)
            worker.serve()
        except BaseException as error:
            os.write(outgoing, f"!{type(error).__name__}: {error}".encode())
        finally:
            os._exit(1)

    def _enforce_limits(self) -> None:
        most_memory = memory_filled(os.getpid()) + self._sizes.memory + _SPARE_BYTES
        for pid, child in self._children.items():
            if not self._job and memory_filled(pid) > most_memory:  # the client watches a job's
                child.went_over = OUT_OF_MEMORY
                os.kill(pid, signal.SIGKILL)
            elif "disk" not in self._plan.layers and child.has_too_many_files():
                child.went_over = TOO_MANY_FILES
                os.kill(pid, signal.SIGKILL)
                remove_folder(child.folder)

    def _exit_status(self, pid: int) -> int | None:
        went_over = self._children[pid].went_over
        has_ended = ends_soon(pid)
        status = self._stop(pid)
        if went_over is not None:
            return went_over
        return status if has_ended else None

    def _stop(self, pid: int) -> int:
        if self._job:  # all at once, or its programs could start more meanwhile
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        os.kill(pid, signal.SIGKILL)
        _, status = os.waitpid(pid, 0)
        child = self._children.pop(pid)
        sweep(self._children)
        remove_folder(child.folder)
        if self._protections.has_uid_alone:
            self._remove_what_it_left()
        return os.waitstatus_to_exitcode(status)

    def _remove_what_it_left(self) -> None:
        """Empty /tmp and the like of its files, or a later worker could print this one's inputs."""
        assert self._plan.uid is not None
        for entry in left_in_shared_folders(self._plan.uid):
            if entry.is_dir(follow_symlinks=False):
                remove_folder(entry.path)
            else:
                Path(entry).unlink(missing_ok=True)


def _what_is_exposed(plan: ConfinementPlan, settings: LaunchSettings) -> tuple[str, ...]:
    if not settings.private:
        return ()
    private = [os.fsdecode(path) for path in settings.private]
    exposed = exposed_paths(plan, settings.secrets, private, settings.fixed)
    if "seccomp" not in plan.layers:
        exposed.insert(0, "the network")
    names = [path.encode(errors="replace").decode() for path in dict.fromkeys(exposed)]
    return tuple(names[:_MOST_EXPOSED])
