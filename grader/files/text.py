"""Decode text whatever editor saved it."""

import codecs
from pathlib import Path

from grader.errors import InputError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str | None:
    """Return the codec that reads `data`, or None if it is not text."""
    marked = [name for mark, name in _MARKS if data.startswith(mark)]
    if marked:
        candidates = marked[:1]
    elif data[1::2].count(0) > len(data) / 4:
        candidates = ["utf-16-le"]
    elif data[::2].count(0) > len(data) / 4:
        candidates = ["utf-16-be"]
    else:
        candidates = ["utf-8", "cp1252", "latin-1"]
    for name in candidates:
        try:
            return None if "\0" in data.decode(name) else name
        except UnicodeDecodeError:
            continue
    return None


def decode(data: bytes) -> str | None:
    """Return `data` as text whose lines end in a line feed, or None if it is not text."""
    name = encoding_of(data)
    return data.decode(name).replace("\r\n", "\n").replace("\r", "\n") if name else None


def read_bytes(path: Path) -> bytes:
    """Return a file's contents, or say why it cannot be read."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


def read_text(path: Path) -> str:
    """Return a text file's contents, or say why it cannot be read."""
    text = decode(read_bytes(path))
    if text is None:
        raise InputError(f"{path}: this is not a text file. Save it as plain text (UTF-8).")
    return text
