"""`verify` shows what misconceptions cost, and warns of mistakes that `check` lets pass."""

import pytest

from grader.course.loading import load_assignment
from grader.verify.mutants import mutants_of
from grader.verify.survivors import try_mutants
from tests.commands import priorgrade
from tests.verify.courses import HIDDEN, MISCONCEPTIONS, REFERENCE, and_then, course_with

pytestmark = pytest.mark.slow

MORE_HIDDEN = """
@weight(0.5)
def test_spread_of_nothing():
    assert_matches(spread(np.zeros(0)), 0)

@weight(0.5)
def test_spread_below_zero():
    assert_matches(spread(np.array([-4, -1])), 3)
"""
MORE_MISCONCEPTIONS = '''
@misconception(of="spread")
def needs_a_value(values):
    """What if there are none?"""
    return values.max() - values.min()

@misconception(of="spread")
def signs_dropped(values):
    """Only practice shows this one."""
    return right.spread(values.clip(0))
'''


def test_costs_and_mistakes_that_check_lets_pass(tmp_path):
    reference = REFERENCE.replace("np.min(values)", "np.min(values) if values.size else 0")
    # Undeclared, this call makes share_above pay for a spread that is too large.
    reference = reference.replace("/ len(values)", "/ len(values) + (spread(values[:1] + 1) > 0)")
    changes = {
        "assignments/stats/assignment.yaml": "title: Stats\n",
        "solutions/stats/stats.py": reference,
        "solutions/stats/test_hidden.py": and_then(HIDDEN, MORE_HIDDEN),
        "solutions/stats/misconceptions.py": and_then(MISCONCEPTIONS, MORE_MISCONCEPTIONS),
    }
    course = course_with(tmp_path, changes)
    run = priorgrade("verify", "--strict", "--costs", "--course", course)
    assert run.returncode == 1, run.stderr
    (unseen,) = [line for line in run.stdout.splitlines() if "[unseen]" in line]
    advice = "but `check` shows nothing wrong. Add a case that it gets wrong to a public test"
    assert f"misconceptions.py: needs_a_value loses 0.5 of 9 points, {advice}" in unseen
    assert (
        "  spread has 9 points. Each misconception loses:\n"
        "        9  100%  largest_only, and 2 in share_above\n"
        "      0.5    6%  needs_a_value\n"
        "      0.5    6%  signs_dropped\n"
        "  share_above has 2 points. Each misconception loses:\n"
        "        2  100%  counts_equal\n"
        "  To charge a mistake once, name its function under its callers' `uses`.\n"
    ) in run.stdout

    assignment = load_assignment(course, "stats")
    changes = ("else 1", "+ np.min")  # a public test catches the second
    mutants = [m for m in mutants_of(assignment) if any(change in m.diff for change in changes)]
    assert len(mutants) == 2
    (flaw,) = try_mutants(mutants, assignment, "0").flaws
    assert flaw.message.startswith(f"A mutant loses 0.5 of 9 points, {advice}")
    assert flaw.message.endswith("- np.min(values) if values.size else 1")
