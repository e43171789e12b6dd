"""Carry what an adopted test sets up around a call to the worker, and the call's effects back.

Such tests were written to share a process with the student's code:

    with patch("builtins.input", side_effect=["Ada"]):
        game.greet()

Here the patch is in the tests' process only. So before each call, `PatchWatcher` looks at what has
been replaced, seeded or written. That goes along as a `CallSetUp`, which `patches_in_worker.py`
applies for that one call. A replaced function stays here, and the worker calls it back.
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
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from unittest import mock

import msgspec
import numpy as np

from grader.adoption.running import patches_in_worker
from grader.adoption.running.patches_in_worker import NOTE, CallSetUp, SideEffects
from grader.adoption.running.shared_files import SharedFiles
from grader.sandbox import CallFunction, ProtocolError, Reload, Request, Response, Send, StudentCode

ALWAYS_WATCHED = ("builtins.input", "builtins.print")
_MOST_PRINTED = 1_000_000  # characters in one call
# A replacement often calls the original. These can reach no file, whatever they are given.
_HARMLESS = re.compile(
    r"builtins\.(input|print|sorted|sum|min|max|abs|round|pow|reversed)"
    r"|(random|math|statistics|time|numpy\.random|numpy\.linalg)\.\w+"
    r"|numpy\.(?!\w*(load|save|from|map|info|source|test|require))[a-z]\w*"
)


def can_travel(target: str, value: object) -> bool:
    """Say whether student code may be given `value` in place of `module.name`."""
    if not callable(value):
        return type(value) in (bool, int, float, str, bytes, list, tuple, dict, set, type(None))
    if _HARMLESS.fullmatch(target):
        return True
    # A mock has no public way to say that it wraps a function. A test watches this attribute.
    if not isinstance(value, mock.Mock) or value._mock_wraps is not None:
        return False
    effect = value.side_effect
    raises = isinstance(effect, type) and issubclass(effect, BaseException)
    from_mock_open = inspect.isfunction(effect) and effect.__module__ == mock.__name__
    return not callable(effect) or raises or from_mock_open


class _Watched(NamedTuple):
    target: str  # `module.name`
    namespace: dict[str, Any]
    name: str
    original: Any


class PatchWatcher:
    """Notices what the tests have replaced or seeded. It is made before they are imported."""

    def __init__(self, targets: Collection[str]) -> None:
        self.stdin = sys.stdin
        self._watched: list[_Watched] = []
        for target in dict.fromkeys((*ALWAYS_WATCHED, *targets)):
            module, _, name = target.rpartition(".")
            with contextlib.suppress(ImportError, AttributeError):
                owner = importlib.import_module(module)
                self._watched.append(_Watched(target, vars(owner), name, getattr(owner, name)))
        self._seeded: dict[str, Callable[[], Any]] = {}
        self._notice_seeding("random", random, random.getstate)
        self._notice_seeding("numpy", np.random, np.random.get_state)

    def has_noticed_nothing(self) -> bool:
        """Say whether all is as it was before the tests, as it is for most calls."""
        for _, namespace, name, original in self._watched:
            if namespace.get(name, original) is not original:
                return False
        return not self._seeded and sys.stdin is self.stdin

    def take_random_states(self) -> dict[str, Any]:
        """Return the states that a test has seeded since the last call.

        No other state may be sent, since that follows from the course's secret seed.
        """
        states = {key: get_state() for key, get_state in self._seeded.items()}
        self._seeded.clear()
        return states

    @contextlib.contextmanager
    def patches_lifted(self) -> Iterator[dict[str, Any]]:
        """Yield the tests' patches, and turn them off meanwhile so that our code is not hit."""
        patched = [
            (watched, watched.namespace[watched.name])
            for watched in self._watched
            if watched.namespace.get(watched.name, watched.original) is not watched.original
        ]
        for watched, _ in patched:
            watched.namespace[watched.name] = watched.original
        try:
            yield {watched.target: patch for watched, patch in patched}
        finally:
            for watched, patch in patched:
                watched.namespace[watched.name] = patch

    def _notice_seeding(self, key: str, module: Any, get_state: Callable[[], Any]) -> None:
        original = module.seed

        @functools.wraps(original)
        def seed(*args: Any, **kwargs: Any) -> None:
            original(*args, **kwargs)
            self._seeded[key] = get_state

        module.seed = seed


class Patches:
    """The tests' half, for one submission."""

    worker_module = patches_in_worker.__name__

    def __init__(
        self, watcher: PatchWatcher, files: SharedFiles, warns: bool, student: StudentCode
    ) -> None:
        self._watcher, self._files, self._warns, self._student = watcher, files, warns, student
        self._printed = 0  # characters that came with callbacks, in this call

    def forget_worker(self) -> None:
        """Nothing here outlasts a call."""

    def around(self, request: Request, send: Send) -> Response:
        if type(request) not in (CallFunction, Reload) or self._needs_nothing(request):
            return send(request)
        with self._watcher.patches_lifted() as patches:
            paths = self._files.named_by(request.values)
            request.values = tuple(map(self._files.as_seen_by_worker, request.values))
            set_up = self._set_up(patches, paths)
            if not any(set_up):
                return send(request)
            request.notes[NOTE] = tuple(set_up)
            response = send(request)
            try:
                effects = msgspec.convert(response.notes[NOTE], SideEffects)
            except (KeyError, msgspec.ValidationError) as error:
                raise ProtocolError from error
            self._files.take_back(paths, effects.files)
            _repeat_here(effects)
            return response

    def _needs_nothing(self, request: Request) -> bool:
        is_captured = self._student.is_captured
        for value in request.values:
            if issubclass(type(value), (str, PurePath)):  # it may name a file
                return False
        return (
            self._watcher.has_noticed_nothing()
            and not (self._warns or self._files.fixed)
            and not (is_captured(sys.stdout) or is_captured(sys.stderr))
        )

    def _set_up(self, patches: dict[str, Any], paths: dict[str, Path]) -> CallSetUp:
        self._printed = 0
        folders, files = self._files.to_send(paths)
        has_keyboard = sys.stdin is not self._watcher.stdin
        return CallSetUp(
            random_states=self._watcher.take_random_states(),
            patches={
                target: self._callback(patch) if callable(patch) else patch
                for target, patch in patches.items()
                if can_travel(target, patch)
            },
            read_keyboard=self._callback(_read_keyboard) if has_keyboard else None,
            captures_prints=any(map(self._student.is_captured, (sys.stdout, sys.stderr))),
            records_warnings=self._warns,
            folders=folders,
            files=files,
            watched=list(paths) if self._files.fetches else [],
        )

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


def _repeat_here(effects: SideEffects) -> None:
    """Write and warn here as the student's code did there."""
    if effects.stderr:
        sys.stderr.write(effects.stderr)
    for name, text in effects.warnings:
        category = vars(builtins).get(name)
        if isinstance(category, type) and issubclass(category, Warning):
            warnings.warn(text, category, stacklevel=1)
