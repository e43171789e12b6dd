"""Read one handed-in file as Python, whatever saved it."""

import re
from contextlib import suppress

from msgspec import Struct

from grader.files.text import decode
from grader.intake.entries import MB, Entry, Unreadable
from grader.intake.notebooks import notebook_code

MOST_PYTHON = 1 * MB
MOST_OTHER = 20 * MB  # a notebook with its pictures, or a file that is not Python

_COOKIE = re.compile(r"\A((?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)")
_NOT_CODE = ("{\\rtf", "%PDF", "<!DOCTYPE html", "<!doctype html", "<html")


class Source(Struct, frozen=True):
    """A file that has been read."""

    origin: str
    data: bytes
    cells: list[tuple[int, int]] = []


def read_python(entry: Entry) -> Source:
    """Return a Python file, or a notebook's code, as UTF-8 with line feeds."""
    named_notebook = ".ipynb" in entry.name.lower()
    data = entry.read(MOST_OTHER)
    text = _decoded(data)
    start = (text or "").lstrip()[:200]
    if text is None or start.startswith(_NOT_CODE):
        raise Unreadable(
            f"{entry.path} is not plain text. Save it from a code editor as a .py file (UTF-8)."
        )
    cells: list[tuple[int, int]] = []
    # Students also rename a notebook to .py, or a .py file to .ipynb.
    if start.startswith("{") and (named_notebook or '"cell_type"' in text):
        text, cells = notebook_code(text, entry.path, MOST_PYTHON)
    if "coding" in text[:500]:  # the declaration must name what the bytes now are
        text = _COOKIE.sub(r"\1utf-8", text)
    code = text.encode(errors="backslashreplace")
    if len(code) > MOST_PYTHON:
        raise Unreadable(
            f"{entry.path} holds over {MOST_PYTHON // MB} MB of code, which is the limit. "
            "Take pasted data out of it."
        )
    return Source(entry.path, code, cells)


def _decoded(data: bytes) -> str | None:
    if not data.isascii() and (cookie := _COOKIE.match(data[:500].decode("latin-1"))):
        # A wrong declaration is no reason to refuse the file.
        with suppress(LookupError, ValueError):
            if b"#a\n".decode(cookie[2]) == "#a\n" and cookie[2].lower() != "idna":
                data = data.decode(cookie[2]).encode()
    return decode(data)
