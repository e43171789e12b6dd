"""Send the student to `fit` first, when `predict` depends on it and both are wrong."""

from collections.abc import Mapping, Sequence

from grader.feedback.diagnosis import FailedTest
from grader.feedback.failures import Explainer
from grader.feedback.practice import PracticeTable
from grader.results.model import Diagnosis


def with_causes_among_methods(
    diagnoses: Sequence[Diagnosis],
    explainer: Explainer,
    tables: Mapping[str, PracticeTable],
    failed: Sequence[FailedTest],
) -> list[Diagnosis]:
    """Mark each method that needs another wrong one of its class, and put the causes first."""
    wrong = {
        d.function: name for d in diagnoses if (name := explainer.functions[d.function]).method
    }
    needs = {}
    for function, name in wrong.items():
        definition = explainer.loaded.definitions.get(name)
        used = _building_steps(function, tables, failed).union(
            definition.uses if definition else ()
        )
        others = (
            other for other in wrong if other != function and wrong[other].owner == name.owner
        )
        needs[function] = [other for other in others if wrong[other].method in used]
    traced = []
    for found in diagnoses:
        causes = [f for f in needs.get(found.function, ()) if found.function not in needs[f]]
        # A known mistake agrees on every case, so whatever else is wrong has no part in it.
        if causes and not found.cause and found.kind in ("finding", "unrecognised"):
            hint = (
                f"It needs {causes[0]}, which is not right yet. Fix that first, then check again."
            )
            found = Diagnosis(
                found.function, "caused", hint, cause=causes[0], example=found.example
            )
        traced.append(found)
    return sorted(traced, key=lambda found: bool(found.cause))


def _building_steps(
    function: str, tables: Mapping[str, PracticeTable], failed: Sequence[FailedTest]
) -> set[str]:
    """Return the methods that prepare a method's objects, in the cases that students can see."""
    cases = tables[function].cases if function in tables else []
    names = {name for recipe, *_ in cases for name, _, _ in recipe.steps}
    for test, evidence in failed:
        if test.function == function and test.visibility == "visible" and (call := evidence.call):
            names |= {step.name for step in (*call.earlier, call.step) if step}
    return names
