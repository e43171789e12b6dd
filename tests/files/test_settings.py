import codecs
import random
from typing import Annotated, Literal

import msgspec
import pytest
import yaml

from grader.errors import InputError
from grader.files.settings import read_yaml


class Part(msgspec.Struct):
    name: str
    weight: Annotated[float, msgspec.Meta(ge=0)] = 1

    def __post_init__(self):
        if self.name == "reserved":
            raise ValueError("that name is taken.")


class Settings(msgspec.Struct):
    title: str
    count: int = 0
    strict: bool = False
    style: Literal["plain", "multiple_choice"] = "plain"
    due: str | None = None
    tags: tuple[str, ...] = ()
    parts: tuple[str | Part, ...] = ()
    by_name: dict[str, Part] = {}


TEXT = "title: Zoë\ncount: 3\nparts:\n  - name: a\n    weight: 0.5\n  - b\n"


@pytest.fixture
def read(tmp_path):
    def read(contents):
        path = tmp_path / "s.yaml"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_yaml(path, Settings)

    return read


@pytest.mark.parametrize(
    "contents",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\xa0"),
        f"---\n{TEXT}...\n---\n",
        f"```yaml\n{TEXT}```\n",
        codecs.BOM_UTF8 + TEXT.encode(),
        *[TEXT.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")],
    ],
)
def test_files_as_people_save_them(read, contents):
    assert read(contents) == Settings("Zoë", 3, parts=(Part("a", 0.5), "b"))


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        *[(f"due: {text}", "due", text) for text in ["0042", "no", "1.10", "12:30", "2026-03-04"]],
        ("due: 5\xa0km", "due", "5\xa0km"),
        ("due:", "due", None),
        ("strict: Yes", "strict", True),
        ("style: Multiple choice", "style", "multiple_choice"),
        ("tags: one", "tags", ("one",)),
        ("parts: [{name: a, weight: 1e-6}]", "parts", (Part("a", 1e-6),)),
        ("parts: [{name: a, weight: .5}]", "parts", (Part("a", 0.5),)),
        (
            "parts: [&p {name: a, weight: 2}, {<<: *p, name: b}]",
            "parts",
            (Part("a", 2), Part("b", 2)),
        ),
    ],
)
def test_the_type_decides_what_a_value_means(read, line, name, value):
    assert getattr(read(f"title: t\n{line}\n"), name) == value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cuont: 1", "unknown key 'cuont'. Did you mean 'count'"),
        ("title: again", "'title' is given twice"),
        ("count: 1.5", "'count' cannot be '1.5'"),
        ("count:", "'count' has no value"),
        ("strict: maybe", "Write true or false"),
        ("style: plane", "Did you mean 'plain'"),
        ("parts: [{weight: 1}]", "lacks the key 'name'"),
        ("parts: [{name: a, weight: -1}]", "'weight' cannot be '-1'"),
        ("parts: [{name: a, weight: inf}]", "finite"),
        ("parts: [{name: reserved}]", "that name is taken"),
        ("by_name: [a]", "'key: value'"),
        ("due: a: b", "not valid YAML"),
        ("\tcount: 1", "not tabs"),
        ("--- {title: u}", "a second document"),
    ],
)
def test_errors_name_the_line(read, line, message):
    with pytest.raises(InputError, match=rf"s\.yaml, line 2: .*{message}"):
        read(f"title: t\n{line}\n")


def test_files_that_never_end(read):
    doubling = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    for contents in [f"a0: &a0 [x]\n{doubling}", "tags: " + "[\n" * 1000]:
        with pytest.raises(InputError, match=r"expands to over|not valid YAML"):
            read(contents)


def test_whatever_yaml_writes_reads_back(read):
    draw = random.Random(1)

    def text():
        return "".join(draw.choices([*"ab01 .:#-'\"[{%é\n", "no", "null"], k=draw.randint(1, 6)))

    for _ in range(150):
        parts = (Part(text(), draw.random() * 10 ** draw.randint(-9, 20)), text())
        settings = Settings(text(), draw.randint(-9, 10**12), tags=(text(), text()), parts=parts)
        style = {"default_flow_style": draw.random() < 0.5, "allow_unicode": draw.random() < 0.5}
        assert (
            read(yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(settings)), **style))
            == settings
        )


def test_damaged_files_are_read_or_refused_but_never_crash(read):
    draw = random.Random(2)
    pieces = [*":-[]{}&*!|>'\"#\t\n?,\0", "<<: ", "&a ", "*a", "!!set ", "~", "\n  ", ": "]
    refused = 0
    for _ in range(250):
        letters = list(TEXT + "style: plain\nstrict: no\nby_name: {k: {name: n}}\n")
        for _ in range(draw.randint(1, 3)):
            place = draw.randrange(len(letters))
            letters[place : place + draw.randint(0, 4)] = [draw.choice(pieces)]
        try:
            read("".join(letters))
        except InputError as error:
            assert "s.yaml" in str(error)
            refused += 1
    assert 125 < refused < 250
