"""The late policy, and what staff have granted to single students."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from grader.files.settings import read_yaml
from grader.files.wording import counted

Percent = Annotated[float, Meta(ge=0, le=100)]
NotNegative = Annotated[float, Meta(ge=0)]

ADJUSTMENTS_FILE = "adjustments.yaml"  # in solutions/NAME/

_TIME = re.compile(
    r"""(\d{4})[-/](\d\d?)[-/](\d\d?)
        (?:(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?
        \s*(Z|UTC|([-+])(\d\d?):?(\d\d)?)?""",
    re.VERBOSE | re.IGNORECASE,
)


class LatePolicy(Struct, frozen=True, kw_only=True):
    """What lateness costs. Every day or hour that has begun counts in full."""

    percent: Percent  # for each day or hour
    per: Literal["day", "hour"] = "day"
    of: Literal["maximum", "score"] = "maximum"  # what the percentage is taken of
    grace_minutes: NotNegative = 0  # within these it is on time; after them, late since it was due
    at_most_percent: Percent = 100
    zero_after_days: NotNegative | None = None


class Adjustment(Struct, frozen=True, kw_only=True):
    """An extension or a change of score for one student."""

    reason: str
    due: str | None = None
    extra_days: NotNegative = 0
    waive_late: bool = False
    add: float = 0  # points, after the late policy; may be negative
    score: NotNegative | None = None  # the final score, whatever else holds

    def __post_init__(self) -> None:
        if self.due is not None:
            parse_time(self.due, timezone.utc)
        if self.due is not None and self.extra_days:
            raise ValueError("'due' and 'extra_days' both move the deadline. Keep one of them.")
        if self.score is not None and self.add:
            raise ValueError("'score' is final, so 'add' would do nothing. Keep one of them.")


class Adjustments(Struct, frozen=True, kw_only=True):
    """What `solutions/NAME/adjustments.yaml` may say."""

    version: Literal[1] = 1
    students: dict[str, Adjustment] = {}  # by id or email

    def __post_init__(self) -> None:
        seen: set[str] = set()
        for key in self.students:
            if key.casefold() in seen:
                raise ValueError(f"'{key}' is given twice, in different cases. Keep one of them.")
            seen.add(key.casefold())


class FinalScore(Struct, frozen=True):
    """A score after the late policy and any adjustment."""

    score: float
    note: str = ""  # for the student: it gives no score away, and none of staff's reasons
    seconds_late: float = 0  # 0 within the grace period


def parse_time(text: str, zone: tzinfo | None = None) -> datetime:
    """Read `2026-03-04 23:59`, with an offset or else in `zone`, or raise ValueError.

    A date alone means the end of that day.
    """
    found = _TIME.fullmatch(text.strip())
    if not found:
        raise ValueError(f"'{text}' is not a time. Write it year first, as in 2026-03-04 23:59.")
    if not found[7] and zone is None:
        raise ValueError(
            f"'{text}' has no time zone. Add an offset such as -08:00, or set 'timezone' "
            "(such as America/Los_Angeles) in solutions/course.yaml."
        )
    year, month, day = map(int, found.group(1, 2, 3))
    hour, minute, second = (int(n or 0) for n in found.group(4, 5, 6)) if found[4] else (23, 59, 59)
    if found[6] is None and minute == 59:  # nobody takes 23:59:30 to be after "23:59"
        second = 59
    try:
        if found[7]:
            offset = timedelta(hours=int(found[9] or 0), minutes=int(found[10] or 0))
            zone = timezone(-offset if found[8] == "-" else offset)
        return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError as error:
        raise ValueError(f"'{text}' is not a time ({error}). Mend it.") from None


def time_zone(name: str | None) -> tzinfo | None:
    """Return the zone called `name`, or raise ValueError."""
    if name is None or name.upper() == "UTC":
        return None if name is None else timezone.utc
    try:
        return ZoneInfo(name)
    except (LookupError, OSError, ValueError):
        raise ValueError(
            f"the time zone '{name}' is not known here. Use a name such as Europe/Berlin; "
            "if it is one, run `pip install tzdata`."
        ) from None


def read_adjustments(path: Path) -> dict[str, Adjustment]:
    """Return the adjustments by id or email in lower case. The file is optional."""
    students = read_yaml(path, Adjustments).students if path.exists() else {}
    return {key.strip().casefold(): adjustment for key, adjustment in students.items()}


def adjustment_for(adjustments: dict[str, Adjustment], names: Iterable[str]) -> Adjustment | None:
    """Return the adjustment filed under the first of a student's ids and emails that has one."""
    keys = (name.strip().casefold() for name in names)
    return next((adjustments[key] for key in keys if key in adjustments), None)


def final_score(
    raw: float,
    maximum: float,
    *,
    policy: LatePolicy | None,
    due: datetime | None,
    submitted: datetime | None,
    adjustment: Adjustment | None = None,
) -> FinalScore:
    """Apply an extension, then the late policy, then a change of score.

    Without a policy, a due time or a submission time, lateness costs nothing. An extension
    that names no offset is in the zone of `due`.
    """
    granted = adjustment or Adjustment(reason="")
    late = _seconds_late(due, submitted, granted)
    if policy and late <= 60 * policy.grace_minutes:
        late = 0
    score, notes = raw, []
    if late:
        score, cost = _after_lateness(raw, maximum, late, None if granted.waive_late else policy)
        notes.append(f"Handed in {_duration(late)} late: {cost}.")
    if granted.score is not None:
        score, notes = granted.score, ["The course staff set this score."]
    elif granted.add:
        score = max(score + granted.add, 0)
        notes.append(f"The course staff changed the score by {granted.add:+g}.")
    return FinalScore(round(score, 6), " ".join(notes), late)


def _seconds_late(due: datetime | None, submitted: datetime | None, granted: Adjustment) -> float:
    if due is None or submitted is None:
        return 0
    if granted.due is not None:
        due = parse_time(granted.due, due.tzinfo)
    due += timedelta(days=min(granted.extra_days, 36500))  # on the clock, across a change of it
    return max(math.floor(submitted.timestamp() - due.timestamp()), 0)


def _after_lateness(
    raw: float, maximum: float, seconds: float, policy: LatePolicy | None
) -> tuple[float, str]:
    if policy is None:
        return raw, "nothing is taken off"
    if policy.zero_after_days is not None and seconds > 86400 * policy.zero_after_days:
        return 0, f"work over {counted(policy.zero_after_days, 'day')} late scores 0"
    periods = math.ceil(seconds / (86400 if policy.per == "day" else 3600))
    percent = min(policy.percent * periods, policy.at_most_percent)
    base = maximum if policy.of == "maximum" else raw
    return max(raw - base * percent / 100, 0), f"{percent:g}% of the {policy.of} is taken off"


def _duration(seconds: float) -> str:
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    amounts = zip((*divmod(hours, 24), minutes), ("day", "hour", "minute"), strict=True)
    return " ".join(counted(amount, unit) for amount, unit in amounts if amount)
