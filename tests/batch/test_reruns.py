"""Nothing is lost, and nothing is graded twice."""

import json
import os
import pty
import re
import signal
from contextlib import suppress

import psutil
import pytest

from grader.batch import store
from grader.batch.jobs import fault
from grader.course.digests import suite_digest
from grader.course.loading import load_assignment
from tests.batch import classes
from tests.batch.classes import ODD, RIGHT, SLOW, SQUARES, batch, make_course, rows, scores
from tests.commands import wait_until, write_files

pytestmark = pytest.mark.slow


def test_a_rerun_grades_what_changed_and_lists_who_moved(tmp_path, own_grader):
    out = make_course(tmp_path) / "out"
    write_files(tmp_path / "class", {f"{name}/sums.py": SQUARES for name in ("ada", "bo", "cy")})
    batch(tmp_path, "--jobs", 1, "--release", "after_published", cwd=own_grader)

    write_files(tmp_path, {"class/ada/sums.py": RIGHT, "out/grades.csv": "my notes"})
    make_course(tmp_path, adjustments="students: {bo: {score: 9, reason: Oral exam}}")
    (out / "cy/report.html").unlink()
    said = batch(tmp_path, "--release", "none", cwd=own_grader)
    assert "Graded 1 anew; 2 had not changed." in said
    assert "  ada: 4 -> 10\n  bo: 4 -> 9\n" in said
    assert (out / "changes.csv").read_text(
        "utf-8-sig"
    ) == "student,before,after\nada,4,10\nbo,4,9\n"
    assert "no longer show the after_published tests" in said
    assert "staff set your score" in (out / "bo/report.md").read_text(encoding="utf-8")
    assert (out / "cy/report.html").exists()
    assert [path.read_bytes() for path in out.glob("grades.edited-*.csv")] == [b"my notes"]

    stored = out / store.STORE / "results"
    assert json.loads((stored / "bo.json").read_bytes())["version"] == 1
    write_files(stored, {"bo.json": '{"version": 1, "gra'})
    said = batch(tmp_path, cwd=own_grader)
    assert "Graded 1 anew" in said and "No score has moved" in said
    assert "ada,4,10" in (out / "changes.csv").read_text("utf-8-sig")
    assert "changes.csv is kept from the last run in which" in said and "no longer" not in said

    with (own_grader / "grader/errors.py").open("a", encoding="utf-8") as source:
        source.write("# another grader\n")
    assert "had not changed" not in batch(tmp_path, "--jobs", 1, cwd=own_grader)
    assert scores(out) == {"ada": "10", "bo": "9", "cy": "4"}


def test_the_suite_and_the_seed_count_as_changes_and_adjustments_do_not(tmp_path):
    assignment = load_assignment(make_course(tmp_path), "sums")
    seen = [suite_digest(assignment, seed, False) for seed in "01"]
    for name in ("assignments/sums/data/x.csv", "solutions/sums/sums.py"):
        write_files(tmp_path, {name: "changed"})
        seen.append(suite_digest(assignment, "1", False))
    assert len(set(seen)) == 4
    for name in ("adjustments.yaml", "__pycache__/sums.pyc"):
        write_files(assignment.solutions, {name: "changed"})
    assert suite_digest(assignment, "1", False) == seen[-1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_goes_on(tmp_path, own_grader, stop):
    names = [f"s{index}" for index in range(20)]  # enough to outlast our look on a busy machine
    write_files(make_course(tmp_path) / "class", {f"{name}/sums.py": SLOW for name in names})
    with classes.start_batch(tmp_path, "--jobs", "2", cwd=own_grader) as run:
        wait_until(lambda: any(tmp_path.glob(f"out/{store.STORE}/results/*.json")))
        workers = psutil.Process(run.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == (130 if stop == signal.SIGINT else -stop)
    assert workers and not (tmp_path / "out/grades.csv").exists()
    wait_until(lambda: not any(map(classes.is_alive, workers)))
    assert re.search(r"Graded 1?\d anew", batch(tmp_path, "--jobs", 1, cwd=own_grader))
    assert scores(tmp_path / "out") == dict.fromkeys(names, "10")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, own_grader):
    write_files(make_course(tmp_path) / "class", {"ada/sums.py": RIGHT, "bo/sums.py": ODD})
    full = tmp_path / "out/bo/.report.md.part"
    full.parent.mkdir(parents=True)
    full.symlink_to("/dev/full")
    assert "No space left" in batch(tmp_path, "--jobs", 1, status=2, cwd=own_grader)
    full.unlink(missing_ok=True)
    assert "Graded 1 anew; 1 had not changed" in batch(tmp_path, cwd=own_grader)
    assert scores(tmp_path / "out") == {"ada": "10", "bo": "6"}


def test_two_runs_never_share_a_folder(tmp_path):
    write_files(make_course(tmp_path) / "class", {"ada/sums.py": RIGHT})
    with store.locked(tmp_path / "out"):
        assert "another batch is writing here" in classes.refused(tmp_path)


def test_our_fault_is_no_zero_and_a_broken_test_can_be_forgiven(tmp_path):
    broken = classes.COURSE["solutions/sums/test_hidden.py"].replace("== 6", "== 7")
    gradebook = "Student,ID,Section,Sums (1)\nPoints Possible,,,10\nAda,ada,A,\n"
    files = {"solutions/sums/test_hidden.py": broken, "class/ada/sums.py": RIGHT}
    write_files(make_course(tmp_path), files | {"canvas.csv": gradebook})
    said = batch(tmp_path, "--roster", tmp_path / "canvas.csv", status=2)
    assert "ada (Ada): grader fault." in said and "1 of 1 submissions have no grade" in said
    row = rows(tmp_path / "out")["ada"]
    assert (row["score"], row["raw_score"], row["status"]) == ("", "", "grader_fault")
    assert (tmp_path / "out/canvas-gradebook.csv").read_text(encoding="utf-8") == gradebook

    forgiven = "tests: {test_mean_hidden: {full_credit: true, reason: A typo}}"
    write_files(tmp_path, {"solutions/sums/adjustments.yaml": forgiven})
    assert "Graded 0 anew" in batch(tmp_path, "--roster", tmp_path / "canvas.csv")
    assert "Ada,ada,A,10.00" in (tmp_path / "out/canvas-gradebook.csv").read_text(encoding="utf-8")


def test_an_unforeseen_error_is_a_fault_that_names_it(tmp_path):
    result = fault(load_assignment(make_course(tmp_path), "sums"), KeyError("x"))
    assert result.fault == "The grader failed while it graded this submission (KeyError: 'x')."


def test_a_terminal_gets_a_progress_bar(tmp_path, monkeypatch):
    write_files(make_course(tmp_path) / "class", {"ada/sums.py": RIGHT})
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with classes.start_batch(tmp_path, stderr=terminal) as run:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux says that the terminal has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert run.returncode == 0
    assert b"Grading" in shown and b"1/1" in shown
