"""Writing a handout or an export again loses nothing, and leaves nothing stale or secret."""

import zipfile

import pytest

from grader.course.loading import load_assignment
from grader.errors import InputError
from grader.files.folders import read_folder
from grader.files.output import LIST_NAME
from grader.publish.bundle import Bundle, under, zipped
from grader.publish.wheel import wheel
from grader.publish.writing import Destination
from tests.commands import ROOT, write_files
from tests.publish.course import RIGHT, publish
from tests.publish.leaks import leaks_in

CHECKED = "holds no solution and no hidden test"
WHEEL = {"priorgrade-0.1.0-py3-none-any.whl": zipped({"grader/__init__.py": b""})}
FILES = {"run.sh": b"#!/bin/sh\n", "weigh.py": b"stub"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def write(own_course, out):
    def write(files=FILES, *, to=out, subject="a handout", force=False, students=("",)):
        destination = Destination(to, subject, as_zip=to.suffix == ".zip")
        bundle = Bundle(files, for_students=students)
        return destination.write(
            destination.checked(bundle, load_assignment(own_course, "weigh")), force
        )

    return write


@pytest.mark.slow
def test_a_withdrawn_file_leaves_the_handout_and_the_exports(own_course, out):
    folder = own_course / "assignments/tally"
    commands = {
        "handout": ["handout", "--notebook"],
        "github": ["export", "github"],
        "question": ["export", "prairielearn"],
    }
    write_files(folder, {"key.csv": "WITHDRAWN,42", "README.md": "[data](key.csv)"})
    publish(own_course, *commands["question"], "tally", "--out", out / "question", "--image=a/b:1")
    for name in ("handout", "github"):
        publish(own_course, *commands[name], "tally", "--out", out / name)
    assert len(leaks_in(out, [b"WITHDRAWN"])) == 5
    (folder / "key.csv").unlink()
    (folder / "README.md").unlink()
    for name, command in commands.items():
        said = publish(own_course, *command, "tally", "--out", out / name)
        assert CHECKED in said and "key.csv" in said
    assert leaks_in(out, [b"WITHDRAWN"]) == []
    assert '"a/b:1"' in (out / "question/info.json").read_text(encoding="utf-8")
    assert b"CLASSIFIED" not in (out / "handout" / LIST_NAME).read_bytes()
    said = publish(own_course, "handout", "tally", "--out", out / "github", status=2)
    assert "holds the github or gitlab export of 'tally', so nothing was written" in said


def test_an_edit_needs_force_and_is_kept_out_of_the_students_folder(write, out, tmp_path):
    write(FILES | {"old.txt": b"old"})
    write_files(out, {"weigh.py": RIGHT, "old.txt": "typed"})
    with pytest.raises(InputError, match=r"weigh\.py would be replaced"):
        write()
    assert CHECKED in write(force=True)
    assert read_folder(out) == FILES
    assert set(read_folder(tmp_path / "out.kept").values()) == {RIGHT.encode(), b"typed"}


def test_a_zip_is_replaced_unless_it_is_another_ones(write, tmp_path):
    archive = tmp_path / "out.zip"
    write(to=archive)
    write({"new.txt": b"new"}, to=archive)
    with zipfile.ZipFile(archive) as opened:
        assert opened.namelist() == ["new.txt"]
    with pytest.raises(InputError, match="holds a handout"):
        write(to=archive, subject="another handout")


def test_what_we_did_not_write_stays_and_is_named(write, out):
    others = {".git/HEAD": "ref", "slides.txt": "mine", ".hidden/a.txt": "mine"}
    write_files(out, others)
    said = write(force=True)
    assert "Not written by priorgrade: .hidden/a.txt, slides.txt." in said
    assert f"Could not be searched: the history in {out / '.git'}" in said
    assert CHECKED not in said and all((out / name).is_file() for name in others)


@pytest.mark.parametrize("name", ["mine.txt", ".ipynb_checkpoints/weigh.py", "weigh.py~"])
def test_a_secret_that_lies_in_the_folder_fails_the_command(write, out, name):
    write_files(out, {name: RIGHT})
    with pytest.raises(InputError, match=r"(?s)Do not share.*net from solutions/weigh/weigh\.py"):
        write(force=True)
    assert (out / name).read_text(encoding="utf-8") == RIGHT


def test_so_does_a_link_to_the_solutions_but_only_on_the_students_side(write, out, own_course):
    write_files(out, {"staff/notes.py": RIGHT})
    assert CHECKED in write(under("student", FILES), students=("student/",))
    (out / "student/more").symlink_to(own_course)
    with pytest.raises(InputError, match="more is a link that leads to solutions/"):
        write(under("student", FILES), students=("student/",))


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": f"```\n{RIGHT}```".encode()},
        {"a.zip": zipped({"b.zip": zipped({"c": b"CLASSIFIED-seed"})})},
        {"priorgrade-9.whl": zipped({"grader/templates/mine.txt": b"CLASSIFIED-seed"})},
    ],
)
def test_a_secret_in_what_we_made_stops_all_writing(write, out, files):
    with pytest.raises(InputError, match="Students would get a secret, so nothing was written"):
        write(FILES | files)
    assert not out.exists()


def test_a_file_that_cannot_be_searched_is_not_vouched_for(write):
    said = write(FILES | {"notes.pdf": b"%PDF-1.7"})
    assert "Could not be searched: notes.pdf" in said and CHECKED not in said


def test_a_folder_without_a_list_is_taken_over(write, out, tmp_path):
    earlier = under("student", WHEEL | {"key.csv": b"key"}) | under("staff", WHEEL)
    earlier |= {"staff/course/test_old.py": b"old", "staff/class.csv": b"typed"}
    write_files(out, earlier)
    files = under("student", FILES)
    with pytest.raises(InputError, match=r"staff/course/test_old\.py, student/key\.csv\. Nothing"):
        write(files, students=("student/",))
    assert read_folder(out) == earlier
    assert CHECKED in write(files, students=("student/",), force=True)
    assert read_folder(out) == files | {"staff/class.csv": b"typed"}
    assert set(read_folder(tmp_path / "out.kept").values()) == {b"key", b"old"}


@pytest.mark.parametrize(
    ("place", "complaint"),
    [
        ("course/assignments/weigh/export", "among the course's assignments"),
        ("course/solutions", "among the course's solutions"),
        ("course", "holds the course's solutions"),
        ("file/below", "is a file, where a folder must go"),
        ("taken", "is a folder, where a file must go"),
    ],
)
def test_some_places_are_refused_even_by_force(write, tmp_path, place, complaint):
    write_files(tmp_path, {"file": "", "taken/run.sh/inside": ""})
    before = read_folder(tmp_path)
    with pytest.raises(InputError, match=complaint):
        write(to=tmp_path / place, force=True)
    assert read_folder(tmp_path) == before


def test_a_draft_that_is_still_as_new_wrote_it_is_no_leak(write, own_course):
    draft = (ROOT / "templates/authoring/test_hidden.py.j2").read_bytes()
    write_files(own_course, {"solutions/weigh/test_more.py": draft})
    assert CHECKED in write(dict([wheel()]))


@pytest.mark.parametrize("place", ["autograder.zip", "exports/github"])
def test_an_export_with_secrets_never_lands_in_a_handout(write, out, place):
    write(FILES | WHEEL | {"assignment.yaml": b"title: Weigh"})
    before = read_folder(out)
    with pytest.raises(InputError, match="which is for students"):
        write(to=out / place, subject="an export", force=True, students=("student/",))
    assert read_folder(out) == before
