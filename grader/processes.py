"""Start our own helper processes. Every one of them starts through `start_python`.

No helper outlives the process that started it, even after `kill -9` and whatever it is busy with.
Each leads a process group, and holds the reading end of a *lifeline*: a pipe that only its starter
can write to. Linux is asked to kill the group as soon as that pipe closes. On other systems a
helper ends when it next reads from its starter.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from grader.errors import InputError

# With these, a helper gives the same numbers in every run.
REPEATABLE = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}

Argument = TypeVar("Argument")
Returned = TypeVar("Returned")

# Files, not pipes: the code may print anything, or start a program that keeps a pipe open.
_CALL = "call.pickle"
_ANSWER = "answer.pickle"
_ERRORS = "errors.txt"

_EXIT_SECONDS = 1.0
_LIFELINE = "PRIORGRADE_LIFELINE"  # tells a helper the descriptor


def usable_cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def schedule_like(thread: int) -> None:
    """On Linux, take the cores and the policy of another process's thread, as its child would."""
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, os.sched_getaffinity(thread))
        os.sched_setscheduler(0, os.sched_getscheduler(thread), os.sched_param(0))


def ends_soon(pid: int) -> bool:
    """On Linux, wait a moment for a fork to end by itself. It is left for the caller to reap."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


class Helper(subprocess.Popen[bytes]):
    """A helper process. `end` it when it is no longer needed."""

    lifeline: tuple[int, ...] = ()  # our two ends, the writing one first

    def end(self) -> None:
        """Kill it, with every program that it has started, and wait until it is gone."""
        for descriptor in self.lifeline:
            os.close(descriptor)
        self.lifeline = ()
        self.kill()
        self.wait()


def start_python(module: str, arguments: Sequence[str] = (), **options: Any) -> Helper:
    """Run `module.main()` in a fresh Python. `options` are those of `subprocess.Popen`.

    It imports from our packages and never from the working folder, which may hold a `random.py`.
    """
    home = str(Path(__file__).resolve().parents[1])
    program = (
        "import gc, sys; gc.set_threshold(200_000); "  # `startup.py` says why
        f"sys.path[:] = [{home!a}]; import grader; sys.path[:] = {_our_search_path()!a}; "
        f"import {module} as m; m.main()"
    )
    command = [sys.executable, "-c", program, *arguments]
    options["start_new_session"] = True  # which also keeps Ctrl-C for us alone
    if sys.platform != "linux":
        return Helper(command, **options)
    import fcntl

    reading, writing = os.pipe()
    options["pass_fds"] = [*options.get("pass_fds", ()), reading]
    options["env"] = {**options.get("env", os.environ), _LIFELINE: str(reading)}
    helper = Helper(command, **options)
    helper.lifeline = (writing, reading)
    with contextlib.suppress(OSError):  # an imitation of Linux may lack these
        fcntl.fcntl(reading, fcntl.F_SETOWN, -helper.pid)
        fcntl.fcntl(reading, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(reading, fcntl.F_SETFL, os.O_ASYNC)
    return helper


def _our_search_path() -> list[str]:
    # Python puts the working or the script's folder first, unless it is told not to. Jupyter and
    # our own helpers have removed it, and then PYTHONPATH or the standard library's zip is first.
    paths = sys.path
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    was_told_not_to = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
    was_removed = paths[0] in given or paths[0].endswith(".zip")
    if not (was_told_not_to or was_removed):
        paths = paths[1:]
    return [path for path in paths if os.path.isabs(path)]


def outlive_starter() -> None:
    """In a helper on Linux that must tidy up after its starter has gone: do not be killed then."""
    import fcntl

    reading = int(os.environ.pop(_LIFELINE))
    with contextlib.suppress(OSError):
        fcntl.fcntl(reading, fcntl.F_SETOWN, 0)
    os.close(reading)


class ChildFailed(Exception):
    """The helper process gave no answer. The text completes a sentence that starts with "It"."""


def call_in_child(
    function: Callable[[Argument], Returned],
    argument: Argument,
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Returned:
    """Return `function(argument)`, as computed by a fresh Python with `env` added.

    This is for an instructor's own code: it confines nothing, and trusts what comes back. An
    InputError is raised again here. Any other end, or a wait of `seconds`, raises ChildFailed.
    """
    import tempfile  # slow, and this module is the first that a command loads

    with tempfile.TemporaryDirectory(prefix="priorgrade-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / _CALL).write_bytes(pickle.dumps((function, argument)))
        with (folder / _ERRORS).open("wb") as errors:
            child = start_python(
                __name__,
                [name],
                cwd=cwd,
                env={**os.environ, **REPEATABLE, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        try:
            child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise ChildFailed(f"did not finish in {seconds:g} s") from None
        finally:
            child.end()
        if not (folder / _ANSWER).exists():
            printed = (folder / _ERRORS).read_text("utf-8", errors="replace")
            last_line = printed.strip().rpartition("\n")[2]
            reason = last_line or f"status {child.returncode}"
            raise ChildFailed(f"ended early ({reason})")
        answer: Returned | InputError = pickle.loads((folder / _ANSWER).read_bytes())
    if isinstance(answer, InputError):
        raise answer
    return answer


def main() -> None:
    """Be the helper process."""
    folder = Path(sys.argv.pop())
    function, argument = pickle.loads((folder / _CALL).read_bytes())
    try:
        answer = function(argument)
    except InputError as error:
        answer = error
    (folder / _ANSWER).write_bytes(pickle.dumps(answer))
    os._exit(0)  # a normal exit would wait for any thread that the code left running
