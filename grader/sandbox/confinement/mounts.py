"""Private mounts: in place of Landlock, root gives a worker a tree of only the visible paths."""

import os
from contextlib import suppress

from grader.sandbox.confinement.kernel import call
from grader.sandbox.confinement.visible_paths import DEVICES, VisiblePaths

_NEW_MOUNT_NAMESPACE = 0x20000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 1 << 5, 1 << 12, 1 << 14, 1 << 18
_KEPT_FLAGS = 0b1110  # nosuid, nodev and noexec, which a container may not clear


def own_mount_namespace() -> None:
    """From now on, no other process sees what this one mounts."""
    call("unshare", _NEW_MOUNT_NAMESPACE)
    _mount("none", "/", _RECURSIVE | _PRIVATE)


def enter(visible: VisiblePaths, work_folder: str) -> None:
    """Make the visible paths this process's root. The current folder must be `work_folder`."""
    own_mount_namespace()
    mask = os.umask(0o022)
    # The new tree is built on top of the work folder; "." still names what lies beneath.
    root = os.path.realpath(work_folder)
    _cover(root)
    for path in sorted({*visible.shown, *visible.hidden, *filter(os.path.exists, DEVICES)}):
        target = root + path
        if path not in visible.hidden:
            _bind(path, target)
            kept = os.statvfs(target).f_flag & _KEPT_FLAGS
            _mount("none", target, _REMOUNT | _BIND | _READ_ONLY | kept)
        elif os.path.isdir(target):
            _cover(target)
        elif os.path.exists(target):
            _bind(os.devnull, target)
    _bind(".", root + root)
    os.chroot(root)
    os.chdir(root)
    for name, real in (*visible.links, (work_folder, root)):
        if os.path.exists(real) and not os.path.exists(name):
            with suppress(OSError):  # a link that cannot be made costs only that name
                os.makedirs(os.path.dirname(name), exist_ok=True)
                os.symlink(real, name)
    os.umask(mask)


def _bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_CREAT))
    _mount(source, target, _BIND)


def _cover(folder: str) -> None:
    call("mount", b"none", os.fsencode(folder), b"tmpfs", 0, b"mode=755")


def _mount(source: str, target: str, flags: int) -> None:
    call("mount", os.fsencode(source), os.fsencode(target), None, flags, None)
