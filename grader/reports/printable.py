"""Make every text in a result safe to show, once, before any report is written."""

import re
from typing import Any

import msgspec

from grader.results.model import Result
from grader.text import spell_out_controls

_CONTROL_IN_JSON = re.compile(r"\\[ubfr]")


def printable(result: Result) -> Result:
    """Return `result` without colour codes, and with other control characters spelt out."""
    try:
        # Nearly every result is clean, and this finds out far sooner than a walk.
        encoded = msgspec.json.encode(result).decode()
        if encoded.isprintable() and not _CONTROL_IN_JSON.search(encoded):
            return result
    except UnicodeError:
        pass
    cleaned: Result = _walk(result)
    return cleaned


def _walk(value: Any) -> Any:
    if isinstance(value, str):
        return spell_out_controls(value)
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        return type(value)(**{name: _walk(field) for name, field in fields.items()})
    if isinstance(value, dict):
        return {_walk(key): _walk(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_walk, value))
    return value
