"""The process that runs student code: it loads a submission, then answers requests."""

import collections
import gc
import importlib
import io
import os
import pickle
import random
import sys
import threading
import types
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

import numpy as np
import numpy.random

from grader.sandbox import wire
from grader.sandbox.handles import parameters_of
from grader.sandbox.loader import SubmissionImporter
from grader.sandbox.objects import SharedObjects, find_by_name, name_of, package_of
from grader.sandbox.peer import OPERATIONS, Peer
from grader.sandbox.scene import Scene
from grader.sandbox.tethers import WorkerTethers
from grader.sandbox.values import Codec

LOST_CONNECTION = 97  # exit statuses
OUT_OF_MEMORY = 98
MOST_PRINTED = 100_000  # bytes sent for one call; tests that capture prints need more than reports

_PLAIN_BASES: tuple[Any, ...] = (
    *(int, float, complex, str, bytes, tuple, list, set, frozenset),
    *(collections.Counter, collections.OrderedDict, dict, collections.deque),
)
_read, _write, _exit = os.read, os.write, os._exit  # student code may replace the originals


class _Prints(io.RawIOBase):
    """Keeps the start of what is printed, and drops the rest."""

    def __init__(self) -> None:
        self.kept = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.kept += data[: MOST_PRINTED - len(self.kept)]
        return len(data)

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open: one function closing stdout must not break the others' prints."""


