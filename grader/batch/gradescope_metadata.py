"""Read who handed in what, and when, from the YAML file of a Gradescope export."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

import yaml
from msgspec import Struct

from grader.course.late import parse_time
from grader.errors import InputError
from grader.files.roster import Student
from grader.files.text import decode
from grader.intake.entries import MB, Entry, Unreadable
from grader.text import one_line

METADATA_FILE = "submission_metadata.yml"

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every scalar stays text
# Some exports end a document with `...` and start the next without `---`, which YAML forbids.
_DOCUMENT_END = re.compile(r"^\.\.\.[ \t]*$", re.MULTILINE)
_UNUSED = {"results", "history"}  # these are nearly all of the file, so skip them for speed


class Record(Struct, frozen=True):
    """One submission. A group's has several students."""

    students: list[Student]
    submitted: datetime | None


def read_export_metadata(entry: Entry) -> dict[str, Record]:
    """Return the records by the name of the submission's folder."""
    records = {}
    try:
        text = decode(entry.read(2000 * MB)) or ""
        events = yaml.parse(_DOCUMENT_END.sub("---", text), _LOADER)
        for event in events:  # some exports hold a document for each submission
            if isinstance(event, yaml.MappingStartEvent):
                for folder, fields in _value(event, events, {}).items():
                    records[folder] = _record(folder, fields)
    except (yaml.YAMLError, Unreadable, RecursionError) as error:
        raise _damaged(one_line(str(error))) from None
    if not records:
        raise _damaged("it lists no submissions")
    return records


def _damaged(problem: str) -> InputError:
    return InputError(f"{METADATA_FILE} cannot be read ({problem}). Export the submissions again.")


def _value(event: yaml.Event, events: Iterator[yaml.Event], anchors: dict[Any, Any]) -> Any:
    """Build the value that starts with `event`, leaving out the keys in `_UNUSED`."""
    value: Any
    if isinstance(event, yaml.AliasEvent):
        return anchors.get(event.anchor, "")
    if isinstance(event, yaml.ScalarEvent):
        value = "" if not event.style and event.value in ("~", "null") else event.value.strip()
    elif isinstance(event, yaml.SequenceStartEvent):
        value = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            value.append(_value(item, events, anchors))
    else:
        value = {}
        while not isinstance(item := next(events), yaml.MappingEndEvent):
            key = str(_value(item, events, anchors)).removeprefix(":")
            if key in _UNUSED:
                _skip(events)
            else:
                value[key] = _value(next(events), events, anchors)
    anchors[getattr(event, "anchor", None)] = value
    return value


def _skip(events: Iterator[yaml.Event]) -> None:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if not depth:
            return


def _record(folder: str, fields: Any) -> Record:
    people = None
    if isinstance(fields, dict):
        people = fields.get("submitters") or []
    if not isinstance(people, list) or not all(isinstance(person, dict) for person in people):
        raise _damaged(f"{folder} has no list of submitters")
    students = []
    for person in people:
        sid, email, name = (str(person.get(key, "")) for key in ("sid", "email", "name"))
        students.append(Student(sid or email or name or folder, name, email))
    created, submitted = fields.get("created_at", ""), None
    with suppress(ValueError):  # without a time, no late policy applies
        text = created.get("utc", "") if isinstance(created, dict) else created
        submitted = parse_time(str(text), timezone.utc)
    return Record(students, submitted)
