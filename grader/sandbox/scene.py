"""Inside the worker: stand in, for one call, the surroundings that an adopted test has set up."""

import contextlib
import importlib
import io
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

_MOST_WARNINGS = 100


class _Keyboard(io.TextIOBase):
    def __init__(self, ask: Callable[..., str]) -> None:
        self._ask = ask

    def read(self, size: int | None = -1) -> str:
        return self._ask("read", size)

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return self._ask("readline", size)


class Scene:
    """The other end of `Surroundings`. Nothing that it reports is trusted."""

    def __init__(self, take_prints: Callable[[], str], new_stream: Callable[[], Any]) -> None:
        self._take_prints, self._new_stream = take_prints, new_stream
        self.student_builtins: dict[str, Any] = {}
        self._undo = contextlib.ExitStack()

    def enter(self, setting: dict[str, Any]) -> None:
        """Set the scene."""
        self._undo.close()  # an answer that could not be sent leaves the last scene standing
        self._captured = setting.get("captured", False)
        self._errors = self._new_stream()
        self._warnings: list[warnings.WarningMessage] = []
        if "random" in setting:
            random.setstate(setting["random"])
        if "numpy" in setting:
            np.random.set_state(setting["numpy"])
        if self._captured:
            self._replace(vars(sys), "stderr", self._errors)
        if "stdin" in setting:
            self._replace(vars(sys), "stdin", _Keyboard(self._calling_back(setting["stdin"])))
        if "warnings" in setting:
            self._warnings = self._undo.enter_context(warnings.catch_warnings(record=True))
            warnings.simplefilter("always")
        for name in setting.get("folders", ()):
            with contextlib.suppress(OSError):
                os.makedirs(name, exist_ok=True)
        for name, contents in setting.get("files", {}).items():
            with contextlib.suppress(OSError, ValueError):
                _put(Path(name), contents)
        self._watched = setting.get("watched", ())
        self._before = dict(self._stamps())
        for target, value in setting.get("patches", {}).items():
            with contextlib.suppress(ImportError):
                self._patch(target, self._calling_back(value) if callable(value) else value)

    def leave(self) -> tuple[str, list[tuple[str, str]], dict[str, bytes]]:
        """Undo it all. Return what went to stderr, the warnings, and the files written."""
        self._undo.close()
        warned = [
            (next(k.__name__ for k in w.category.__mro__ if k.__module__ == "builtins"), text)
            for w in self._warnings[:_MOST_WARNINGS]
            for text in [str(w.message)]
        ]
        written = [name for name, stamp in self._stamps() if self._before.get(name) != stamp]
        errors = self._errors.buffer.kept.decode(errors="replace")
        return errors, warned, {name: Path(name).read_bytes() for name in written}

    def _stamps(self) -> Iterator[tuple[str, int]]:
        """Yield each watched file with a hash of it; two writes can share one time stamp."""
        for name in self._watched:
            for path in Path(name).rglob("*") if os.path.isdir(name) else [Path(name)]:
                if os.path.isfile(path):
                    yield path.as_posix(), hash(path.read_bytes())

    def _patch(self, target: str, value: object) -> None:
        module, _, name = target.rpartition(".")
        if module == "builtins":
            self._replace(self.student_builtins, name, value)
        # The worker itself needs the other built-ins.
        if module != "builtins" or name in ("input", "print"):
            self._replace(vars(importlib.import_module(module)), name, value)

    def _replace(self, namespace: dict[str, Any], name: str, value: object) -> None:
        if name in namespace:
            self._undo.callback(namespace.__setitem__, name, namespace[name])
        else:
            self._undo.callback(namespace.pop, name, None)
        namespace[name] = value

    def _calling_back(self, function: Callable[..., Any]) -> Callable[..., Any]:
        # What was printed so far goes first, since the test's function may print as well.
        return lambda *args, **kwargs: function(
            self._take_prints() if self._captured else "", args, kwargs
        )


def _put(path: Path, contents: bytes | None) -> None:
    if contents is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
