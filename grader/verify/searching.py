"""Search files that students will get for secrets, also inside archives, notebooks and pages.

This guards against accidents, such as a copy under another name. It cannot find what somebody has
rewritten, or read a picture or a PDF: `File.is_opaque` tells those.
"""

import base64
import bz2
import gzip
import html
import io
import json
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from grader.files.text import decode
from grader.files.workbooks import sheets_as_csv

MOST_BYTES = 50 << 20  # a larger file is compared only as a whole
LONG_SECRET = 12  # characters; a shorter text could be any word or number

_MOST_NESTED = 4
_NO_NOTEBOOK = (ValueError, LookupError, TypeError, AttributeError)
_COMPRESSED: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# Brackets, commas, quotes and comment or quotation marks are dropped: copying changes them.
_WORD = re.compile(r"\w+|[-+*/%@&|^~<=!\[]")
_OTHERS_TO_SPACES = re.sub(rb"\W", b" ", bytes(range(256)))
_VALUE = re.compile(r"-?\w+")
_TRAILING_ZEROS = re.compile(r"(?<=\d)\.0+\b|(\.\d*[1-9])0+\b")
_TELLING_VALUES = 30  # fewer could stand in a longer file by chance
_NEARLY_ALL = 0.9
_MOST_OF_IT = 0.6
_TAG = re.compile(r"</?\w[^<>]*>")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as in a notebook's saved traceback


@dataclass(frozen=True)
class File:
    """A file, or a member of an archive, and the forms in which it is searched."""

    path: str  # within its archive, if it has one
    contents: bytes
    archive: "File | None" = None

    @property
    def name(self) -> str:
        """Where staff find it."""
        if self.archive:
            return f"{self.path} in {self.archive.name}"
        return self.path

    @cached_property
    def text(self) -> str | None:
        """What a reader sees."""
        if len(self.contents) > MOST_BYTES:
            return None
        text = decode(self.contents)
        if not text:
            return text
        with suppress(*_NO_NOTEBOOK):
            return _notebook_text(_as_notebook(text))
        if re.search(r"\.(x?html?|svg|xml)\b", self.name):
            paragraphs = text.replace("</w:p>", "\n")  # as Word ends them
            return html.unescape(_TAG.sub("", paragraphs))
        return text

    def has_words(self, words: str) -> bool:
        """Say whether the text holds these in a row. Give them as `words_of` does."""
        return self._has_each(words) and self._has_in_a_row(words)

    def has_most_of(self, pieces: Sequence[str]) -> bool:
        """Say whether it holds most of a text, which is given in pieces as for `has_words`."""
        enough = _MOST_OF_IT * sum(map(len, pieces))
        left = sorted(filter(self._has_each, pieces), key=len)
        possible = sum(map(len, left))
        while left and possible > enough:
            longest = left.pop()
            if not self._has_in_a_row(longest):
                possible -= len(longest)
        return possible > enough

    def _has_each(self, words: str) -> bool:
        """This is only for speed: most files lack one of the words altogether."""
        return self._vocabulary.issuperset(words.split())

    def _has_in_a_row(self, words: str) -> bool:
        return words in self._words

    @cached_property
    def _words(self) -> str:
        return words_of(self.text or "")

    @cached_property
    def _vocabulary(self) -> set[str]:
        distinct = set((self.text or "").split())
        return set(_WORD.findall(" ".join(distinct)))

    @cached_property
    def code_lines(self) -> list[str]:
        """The lines that are neither empty nor a comment."""
        lines = []
        for line in (self.text or "").split("\n"):
            if line.strip() and not line.lstrip().startswith("#"):
                lines.append(line.rstrip())
        return lines

    @cached_property
    def rows(self) -> list[str]:
        """The values of each line, whatever separates them and however numbers end."""
        text = _TRAILING_ZEROS.sub(r"\1", self.text or "")
        rows = []
        for line in text.split("\n"):
            values = _VALUE.findall(line)
            if values:
                rows.append(" ".join(values))
        return rows

    @cached_property
    def values(self) -> str:
        """All those values, with a space on either side of each."""
        return f" {' '.join(self.rows)} "

    @cached_property
    def members(self) -> list["File"]:
        """What is packed in it, if it is an archive, a workbook or a notebook with attachments."""
        members = []
        try:
            for name, contents in _members(self):
                members.append(File(name, contents, self))
        except Exception:  # each library has its own ways to say "damaged" or "locked"
            members.append(File("an unreadable part", b"\0", self))
        return members

    @property
    def is_opaque(self) -> bool:
        """Whether only an exact copy of a secret would be noticed here."""
        return self.contents.startswith(b"%PDF") or (self.text is None and not self.members)


