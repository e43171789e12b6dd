"""Keep trusted processes private, and leave no untrusted one behind."""

import os
import signal
from collections.abc import Collection
from contextlib import suppress

from grader.sandbox.confinement.kernel import prctl


def guard_this_process() -> None:
    """Close this process's memory, environment and descriptors to its user's other processes."""
    prctl("dumpable", 0)


def die_with_parent() -> None:
    """Have the kernel kill this process when the *thread* that started it ends."""
    parent = os.getppid()
    prctl("parent_death_signal", signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def become_subreaper() -> None:
    """Adopt orphaned descendants, so that `sweep` finds even those that called setsid."""
    prctl("child_subreaper", 1)


def sweep(keep: Collection[int]) -> None:
    """Kill and reap every descendant but the children in `keep` and theirs."""
    # Only children are signalled: their ids cannot be reused before we reap them.
    # Their own children then become ours, for the next round.
    while strays := _children().difference(keep):
        for pid in strays:
            os.kill(pid, signal.SIGKILL)
        for pid in strays:
            os.waitpid(pid, 0)


def _children() -> set[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    me = os.getpid()
    # Not every kernel is built with this file.
    with suppress(FileNotFoundError), open(f"/proc/self/task/{me}/children", "rb") as listing:
        return set(map(int, listing.read().split()))
    return {pid for pid in map(int, filter(str.isdigit, os.listdir("/proc"))) if _is_child(pid)}


def _is_child(pid: int) -> bool:
    try:
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
