"""Read Gradescope's `submission_metadata.json`. A field that cannot be read counts as absent."""

import json
import math
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct


class Submitter(Struct, frozen=True):
    """A student, who may be one of a group."""

    names: tuple[str, ...]  # email and student id, as far as they are given
    due: datetime | None  # with any extension that was granted on Gradescope


class Earlier(Struct, frozen=True):
    """An earlier submission."""

    time: datetime
    score: float | None
    failed: bool  # by Gradescope's account
    results: dict[str, Any]  # Gradescope passes on only the latest one's


class Metadata(Struct, frozen=True):
    """What is known of the submission that is being graded."""

    time: datetime | None
    submitters: list[Submitter]  # at least one
    earlier: list[Earlier]  # oldest first


def read_metadata(path: Path) -> Metadata:
    """Return what the file says. A missing or damaged one says nothing."""
    try:
        top = as_object(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError):
        top = {}
    time, due = as_time(top.get("created_at")), _due(top)
    submitters = [
        # `id` is Gradescope's own number, which could be another student's id by chance.
        Submitter(tuple(str(user[k]) for k in ("email", "sid") if user.get(k)), _due(user) or due)
        for user in map(as_object, as_list(top.get("users")) or [{}])
    ]
    earlier = [
        Earlier(
            then,
            as_number(entry.get("score")),
            entry.get("autograder_error") is True,
            as_object(entry.get("results")),
        )
        for entry in map(as_object, as_list(top.get("previous_submissions")))
        # A regrade must not count what was handed in afterwards.
        if (then := as_time(entry.get("submission_time"))) and time and then < time
    ]
    return Metadata(time, submitters, sorted(earlier, key=lambda entry: entry.time))


def _due(owner: dict[str, Any]) -> datetime | None:
    return as_time(as_object(owner.get("assignment")).get("due_date"))


def as_object(value: object) -> dict[str, Any]:
    """Return a JSON object, or an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """Return a JSON list, or an empty one."""
    return value if isinstance(value, list) else []


def as_time(value: object) -> datetime | None:
    """Return a time that has an offset."""
    try:
        time: datetime = msgspec.convert(value, Annotated[datetime, Meta(tz=True)])
    except (msgspec.ValidationError, UnicodeError):
        return None
    return time


def as_number(value: object) -> float | None:
    """Return a finite number, which may be written as text."""
    try:
        number = msgspec.convert(value, float, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return None
    return number if math.isfinite(number) else None
