import csv
import io
import random

import pytest

from grader.errors import InputError
from grader.files.tables import csv_text, read_table, with_cells

ROWS = [["0042", "Núñez, José", "7,5"], ["0043", 'Bo "B" Li', ""]]
PLAIN = 'id,name,score\n0042,"Núñez, José","7,5"\n0043,"Bo ""B"" Li",\n'
SEMICOLONS = 'id;name;score\n0042;Núñez, José;7,5\n0043;Bo "B" Li\n'


@pytest.fixture
def read(tmp_path):
    def table_of(contents, **options):
        path = tmp_path / "sheet.csv"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_table(path, **options)

    return table_of


@pytest.mark.parametrize("words", [(), ("id", "name")])
@pytest.mark.parametrize(
    "contents",
    [
        *(PLAIN.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n")),
        *(f"{top}\n{PLAIN}" for top in ("Class list\n", "Name,Course 1\nMade,today")),
        PLAIN.replace(',"', ', "').replace("é", "e\u0301").rstrip(),
        f"```csv\n{PLAIN}```\n",
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
    ],
)
def test_sheets_are_read_however_they_were_saved(read, contents, words):
    table = read(contents, header_words=words)
    assert (table.header, table.rows) == (["id", "name", "score"], ROWS)


def test_rows_know_their_lines_and_an_open_quote_swallows_none(read):
    table = read('id,name\n\n1,"two\nlines"\n2,"Bo\n3,Cy\n')
    assert table.rows == [["1", "two\nlines"], ["2", '"Bo'], ["3", "Cy"]]
    assert table.lines == [3, 5, 6]


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        ("", "the file is empty"),
        (b"PK\x03\x04\x14\0\0\0\x08\0" + bytes(range(256)), "Save it as .xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), r"It is \.xls.*Save it as .xlsx"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not plain text"),
        ("id,name\n1,Ada\n2,Li, Bo\n", "line 3: this row has more cells"),
    ],
)
def test_what_is_no_table_is_explained(read, contents, said):
    with pytest.raises(InputError, match=said):
        read(contents, header_words=["id"])


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-32-le"])
def test_changing_cells_keeps_every_other_byte(read, codec):
    before = '\ufeffTitle\r\nid;"é";x\r\n 01 ;"a\nb";"old"\n\n02; c\r\n'
    table = read(before.encode(codec), header_words=["id"])
    after = with_cells(table, {0: {2: "1,5"}, 1: {2: "=a;b"}})
    assert after == before.replace("old", "1,5").replace(" c", ' c;"\'=a;b"').encode(codec)


def test_whatever_the_csv_module_writes_is_read_back(read):
    generator = random.Random(3)
    for _ in range(300):
        rows = [
            ["x" + "".join(generator.choices('a,;\t"\n é', k=4)) + "y" for _ in range(3)]
            for _ in range(4)
        ]
        text = io.StringIO()
        delimiter, quoting = generator.choice(",;\t"), generator.choice([0, 1])
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["id", "b", "c"], *rows])
        table = read(text.getvalue(), header_words=["id"])
        assert table.rows == rows
        rows[2][1] = rows[0][0]
        assert read(with_cells(table, {2: {1: rows[0][0]}}), header_words=["id"]).rows == rows


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_becomes_a_formula_whatever_splits_the_row(delimiter):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1", "a\t=1", "a\n=1", 'a;"=1']
    text = csv_text([["x", cell] for cell in cells])
    read_back = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not [cell for cell in read_back if cell.strip().startswith(tuple("=+-@"))]


def test_numbers_and_ids_are_written_as_they_are():
    assert csv_text([[-1.5, "0042", None, "a@b.edu", "Li-Na"]]) == "-1.5,0042,,a@b.edu,Li-Na\r\n"


@pytest.mark.parametrize(
    ("codec", "name", "assumed"),
    [
        ("cp1252", "Zoë O’Neil", "Windows-1252"),
        ("cp1251", "Иван Петров", "Windows-1252"),
        ("cp1250", "Šťastný", "Latin-1"),
    ],
)
def test_a_sheet_that_is_not_unicode_gets_one_warning_and_keeps_its_cells(
    read, caplog, codec, name, assumed
):
    before = f"id,name,score\r\n1,{name},\r\n".encode(codec)
    read(before)
    table = read(before)
    (warning,) = caplog.messages
    assert all(part in warning for part in ("sheet.csv", f"read as {assumed}", "CSV UTF-8"))
    assert repr(table.rows[0][1]) in warning
    assert with_cells(table, {0: {2: "9"}}) == before.replace(b",\r", b",9\r")


def test_unicode_gets_no_warning_and_ascii_can_be_filled_with_any_letter(read, caplog):
    for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert read("id,name\n1,Иван\n".encode(codec)).rows == [["1", "Иван"]]
    assert with_cells(read("id,name\n1,\n"), {0: {1: "李"}}) == "id,name\n1,李\n".encode()
    assert not caplog.messages