class _Jumble(File):
    """Many texts as one, to rule out in one search what none of them holds.

    It may claim words that are in none: it knows only letters and digits.
    """

    def _has_each(self, words: str) -> bool:
        return self._ascii_words.issuperset(_spaced(words.encode(errors="replace")).split())

    def _has_in_a_row(self, words: str) -> bool:
        return _spaced(words.encode(errors="replace")).replace(b" ", b"") in self._letters

    @cached_property
    def _ascii_words(self) -> set[bytes]:
        return set(_spaced(self.contents).split())

    @cached_property
    def _letters(self) -> bytes:
        return _spaced(self.contents).replace(b" ", b"")


def _spaced(data: bytes) -> bytes:
    return data.translate(_OTHERS_TO_SPACES)


class Secret(Protocol):
    """Something that students must not see."""

    @property
    def what(self) -> str:
        """Words that follow "holds"."""

    def is_in(self, file: File) -> bool:
        """Say whether the file gives this away."""


@dataclass(frozen=True)
class SecretSeed:
    """A short one counts only where it is called a seed."""

    what: str
    seed: str

    def is_in(self, file: File) -> bool:
        if len(self.seed) >= LONG_SECRET:
            return self.seed.encode() in file.contents or self.seed in (file.text or "")
        named = rf"(?i:seed)\W{{1,5}}{re.escape(self.seed)}(?!\w)"
        return len(self.seed) >= 4 and bool(re.search(named, file.text or ""))


@dataclass(frozen=True)
class SecretLines:
    """A part of a notebook. It counts if most of it is there, or one line that is long enough."""

    what: str
    lines: tuple[str, ...]  # each as `words_of` gives it
    telling_words: int

    def is_in(self, file: File) -> bool:
        for line in self.lines:
            if len(line.split()) >= self.telling_words and file.has_words(line):
                return True
        return file.has_most_of(self.lines)


@dataclass(frozen=True)
class SecretFile:
    """Data counts also when it is saved in another way, reordered, or part of a larger file."""

    what: str
    original: File
    is_code: bool = False  # where one sign can be all that a student has to find

    def is_in(self, file: File) -> bool:
        original = self.original
        if file.contents == original.contents:
            return True
        if not (file.text and original.text):
            return False
        if self.is_code:
            lines = original.code_lines
            has_ends = bool(lines) and lines[0] in file.text and lines[-1] in file.text
            return has_ends and file.code_lines == lines
        if self._is_surely_not_in(file.text):
            return False
        if not self._is_telling:
            return len(original.values) > LONG_SECRET and file.values == original.values
        found = self._distinct_rows.intersection(file.rows)
        has_the_rows = len(found) >= _NEARLY_ALL * len(self._distinct_rows)
        return has_the_rows or original.values in file.values

    def _is_surely_not_in(self, text: str) -> bool:
        """This is only for speed: most files are too short, or lack the values altogether."""
        if len(text) < self._fewest_characters:
            return True
        possible = len(self._distinct_rows)
        for row in self._distinct_rows:
            if max(row.split(), key=len) not in text:
                possible -= 1
                if possible < _NEARLY_ALL * len(self._distinct_rows):
                    return True
        return False

    @cached_property
    def _fewest_characters(self) -> int:
        sizes = sorted(len(row) - row.count(" ") for row in self._distinct_rows)
        return sum(sizes[: int(_NEARLY_ALL * len(sizes))])

    @cached_property
    def _distinct_rows(self) -> set[str]:
        return set(self.original.rows)

    @cached_property
    def _is_telling(self) -> bool:
        return sum(row.count(" ") + 1 for row in self._distinct_rows) >= _TELLING_VALUES


