"""Which files a worker may see, and the two ways to hold it to that.

`find_visible_paths` decides. For example:

    /usr/lib/python3.12                        shown
    /usr/lib/python3.12/site-packages          hidden
    /usr/lib/python3.12/site-packages/numpy    shown, since the nearest decides
    /home/ada/course/solutions                 hidden, as is all that is not named

Landlock enforces this where the kernel has it. Its rules can only allow, so a folder with something
hidden in it takes a rule for each other entry. Those hundreds of rules are made once. Each worker
adds a short second set, which shuts it out of the other work folders and processes. The kernel
allows only what both sets allow.

Without Landlock, root can give a worker private mounts: a tree that has only the visible paths.
"""

import os
import stat
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from grader.sandbox.confinement.kernel import call, mount_memory, own_mount_namespace

OWN_TIME_ZONES = os.path.join(sys.base_prefix, "share", "zoneinfo")  # as conda has
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
_SYSTEM_DATA = (
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/usr/share/zoneinfo",
    "/sys/devices/system/cpu",
    # joblib opens these if they exist.
    "/sys/fs/cgroup/cpu.max",
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
)


@dataclass(frozen=True)
class VisiblePaths:
    """Real paths. Of the `shown` and `hidden` ones above a file, the nearest decides."""

    shown: tuple[str, ...]
    hidden: tuple[str, ...]
    searched: tuple[str, ...]  # folders that `import` lists
    links: tuple[tuple[str, str], ...]  # (name, real path) of what is known by a symbolic link
    programs: bool = False  # whether they may be run

    def shows(self, path: str) -> bool:
        """Say whether a worker may read a real path."""
        above = [each for each in (*self.shown, *self.hidden) if within(path, each)]
        return max(above, key=len, default="") in self.shown


def find_visible_paths(
    packages: Sequence[str], secrets: Sequence[str], programs: Sequence[str] = ()
) -> VisiblePaths:
    """Show Python, shared libraries, `packages` and `programs`; hide `secrets` and all else."""
    standard = standard_library()
    libraries = _library_folders()
    wanted = [*standard, *libraries, *_SYSTEM_DATA, OWN_TIME_ZONES, *packages, *programs]
    shown = set()
    links = set()
    for path in wanted:
        name = os.path.abspath(path)
        real = os.path.realpath(path)
        if os.path.exists(real):
            shown.add(real)
        if name != real:
            links.add((name, real))

    secret = _real_paths(secrets)
    other_packages = _real_paths(_package_folders_among(libraries)) - shown
    searched = _real_paths([*standard, *map(os.path.dirname, packages)])
    without_secrets = [folder for folder in searched if not _holds_any(folder, secret)]
    return VisiblePaths(
        shown=tuple(sorted(shown - secret)),
        hidden=tuple(sorted(other_packages | secret)),
        searched=tuple(without_secrets),
        links=tuple(sorted(links)),
        programs=bool(programs),
    )


def standard_library() -> list[str]:
    """Return the folders that hold the standard library."""
    extensions = [entry for entry in sys.path if os.path.basename(entry) == "lib-dynload"]
    return [os.path.dirname(os.__file__), *extensions]


def within(path: str, folder: str) -> bool:
    """Say whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _holds_any(folder: str, paths: Iterable[str]) -> bool:
    return any(within(path, folder) for path in paths)


def _real_paths(paths: Iterable[str]) -> set[str]:
    return {os.path.realpath(path) for path in paths if os.path.exists(path)}


def _library_folders() -> list[str]:
    # Conda keeps the shared libraries of Python and of its packages in the prefix.
    folders = [*_LIBRARIES, os.path.join(sys.base_prefix, "lib")]
    for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":"):  # as on clusters
        name = os.path.basename(folder.rstrip("/"))
        if os.path.isabs(folder) and name.startswith("lib"):
            folders.append(folder)
    return folders


def _package_folders_among(libraries: Iterable[str]) -> Iterator[str]:
    """Yield where this Python and others keep their packages, within what would be shown."""
    for name in ("site-packages", "dist-packages"):
        yield os.path.join(os.path.dirname(os.__file__), name)
    for folder in _real_paths(libraries):
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            for name in os.listdir(folder):
                if name.startswith("python"):
                    yield os.path.join(folder, name)


# Landlock's system calls, whose numbers are the same on every architecture.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446

_RUN = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_REMOVE_DIR = 1 << 4
_REMOVE_FILE = 1 << 5
_MAKE_DIR = 1 << 7
_MAKE_FILE = 1 << 8
_MAKE_LINK = 1 << 12
_MOVE = 1 << 13
_TRUNCATE = 1 << 14
_USE_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE
_WORK = _USE_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE
_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # 16 from then on
_OWN_MAPS = "/proc/self/maps"


def landlock_version() -> int:
    """Return which version of Landlock the kernel has. Raise OSError if it has none."""
    return call("syscall", _CREATE_RULESET, None, 0, 1)


def shared_landlock_rules(visible: VisiblePaths, scratch: str) -> int:
    """Return a descriptor of the rules that all of a server's workers share."""
    readable = ["/proc"]  # the second set narrows it to one file
    for path in visible.shown:
        readable.extend(_parts_with_nothing_hidden(path, visible))
    writable = [scratch]
    if visible.programs:
        writable.append("/dev")  # the second set narrows it to the worker's own /dev/shm
    return _ruleset(visible, readable, writable)


