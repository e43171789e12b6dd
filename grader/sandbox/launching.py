"""Start our own helper programs, and choose between forked and spawned workers."""

import contextlib
import functools
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

# The one switch between the confined Linux path and the one that macOS and Windows take.
CAN_FORK = sys.platform == "linux" and "fork" not in os.environ.get("PRIORGRADE_DISABLE", "")

_KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME", "PRIORGRADE_DISABLE")
REPEATABLE = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    **{f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")},
    "VECLIB_MAXIMUM_THREADS": "1",
}


def command_for(module: str, *arguments: str) -> list[str]:
    """Return the command that runs `module.main()` with our packages and not the working folder's.

    A student's folder may well hold a `random.py`.
    """
    home = str(Path(__file__).resolve().parents[2])
    # Python puts the working or the script's folder first, unless it is told not to.
    first = 0 if sys.flags.isolated or getattr(sys.flags, "safe_path", False) else 1
    ours = [path for path in sys.path[first:] if os.path.isabs(path)]
    # Imports make little garbage, and collecting it would be a tenth of their cost.
    program = (
        "import gc, sys; gc.set_threshold(200_000); "
        f"sys.path[:] = [{home!a}]; import grader; sys.path[:] = {ours!a}; "
        f"import {module} as m; m.main()"
    )
    return [sys.executable, "-c", program, *arguments]


def usable_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def clean_environment() -> dict[str, str]:
    """Return the environment of student code. Ours may hold a platform's credentials."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT_VARIABLES or name.startswith("OPENBLAS_")
    }
    return kept | REPEATABLE | {"PYTHONDONTWRITEBYTECODE": "1", "MPLBACKEND": "agg"}


class OutOfTime(BaseException):
    """This process itself has computed for too long."""


def _ring(*_: object) -> None:
    raise OutOfTime


@functools.cache
def _install_ring() -> None:
    signal.signal(signal.SIGPROF, _ring)


@contextlib.contextmanager
def cpu_alarm(seconds: float) -> Iterator[None]:
    """Raise OutOfTime once this process has computed for `seconds`, where the system can tell."""
    if not CAN_FORK:
        yield
        return
    _install_ring()
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class Process(Protocol):
    """A running worker, as the tests see it."""

    def read(self, seconds: float) -> bytes | None:
        """Return some bytes, none at the end, or None if nothing came in time."""

    def write(self, data: memoryview, seconds: float) -> int:
        """Return how much was written in time. Raise OSError if the worker is gone."""

    def cpu_seconds(self) -> float:
        """Return the CPU time used so far, or 0 where the worker watches that itself."""

    def queued_seconds(self) -> float:
        """Return how long it has waited for a free CPU so far, or 0 if that is unknown."""

    def interrupt(self) -> None:
        """Ask it to say where it is stuck."""

    def stop(self, explain: bool = False) -> int | None:
        """End it and remove its folder. With `explain`, return its exit status."""


class Launcher(Protocol):
    """Starts workers for one assignment."""

    layers: Sequence[str]  # of confinement; known once `ready` has returned

    def ready(self) -> tuple[list[str], bool]:
        """Wait until workers can start; return the protections, and whether secrets are safe."""

    def start(self, folder: str) -> Process:
        """Start a worker in `folder`, which is removed when it stops."""

    def close(self) -> None:
        """End all workers."""
