"""Start a host process. This module is light, so a command can do that before its own imports."""

import os
import subprocess

from grader.sandbox.launching import REPEATABLE, command_for

_waiting: list[subprocess.Popen[bytes]] = []


def start_host_early() -> None:
    """Start the host that the next suite will get. Unused, it ends when this process does."""
    _waiting.append(start_host())


def start_host() -> subprocess.Popen[bytes]:
    """Return a host that is waiting for its job."""
    if _waiting:
        return _waiting.pop()
    return subprocess.Popen(
        command_for("grader.grading.host"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | REPEATABLE,
        start_new_session=True,  # Ctrl-C is for us; the host ends when its input closes
    )