def perhaps_in(files: Sequence[File], secrets: Iterable[Secret]) -> list[Secret]:
    """Leave out code that none of the files can hold. It must be known by its words alone."""
    texts = [file.text or "" for file in files]
    jumble = _Jumble("", "\n".join(texts).encode(errors="replace"))
    found = []
    for secret in secrets:
        if isinstance(secret, SecretFile | SecretSeed) or secret.is_in(jumble):
            found.append(secret)
    return found


def words_of(text: str) -> str:
    """Return the words and operators of `text`, with a space on either side of each."""
    return f" {' '.join(_WORD.findall(text))} "


def length_of(pieces: Sequence[str]) -> int:
    """Count the words in pieces that `words_of` gave."""
    return sum(len(piece.split()) for piece in pieces)


def unpacked(file: File, nesting: int = _MOST_NESTED) -> Iterator[File]:
    """Yield the file, then all that is packed in it."""
    yield file
    if nesting:
        for member in file.members:
            yield from unpacked(member, nesting - 1)


def _members(file: File) -> Iterator[tuple[str, bytes]]:
    stream = io.BytesIO(file.contents)
    if file.contents.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                with archive.open(member) as opened:
                    yield member.filename, opened.read(MOST_BYTES + 1)
            is_workbook = "xl/workbook.xml" in archive.namelist()
        if is_workbook:
            for name, sheet in sheets_as_csv(Path(file.name), file.contents).items():
                yield f"the sheet {name}", sheet.encode()
    elif file.contents[257:262] == b"ustar":
        with tarfile.open(fileobj=stream) as tar:
            for entry in filter(tarfile.TarInfo.isfile, tar):
                yield entry.name, file.contents[entry.offset_data :][: entry.size]
    elif b'"attachments"' in file.contents:
        with suppress(*_NO_NOTEBOOK):
            yield from _attachments(_as_notebook(decode(file.contents) or ""))
    for start, open_compressed in _COMPRESSED.items():
        if file.contents.startswith(start):
            yield "the data", open_compressed(stream).read(MOST_BYTES + 1)


def _as_notebook(text: str) -> dict[str, Any]:
    if not text.lstrip().startswith("{") or '"cell_type"' not in text:
        raise ValueError("not a notebook")
    return dict(json.loads(text))


def _notebook_text(notebook: dict[str, Any]) -> str:
    """Return the cells' sources. Outputs and metadata follow as comments, so code stays code."""
    sources = []
    rest = _texts_in(notebook.get("metadata"))
    for cell in notebook["cells"]:
        sources.append("".join(cell["source"]))
        rest += _texts_in([cell.get("outputs"), cell.get("metadata")])
    comments = _COLOUR.sub("", "\n".join(rest)).replace("\n", "\n# ")
    return "\n".join([*sources, f"# {comments}"])


def _texts_in(value: Any) -> list[str]:
    """Return all that a reader could find in a part of a notebook's JSON, but for pictures."""
    texts = []
    if isinstance(value, dict):
        for key, item in value.items():
            if key == "text/html":
                texts.append(html.unescape(_TAG.sub(" ", "".join(item))))
            if not key.startswith("image/") or key == "image/svg+xml":
                texts += _texts_in(item)
    elif isinstance(value, list):
        for item in value:
            texts += _texts_in(item)
    elif value is not None:
        texts.append(str(value).removesuffix("\n"))
    return texts


def _attachments(notebook: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    for cell in notebook["cells"]:
        for name, forms in (cell.get("attachments") or {}).items():
            for stored in forms.values():
                text = "".join(stored)
                try:
                    yield name, base64.b64decode("".join(text.split()), validate=True)
                except ValueError:  # text may be stored as it is
                    yield name, text.encode(errors="replace")
