"""Confine the process that runs student code, on Linux. Importing this is harmless elsewhere.

The fork server calls `make_plan` once, and each worker calls `confine` before student code runs,
with `plan.descriptors` still open. docs/security.md says what each layer gives.
"""

from grader.sandbox.confinement.disk import bytes_used
from grader.sandbox.confinement.layers import ConfinementPlan, Sizes, confine
from grader.sandbox.confinement.planning import make_plan
from grader.sandbox.confinement.private_python import reroute
from grader.sandbox.confinement.processes import (
    become_subreaper,
    die_with_parent,
    guard_this_process,
    sweep,
)

__all__ = [
    "ConfinementPlan",
    "Sizes",
    "become_subreaper",
    "bytes_used",
    "confine",
    "die_with_parent",
    "guard_this_process",
    "make_plan",
    "reroute",
    "sweep",
]
