"""Which mistake comes first, and how one that several functions share is told."""

from grader.reports.outline import student_outline
from grader.results import model
from grader.results.model import Diagnosis, Result


def report(losses, diagnoses, hidden=()):
    tests = [model.TestResult(name, name, name, "visible", lost) for name, lost in losses.items()]
    tests += [model.TestResult(f"{name}!", name, name, "hidden", 99) for name in hidden]
    return student_outline(Result(assignment="a", title="A", tests=tests, diagnoses=diagnoses))


def test_a_cause_costs_what_its_callers_lose_and_hidden_tests_do_not_count():
    diagnoses = [Diagnosis(name, "unrecognised", "") for name in ("alone", "callee")]
    diagnoses.append(Diagnosis("caller", "caused", "", cause="callee"))
    found = report({"alone": 4, "callee": 1, "caller": 5}, diagnoses, hidden=["alone"])
    assert [section.name for section in found.to_fix] == ["callee", "caller", "alone"]


def test_a_shared_mistake_costs_its_sum_and_is_told_once():
    diagnoses = [Diagnosis(name, "misconception", f"Why {name}?", "same") for name in "abc"]
    losses = {"a": 2, "b": 2, "c": 2}
    assert report(losses | {"d": 5}, diagnoses).next.name == "a"
    assert [section.hint for section in report(losses | {"d": 7}, diagnoses).to_fix] == [
        "",
        "Why a? The same mistake is in b and c.",
        "The same mistake as in a.",
        "The same mistake as in a.",
    ]
