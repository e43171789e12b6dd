"""`batch` and `grade` beside gradescope-utils, on two unedited suites.

python -m benchmarks.batch                    both classes, side by side
python -m benchmarks.batch patients --size 20 one of them, smaller
"""

import argparse
import compileall
import csv
import json
import os
import random
import resource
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
from typing import NamedTuple

import psutil

import grader
from grader.course.loading import load_assignment
from grader.grading.seats import Seat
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
_DECISIONS_BUGS = [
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
_PATIENTS_BUGS = [
    (".median()", ".mean()"),
    ("table.copy()", "table"),
    ('["ill"].mean()', '["ill"].sum()'),
    ("test_size=share", "train_size=share"),
    ("StandardScaler()", "StandardScaler(with_mean=False)"),
    ("LogisticRegression()", "LogisticRegression(C=0.001)"),
    ("chances >= threshold", "chances >= 0.5"),
]
# What a Gradescope container runs for each submission.
PEER = """
import sys, unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
with open("results.json", "w") as results:
    JSONTestRunner(stream=results).run(unittest.defaultTestLoader.discover(sys.argv[1]))
"""
# The least that gives each submission a process: a fork of a warm Python, with the suite in it. It
# confines nothing and writes no report. It prints the seconds that the forks took.
FLOOR = """
import gc, importlib, io, os, sys, time, unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
name, tests, *students = sys.argv[1:]
def grade():
    JSONTestRunner(stream=io.StringIO()).run(unittest.defaultTestLoader.discover(tests))
sys.path.insert(0, students[0])
grade()
gc.freeze()
start = time.perf_counter()
for student in students:
    if not os.fork():
        sys.path.insert(0, student)
        importlib.reload(sys.modules[name])
        grade()
        os._exit(0)
    os.wait()
print(time.perf_counter() - start)
"""


class Workload(NamedTuple):
    name: str  # of the assignment
    size: int
    rounds: int
    bugs: list[tuple[str, str]]


WORKLOADS = {
    "decisions": Workload("decisions", 200, 3, _DECISIONS_BUGS),
    "patients": Workload("patients", 100, 1, _PATIENTS_BUGS),
}


class Cost(NamedTuple):
    """Seconds that a command took. CPU time covers all its processes."""

    wall: float
    cpu: float


def cost_of(action: Callable[[], object]) -> Cost:
    cpu = _children_cpu()
    start = time.perf_counter()
    action()
    return Cost(time.perf_counter() - start, _children_cpu() - cpu)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_of(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def make_class(folder: Path, workload: Workload) -> list[Path]:
    """Write distinct submissions, of which every third has one to three bugs."""
    file = f"{workload.name}.py"
    reference = (COURSE / "solutions" / workload.name / file).read_text(encoding="utf-8")
    generator = random.Random(workload.size)
    students = []
    for index in range(workload.size):
        code = reference.replace("counts", f"counts_{index}") + f"# {index}\n"
        if index % 3 == 0:
            for right, wrong in generator.sample(workload.bugs, generator.randint(1, 3)):
                code = code.replace(right, wrong)
        students.append(folder / f"s{index:05}")
        students[-1].mkdir(parents=True)
        (students[-1] / file).write_text(code, encoding="utf-8")
    return students


def ours(command: str, name: str, source: Path, out: Path, *options: str) -> list[str]:
    """Return our command line, having removed any earlier results."""
    shutil.rmtree(out, ignore_errors=True)
    places = ["--course", str(COURSE), "--out", str(out), "--require-protection"]
    return [sys.executable, "-m", "grader", command, name, str(source), *places, *options]


def run(command: Sequence[str], folder: Path | None = None) -> None:
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)


def peer(tests: Path, students: list[Path]) -> None:
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(partial(run, [sys.executable, "-c", PEER, str(tests)]), students))


def floor(name: str, tests: Path, students: list[Path]) -> float:
    """Return the seconds that the slowest job takes, once it is warm."""

    def job(number: int) -> float:
        command = [sys.executable, "-c", FLOOR, name, tests, *students[number::JOBS]]
        return float(subprocess.check_output(command, env=ENVIRONMENT))

    with ThreadPoolExecutor(JOBS) as pool:
        return max(pool.map(job, range(JOBS)))


