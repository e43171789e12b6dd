import os
import sys
import time
from pathlib import Path

import pytest

from grader.course.loading import find_course
from grader.errors import InputError
from grader.processes import ChildFailed, call_in_child


def test_the_value_comes_back_from_the_given_folder_and_environment(tmp_path):
    found = call_in_child(eval, "__import__('os').environ['WORD']", seconds=60, env={"WORD": "é"})
    assert found == "é"
    assert call_in_child(Path.resolve, Path(), seconds=60, cwd=tmp_path) == tmp_path.resolve()


def test_an_input_error_is_raised_again(tmp_path):
    with pytest.raises(InputError, match="is not a course"):
        call_in_child(find_course, tmp_path, seconds=60)


@pytest.mark.parametrize(
    ("function", "argument", "seconds", "message"),
    [
        (int, "x", 60, r"ended early \(ValueError: invalid literal"),
        (os._exit, 3, 60, r"ended early \(status 3\)"),
        (sys.exit, 0, 60, r"ended early \(status 0\)"),
        (time.sleep, 30, 0.2, "did not finish in 0.2 s"),
    ],
)
def test_any_other_end_is_named(function, argument, seconds, message):
    with pytest.raises(ChildFailed, match=message):
        call_in_child(function, argument, seconds=seconds)
