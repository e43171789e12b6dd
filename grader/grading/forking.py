"""Give each submission a fork of the prepared suite, on Linux."""

import contextlib
import gc
import importlib
import os
import select
import signal
import sys
from collections.abc import Callable, Collection, Sequence

from grader.sandbox.confinement.processes import die_with_parent
from grader.sandbox.imports import is_standard

_DONE = b"done"  # an exit status would not do: a test may end its own process with any


def in_a_fork(work: Callable[[], None], parent: int) -> list[str] | None:
    """Do `work` in a child, and return the modules that it had to import.

    Return None if the child died, or if the pipe `parent` closed meanwhile.
    """
    news, child_end = os.pipe()
    known = len(sys.modules)
    pid = os.fork()
    if pid == 0:
        try:
            die_with_parent()
            work()
            fresh = list(sys.modules)[known:] if len(sys.modules) > known else []
            os.write(child_end, " ".join(fresh).encode()[:4000] + b" " + _DONE)
        finally:
            os._exit(0)
    os.close(child_end)
    events = select.poll()
    events.register(news, select.POLLIN)
    events.register(parent, select.POLLHUP)
    words = os.read(news, 4096).split() if news in dict(events.poll()) else []
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    os.close(news)
    return [word.decode(errors="replace") for word in words[:-1]] if _DONE in words else None


def import_quietly(modules: Sequence[str], packages: Collection[str]) -> None:
    """Import once what every fork would import again, such as `numpy.testing` at its first use."""
    for name in modules:
        package = name.partition(".")[0]
        if is_standard(package) or package in ("numpy", "_pytest", *packages):
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    if modules:
        gc.freeze()
