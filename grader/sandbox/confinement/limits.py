"""Resource limits. CPU time is not among them: the trusted side counts it call by call."""

import os

from grader.sandbox.confinement.kernel import libc

_OPEN_FILES = 1024
_THREADS = 256
_SPARE_PROCESSES = 1024  # the user's other programs count too, and may start more meanwhile
_MALLOC_ARENA_MAX = -8


def set_limits(memory_bytes: int, file_bytes: int, *, own_uid: bool, programs: bool) -> None:
    """Allow `memory_bytes` beyond what is mapped now, and files of `file_bytes`."""
    import resource

    # glibc would reserve 64 MB of addresses for each thread, and all of it would count.
    if hasattr(libc(), "mallopt"):
        libc().mallopt(_MALLOC_ARENA_MAX, 1)
    statm = os.open("/proc/self/statm", os.O_RDONLY)
    mapped = int(os.read(statm, 100).split()[0]) * resource.getpagesize()
    os.close(statm)
    limits = {
        resource.RLIMIT_AS: mapped + memory_bytes,
        resource.RLIMIT_FSIZE: file_bytes,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }
    if own_uid:  # this one counts all of a user's processes
        limits[resource.RLIMIT_NPROC] = _THREADS
    elif programs:  # the client counts them too, but a busy machine can keep it waiting
        with open("/proc/loadavg", "rb") as load:
            on_this_machine = int(load.read().split()[3].partition(b"/")[2])
        limits[resource.RLIMIT_NPROC] = on_this_machine + _SPARE_PROCESSES
    for kind, wanted in limits.items():
        _, ceiling = resource.getrlimit(kind)
        limit = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (limit, limit))
