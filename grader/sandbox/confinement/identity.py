"""Who a worker is: a spare user id where we are root, and no capabilities anywhere."""

import os
import struct

from grader.sandbox.confinement.kernel import call

_UNUSED_IDS = 0x70000000  # above login, container and directory-service ranges
_CAPABILITIES_VERSION = 0x20080522


def spare_uid() -> int:
    """An id that no account has, made from our process id so that servers do not share one."""
    import pwd

    wide = _UNUSED_IDS + os.getpid()
    if _is_mapped(wide):
        return wide
    # A rootless container has only 65,536 ids.
    taken = {account.pw_uid for account in pwd.getpwall()}
    uid = 20_000 + os.getpid() % 40_000
    while uid in taken:
        uid += 1
    return uid


def hand_over(folder: str, uid: int) -> None:
    """Give `folder` and its contents to `uid`, and close it to everyone else."""
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            path = os.path.join(parent, name)
            # A file with a second name also lives outside the folder.
            if name in folders or os.lstat(path).st_nlink == 1:
                os.lchown(path, uid, uid)
    os.chmod(folder, 0o700)
    os.chown(folder, uid, uid)


def become(uid: int) -> None:
    """Change user and group, with no way back."""
    os.setgroups([])
    os.setresgid(uid, uid, uid)
    os.setresuid(uid, uid, uid)


def drop_capabilities() -> None:
    """Give up what would let root past file modes, limits and other processes' guards."""
    call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))


def _is_mapped(uid: int) -> bool:
    try:
        with open("/proc/self/uid_map", "rb") as lines:
            ranges = [tuple(map(int, line.split())) for line in lines]
    except FileNotFoundError:  # no user namespaces, so every id is there
        return True
    return any(first <= uid < first + count for first, _, count in ranges)
