"""Put a plan's layers on a worker, in the one order that works."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from grader.sandbox.confinement import disk, identity, landlock, mounts, seccomp
from grader.sandbox.confinement.kernel import prctl
from grader.sandbox.confinement.limits import set_limits
from grader.sandbox.confinement.processes import die_with_parent, guard_this_process
from grader.sandbox.confinement.view import View


@dataclass(frozen=True)
class Plan:
    """The layers that work on this machine, and what they need, prepared once."""

    layers: tuple[str, ...]  # of disk, limits, mounts, uid, capabilities, landlock, seccomp
    solutions_protected: bool
    uid: int | None
    view: View
    detours: Mapping[str, int]
    landlock_rules: int  # a descriptor, or -1
    seccomp_filter: bytes

    @property
    def descriptors(self) -> tuple[int, ...]:
        """What the server and its workers must leave open when they close the rest."""
        rules = [self.landlock_rules] if "landlock" in self.layers else []
        return (*rules, *self.detours.values())


def confine(plan: Plan, work_folder: str, memory_bytes: int, file_bytes: int) -> None:
    """Confine this freshly forked process to `work_folder`, which becomes its current folder.

    `plan.descriptors` must still be open. Raises OSError if a planned layer fails.
    """
    for _ in apply_layers(plan, work_folder, memory_bytes, file_bytes):
        pass


def apply_layers(plan: Plan, folder: str, memory_bytes: int, file_bytes: int) -> Iterator[str]:
    """Do the work of `confine`, naming each layer first, so that a probe knows which one failed."""
    os.chdir(folder)
    os.environ["TMPDIR"] = folder
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = folder
    prctl("no_new_privileges", 1)
    if "disk" in plan.layers:  # before the limit on a file's size, which data files may exceed
        yield "disk"
        disk.make_private(folder, disk.room_for(memory_bytes, file_bytes))
    if "limits" in plan.layers:
        yield "limits"
        set_limits(memory_bytes, file_bytes, own_uid=plan.uid is not None)
    if "mounts" in plan.layers:
        yield "mounts"
        mounts.enter(plan.view, folder)
    if "landlock" in plan.layers:  # while we can still open what the rules name
        yield "landlock"
        landlock.restrict(plan.landlock_rules, plan.view, folder)
    if plan.uid is not None:
        yield "uid"
        identity.hand_over(folder, plan.uid)
        identity.become(plan.uid)
    if "capabilities" in plan.layers:
        yield "capabilities"
        identity.drop_capabilities()
    guard_this_process()
    die_with_parent()  # a change of user clears this
    if "seccomp" in plan.layers:
        yield "seccomp"
        seccomp.install(plan.seccomp_filter)
