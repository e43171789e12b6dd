"""Read CSV as people and spreadsheets save it, change cells in place, and write it safely.

The `csv` module cannot say where a cell stands in the file, which changing one cell needs.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.files.text import encoding_of, read_bytes

_DELIMITERS = ",;\t|"
_PREVIEW = 40  # rows searched for the header
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_LINE_END = re.compile(r"\r\n?|\n")
# These name the byte order and keep the mark as a character, so that a copy keeps both.
_EXACT_CODECS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class _Record(Struct, frozen=True):
    line: int
    start: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Table(Struct, frozen=True):
    """A sheet without its title and empty rows. Cells have no spaces around them."""

    path: Path
    header: list[str]
    rows: list[list[str]]  # each as long as the header
    lines: list[int]  # of each row
    delimiter: str
    encoding: str
    text: str  # the whole file
    starts: list[int]  # in `text`: of the header, then of each row

    def column(self, *names: str) -> int | None:
        """Return the column of the first name that has one, whatever its case and punctuation."""
        keys = [header_key(title) for title in self.header]
        return next((keys.index(key) for key in map(header_key, names) if key in keys), None)


def header_key(title: str) -> str:
    """Return `studentid` for `Student ID`, `student_id` and the like."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", title).casefold()))


def read_table(path: Path, *, header_words: Collection[str] = ()) -> Table:
    """Read a CSV file. `header_words` are column names that help to find the header."""
    data = read_bytes(path)
    encoding = encoding_of(data)
    if encoding is None:
        kind = "a workbook" if data.startswith((b"PK", b"\xd0\xcf")) else "not plain text"
        raise InputError(f"{path}: this is {kind}. Save it as CSV (UTF-8).")
    encoding = next((c for mark, c in _EXACT_CODECS.items() if data.startswith(mark)), encoding)
    text = data.decode(encoding)
    words = {header_key(word) for word in header_words}
    guesses = [(guess, d) for d in _DELIMITERS if (guess := _find_header(text, d, words))]
    if not guesses:
        raise InputError(f"{path}: the file is empty. Export or save it again.")
    (_, position), delimiter = max(guesses, key=lambda guess: guess[0][0])
    head, *body = islice(_records(text, delimiter), position, None)
    width = max(column for column, title in enumerate(head.cells, start=1) if title)
    for record in body:
        if any(record.cells[len(head.cells) :]):
            raise InputError(
                f"{path}, line {record.line}: this row has more cells than the header on line "
                f"{head.line}. Name every column, and put quotes around text that holds "
                f"{delimiter!r}."
            )
        width += sum(any(record.cells[column:]) for column in range(width, len(head.cells)))
    return Table(
        path,
        header=head.cells[:width],
        rows=[(record.cells + [""] * width)[:width] for record in body],
        lines=[record.line for record in body],
        delimiter=delimiter,
        encoding=encoding,
        text=text,
        starts=[record.start for record in (head, *body)],
    )


def _find_header(text: str, delimiter: str, words: set[str]) -> tuple[tuple[int, ...], int] | None:
    """Return how well the delimiter suits the text, and the header's position among the rows."""
    records = list(islice(_records(text, delimiter), _PREVIEW))
    if not records:
        return None
    known = [len(words.intersection(map(header_key, record.cells))) for record in records]
    if any(known):
        position = max(range(len(records)), key=lambda i: (known[i], records[i].filled))
    else:
        wide = _usual(len(record.cells) for record in records)
        filled = _usual(record.filled for record in records if len(record.cells) >= wide)
        position = next(
            i for i, r in enumerate(records) if len(r.cells) >= wide and r.filled >= filled
        )
    width = len(records[position].cells)
    alike = sum(len(record.cells) == width > 1 for record in records[position:])
    return (known[position], alike, width), position


def _usual(sizes: Iterable[int]) -> int:
    """Return the commonest size, passing over titles, which have one cell."""
    counts = Counter(sizes)
    return max(counts, key=lambda size: (size > 1, counts[size], size))


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """A quote that is not closed where its cell ends is only a character, and swallows no rows."""
    stop = re.escape(delimiter) + r"\r\n"
    return re.compile(rf' *"([^"]*(?:""[^"]*)*)" *(?![^{stop}])|[^{stop}]*')


def _cells_at(text: str, start: int, delimiter: str) -> list[re.Match[str]]:
    pattern, cells = _cell_pattern(delimiter), []
    while cell := pattern.match(text, start):
        cells.append(cell)
        if not text.startswith(delimiter, cell.end()):
            break
        start = cell.end() + 1
    return cells


def _records(text: str, delimiter: str) -> Iterator[_Record]:
    start, line = int(text.startswith("\ufeff")), 1
    while start < len(text):
        cells = _cells_at(text, start, delimiter)
        end = cells[-1].end()
        values = [_tidy(c[0] if c[1] is None else c[1].replace('""', '"')) for c in cells]
        if any(values) and not re.fullmatch(r'"?sep=."?|```\w*', text[start:end]):
            yield _Record(line, start, values)
        line += 1 + len(_LINE_END.findall(text, start, end))
        start = end + (2 if text.startswith("\r\n", end) else 1)


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\u200b\ufeff")
    return _LINE_END.sub("\n", cell).strip()


def with_cells(table: Table, changes: Mapping[int, Mapping[int, str]]) -> bytes:
    """Return the file with `{row: {column: text}}` put in, and every other byte as it was.

    Row -1 is the header. A column beyond the end of a row lengthens it.
    """
    pieces, copied = [], 0
    for row, values in sorted(changes.items()):
        found = _cells_at(table.text, table.starts[row + 1], table.delimiter)
        cells = [cell[0] for cell in found]
        for column, value in values.items():
            cells += [""] * (column + 1 - len(cells))
            value = _harmless(value)
            quote = cells[column].startswith('"') or set(value) & {table.delimiter, *'"\r\n'}
            cells[column] = '"' + value.replace('"', '""') + '"' if quote else value
        pieces += [table.text[copied : found[0].start()], table.delimiter.join(cells)]
        copied = found[-1].end()
    return "".join([*pieces, table.text[copied:]]).encode(table.encoding, errors="replace")


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as CSV in which no cell can become a formula. None is an empty cell."""
    sheet = io.StringIO()
    csv.writer(sheet).writerows(
        ["" if cell is None else _harmless(str(cell)) for cell in row] for row in rows
    )
    return sheet.getvalue()


def _harmless(cell: str) -> str:
    cell = cell.replace("\0", "")
    if _NUMBER.fullmatch(cell):
        return cell
    # A spreadsheet that splits at semicolons or tabs starts a new cell after one.
    cell = re.sub(r"""([;\t\r\n][ "]*)(?=[-=+@])""", r"\1'", cell)
    risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if risky else cell
