import os

import pytest

from grader.errors import InputError
from grader.files.folders import read_folder
from grader.files.writing import write_all_or_none
from tests.commands import write_files


def write(folder, files, force=False):
    paths = {folder / name: contents for name, contents in files.items()}
    write_all_or_none(paths, force=force, advice="Go elsewhere")


def test_only_contents_that_would_be_lost_need_force(tmp_path):
    write_files(tmp_path, {"same": "é", "empty": "", "other": "old"})
    write(tmp_path, {"same": "é", "empty": "new"})
    with pytest.raises(
        InputError, match=r"other would be replaced.* Go elsewhere, or pass --force"
    ):
        write(tmp_path, {"fresh": "new", "other": "new"})
    assert read_folder(tmp_path) == {"same": "é".encode(), "empty": b"new", "other": b"old"}
    write(tmp_path, {"other": "new"}, force=True)
    assert (tmp_path / "other").read_text() == "new"


def test_a_file_that_cannot_be_written_leaves_the_others_as_they_were(tmp_path):
    write_files(tmp_path, {"first": "old"})
    (tmp_path / ".second.part").mkdir()
    with pytest.raises(InputError, match="second: cannot be written"):
        write(tmp_path, {"first": "new", "second": "new"}, force=True)
    assert sorted(os.listdir(tmp_path)) == [".second.part", "first"]
    assert (tmp_path / "first").read_text() == "old"


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=r"pipe is not an ordinary file\. Go elsewhere\."):
        write(tmp_path, {"pipe": "new"}, force=True)
