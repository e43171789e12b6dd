"""What `verify` reports. Each message says where, what, and what to change."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from grader.course.assignment import Assignment


class Flaw(Struct, frozen=True):
    """One fault. An error stops publishing; a warning does not."""

    severity: Literal["error", "warning"]
    check: str
    message: str


def in_course(assignment: Assignment, path: Path | None) -> str:
    """Return a path as seen from the course's folder."""
    assert path and assignment.course
    return path.relative_to(assignment.course).as_posix()


def listed(lines: Sequence[str], most: int = 5) -> str:
    """Return the first few lines, to follow a message."""
    more = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return "".join(f"\n{line}" for line in (*lines[:most], *more))
