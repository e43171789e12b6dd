"""One submission behind the pipe: load it, replace its worker, and account for its time."""

import contextlib
import errno
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.course.config import Limits
from grader.course.submission import Submission
from grader.errors import GraderError, machine_fault
from grader.sandbox.connection import Connection, WorkerEnded
from grader.sandbox.handles import Handle, NamedFunction, Origin, new_handle, origin_of
from grader.sandbox.launching import Launcher
from grader.sandbox.lending import COMMON_PACKAGES, LentObjects
from grader.sandbox.loading import Loaded, load
from grader.sandbox.mutables import plain_copy
from grader.sandbox.objects import LostObject
from grader.sandbox.tethers import Tethers
from grader.sandbox.wire import Garbled, Unsendable

if TYPE_CHECKING:
    from grader.sandbox.surroundings import Surroundings, Visit

MOST_TIME_OUTS = 3


@dataclass(frozen=True)
class Sandbox:
    """What all workers of one assignment share."""

    launcher: Launcher
    scratch: str
    limits: Limits
    modules: tuple[str, ...]
    imports: tuple[str, ...]
    support: tuple[str, ...]
    classes: Mapping[str, Collection[str]]  # that the stubs declare, with their methods
    provided: Mapping[str, bytes]  # support modules and public data
    graded: tuple[str, ...]  # the stubs' functions and classes, as `module:name`
    surroundings: "Surroundings | None" = None  # only adopted suites have them
    tethered: bool = False  # whether containers that both sides hold are kept in step


@dataclass
class Call:
    """One use of student code, kept for the report."""

    name: str
    args: tuple[Any, ...] = ()  # as they were before the call
    kwargs: dict[str, Any] = field(default_factory=dict)
    value: Any = None
    error: BaseException | None = None
    changed_arguments: bool = False
    printed: str = ""
    frames: list[tuple[str, int, str]] = field(default_factory=list)
    expected: tuple[Any, ...] = ()  # holds the right answer, if the caller knows it


def call_behind(error: BaseException) -> Call | None:
    """Return the use of student code that raised `error`, or None if a test raised it."""
    return vars(error).get("_call")


class Refused(BaseException):
    """A call that has no answer, although the worker lives on. The message is a whole sentence."""


class Missing(AttributeError):
    """The submission does not define what a test asked for."""

    def __init__(self, key: str) -> None:
        super().__init__(f"the submission does not define {key.partition(':')[2]}")
        self.key = key
        self._call = Call(key.partition(":")[2], error=self)


