"""Count the attempts that a student has used on Gradescope.

Gradescope passes on the results of the latest submission only. So each result carries forward the
times of all recent submissions that used no attempt.
"""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from grader.publish.submission_metadata import Earlier, as_list, as_object, as_time

WINDOW = timedelta(hours=24)
_LONGEST_RUN = timedelta(minutes=40)  # that Gradescope allows
_SAME = timedelta(seconds=2)  # `created_at` and `submission_time` are not promised to be equal


class Attempts(Struct, frozen=True):
    """The submissions of the last 24 hours, oldest first."""

    used: list[Earlier]
    free: list[datetime]


def count_attempts(earlier: list[Earlier], now: datetime) -> Attempts:
    """Sort the submissions before `now` into those that used an attempt and those that did not."""
    recent = [entry for entry in earlier if now - entry.time < WINDOW]
    listed = {as_time(time) for entry in recent for time in as_list(_own(entry).get("free"))}
    used = list(recent)
    for time in sorted(filter(None, listed)):  # each excuses one submission at most
        nearest = min(recent, key=lambda entry: abs(entry.time - time))
        if abs(nearest.time - time) < _SAME and nearest in used:
            used.remove(nearest)
    # If no Python could start, that run lost the list, and an earlier 0 may be such a run too.
    lost = any(_faulted(entry) and not _own(entry) for entry in recent)
    used = [entry for entry in used if _counts(entry, now, lost)]
    return Attempts(used, [entry.time for entry in recent if entry not in used])


def record(
    attempts: Attempts, now: datetime, *, used: bool, shows: datetime | None
) -> dict[str, Any]:
    """Return `extra_data.attempts` for a result that `shows` the grade of some submission."""
    free = attempts.free if used else [*attempts.free, now]
    return {
        "used": used,
        "shows": shows.isoformat() if shows else None,
        "free": [time.isoformat() for time in free],
    }


def results_of(graded: Earlier, earlier: list[Earlier]) -> dict[str, Any]:
    """Return the results of `graded`, if they or a copy of them have been passed on."""
    for entry in earlier:
        shows = as_time(_own(entry).get("shows"))
        if entry.results and (entry is graded or (shows and abs(shows - graded.time) < _SAME)):
            return entry.results
    return {}


def last_grade(earlier: list[Earlier], attempts: Attempts) -> Earlier | None:
    """Return the latest submission whose score is a grade, or a grade carried forward."""
    for entry in reversed(earlier):
        was_not_graded = entry.time in attempts.free or _faulted(entry)
        if not entry.failed and entry.score is not None and (entry.score or not was_not_graded):
            return entry
    return None


def graded_at(entry: Earlier) -> datetime:
    """Return the time of the submission whose grade `entry` shows."""
    return as_time(_own(entry).get("shows")) or entry.time


def _counts(entry: Earlier, now: datetime, list_is_lost: bool) -> bool:
    if entry.failed or _faulted(entry) or _own(entry).get("used") is False:
        return False
    if list_is_lost and not entry.score:
        return False
    # One that is still running counts, or a burst of uploads would get past the limit.
    return entry.score is not None or now - entry.time < _LONGEST_RUN


def _faulted(entry: Earlier) -> bool:
    return as_object(entry.results.get("extra_data")).get("status") == "grader_fault"


def _own(entry: Earlier) -> dict[str, Any]:
    return as_object(as_object(entry.results.get("extra_data")).get("attempts"))
