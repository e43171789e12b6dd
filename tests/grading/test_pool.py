"""All jobs and suites share one host and what it has imported, and nothing else."""

import os
import signal
import time
from contextlib import closing

import psutil
import pytest

from grader.course.assignment import Submission, reference_submission
from grader.course.loading import load_assignment
from grader.errors import GraderError, InputError
from grader.grading.pool import SuitePool, SuiteTask
from grader.grading.seats import Seat
from grader.grading.suite import Suite
from grader.sandbox import CAN_FORK
from tests.batch.classes import is_alive
from tests.commands import wait_until
from tests.grading.toy import toy_course

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="without forks, each suite has a new process")

PUBLIC = """
    import builtins, os
    builtins.imports = getattr(builtins, "imports", 0) + 1
    PARENT = os.getppid()

    @weight(1)
    def test_double(rng):
        print(PARENT, builtins.imports, rng.randint(10**9))
        assert toy.double(1) == 2
"""


def printed(suite):
    (test,) = suite.run(reference_submission(suite.assignment)).tests
    assert test.status == "passed"
    return test.output.split()


def test_suites_share_a_host_even_if_one_of_them_crashes(tmp_path):
    toy = load_assignment(toy_course(tmp_path / "a", public=PUBLIC), "toy")
    other = load_assignment(toy_course(tmp_path / "b", public=PUBLIC), "toy")
    crashing = load_assignment(toy_course(tmp_path / "c", public="import os; os._exit(0)"), "toy")
    with SuitePool(1) as pool:
        tasks = [SuiteTask(toy, "1", printed), SuiteTask(other, "2", printed)]
        first, second = pool.results(tasks)
        pool.submit(SuiteTask(crashing, "3", printed))
        pool.submit(SuiteTask(other, "2", printed))
        with pytest.raises(GraderError, match="crashed, hung or was killed"):
            list(pool.results())
        pool.cancel()
        (again,) = pool.results([SuiteTask(toy, "1", printed)])
    assert first[:2] == second[:2] == [first[0], "1"]
    assert first[2] != second[2]
    assert again == first


def test_each_job_has_workers_of_its_own_but_one_python_imports_for_all(tmp_path):
    test = """
    @weight(1)
    def test_double():
        print(*toy.double(1))
    """
    toy = load_assignment(toy_course(tmp_path, public=test), "toy")
    code = b"import os\ndef double(x):\n    return os.getppid(), os.getuid()\n"

    def family(suite):
        (test,) = suite.run(Submission({"toy.py": code})).tests
        server, uid = map(int, test.output.split())
        return server, uid, psutil.Process(server).ppid()

    with SuitePool(2) as pool:
        one, other = pool.results([SuiteTask(toy, "1", family, job) for job in (0, 1)])
    assert one[0] != other[0]
    assert (one[1] != other[1]) == (one[1] != os.getuid())
    assert one[2] == other[2]
    assert not any(map(psutil.pid_exists, (one[0], other[0], one[2])))


@pytest.mark.parametrize("killed", ["host", "first server", "its copy", "suite"])
def test_whichever_process_is_killed_later_submissions_are_graded(tmp_path, killed):
    toy = load_assignment(toy_course(tmp_path, public=PUBLIC), "toy")
    with Suite(toy, seat=Seat()) as suite:
        before = printed(suite)
        host = psutil.Process(int(before[0]))
        server, tests = sorted(host.children(), key=lambda child: child.cmdline() == host.cmdline())
        (copy,) = server.children()
        victims = {"host": host, "first server": server, "its copy": copy, "suite": tests}
        victims[killed].send_signal(signal.SIGKILL)
        wait_until(lambda: not is_alive(victims[killed]))
        first = suite.grade(reference_submission(toy))
        assert first.status == "grader_fault" or first.score == first.max_score
        assert printed(suite)[1:] == before[1:]
        with Suite(toy, seat=Seat()) as another:
            assert printed(another)[1:] == before[1:]


def test_a_suite_that_hangs_is_killed_and_its_neighbour_goes_on(tmp_path):
    limits = "{submission_seconds: 0.05, wall_seconds: 0.01, cpu_seconds: 0.01}"
    asleep = toy_course(tmp_path / "a", public="import time; time.sleep(30)", limits=limits)
    toy = load_assignment(toy_course(tmp_path / "b", public=PUBLIC), "toy")
    with Suite(toy, seat=Seat()) as suite, closing(Seat()) as seat:
        before = printed(suite)
        with pytest.raises(GraderError, match="crashed, hung or was killed"):
            Suite(load_assignment(asleep, "toy"), seat=seat).blank()
        assert printed(suite) == before


def allowing(folder, imports, public):
    settings = {"assignments/toy/assignment.yaml": f"title: Toy\nimports: {imports}\n"}
    return load_assignment(toy_course(folder, public=public, files=settings), "toy")


def test_a_test_is_the_first_to_import_a_package_whatever_came_before(tmp_path):
    public = """
    import sys
    WAS_THERE = "pandas" in sys.modules
    import pandas

    def test_double():
        print(WAS_THERE)
    """
    toy = allowing(tmp_path, "[pandas]", public)
    with SuitePool(1) as pool:
        outputs = list(pool.results([SuiteTask(toy, seed, printed) for seed in "12"]))
    assert outputs == [["False"], ["False"]]


def test_every_job_hears_of_a_missing_package(tmp_path):
    toy = allowing(tmp_path, "[no_such_package]", "import no_such_package")
    with closing(Seat()) as one, closing(Seat()) as other:
        for seat in (one, other):
            with pytest.raises(
                InputError, match="allows 'no_such_package', which is not installed"
            ):
                Suite(toy, seat=seat).blank()


def test_a_fork_that_a_test_leaves_is_ended_with_the_host(tmp_path):
    public = """
    import os, time
    LEFT = os.fork()
    if not LEFT:
        time.sleep(30)
        os._exit(0)

    def test_double():
        print(LEFT)
    """
    with Suite(allowing(tmp_path, "[numpy]", public), seat=Seat()) as suite:
        left = psutil.Process(int(printed(suite)[0]))
    wait_until(lambda: not is_alive(left))
    assert time.time() - left.create_time() < 29  # so it did not end by itself
