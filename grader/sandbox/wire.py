"""The bytes between the tests and a worker: a header, JSON, then the arrays' raw data."""

import json
import struct
from collections.abc import Callable
from typing import Any

MOST_VALUES = 1_000_000  # in one reply, beside the cells of NumPy arrays
MOST_NESTING = 100

_HEADER = struct.Struct("<QQ")
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = json.JSONDecoder().raw_decode


class Unsendable(Exception):
    """A value is beyond a limit. The message completes "The value ..."."""


class Garbled(Exception):
    """The other side sent something that is no message."""


def too_big(most_bytes: int) -> Unsendable:
    """Return the error for a value past the size limit."""
    return Unsendable(f"is larger than the limit of {most_bytes >> 20} MB")


def pack(message: list[Any], blob: bytes | bytearray = b"") -> bytes:
    """Return one frame."""
    text = _to_json(message).encode()
    return b"".join((_HEADER.pack(len(text), len(blob)), text, blob))


def unpack(read: Callable[[int], bytes], most_bytes: int | None) -> tuple[list[Any], bytes]:
    """Read one frame with `read`, which returns exactly as many bytes as it is asked for."""
    text_size, blob_size = _HEADER.unpack(read(_HEADER.size))
    if most_bytes is not None and text_size + blob_size > most_bytes:
        raise Garbled
    body = read(text_size + blob_size)
    text = body[:text_size]
    try:
        if most_bytes is not None and text_size > MOST_VALUES and _too_many_parts(text):
            raise Garbled
        message, end = _from_json(text.decode("ascii"))
    except (ValueError, RecursionError) as error:
        raise Garbled from error
    if not isinstance(message, list) or not message or end != text_size:
        raise Garbled
    return message, body[text_size:]


def _too_many_parts(text: bytes) -> bool:
    """Say whether parsing would take many times the memory that the text does."""
    outside_strings = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    if outside_strings.count(b'"') > 8 * MOST_VALUES:
        return True
    structure = b"".join(outside_strings.split(b'"')[::2])
    return b"{" in structure or structure.count(b"[") > 2 * MOST_VALUES + 100
