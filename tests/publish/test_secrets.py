"""Nothing of this course's own solutions, or of the example's, reaches students."""

import pytest

from grader.authoring.scaffold import draft_example
from grader.course.loading import load_assignment, load_course_config
from grader.publish.bundle import zipped
from grader.publish.handout import handout
from grader.publish.wheel import wheel
from tests.commands import ROOT
from tests.publish.leaks import leaks_among, secret_lines

pytestmark = pytest.mark.slow


def test_the_handout_of_the_whole_unit_holds_no_secret():
    secrets = [*secret_lines(ROOT), load_course_config(ROOT).seed.encode()]
    bundle = handout(load_assignment(ROOT, "decision_theory"))
    assert len(secrets) > 100 and bundle.notes == []
    assert leaks_among(bundle.files, secrets) == []
    planted = {"a.zip": zipped({"b.py": (ROOT / "solutions/risk/risk.py").read_bytes()})}
    assert leaks_among(planted, secrets)


def test_the_carried_grader_lacks_the_solution_of_the_example():
    solution = draft_example("example", None).secret["example.py"]
    answers = [line.strip().encode() for line in solution.splitlines() if "  return " in line]
    assert answers and leaks_among(dict([wheel()]), answers) == []