def side_by_side(scratch: Path, workload: Workload) -> None:
    name = workload.name
    students = make_class(scratch / "class", workload)
    out = scratch / "out"
    tests = Path(shutil.copytree(COURSE / "assignments" / name / "tests", scratch / "tests"))
    for folder in (scratch, Path(grader.__file__).parent):
        compileall.compile_dir(folder, quiet=1)
    if name == "decisions":
        cold_grade(name, tests, students[:22], out)

    our_costs = []
    their_costs = []
    for _ in range(workload.rounds):
        command = ours("batch", name, scratch / "class", out, "--jobs", str(JOBS))
        our_costs.append(cost_of(partial(run, command)))
        their_costs.append(cost_of(partial(peer, tests, students)))
    theirs = {s.name: json.loads((s / "results.json").read_bytes())["score"] for s in students}
    if scores_in(out) != theirs:
        sys.exit("The two graders disagree about the scores.")
    mine = median_of(our_costs)
    other = median_of(their_costs)
    print(
        f"batch {name}, {workload.size} students: {mine.wall:.2f} s, gradescope-utils "
        f"{other.wall:.2f} s: {other.wall / mine.wall:.2f} times its rate "
        f"({other.cpu / mine.cpu:.2f} by CPU time), with the same scores; "
        f"the floor is {other.wall / floor(name, tests, students):.1f}",
        flush=True,
    )
    where_time_goes(name, scratch, students[:50])


def cold_grade(name: str, tests: Path, students: list[Path], out: Path) -> None:
    our_costs = []
    their_costs = []
    for student in students:
        our_costs.append(cost_of(partial(run, ours("grade", name, student, out))))
        their_costs.append(cost_of(partial(peer, tests, [student])))
    mine = median_of(our_costs[1:])  # the first fills caches
    other = median_of(their_costs[1:])
    print(
        f"one cold grade: {mine.wall:.2f} s, gradescope-utils {other.wall:.2f} s: "
        f"{mine.wall / other.wall:.2f} times its time ({mine.cpu / other.cpu:.2f} by CPU time)",
        flush=True,
    )


def where_time_goes(name: str, scratch: Path, students: list[Path]) -> None:
    """Print each kind of process's CPU time for one submission, once the suite is collected."""
    assignment = load_assignment(COURSE.resolve(), name)
    with Suite(assignment, seat=Seat()) as suite:

        def grade_all(folders: list[Path]) -> None:
            for folder in folders:
                write_reports(suite.grade(read_submission(folder, assignment)), scratch / "one")

        grade_all(students[:3])
        (host,) = psutil.Process().children()
        first_server, tests = sorted(host.children(), key=psutil.Process.create_time)
        (server,) = first_server.children()

        def clocks() -> list[float]:
            running = sum(tests.cpu_times()[:4])
            for runner in tests.children():
                running += sum(runner.cpu_times()[:2])
            code = server.cpu_times()
            return [running, sum(code[2:4]), sum(code[:2]), time.process_time()]

        before = clocks()
        grade_all(students)
        spent = [1000 * (b - a) / len(students) for a, b in zip(before, clocks(), strict=True)]
    parts = "runner {:.0f}, worker {:.0f}, server {:.0f}, command {:.0f}".format(*spent)
    print(f"  CPU ms for one student: {parts}", flush=True)


def scores_in(out: Path) -> dict[str, float]:
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        return {row["student"]: float(row["score"]) for row in csv.DictReader(sheet)}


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
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: both")
    parser.add_argument("--size", type=int)
    parser.add_argument("--rounds", type=int)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or WORKLOADS:
            usual = WORKLOADS[name]
            size = options.size or usual.size
            rounds = options.rounds or usual.rounds
            side_by_side(Path(scratch, name), usual._replace(size=size, rounds=rounds))


if __name__ == "__main__":
    main(sys.argv[1:])
