"""What a failed test shows about each of its calls."""

import pytest

from grader.feedback.cases import SeenCases
from grader.feedback.failures import Evidence
from grader.results import model
from grader.sandbox import Call


@pytest.mark.parametrize(("compares_own", "judged"), [(False, [True, False]), (True, [])])
def test_a_students_own_answer_is_not_taken_for_the_right_one(compares_own, judged):
    test = model.TestResult(
        id="t", title="t", function="f", visibility="visible", status="failed", max_score=1
    )
    seen, first, last = SeenCases({"f": "f"}), [1.5], [2.5]
    log = seen.new_log(test)
    log.add(Call("f", (1,), value=first))
    log.add(Call("f", (2,), value=last))
    sides = (last, first if compares_own else [1.5])
    seen.add(test, log, Evidence(model.Failure("Differs."), AssertionError(), log.last, sides))
    assert [case.is_right for case in seen.of("f").cases] == judged
    assert seen.of("f").is_complete is not compares_own
