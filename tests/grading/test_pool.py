"""A job keeps its host process from one suite to the next, and nothing else."""

import pytest

from grader.course.assignment import reference_submission
from grader.course.loading import load_assignment
from grader.errors import GraderError
from grader.grading.pool import SuitePool, SuiteTask
from grader.sandbox import CAN_FORK
from tests.grading.toy import toy_course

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


@pytest.mark.skipif(not CAN_FORK, reason="without forks, each suite has a new process")
def test_suites_share_a_process_until_one_of_them_crashes(tmp_path):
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
    assert again[0] != first[0] and again[1:] == first[1:]
