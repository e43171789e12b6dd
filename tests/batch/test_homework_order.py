"""A homework is graded one part at a time."""

import json
from contextlib import suppress

import psutil
import pytest

from grader.batch import jobs
from grader.course.assignment import Submission
from grader.course.loading import load_assignment
from grader.sandbox import CAN_FORK
from tests.batch import classes
from tests.batch.classes import COURSE, ODD, RIGHT, SQUARES, make_course, rows
from tests.commands import grade, wait_until, write_files


@pytest.fixture
def course(tmp_path):
    again = {
        name.replace("sums", "more"): text.replace("sums", "more") for name, text in COURSE.items()
    }
    homework = "title: Both\npoints: 100\nparts: {sums: 1, more: 3}\n"
    return write_files(
        make_course(tmp_path), again | {"assignments/both/assignment.yaml": homework}
    )


def test_a_job_runs_one_part_at_a_time_and_scores_as_grade_does(course, tmp_path):
    work = {"ada/sums.py": RIGHT, "ada/more.py": SQUARES, "bo/more.py": ODD, "cy/notes.txt": ""}
    write_files(course / "class", work)
    most_suites = 0
    with classes.start_batch(course, "--jobs", "1", name="both") as run:

        def has_ended():
            nonlocal most_suites
            with suppress(psutil.NoSuchProcess):
                for host in psutil.Process(run.pid).children():
                    forks = [
                        child for child in host.children() if child.cmdline() == host.cmdline()
                    ]
                    most_suites = max(most_suites, len(forks) if CAN_FORK else 1)
            return run.poll() is not None

        wait_until(has_ended)
        assert run.returncode == 0, run.stderr.read()
    assert most_suites == 1
    found = {
        student: (row["score"], row["status"]) for student, row in rows(course / "out").items()
    }
    assert found == {"ada": ("55", "graded"), "bo": ("45", "graded"), "cy": ("0", "missing")}
    _, alone = grade("both", course / "class/bo", tmp_path / "alone", course=course)
    assert json.loads((course / "out/bo/results.json").read_bytes())["tests"] == alone["tests"]


@pytest.mark.parametrize(
    ("limit", "value", "order"),
    [
        ("_MOST_STUDENTS", 2, "s0 s1 m0 m1 s2 m2"),
        ("_MOST_BYTES", 5, "s0 s1 m0 m1 s2 m2"),
        ("_MOST_SECONDS", -1, "s0 m0 s1 m1 s2 m2"),
    ],
)
def test_a_round_ends_at_each_of_its_limits(course, monkeypatch, limit, value, order):
    monkeypatch.setattr(jobs, limit, value)
    work = enumerate([Submission({"sums.py": b"pass"})] * 3)
    tasks = jobs.tasks(work, load_assignment(course, "both"))
    assert " ".join(f"{task.part.name[0]}{task.number}" for task in tasks) == order


def test_each_part_has_its_own_helpers_and_packages(course, tmp_path):
    work = {
        "sums/sums.py": "from tools import double\nfrom pack.deep.inner import mean\n",
        "sums/tools.py": RIGHT,
        "sums/pack/deep/inner.py": "from ..code import mean\n",
        "sums/pack/__init__.py": "from . import code\n",
        "sums/pack/code.py": RIGHT,
        "more/more.py": "from tools import twice as double, mean\n",
        "more/tools.py": RIGHT.replace("double", "twice"),
    }
    _, results = grade("both", write_files(tmp_path / "ada", work), tmp_path / "out", course=course)
    assert results["score"] == 100
