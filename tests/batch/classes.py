"""A small course, and its students' work."""

import csv
import signal
import subprocess
import sys

import psutil

from tests.commands import ROOT, priorgrade, write_files
from tests.in_process import priorgrade_here

RIGHT = "def double(x):\n    return 2 * x\n\ndef mean(xs):\n    return sum(xs) / len(xs)\n"
SQUARES = RIGHT.replace("2 * x", "x * x")  # a known mistake: 4 of 10
ODD = RIGHT.replace("sum(xs) / len(xs)", "xs[0] * 7 + len(xs) ** 3")  # an unknown one: 6 of 10
ENDLESS = RIGHT.replace("return 2 * x", "while True: pass")
SLOW = "import time\ntime.sleep(0.15)\n" + RIGHT

COURSE = {
    "assignments/sums/assignment.yaml": "title: Sums\npoints: 10\nlimits: {cpu_seconds: 0.2}\n",
    "assignments/sums/sums.py": """
        def double(x):
            raise NotImplementedError

        def mean(xs):
            raise NotImplementedError
    """,
    "assignments/sums/test_public.py": '''
        import sums
        from gradescope_utils.autograder_utils.decorators import weight

        @weight(6)
        def test_double():
            """Doubles three."""
            assert sums.double(3) == 6

        @weight(1)
        def test_mean():
            """Averages two numbers."""
            assert sums.mean([1, 3]) == 2
    ''',
    "solutions/sums/sums.py": RIGHT,
    "solutions/sums/test_hidden.py": '''
        import sums
        from gradescope_utils.autograder_utils.decorators import weight

        @weight(3)
        def test_mean_hidden():
            """Averages a secret list."""
            assert sums.mean([4, 5, 9]) == 6
    ''',
    "solutions/sums/misconceptions.py": '''
        from grader.testing import misconception

        @misconception(of="double")
        def squares(x):
            """Is twice a number the number times itself?"""
            return x * x
    ''',
    "solutions/sums/practice.py": """
        from grader.testing import practice

        @practice(of="double")
        def numbers(rng):
            yield from [(1,), (3,), (7,)]

        @practice(of="mean")
        def lists(rng):
            yield from [([2, 4],), ([1, 2, 6],), ([5, 1, 1, 1],)]
    """,
}
# Written over COURSE, these add two parts that are marked by hand.
MANUAL = {
    "assignments/sums/assignment.yaml": """
        title: Sums
        points: 16
        files: [why.md]
        manual:
          why:
            title: The reason
            points: 4
            file: why.md
            rubric:
              rare: {points: 3, comment: Names the prior.}
              vague: {points: -1, comment: Is <b>vague</b>.}
          style:
            points: 2
            rubric:
              names: {points: -1, comment: Unclear names.}
    """,
    "solutions/sums/why.md": "The model answer.",
}


def make_course(folder, **solutions):
    """Write the course. `course="..."` and `adjustments="..."` are the YAML files so named."""
    places = {"course": "solutions/course.yaml", "adjustments": "solutions/sums/adjustments.yaml"}
    return write_files(folder, COURSE | {places[name]: text for name, text in solutions.items()})


def arguments(folder, source="class", out="out", name="sums"):
    return ["batch", name, folder / source, "--out", folder / out, "--course", folder]


def batch(folder, *options, source="class", out="out", status=0, cwd=ROOT):
    """Run `batch` on the course in `folder`, and return what it printed."""
    run = priorgrade(*arguments(folder, source, out), *options, cwd=cwd, timeout=120)
    assert run.returncode == status, run.stdout + run.stderr
    return run.stdout + run.stderr


def refused(folder, **places):
    """Return why `batch` will not start."""
    run = priorgrade_here(*arguments(folder, **places))
    assert run.returncode == 2, run.stdout + run.stderr
    return run.stderr


def start_batch(folder, *options, name="sums", cwd=ROOT, **streams):
    command = [sys.executable, "-m", "grader", *map(str, arguments(folder, name=name)), *options]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(
        command, cwd=cwd, start_new_session=True, preexec_fn=heed_ctrl_c, **streams
    )


def heed_ctrl_c():
    """A shell makes its background jobs ignore Ctrl-C, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def rows(out):
    """Return the rows of `grades.csv` by student."""
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        return {row["student"]: row for row in csv.DictReader(sheet)}


def scores(out):
    return {student: row["score"] for student, row in rows(out).items()}


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