class Link:
    """The tests' way to one submission. A worker starts when needed, and again after a crash."""

    def __init__(self, sandbox: Sandbox, submission: Submission, allowance: float) -> None:
        """`allowance` is the time in seconds that each account may use."""
        self.sandbox, self.submission, self.allowance = sandbox, submission, allowance
        self.account = ""  # the function being tested
        self.spent: defaultdict[str, float] = defaultdict(float)
        self.time_outs: Counter[str] = Counter()
        self.last_call: Call | None = None
        self.fatal_call: Call | None = None  # one that no test may pass after, even if it caught it
        self.workers_lost = 0
        self.fault: GraderError | None = None  # ours; kept, since a test may have caught it
        self.own_output: object = sys.stdout  # when a test replaces stdout, prints go there too
        self._loaded: Loaded | None = None
        self._connection: Connection | None = None
        self._depth = 0
        self._tethers: Tethers | None = None
        self._attribute: tuple[Origin | None, str] = (None, "")
        self._own = [
            name[:-3]
            for name in submission.files
            if name.endswith(".py") and self._may_be_own(name[:-3].partition("/")[0])
        ]

    def _may_be_own(self, module: str) -> bool:
        taken = (*self.sandbox.support, *self.sandbox.imports, "numpy")
        return module in self.sandbox.modules or (module.isidentifier() and module not in taken)

    @property
    def loaded(self) -> Loaded:
        """What the first worker found in the files, before any test had given it anything."""
        if self._loaded is None:
            with contextlib.suppress(WorkerEnded):
                self._connect()
        assert self._loaded
        return self._loaded

    def function(self, key: str) -> Any:
        """Return the stand-in for the function `module:name`."""
        return new_handle(NamedFunction, Origin(key, self.request))

    def module(self, name: str) -> Any:
        """Return the stand-in for a whole module."""
        return new_handle(Handle, Origin(f"{name}:", self.request))

    def close(self) -> None:
        """End the worker. The next request starts a fresh one, in an empty folder."""
        if self._connection:
            self._connection.end("was stopped.")
            self._connection = None

    def _connect(self) -> Connection:
        if self._connection is None:
            sandbox = self.sandbox
            job = {
                "own": self._own,
                "modules": [module for module in sandbox.modules if module in self._own],
                "graded": sandbox.graded,
                "support": sandbox.support,
                "imports": sandbox.imports,
                "classes": tuple(sandbox.classes),
                "common": (*COMMON_PACKAGES, *sandbox.support),
                "most_bytes": sandbox.limits.reply_mb << 20,
            }
            try:
                self._connection, loaded = load(self._start_worker, job, self._loaded)
            except OSError as error:
                raise machine_fault(error) from None
            self._loaded = self._loaded or loaded
            if self._connection is None:
                raise WorkerEnded(loaded.failure)
        return self._connection

    def _start_worker(self) -> Connection:
        sandbox = self.sandbox
        folder = tempfile.mkdtemp(dir=sandbox.scratch)
        for name, contents in {**self._visible_files(), **sandbox.provided}.items():
            path = os.path.join(folder, name)
            if "/" in name:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            Path(path).write_bytes(contents)  # a test may have patched `open`
        objects = LentObjects(self.request, sandbox.support, sandbox.imports, sandbox.classes)
        self._tethers = Tethers() if sandbox.tethered else None
        return Connection(sandbox.launcher.start(folder), objects, sandbox.limits)

    def _visible_files(self) -> dict[str, bytes]:
        """Leave out files, such as a `numpy.py`, that would shadow a package."""
        files = self.submission.files.items()
        return {n: data for n, data in files if not n.endswith(".py") or n[:-3] in self._own}

    def request(self, operation: str, target: Any, *payload: Any) -> Any:
        """Do something to one of the student's objects, within the limits."""
        origin = origin_of(target)
        key = origin.key if origin else ""
        call = Call(self._label(origin, target))
        if operation == "call":
            call.args, call.kwargs = payload
        surroundings = self.sandbox.surroundings
        try:
            if surroundings and self._depth == 0 and operation in ("call", "reload"):
                with surroundings.around(payload, self.own_output) as visit:
                    call.args, call.kwargs = visit.payload or ((), {})
                    call.value = self._exchange(call, key, operation, target, visit.payload, visit)
            else:
                call.value = self._exchange(call, key, operation, target, payload)
        except BaseException as error:
            call.error, self.last_call = error, call
            vars(error).setdefault("_call", call)
            if isinstance(error, GraderError):
                self.fault = self.fault or error
            if isinstance(error, WorkerEnded | Refused):
                self.fatal_call = self.fatal_call or call
            raise
        if operation == "call":
            self.last_call = call
        elif operation == "getattr" and isinstance(getattr(origin_of(call.value), "key", ""), int):
            self._attribute = (origin_of(call.value), f"{call.name}.{payload[0]}")
        return call.value

    def _label(self, origin: Origin | None, target: Any) -> str:
        """Return how a report names `target`: a function, a class, or the method just fetched."""
        if origin and isinstance(origin.key, str):
            return origin.key.partition(":")[2] or origin.key[:-1]
        return self._attribute[1] if origin is self._attribute[0] else type(target).__name__

    def _exchange(
        self,
        call: Call,
        key: int | str,
        operation: str,
        target: Any,
        payload: tuple[Any, ...],
        visit: "Visit | None" = None,
    ) -> Any:
        self._check_account()
        connection = self._connect()
        if type(target) is NamedFunction and not self.loaded.defines(str(key)):
            raise Missing(str(key))
        if self._depth == 0:
            connection.start_clock()
        self._depth += 1
        try:
            if visit:
                visit.enter(connection)
            if tethers := self._tethers if self._depth == 1 else None:
                reply = tethers.exchange(connection, operation, target, payload)
            else:
                reply = connection.exchange(operation, target, *payload)
            self._note(call, reply.remarks)
            if reply.changes:
                call.args, call.kwargs = plain_copy(call.args), plain_copy(call.kwargs)
                call.changed_arguments = True
            reply.apply_changes()
            if tethers:
                reply = tethers.settle(connection, operation, payload, reply)
            if visit:
                visit.leave(connection)
        except Unsendable as error:
            connection.objects.forget_descriptions()
            raise Refused(f"The value that {call.name} gave back {error}.") from None
        except LostObject:
            raise Refused("An object that this test needs was lost in an earlier crash.") from None
        except BaseException as error:
            raise self._lose_worker(connection, call, error) from None
        finally:
            self._depth -= 1
            if self._depth == 0 and connection.ending is None:
                self.spent[self.account] += connection.seconds_used()
        if reply.raised:
            raise reply.value
        return reply.value

    def check_disk(self, error: BaseException) -> None:
        """Note a fault of ours if a test may have failed because the machine's disk is full."""
        limits, scratch = self.sandbox.limits, self.sandbox.scratch
        no_space = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        if no_space and not call_behind(error):
            is_full = True
        elif "disk" in self.sandbox.launcher.layers:
            is_full = False
        else:  # student code can raise any error, so its word alone is not enough
            needed_mb = max(limits.memory_mb, limits.reply_mb) if no_space else 1
            is_full = shutil.disk_usage(scratch).free < needed_mb << 20
        if is_full:
            self.fault = machine_fault(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), scratch))

    def has_time(self) -> bool:
        """Say whether the current account has any time left."""
        return self.spent[self.account] <= self.allowance

    def _check_account(self) -> None:
        if self.fault:
            raise self.fault
        if self.time_outs[self.account] >= MOST_TIME_OUTS:
            raise Refused(f"Not run: this code went over the time limit {MOST_TIME_OUTS} times.")
        if not self.has_time():
            raise Refused(
                f"Not run: this code has used up the {self.allowance:.3g} s that all its tests "
                "may take together. Make it faster."
            )

    def _lose_worker(
        self, connection: Connection, call: Call, error: BaseException
    ) -> BaseException:
        if isinstance(error, MemoryError):  # replies are limited, so the machine is short of it
            error = machine_fault(OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)))
        if isinstance(error, Exception) and not isinstance(
            error, GraderError
        ):  # whatever a reply does to us is the sender's doing
            error = connection.end("wrote to the grader's connection, which garbled its answer.")
        if connection is self._connection:
            self.close()
            self.workers_lost += 1
            self.time_outs[self.account] += getattr(error, "timed_out", False)
        with contextlib.suppress(Garbled):
            self._note(call, getattr(error, "remarks", None))
        return error

    def _note(self, call: Call, remarks: Any) -> None:
        match remarks:
            case [str(printed), list(frames)]:
                call.printed = printed
                call.frames = _own_frames(frames, self._own)
            case _:
                raise Garbled
        if printed and sys.stdout is not self.own_output:
            sys.stdout.write(printed)


def _own_frames(frames: list[Any], own: Collection[str]) -> list[tuple[str, int, str]]:
    found = []
    for frame in frames[-8:]:
        match frame:
            case [str(file), int(line), str(function)] if file[:-3] in own:
                found.append((file, line, function[:100]))
    return found
