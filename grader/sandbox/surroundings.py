"""Carry what an adopted test sets up around a call, such as a patched `input`, to the worker.

Such tests were written to share a process with the student's code. Other suites never come here.
"""

import builtins
import contextlib
import functools
import importlib
import inspect
import random
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import Any
from unittest import mock

import msgspec
import numpy as np

from grader.sandbox.connection import Connection
from grader.sandbox.shared_files import SharedFiles

ALWAYS_WATCHED = ("builtins.input", "builtins.print")
_MOST_PRINTED = 1_000_000  # characters in one call
# A replacement often calls the original. These can reach no file, whatever they are given.
_HARMLESS = re.compile(
    r"builtins\.(input|print|sorted|sum|min|max|abs|round|pow|reversed)"
    r"|(random|math|statistics|time|numpy\.random|numpy\.linalg)\.\w+"
    r"|numpy\.(?!\w*(load|save|from|map|info|source|test|require))[a-z]\w*"
)
_Outcome = tuple[str, list[tuple[str, str]], dict[str, bytes]]


def can_travel(target: str, value: object) -> bool:
    """Say whether student code may be given `value` in place of `module.name`."""
    if not callable(value):
        return type(value) in (bool, int, float, str, bytes, list, tuple, dict, set, type(None))
    if _HARMLESS.fullmatch(target):
        return True
    if not isinstance(value, mock.Mock) or value._mock_wraps is not None:
        return False
    effect = value.side_effect
    raises = isinstance(effect, type) and issubclass(effect, BaseException)
    from_mock_open = inspect.isfunction(effect) and effect.__module__ == mock.__name__
    return not callable(effect) or raises or from_mock_open


class Surroundings:
    """Notices what the tests have replaced, seeded or written."""

    def __init__(self, files: SharedFiles, watched: Collection[str], warns: bool) -> None:
        self._files, self._warns = files, warns
        self._originals: list[tuple[str, dict[str, Any], str, Any]] = []
        for target in dict.fromkeys((*ALWAYS_WATCHED, *watched)):
            module, _, name = target.rpartition(".")
            with contextlib.suppress(ImportError, AttributeError):
                owner = importlib.import_module(module)
                self._originals.append((target, vars(owner), name, getattr(owner, name)))
        self._stdin, self._printed = sys.stdin, 0
        # Only a state that a test chose is sent: the one before follows the course's secret seed.
        self._seeded: dict[str, Callable[[], Any]] = {}
        self._notice_seeding("random", random, random.getstate)
        self._notice_seeding("numpy", np.random, np.random.get_state)

    def _notice_seeding(self, key: str, module: Any, get_state: Callable[[], Any]) -> None:
        original = module.seed

        @functools.wraps(original)
        def seed(*args: Any, **kwargs: Any) -> None:
            original(*args, **kwargs)
            self._seeded[key] = get_state

        module.seed = seed

    @contextlib.contextmanager
    def around(self, payload: tuple[Any, ...], own_output: object) -> Iterator["Visit"]:
        """Lift the tests' patches for one call, so that our own code does not meet them."""
        replaced = [
            (target, namespace, name, original, namespace[name])
            for target, namespace, name, original in self._originals
            if namespace.get(name, original) is not original
        ]
        for _, namespace, name, original, _ in replaced:
            namespace[name] = original
        try:
            patches = {target: new for target, *_, new in replaced if can_travel(target, new)}
            visit = Visit(self._files, self._setting(patches, own_output), payload)
            try:
                yield visit
            finally:
                visit.pass_on_remarks()
        finally:
            for _, namespace, name, _, new in replaced:
                namespace[name] = new

    def _setting(self, patches: dict[str, Any], own_output: object) -> dict[str, Any]:
        setting = {key: get_state() for key, get_state in self._seeded.items()}
        self._seeded.clear()
        self._printed = 0
        if patches:
            setting["patches"] = {
                target: self._callback(value) if callable(value) else value
                for target, value in patches.items()
            }
        if sys.stdin is not self._stdin:
            setting["stdin"] = self._callback(_read_keyboard)
        if sys.stdout is not own_output or sys.stderr is not own_output:
            setting["captured"] = True
        if self._warns:
            setting["warnings"] = True
        return setting

    def _callback(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(printed: str, args: Any, kwargs: Any) -> Any:
            self._printed += len(printed)
            if printed and self._printed < _MOST_PRINTED:
                sys.stdout.write(printed)
            return function(*args, **kwargs)

        return call


def _read_keyboard(method: str, size: int | None) -> str:
    read = sys.stdin.read if method == "read" else sys.stdin.readline
    return str(read() if size is None or size < 0 else read(size))


class Visit:
    """One call. `payload` is its arguments, with paths as the worker knows them."""

    def __init__(self, files: SharedFiles, setting: dict[str, Any], payload: Any) -> None:
        self._files, self._setting, self.payload = files, setting, payload
        self._named: dict[str, Any] = {}
        self._errors, self._warnings = "", list[tuple[str, str]]()
        args, kwargs = payload or ((), {})
        if payload:
            seen = files.as_seen_by_worker
            self.payload = tuple(map(seen, args)), {k: seen(v) for k, v in kwargs.items()}
        if named := files.named_by((*args, *kwargs.values())):
            self._named, self._setting = named, setting | files.setting(named)

    def enter(self, connection: Connection) -> None:
        """Set the scene in the worker, if there is anything to set."""
        if self._setting:
            connection.exchange("enter", self._setting).finish()

    def leave(self, connection: Connection) -> None:
        """Have the worker undo it, and take what it wrote."""
        if self._setting:
            reply = connection.exchange("leave").finish()
            self._errors, self._warnings, written = msgspec.convert(reply, _Outcome)
            self._files.take_back(self._named, written)

    def pass_on_remarks(self) -> None:
        """Write and warn here as the student's code did there."""
        if self._errors:
            sys.stderr.write(self._errors)
        for name, text in self._warnings:
            kind = vars(builtins).get(name)
            if isinstance(kind, type) and issubclass(kind, Warning):
                warnings.warn(text, kind, stacklevel=1)
