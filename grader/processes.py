"""Run one of our functions in a helper process, so that a crash or a hang cannot stop us.

This is for an instructor's own code. It confines nothing, and trusts what comes back.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from grader.errors import InputError
from grader.sandbox.launching import REPEATABLE, command_for, usable_cores

__all__ = ["ChildFailed", "call_in_child", "usable_cores"]

Argument = TypeVar("Argument")
Value = TypeVar("Value")

# Files, not pipes: the code may print anything, or start a program that keeps a pipe open.
_CALL, _ANSWER, _ERRORS = "call.pickle", "answer.pickle", "errors.txt"


class ChildFailed(Exception):
    """The helper process gave no answer. The text completes a sentence that starts with "It"."""


def call_in_child(
    function: Callable[[Argument], Value],
    argument: Argument,
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Value:
    """Return `function(argument)`, as computed by a fresh Python with `env` added.

    An InputError is raised again here. Any other end, or a wait of `seconds`, raises ChildFailed.
    """
    with tempfile.TemporaryDirectory(prefix="priorgrade-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / _CALL).write_bytes(pickle.dumps((function, argument)))
        with (folder / _ERRORS).open("wb") as errors:
            try:
                child = subprocess.run(
                    command_for(__name__, name),
                    cwd=cwd,
                    env={**os.environ, **REPEATABLE, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    timeout=seconds,
                )
            except subprocess.TimeoutExpired:
                raise ChildFailed(f"did not finish in {seconds:g} s") from None
        if not (folder / _ANSWER).exists():
            printed = (folder / _ERRORS).read_text("utf-8", errors="replace")
            last_line = printed.strip().rpartition("\n")[2]
            raise ChildFailed(f"ended early ({last_line or f'status {child.returncode}'})")
        answer: Value | InputError = pickle.loads((folder / _ANSWER).read_bytes())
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
