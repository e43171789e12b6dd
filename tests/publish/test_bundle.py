"""Writing never costs an instructor a file."""

import pytest

from grader.errors import InputError
from grader.files.folders import read_folder
from grader.publish.bundle import Bundle, write_folder, write_zip
from tests.commands import write_files

BUNDLE = Bundle({"run.sh": b"#!/bin/sh\n", "course/test_new.py": b"new"}, exact=("course",))


def test_writing_the_same_again_needs_no_force(tmp_path, course):
    for _ in range(2):
        write_folder(BUNDLE, tmp_path / "out", course, force=False)
        write_zip(BUNDLE, tmp_path / "out.zip", course, force=False)
    assert read_folder(tmp_path / "out") == BUNDLE.files
    with pytest.raises(InputError, match=r"out\.zip would be replaced"):
        write_zip(Bundle({"other": b""}), tmp_path / "out.zip", course, force=False)


def test_a_test_of_an_earlier_export_goes_only_by_force(tmp_path, course):
    before = {"course/test_old.py": b"old", "notes.txt": b"mine"}
    write_files(tmp_path, before)
    with pytest.raises(InputError, match=r"course/test_old\.py would be replaced or removed"):
        write_folder(BUNDLE, tmp_path, course, force=False)
    assert read_folder(tmp_path) == before
    write_folder(BUNDLE, tmp_path, course, force=True)
    assert read_folder(tmp_path) == BUNDLE.files | {"notes.txt": b"mine"}


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        ("course/assignments/weigh/export", "among the course's assignments"),
        ("course/solutions", "among the course's solutions"),
        ("file/below", "is a file, where a folder must go"),
        ("taken", "is a folder, where a file must go"),
    ],
)
def test_some_places_are_refused_even_by_force(own_course, tmp_path, out, complaint):
    write_files(tmp_path, {"file": "", "taken/run.sh/inside": ""})
    before = read_folder(tmp_path)
    with pytest.raises(InputError, match=complaint):
        write_folder(BUNDLE, tmp_path / out, own_course, force=True)
    assert read_folder(tmp_path) == before


def test_a_link_in_a_circle_is_followed_once(tmp_path):
    write_files(tmp_path, {"data/a.txt": "a", "data/__pycache__/a.pyc": "", "data/a.txt~": ""})
    (tmp_path / "data" / "up").symlink_to(tmp_path)
    assert read_folder(tmp_path) == {"data/a.txt": b"a"}