def enter_landlock(shared_rules: int, visible: VisiblePaths, own_folders: Sequence[str]) -> None:
    """Bind this process to the shared rules and to its own folders, for good."""
    # scikit-learn reads this. It stays open because a rule holds for one inode, and /proc
    # makes a new one each time that it has forgotten a file.
    os.open(_OWN_MAPS, os.O_PATH)
    own_rules = _ruleset(visible, [*visible.shown, _OWN_MAPS], own_folders)
    for ruleset in (own_rules, shared_rules):  # the long one last, or it is copied twice
        call("syscall", _RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)  # or student code could add to the rules of later workers


def _parts_with_nothing_hidden(path: str, visible: VisiblePaths) -> Iterator[str]:
    if not _holds_any(path, visible.hidden):
        yield path
    elif path not in visible.hidden:
        for entry in os.scandir(path):
            if not entry.is_symlink():
                yield from _parts_with_nothing_hidden(entry.path, visible)


def _ruleset(visible: VisiblePaths, readable: Iterable[str], writable: Iterable[str]) -> int:
    version = landlock_version()
    known_rights = (1 << _RIGHTS_IN_VERSION.get(version, 16)) - 1
    tcp = 0b11 if version >= 4 else 0  # binding and connecting
    scopes = 0b11 if version >= 6 else 0  # abstract sockets and signals
    forbidden = struct.pack("QQQ", known_rights, tcp, scopes)  # but for what a rule allows
    ruleset = call("syscall", _CREATE_RULESET, forbidden, len(forbidden), 0)

    reading = _READ_FILE | _READ_DIR
    working = _WORK
    if visible.programs:
        reading |= _RUN
        working |= _RUN | _MAKE_LINK
    for paths, rights in (
        (readable, reading),
        (visible.searched, _READ_DIR),
        (_DEVICES, _USE_FILE),
        (writable, working),
    ):
        for path in paths:
            _add_rule(ruleset, path, rights & known_rights)
    return ruleset


def _add_rule(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except (FileNotFoundError, PermissionError):
        return
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _USE_FILE | _RUN
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)


# Flags of mount(2).
_READ_ONLY = 1 << 0
_REMOUNT = 1 << 5
_BIND = 1 << 12
_KEPT_FLAGS = 0b1110  # nosuid, nodev and noexec, which a container may not clear


def enter_private_mounts(visible: VisiblePaths, work_folder: str) -> None:
    """Make the visible paths this process's root. The current folder must be `work_folder`."""
    own_mount_namespace()
    mask = os.umask(0o022)
    # The new tree is built on top of the work folder; "." still names what lies beneath.
    root = os.path.realpath(work_folder)
    mount_memory(root, "mode=755")
    devices = filter(os.path.exists, _DEVICES)
    for path in sorted({*visible.shown, *visible.hidden, *devices}):  # the outer ones first
        if path in visible.hidden:
            _hide(root + path)
        else:
            _bind_read_only(path, root + path)
    _bind(".", root + root)
    os.chroot(root)
    os.chdir(root)
    for name, real in (*visible.links, (work_folder, root)):
        if os.path.exists(real) and not os.path.exists(name):
            with suppress(OSError):  # a link that cannot be made costs only that name
                os.makedirs(os.path.dirname(name), exist_ok=True)
                os.symlink(real, name)
    os.umask(mask)


def _hide(target: str) -> None:
    if os.path.isdir(target):
        mount_memory(target, "mode=755")
    elif os.path.exists(target):
        _bind(os.devnull, target)


def _bind_read_only(source: str, target: str) -> None:
    _bind(source, target)
    kept = os.statvfs(target).f_flag & _KEPT_FLAGS
    call("mount", b"none", os.fsencode(target), None, _REMOUNT | _BIND | _READ_ONLY | kept, None)


def _bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_CREAT))
    call("mount", os.fsencode(source), os.fsencode(target), None, _BIND, None)
