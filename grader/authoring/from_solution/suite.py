"""Add hidden tests and practice inputs to a draft, and say how strong they are."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from grader.authoring.drafts import (
    Draft,
    listing,
    scratch_folder,
    show_progress,
    what_went_wrong,
    write_new,
)
from grader.authoring.from_solution.evidence import callees
from grader.authoring.from_solution.inputs import SMALL
from grader.authoring.from_solution.plan import Edge, Plan, plan_for
from grader.course.assignment import reference_submission
from grader.course.loading import load_assignment
from grader.grading.suite import Suite
from grader.processes import ChildFailed, call_in_child
from grader.source import functions_in, reachable
from grader.templating import render
from grader.testing.fair import EMPTY
from grader.testing.switches import NOTHING, SEVERAL, THRESHOLDS, TIES, TOO_FEW, ZERO
from grader.text import counted
from grader.verify.mutants import mutants_of
from grader.verify.survivors import count_survivors

EXAMPLE_POINTS = 0.5  # so that copying the examples' answers earns a twentieth
_SECONDS_FOR_A_FUNCTION = 15
_SECONDS_FOR_MUTANTS = 8
_SEED = "draft"
# For each edge: the end of its test's name, that test's title, and the question for staff.
_EDGES = {
    EMPTY: ("empty", "Handles empty input.", "May the input be empty?"),
    TIES: ("ties", "Breaks ties as the docstring says.", "Who wins a tie?"),
    THRESHOLDS: ("equal", "Is right where two values are just equal.", "Which side gets equality?"),
    ZERO: ("zero", "Is right where a total or a probability is 0.", "What is 0/0 or log 0?"),
    SEVERAL: ("several", "Picks the right one of several.", "Which of several answers is meant?"),
    NOTHING: ("nothing", "Is right where there is nothing to find.", "What if nothing is found?"),
    TOO_FEW: ("few", "Is right where there are too few items.", "What if there are too few items?"),
}


def uses_in(solution: ast.Module, stub: ast.Module, tasks: Sequence[str]) -> dict[str, list[str]]:
    """Return the functions to write that each one calls, itself or through any other."""
    functions = functions_in(solution)
    plain = [task for task in tasks if task in functions and task in functions_in(stub)]
    reached = {}
    for task in plain:
        reached[task] = reachable([task], lambda name: callees(functions[name], functions))
    uses = {}
    for task in plain:
        # A circle is refused.
        used = [other for other in plain if other in reached[task] and task not in reached[other]]
        if used:
            uses[task] = used
    return uses


def plan_tests(draft: Draft, tasks: Sequence[str], classes: Sequence[str]) -> dict[str, Plan]:
    """Return a plan for each function that can have one, and warn of the others."""
    plans = {}
    with scratch_folder() as course:
        write_new(course, draft.files())
        assignment = load_assignment(course, draft.name)
        for number, task in enumerate(tasks, start=1):
            plan: Plan | str = "it is a class"
            if task not in classes:
                show_progress(f"Drafting tests for {task} ({number} of {len(tasks)})")
                try:
                    plan = call_in_child(
                        plan_for,
                        (assignment, task),
                        seconds=_SECONDS_FOR_A_FUNCTION,
                        cwd=assignment.folder,
                    )
                except ChildFailed as failure:
                    plan = f"trying the solution on varied inputs {failure}"
            if isinstance(plan, Plan):
                plans[task] = plan
            else:
                _warn_undrafted(draft, task, plan.replace(f"{course}/", ""))
    return plans


def _warn_undrafted(draft: Draft, task: str, reason: str) -> None:
    draft.warnings.append(
        f"No hidden test was drafted for {task}: {reason}. Write one in test_hidden.py."
    )


def add_tests(
    draft: Draft, course: Path, module: str, plans: Mapping[str, Plan], points: float
) -> None:
    """Write the files. Each function is worth `points`, with its example."""
    taken = {module, *(name.removesuffix(".py") for name in [*draft.public, *draft.secret])}
    cases = "drawn_cases" if "cases" in taken else "cases"
    values = {
        "module": module,
        "cases": cases,
        "plans": list(plans.values()),
        "weights": {name: _weights(plan, points) for name, plan in plans.items()},
        "edges": _EDGES,
        "small": SMALL,
    }
    files = {"cases": cases, "test_hidden": "test_hidden", "practice": "practice"}
    for template, name in (files | {"misconceptions": "misconceptions"}).items():
        text = render(f"authoring/from_solution/{template}.py.j2", course, **values)
        draft.secret[f"{name}.py"] = _without_unused_imports(text)
    draft.decisions.append(
        f"test_hidden.py compares {listing(plans)} with your solution, on inputs that {cases}.py "
        "draws. Read that file: it must draw only what your docstrings allow."
    )
    for plan in plans.values():
        for note in plan.notes:
            draft.warnings.append(f"In {plan.name}, {note}.")
        draft.questions += _questions(plan)
    free = [name for name, plan in plans.items() if plan.may_change_arguments and not plan.in_place]
    if free:
        draft.decisions.append(
            f"{listing(free)} may change an argument, since no docstring forbids it."
        )


def _weights(plan: Plan, points: float) -> list[float]:
    """Return those of the ordinary tests. Each edge that is settled has 1 point."""
    left = points - EXAMPLE_POINTS - bool(plan.refusals)
    left -= sum(bool(edge.settled_by) for edge in plan.edges)
    count = len(plan.sizes)
    if plan.chance:
        count = bool(plan.chance.properties) + bool(plan.chance.reseeded) + plan.chance.has_average
    each = left // count
    return [left - each * (count - 1)] + [each] * (count - 1)


def _questions(plan: Plan) -> Iterator[str]:
    for edge in plan.edges:
        if not edge.settled_by:
            yield _question(plan.name, edge)


def _question(function: str, edge: Edge) -> str:
    ending, _, question = _EDGES[edge.name]
    return f"off_test_{function}_{ending}: {question} Your {edge.shown}."


def _without_unused_imports(text: str) -> str:
    """The templates import all that any test might need, a name to a line."""
    tree = ast.parse(text)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    lines = text.split("\n")
    for node in reversed(tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [name for name in node.names if (name.asname or name.name) in used]
            lines[node.lineno - 1 : node.lineno] = [ast.unparse(node)] if node.names else []
    return re.sub(r"\n{3,}(?=import |from )|\n{3,}(?=\n(@|def ))", "\n\n", "\n".join(lines))


def try_out(draft: Draft) -> None:
    """Grade the solution and its mutants, and say what became of them."""
    show_progress("Trying the tests on the solution and its mutants")
    with scratch_folder() as course:
        write_new(course, draft.files())
        assignment = load_assignment(course, draft.name)
        with Suite(assignment, seed=_SEED) as suite:
            result = suite.run(reference_submission(assignment), diagnose=False)
        failed = [test for test in result.tests if test.status != "passed"]
        for test in failed:
            if not test.is_public():
                draft.warnings.append(f"The solution fails {test.id}. {what_went_wrong(test)}")
        mutants = mutants_of(assignment)
        if failed or not mutants:
            return
        tried, survivors = count_survivors(mutants, assignment, _SEED, _SECONDS_FOR_MUTANTS)
    line = f"Of {counted(tried, 'mutant')} (your solution with one slip), {survivors} survive."
    if tried < len(mutants):
        line += f" There was no time for the other {len(mutants) - tried}."
    if survivors:
        line += f" `priorgrade verify {draft.name} --mutate` shows them; some may be no faults."
    draft.decisions.append(line)
