"""What we do only to start sooner. Without it everything works, but a `check` takes longer.

- The host is started before the command has imported its own modules, so both import side by side.
- A command that needs one suite after another keeps its host from one to the next.
- The garbage collector is mostly idle. Imports make little garbage, and looking for it would be a
  tenth of their cost.
- Each command in `grader/cli` imports its machinery inside its function, for the same reason.
"""

import gc
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from grader.processes import REPEATABLE, Helper, start_python

_WITH_ONE_SUITE = ("grade", "check")
_WITH_MANY_SUITES = ("batch", "verify", "handout", "export")


class Host(NamedTuple):
    """A process that runs `grading/host.py`."""

    process: Helper
    door: socket.socket | None  # on Linux: it takes the pipes of further suites


_early_hosts: list[Host] = []
keeps_host = False


def speed_up(arguments: Sequence[str]) -> None:
    """Prepare for a command with these arguments. An unused host ends when this process does."""
    global keeps_host
    gc.set_threshold(20_000)
    if not arguments or "-h" in arguments or "--help" in arguments:
        return
    keeps_host = arguments[0] in _WITH_MANY_SUITES
    if keeps_host or arguments[0] in _WITH_ONE_SUITE:
        _early_hosts.append(_new_host())


def start_host() -> Host:
    """Return a host that is waiting for its job."""
    try:
        return _early_hosts.pop()
    except IndexError:
        return _new_host()


def _new_host() -> Host:
    options: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": os.environ | REPEATABLE,
    }
    if sys.platform != "linux":
        return Host(start_python("grader.grading.host", **options), None)
    door, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        number = theirs.fileno()
        process = start_python("grader.grading.host", [str(number)], pass_fds=[number], **options)
    return Host(process, door)


def freeze_for_gc() -> None:
    """Have the collector leave alone all that exists now.

    Before a fork, this keeps those pages shared. Before an exit, it spares a last collection.
    """
    gc.freeze()


def collect_garbage_as_usual() -> None:
    """Undo the tuning, in a process that has a memory limit."""
    gc.set_threshold(2000)
