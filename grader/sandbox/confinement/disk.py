"""Bound the files of one worker, so that it cannot fill the disk that classmates' workers use.

Where the kernel allows it, the worker's folder is a file system of its own, held in memory and of
a fixed size. Elsewhere the fork server measures the folder now and then, with `bytes_used`.
"""

import os
import sys

from grader.sandbox.confinement.kernel import call, prctl
from grader.sandbox.confinement.mounts import own_mount_namespace

_NEW_USER_NAMESPACE = 0x10000000
_NO_SETUID_OR_DEVICES = 0b110
_ENTRY_BYTES = 32 << 10  # what a file or folder counts for at least, which bounds their number


def make_private(folder: str, room: int) -> None:
    """Cover `folder`, for this process alone, with a copy that can grow by `room` bytes."""
    files = {}
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with open(path, "rb") as file:
                files[path] = file.read(), os.fstat(file.fileno()).st_mode & 0o777
    if os.geteuid() != 0:
        _own_user_namespace()
    own_mount_namespace()
    size = room + sum(len(contents) + _ENTRY_BYTES for contents, _ in files.values())
    options = f"size={size},nr_inodes={size // _ENTRY_BYTES},mode=700"
    call("mount", b"none", os.fsencode(folder), b"tmpfs", _NO_SETUID_OR_DEVICES, options.encode())
    os.chdir(folder)
    for path, (contents, mode) in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
            file.write(contents)


def _own_user_namespace() -> None:
    """Gain the right to mount, while staying the same user."""
    uid, gid = os.geteuid(), os.getegid()
    maps = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
    call("unshare", _NEW_USER_NAMESPACE)
    prctl("dumpable", 1)  # otherwise these three files belong to root
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w", encoding="ascii") as file:
            file.write(text)
    prctl("dumpable", 0)


def bytes_used(folder: str, enough: int = sys.maxsize) -> int:
    """Return the size of all that is in a folder, but stop counting beyond `enough`."""
    used, waiting = 0, [folder]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    used += max(entry.stat(follow_symlinks=False).st_size, _ENTRY_BYTES)
                    if used > enough:
                        return used
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # the worker has removed it meanwhile
        except OSError:
            return enough + 1  # closed to us or nested too deep, so it could hold anything
    return used
