"""Calls into Linux that the standard library does not offer."""

import ctypes
import functools
import os

_PRCTL_OPTIONS = {
    "parent_death_signal": 1,
    "dumpable": 4,
    "seccomp": 22,
    "child_subreaper": 36,
    "no_new_privileges": 38,
}


@functools.cache
def libc() -> ctypes.CDLL:
    """The C library, loaded on first use so that importing this works on any system."""
    return ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call a C function, and raise OSError if it fails."""
    # ctypes would pass a bare int as 32 bits, and the kernel reads all 64.
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(libc(), function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def prctl(option: str, value: int, data: bytes | None = None) -> None:
    """Set one property of this process."""
    call("prctl", _PRCTL_OPTIONS[option], value, data, 0, 0)
