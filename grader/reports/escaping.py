"""Keep a student's text as text, wherever it is shown."""

import re
from functools import lru_cache
from typing import Any

import msgspec
from markupsafe import Markup, escape

from grader.results.model import Result

_COLOUR = re.compile(r"\x1b\[[0-9;]*m|\r(?=\n)")
# Controls, invisible marks that reorder or hide text, and all that XML or UTF-8 cannot hold.
_UNSAFE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\ufffe\uffff]"
)
_CONTROL_IN_JSON = re.compile(r"\\[ubfr]")
_CODE = re.compile(r"`([^`]+)`")
_MARKDOWN = re.compile(
    r"(?P<code>(?<!`)`[^`]+`(?!`))"
    r"|(?P<link>(?<!\S)[^\s`]*(?:://|www\.|@)[^\s`]*(?!\S))"
    r"|[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=\w+:|//)|(?<=www)\.|@"
)
_MAYBE_MARKDOWN = re.compile(r"[^A-Za-z0-9 ,.;?!'()]|www\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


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
        return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], _COLOUR.sub("", value))
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        return type(value)(**{name: _walk(field) for name, field in fields.items()})
    if isinstance(value, dict):
        return {_walk(key): _walk(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_walk, value))
    return value


def one_line(text: str) -> str:
    """Return `text` with each run of white space as one space."""
    return " ".join(text.split())


@lru_cache(maxsize=512)  # a class shares its tests' titles and its hints
def html_prose(text: str) -> Markup:
    """Escape `text` for HTML. Words in backticks, as docstrings have them, are set as code."""
    escaped = escape(text)
    return Markup(_CODE.sub(r"<code>\1</code>", str(escaped))) if "`" in text else escaped


@lru_cache(maxsize=512)
def markdown_prose(text: str) -> str:
    """Escape `text` as one line of Markdown. Words in backticks and addresses are set as code."""
    text = one_line(text)
    if _MAYBE_MARKDOWN.search(text):
        text = _MARKDOWN.sub(_markdown_piece, text)
    return _LIST_NUMBER.sub(r"\1\\\2", text) if text[:1].isdigit() else text


def _markdown_piece(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["link"]:
        return f"`{found[0]}`"  # GitHub makes links and mentions even of escaped text
    # An escaped backtick could still pair with a neighbour's.
    return "&#96;" if found[0] == "`" else f"\\{found[0]}"


def markdown_block(text: str) -> str:
    """Put `text` in a code fence that nothing in it can close."""
    runs = re.findall("`{3,}", text) if "```" in text else []
    fence = "`" * (max(map(len, runs), default=2) + 1)
    return f"{fence}text\n{text}\n{fence}"