def _text_stream(prints: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(prints, "utf-8", "backslashreplace", "\n", write_through=True)


class _NoKeyboard(io.TextIOBase):
    def read(self, size: int | None = -1) -> NoReturn:
        raise EOFError("nobody can type while the grader runs. Use the arguments, not input()")

    readline = read


def _plain_form(value: Any) -> Any:
    """Return the built-in value beneath an instance of a subclass, or NotImplemented."""
    kind = type(value)
    if issubclass(kind, np.ndarray):
        masked = sys.modules.get("numpy.ma")
        if masked and masked.is_masked(value):
            return masked.filled(value.astype(float), np.nan)
        return NotImplemented if kind is np.ndarray else np.asarray(value)
    base = next((base for base in _PLAIN_BASES if issubclass(kind, base)), None)
    if base is str:
        return str.__str__(value)
    if base is collections.deque:
        return collections.deque(value, value.maxlen)
    return base(value) if base else NotImplemented


class _WorkerObjects(SharedObjects):
    twin_prefix = "w"
    classes: Collection[str] = ()  # those that the stub declares
    as_loaded: Mapping[str, Any] = {}  # a test may patch a name and later put the original back
    common_packages: Collection[str] = ()

    def is_common(self, kind: type) -> bool:
        package = package_of(kind)
        if issubclass(kind, BaseException):
            return package in self.common_packages
        return package in ("builtins", *self.support) and kind.__name__ not in ("type", "super")

    def find_common(self, key: str) -> Any:
        importlib.import_module(key.partition(":")[0])
        return find_by_name(key)

    def class_key(self, kind: type) -> int | str:
        return name_of(kind) or self.lend(kind)

    def own(self, key: int | str) -> Any:
        if isinstance(key, int):
            return super().own(key)
        return self.as_loaded[key] if key in self.as_loaded else find_by_name(key)

    def export_other(self, value: Any, codec: Codec) -> Any:
        kind = type(value)
        if kind.__name__ in self.classes:
            return self.export_handle(value)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return codec.encode_named_tuple(value)
        plain = _plain_form(value)
        return self.export_handle(value) if plain is NotImplemented else codec.encode(plain)

    def adopt(self, tree: list[Any], codec: Codec) -> Any:
        if tree[0] == "pickle":  # only ever sent by the trusted side
            return pickle.loads(codec.blob[tree[1] : tree[2]])
        return super().adopt(tree, codec)


class Worker(Peer):
    """Serves one submission from its work folder, which is the working directory."""

    objects: _WorkerObjects

    def __init__(self, incoming: int, outgoing: int, reachable: Collection[str]) -> None:
        self._incoming, self._outgoing, self._reachable = incoming, outgoing, reachable
        self._files: set[str] = set()
        self._prints = _Prints()
        self._turn = threading.RLock()
        self.busy: Callable[[bool], None] = lambda working: None
        self.objects = _WorkerObjects(self._ask, ())
        self._scene = Scene(lambda: self._remarks([])[0], lambda: _text_stream(_Prints()))
        self.operations = OPERATIONS | {"load": self._load, "plain": _plain_form}
        self.operations |= {"enter": self._scene.enter, "leave": self._scene.leave}
        self.operations |= {"reload": self._reload, "parameters": parameters_of}
        self._replaced: dict[tuple[type, str], list[Any]] = {}
        self.operations |= {"setattr": self._set, "delattr": self._delete}
        tethers = WorkerTethers(self.operations)
        self.operations |= {"tethered": tethers.tethered, "settle": tethers.settle}

    def serve(self) -> NoReturn:
        """Answer requests until the other side goes away."""
        gc.set_threshold(2000)  # start-up raised it, and student code has a memory limit
        sys.stdin = _NoKeyboard()
        sys.stdout = sys.stderr = _text_stream(self._prints)
        try:
            while True:
                self.answer(*self.receive())
        except MemoryError:
            _exit(OUT_OF_MEMORY)
        finally:
            _exit(LOST_CONNECTION)

    def send(self, frame: bytes) -> None:
        rest = memoryview(frame)
        while rest:
            rest = rest[_write(self._outgoing, rest) :]

    def receive(self) -> tuple[list[Any], bytes]:
        self.busy(False)
        received = wire.unpack(self._read_exactly, None)
        self.busy(True)
        return received

    def _read_exactly(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(_read(self._incoming, min(size, 1 << 20)) or _exit(LOST_CONNECTION))
            size -= len(parts[-1])
        return b"".join(parts)

    def _ask(self, operation: str, *payload: object) -> Any:
        with self._turn:  # the student's threads share one pipe
            return self.exchange(operation, *payload).finish()

    def remarks(self, error: BaseException | None) -> Any:
        if isinstance(error, MemoryError):
            _exit(OUT_OF_MEMORY)
        frames, traceback = [], error.__traceback__ if error is not None else None
        while traceback:
            frames.append((traceback.tb_frame.f_code, traceback.tb_lineno))
            traceback = traceback.tb_next
        return self._remarks(frames)

    def _remarks(self, frames: list[tuple[types.CodeType, int]]) -> list[Any]:
        printed = self._prints.kept.decode(errors="replace")
        self._prints.kept.clear()
        places = [(code.co_filename, line, code.co_name) for code, line in frames]
        own = dict.fromkeys(place for place in places if place[0] in self._files)
        return [printed, list(own)[-8:]]

    def give_up(self, frame: types.FrameType | None) -> NoReturn:
        """Say where the student's code is stuck, and end."""
        frames = []
        while frame:
            frames.append((frame.f_code, frame.f_lineno))
            frame = frame.f_back
        try:
            self.send(wire.pack(["stuck", self._remarks(frames[::-1])]))
        finally:
            _exit(LOST_CONNECTION)

    def _load(self, job: dict[str, Any]) -> Any:
        """Import the submission's modules and describe them."""
        self.most_sent = job["most_bytes"]
        self._files = {f"{name}.py" for name in job["own"]}
        self.objects.support, self.objects.classes = job["support"], job["classes"]
        self.objects.common_packages = job["common"]
        _make_repeatable()

        def may_run(file: str, line: int, is_import: bool) -> bool:
            if (file, line) in job["skipped"]:
                return False
            self.send(wire.pack(["at", file, line, is_import]))
            self.busy(not is_import)
            return True

        importer = SubmissionImporter(
            *(job["own"], job["modules"], job["graded"], job["support"], job["imports"]),
            *(self._reachable, may_run, job["cautious"]),
        )
        importer.policy.hide_from_find_spec()
        sys.meta_path.insert(0, importer)
        sys.path.insert(0, os.getcwd())
        sys.argv[:] = [f"{name}.py" for name in job["modules"][:1]]
        sys.breakpointhook = lambda *args, **kwargs: None  # nobody is there to type `continue`
        # The student's file may have the name of a package that we use, such as `grader.py`.
        own = {path.partition("/")[0] for path in job["own"]} - importer.policy.standard_names
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]
        names = {name: list(vars(importlib.import_module(name))) for name in job["modules"]}
        keys = (f"{module}:{name}" for module in names for name in names[module])
        self.objects.as_loaded = {key: find_by_name(key) for key in keys}
        self._scene.student_builtins = importer.builtins
        importer.may_run = lambda file, line, _: (file, line) not in job["skipped"]
        return names, importer.definitions, importer.problems

    def _set(self, target: Any, name: str, value: object) -> None:
        if isinstance(target, type) and name in vars(target):
            self._replaced.setdefault((target, name), []).append(vars(target)[name])
        setattr(target, name, value)

    def _delete(self, target: Any, name: str) -> None:
        """mock.patch cannot see into a class from afar, so it undoes itself by deleting."""
        if isinstance(target, type) and self._replaced.get((target, name)):
            setattr(target, name, self._replaced[target, name].pop())
        else:
            delattr(target, name)

    def _reload(self, module: types.ModuleType) -> None:
        importlib.reload(module)
        self.objects.as_loaded = {key: find_by_name(key) for key in self.objects.as_loaded}


def _make_repeatable() -> None:
    """Give code that forgets to seed the same numbers, and so the same score, in every run."""
    random.seed(0)
    numpy.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits
    warnings.simplefilter("ignore", SyntaxWarning)
