"""`batch` and `grade` beside gradescope-utils, on one unedited suite of 40 tests.

python -m benchmarks.batch            200 submissions, side by side
python -m benchmarks.batch --scaling  2,000 and 20,000 submissions: time and memory
"""

import argparse
import compileall
import csv
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

import grader
from grader.course.loading import load_assignment
from grader.grading.suite import Suite
from grader.intake.submission import read_submission
from grader.reports.files import write_reports

COURSE = Path(__file__).parent / "batch_course"
JOBS = 2
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}
BUGS = [
    ("return prior[:, None] * likelihood", "return prior * likelihood"),
    ("prior @ likelihood", "likelihood.sum(axis=0)"),
    ("both.sum(axis=0)", "both.sum()"),
    ("argmax(prior[:, None] * likelihood", "argmax(likelihood"),
    ("table.max(axis=0)", "table.max(axis=1)"),
    ("loss @ beliefs", "loss.T @ beliefs"),
    ("(y_true, y_pred), 1", "(y_pred, y_true), 1"),
    ("np.trace(confusion)", "confusion[1, 1]"),
    ("confusion[:, 1].sum()", "confusion[1, :].sum()"),
    ("confusion[1].sum()", "confusion.sum()"),
]
# What a Gradescope container runs for each submission.
PEER = """
import sys, unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
with open("results.json", "w") as results:
    JSONTestRunner(stream=results).run(unittest.defaultTestLoader.discover(sys.argv[1]))
"""


def make_class(folder: Path, size: int) -> list[Path]:
    """Write distinct submissions, of which every third has one to three bugs."""
    reference = (COURSE / "solutions/decisions/decisions.py").read_text(encoding="utf-8")
    generator, students = random.Random(size), []
    for index in range(size):
        code = reference.replace("counts", f"counts_{index}")
        for right, wrong in generator.sample(BUGS, generator.randint(1, 3) * (index % 3 == 0)):
            code = code.replace(right, wrong)
        students.append(folder / f"s{index:05}")
        students[-1].mkdir(parents=True)
        (students[-1] / "decisions.py").write_text(code, encoding="utf-8")
    return students


def ours(command: str, source: Path, out: Path, *options: str) -> list[str]:
    """Return our command line, having removed any earlier results."""
    shutil.rmtree(out, ignore_errors=True)
    places = ["--course", str(COURSE), "--out", str(out), "--require-protection"]
    return [sys.executable, "-m", "grader", command, "decisions", str(source), *places, *options]


def run(command: Sequence[str], folder: Path | None = None) -> None:
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)


def peer(tests: Path, students: list[Path]) -> None:
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(partial(run, [sys.executable, "-c", PEER, str(tests)]), students))


def seconds(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def side_by_side(scratch: Path, size: int, rounds: int) -> None:
    students, out = make_class(scratch / "class", size), scratch / "out"
    tests = Path(shutil.copytree(COURSE / "assignments/decisions/tests", scratch / "tests"))
    for folder in (scratch, Path(grader.__file__).parent):
        compileall.compile_dir(folder, quiet=1)

    cold = [
        (
            seconds(partial(run, ours("grade", student, out))),
            seconds(partial(peer, tests, [student])),
        )
        for student in students[:22]
    ]
    whole = [
        (
            seconds(partial(run, ours("batch", scratch / "class", out, "--jobs", str(JOBS)))),
            seconds(partial(peer, tests, students)),
        )
        for _ in range(rounds)
    ]
    theirs = {s.name: json.loads((s / "results.json").read_bytes())["score"] for s in students}
    if scores_in(out) != theirs:
        sys.exit("The two graders disagree about the scores.")
    wrong = sum(score < 40 for score in theirs.values())
    print(f"{size} submissions, {wrong} wrong, {JOBS} jobs; both graders give the same scores")
    mine, other = map(statistics.median, zip(*whole, strict=True))
    print(
        f"batch  {mine:6.2f} s  gradescope-utils {other:6.2f} s  {other / mine:.2f} times its rate"
    )
    mine, other = map(statistics.median, zip(*cold[1:], strict=True))  # the first fills caches
    print(
        f"grade  {mine:6.2f} s  gradescope-utils {other:6.2f} s  {mine / other:.2f} times its time"
    )
    where_time_goes(scratch, students)


def where_time_goes(scratch: Path, students: list[Path]) -> None:
    """Print each kind of process's CPU time for one submission, once the suite is collected."""
    assignment = load_assignment(COURSE.resolve(), "decisions")
    with Suite(assignment) as suite:

        def grade_all(folders: list[Path]) -> None:
            for folder in folders:
                write_reports(suite.grade(read_submission(folder, assignment)), scratch / "one")

        grade_all(students[:3])
        (host,) = psutil.Process().children()
        server = min(host.children(), key=psutil.Process.create_time)

        def clocks() -> list[float]:
            me, tests, code = (p.cpu_times() for p in (psutil.Process(), host, server))
            return [sum(tests[2:4]), sum(code[2:4]), sum(tests[:2] + code[:2]), sum(me[:2])]

        before = clocks()
        grade_all(students)
        spent = [1000 * (b - a) / len(students) for a, b in zip(before, clocks(), strict=True)]
    print(
        "CPU ms each: runner {:.0f}, worker {:.0f}, forking {:.0f}, reports {:.0f}".format(*spent)
    )


def scores_in(out: Path) -> dict[str, float]:
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        return {row["student"]: float(row["score"]) for row in csv.DictReader(sheet)}


def scaling(scratch: Path, size: int) -> None:
    source, out = scratch / f"class-{size}", scratch / "out"
    make_class(source, size)
    command = ours("batch", source, out, "--jobs", str(JOBS))
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, tree_memory(process))
            time.sleep(0.25)
    elapsed = time.perf_counter() - start
    if process.returncode or len(scores_in(out)) != size:
        sys.exit("batch did not grade every submission.")
    print(
        f"{size:6} submissions  {elapsed:6.1f} s  {1000 * elapsed / size:.1f} ms each  "
        f"peak {peak / 1e6:.0f} MB"
    )


def tree_memory(top: psutil.Process) -> int:
    """Return the memory of a process and all below it, counting shared pages once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                try:
                    total += process.memory_full_info().pss
                except psutil.AccessDenied:  # a protected process tells only the larger figure
                    total += process.memory_info().rss
    return total


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scaling", type=int, nargs="*", metavar="SIZE")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        if options.scaling is None:
            side_by_side(Path(scratch), options.size, options.rounds)
        else:
            for size in options.scaling or (2000, 20000):
                scaling(Path(scratch), size)


if __name__ == "__main__":
    main(sys.argv[1:])
