"""What a worker that may start programs needs, beyond the usual layers.

Its programs inherit every layer. They stay in the worker's process group, so the client can
count them and the fork server can end them all at once.
"""

import functools
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from grader.sandbox.confinement import imports
from grader.sandbox.confinement.kernel import call
from grader.sandbox.confinement.private_python import reroute

PROGRAM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
SHARED_MEMORY = "/dev/shm"
_SHARED_MEMORY_OPTIONS = b"size=16m,nr_inodes=1024,mode=1777"
_NO_SETUID_DEVICES_OR_PROGRAMS = 0b1110


@functools.cache  # a worker may not be able to follow the link
def real_python() -> str:
    """Return the interpreter's own file. A virtual environment has only a link to it."""
    return os.path.realpath(sys.executable)


def start_up_code() -> bytes:
    """Return a `sitecustomize.py` by which a started Python overlooks what it may not read."""
    return Path(imports.__file__).read_bytes() + b"\n\noverlook_unreadable_modules()\n"


def mount_shared_memory() -> None:
    """Give `multiprocessing` a place for its locks. We must be in a mount namespace of our own."""
    os.makedirs(SHARED_MEMORY, exist_ok=True)
    flags = _NO_SETUID_DEVICES_OR_PROGRAMS
    call("mount", b"none", SHARED_MEMORY.encode(), b"tmpfs", flags, _SHARED_MEMORY_OPTIONS)


def offer_python(
    folder: str, search_path: Sequence[str], opened: Mapping[str, int], start_up: bytes
) -> None:
    """Make `python`, `python3` and `sys.executable` start this Python, with its packages.

    They are a script in `folder`, so they also work for a test that sets its own environment.
    """

    def route(path: str) -> str:
        # A started program has none of our descriptors, but it can name them.
        return shlex.quote(reroute(path, opened).replace("/proc/self/", f"/proc/{os.getpid()}/"))

    programs = os.path.join(folder, ".bin")
    packages = ":".join([shlex.quote(programs), *map(route, search_path)])
    libraries = [os.path.join(sys.base_prefix, "lib"), os.environ.get("LD_LIBRARY_PATH")]
    script = (
        "#!/bin/sh\n"
        f"export PYTHONHOME={route(sys.base_prefix)}\n"
        f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{packages}\n'
        f"export LD_LIBRARY_PATH={':'.join(map(route, filter(None, libraries)))}\n"
        f'exec {route(real_python())} "$@"\n'
    )
    os.mkdir(programs)
    Path(programs, "sitecustomize.py").write_bytes(start_up)
    for name in ("python", "python3"):
        descriptor = os.open(os.path.join(programs, name), os.O_WRONLY | os.O_CREAT, 0o700)
        os.write(descriptor, os.fsencode(script))
        os.close(descriptor)
    sys.executable = os.path.join(programs, "python")
    os.environ["PATH"] = ":".join([programs, *PROGRAM_FOLDERS])
