"""Decide which tests one function gets. This runs the solution, and so runs in a helper process."""

import ast
import itertools
import sys
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from grader.authoring.from_solution.chance import Chance, chance_in
from grader.authoring.from_solution.drawing import literal
from grader.authoring.from_solution.evidence import CannotDraft, Evidence, gather
from grader.authoring.from_solution.generators import is_a_tolerance
from grader.authoring.from_solution.inputs import (
    LARGE,
    SMALL,
    WITH_EMPTY,
    MakeCase,
    compiled,
    fair_generator,
)
from grader.authoring.from_solution.refusals import Refusal, refusals_of
from grader.course.assignment import Assignment
from grader.course.importing import import_with_reference
from grader.course.python_files import parse_file
from grader.errors import InputError
from grader.feedback.formatting import format_value
from grader.testing.comparison import changed_argument
from grader.testing.draw import by_turns
from grader.testing.fair import EMPTY, Case, NoAnswer, Outcome, edges_of, leaves, outcome_of
from grader.testing.switches import NOTHING, ROUNDING, SEVERAL, THRESHOLDS, TIES, TOO_FEW, ZERO
from grader.text import one_line, shortened
from grader.verify.flaws import reference_file, stub_file

_ASKED = (EMPTY, TIES, SEVERAL, THRESHOLDS, ZERO, NOTHING, TOO_FEW)  # unlike ROUNDING
_DRAWS = 100
_SECONDS_FOR_A_CASE = 0.1
_OFTEN = 12  # of the draws. Then `fair_cases` finds one under all but one seed in a billion
_PLAIN = (bool, int, float, complex, str, bytes, Fraction, type(None))
_TOLERANCE = 1e-7  # a spread of 0, by sums of squares, is that far off


class Edge(NamedTuple):
    """A kind of input on which right answers may differ."""

    name: str
    settled_by: str  # "an example", "the docstring", or nothing
    sizes: tuple[int, int] | None  # at which it is drawn often
    cases: list[str]  # as code
    shown: str  # one call, and the solution's answer


@dataclass
class Plan:
    """One function's tests."""

    name: str
    parameters: list[str]
    generator: str
    sizes: list[tuple[int, int]] = field(default_factory=list)  # one ordinary test for each
    allow: list[str] = field(default_factory=list)  # settled edges that ordinary cases have too
    edges: list[Edge] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)  # their arguments, as code
    samples: list[str] = field(default_factory=list)  # drawn calls, for staff to judge
    tolerance: float = _TOLERANCE
    may_change_arguments: bool = False
    in_place: bool = False
    returns: bool = True
    any_order: bool = False
    chance: Chance | None = None
    notes: list[str] = field(default_factory=list)


class _Drawn(NamedTuple):
    case: Case
    outcome: Outcome
    edges: set[str]


def plan_for(job: tuple[Assignment, str]) -> Plan | str:
    """Return the plan for the named function, or why there can be none."""
    assignment, name = job
    (module,) = assignment.modules
    path = reference_file(assignment, module)
    try:
        (reference,) = import_with_reference(assignment, [path])
    except InputError as error:
        return f"the solution cannot be imported ({str(error).partition('. Fix')[0]})"
    sys.path += [str(assignment.solutions), str(assignment.folder)]  # for the examples' imports
    stub = parse_file(stub_file(assignment, module)).tree
    try:
        return _plan(gather(name, stub, parse_file(path).tree, vars(reference)))
    except CannotDraft as reason:
        return str(reason)


def _plan(evidence: Evidence) -> Plan:
    shown = _examples_tried(evidence)
    start = time.process_time()
    edges_of(evidence.function, shown[0].case, shown[0].outcome)
    if time.process_time() - start > _SECONDS_FOR_A_CASE:
        raise CannotDraft("the solution is too slow to be tried on hundreds of inputs")
    generator = fair_generator(evidence)
    plan = Plan(evidence.name, [each.name for each in evidence.parameters], generator.source)
    make_case = compiled(plan.generator, evidence.name)
    drawn = {}
    failures: Counter[str] = Counter()
    for sizes in (SMALL, LARGE, WITH_EMPTY):
        drawn[sizes] = _draw(evidence, make_case, sizes, failures)
    every = [*drawn[SMALL], *drawn[LARGE]]
    if not every:
        reason = failures.most_common(1)[0][0] if failures else "cannot be called"
        raise CannotDraft(f"the solution {reason} on inputs like the examples'")
    is_unvaried = {repr(each.case) for each in every} <= set(map(repr, evidence.examples))
    if is_unvaried and not generator.doubts:
        raise CannotDraft("its examples do not show what other inputs are valid")
    if generator.unvaried:
        plan.notes.append(
            f"`{generator.unvaried[0]}` only takes the examples' values, since they do not show "
            "what others are valid. Draw more"
        )
    if generator.doubts:
        name, promise = next(iter(generator.doubts.items()))
        plan.notes.append(
            f'`{name}` only takes the examples\' values, since others might break "{promise}". '
            "A comment in the generator says how to draw more"
        )
    if failures["runs too long"]:
        plan.notes.append("the solution loops or runs long on some inputs, which are left out")
    _note_effects(plan, evidence, every)
    plan.chance = chance_in(evidence, [each.case for each in drawn[LARGE]])
    if plan.chance:
        plan.allow = [TIES, SEVERAL, THRESHOLDS, ROUNDING, NOTHING, TOO_FEW]
    else:
        _check_one_answer(plan, evidence, every)
        _add_edges(plan, evidence, drawn, shown)
        plan.examples = [literal(each.case) for each in shown if each.edges <= set(plan.allow)]
    for sizes in (SMALL, LARGE):
        if sum(each.edges <= set(plan.allow) for each in drawn[sizes]) >= _OFTEN:
            plan.sizes.append(sizes)
    if not plan.sizes:
        failures.update(f"meets {edge}" for each in every for edge in each.edges)
        reason = failures.most_common(1)[0][0]
        raise CannotDraft(f"the solution {reason} on most inputs like the examples'")
    ordinary = [each for each in every if each.edges <= set(plan.allow)]
    if not is_unvaried and not _answers_vary(ordinary):
        plan.notes.append("every ordinary input has the same answer. Draw others")
    usable = [each.case for each in drawn[plan.sizes[0]] if each.edges <= set(plan.allow)]
    plan.samples = list(dict.fromkeys(_call_of(plan.name, case) for case in usable[:2]))
    plan.refusals = refusals_of(evidence)
    plan.tolerance = _tolerance(evidence)
    return plan


def _examples_tried(evidence: Evidence) -> list[_Drawn]:
    tried = []
    reason = ""
    for case in evidence.examples:
        try:
            outcome = outcome_of(evidence.function, case)
        except NoAnswer as failure:
            reason = str(failure)
            continue
        except TypeError:
            raise CannotDraft("an argument in its example cannot be copied") from None
        for leaf in leaves(outcome.answer):
            if not isinstance(leaf, _PLAIN):
                raise CannotDraft(f"it returns a {type(leaf).__name__}, which is no plain data")
        tried.append(_Drawn(case, outcome, edges_of(evidence.function, case, outcome)))
    if not tried:
        raise CannotDraft(f"the solution {reason} on its example, so give a smaller or plainer one")
    return tried


def _draw(
    evidence: Evidence, make_case: MakeCase, sizes: tuple[int, int], failures: Counter[str]
) -> list[_Drawn]:
    drawn = []
    for rng in itertools.islice(by_turns(np.random.RandomState(0)), _DRAWS):
        try:
            case = make_case(rng, *sizes)
            outcome = outcome_of(evidence.function, case)
        except ValueError:
            continue
        except NoAnswer as failure:
            failures[str(failure)] += 1
            continue
        drawn.append(_Drawn(case, outcome, edges_of(evidence.function, case, outcome)))
    return drawn


def _note_effects(plan: Plan, evidence: Evidence, drawn: list[_Drawn]) -> None:
    """Find whether the arguments must change, may change, or must stay."""
    changes = any(changed_argument(each.outcome.arguments, each.case) for each in drawn)
    plan.returns = any(each.outcome.answer is not None for each in drawn)
    is_meant = evidence.own.says(r"in[- ]place|\b(mutat|modif|updat|remov)")
    plan.in_place = changes and (is_meant or not plan.returns)
    if not plan.returns and not changes:
        raise CannotDraft("it returns nothing and changes no argument")
    can_change = any(isinstance(value, list | dict | set | np.ndarray) for value in drawn[0].case)
    plan.may_change_arguments = can_change and (changes or not evidence.wording.keeps_arguments())


def _check_one_answer(plan: Plan, evidence: Evidence, drawn: list[_Drawn]) -> None:
    """Refuse to compare answers of which many are right, unless they differ only in order."""
    own = evidence.own
    if own.allows_many_answers() and not any(TIES in each.edges for each in drawn):
        raise CannotDraft("its docstring allows several answers")
    if evidence.uses("eigh?|svd|qr"):
        raise CannotDraft("the signs of eigenvectors and the like depend on the method")
    answers = [each.outcome.answer for each in drawn]
    if not all(isinstance(answer, list | tuple | np.ndarray) for answer in answers):
        return
    is_sorted_to_show = any(each.source.startswith("sorted(") for each in evidence.shown)
    is_a_set = not own.says("order|sorted") and any(map(_lists_a_set, evidence.nodes))
    plan.any_order = own.allows_any_order() or is_sorted_to_show or is_a_set
    is_nested = any(isinstance(item, list | set | dict) for each in answers for item in each)
    if plan.any_order and is_nested:
        raise CannotDraft("its answer is a nest of lists in no fixed order")


def _lists_a_set(node: ast.AST) -> bool:
    match node:
        case ast.Return(ast.Call(ast.Name("list" | "tuple"), [items])):
            return isinstance(items, ast.SetComp) or "set(" in ast.unparse(items)
    return False


def _add_edges(
    plan: Plan,
    evidence: Evidence,
    drawn: Mapping[tuple[int, int], list[_Drawn]],
    shown: list[_Drawn],
) -> None:
    settled = {}
    for edge in _ASKED:
        is_shown = edge != TIES and any(edge in each.edges for each in shown)  # one tie is no rule
        wording = evidence.wording if edge in (EMPTY, TIES, ZERO) else evidence.own
        if wording.settles(edge):
            settled[edge] = "the docstring"
        elif is_shown and not evidence.own.leaves_open(edge):
            settled[edge] = "an example"
    plan.allow = [edge for edge in settled if edge not in (EMPTY, ZERO)]
    if sum(ZERO in each.edges for each in drawn[LARGE]) > _DRAWS / 2 and ZERO in settled:
        plan.allow.append(ZERO)
    for edge in list(plan.allow):  # an edge that can be avoided costs only its own point
        others = set(plan.allow) - {edge}
        without = [[one for one in drawn[sizes] if one.edges <= others] for sizes in (SMALL, LARGE)]
        if all(len(cases) >= 2 * _OFTEN and _answers_vary(cases) for cases in without):
            plan.allow.remove(edge)
    met = set()
    for edge in _ASKED:
        found = {}
        for sizes, cases in drawn.items():
            found[sizes] = [each for each in cases if each.edges - {*plan.allow} <= {edge}]
            found[sizes] = [each for each in found[sizes] if edge in each.edges]
        sizes = max(found, key=lambda sizes: len(found[sizes]))
        if not found[sizes]:
            continue
        met.add(edge)
        codes = {literal(each.case): each for each in found[sizes]}
        shortest = sorted(codes, key=len)[:3]
        first = codes[shortest[0]]
        result = first.outcome.answer if plan.returns else first.outcome.arguments[0]
        call = f"{_call_of(plan.name, first.case)} gives {_briefly(result)}"
        is_often = len(found[sizes]) >= _OFTEN
        plan.edges.append(
            Edge(edge, settled.get(edge, ""), sizes if is_often else None, shortest, call)
        )
    plan.allow = [edge for edge in plan.allow if edge in met]


def _answers_vary(drawn: list[_Drawn]) -> bool:
    outcomes = [each.outcome for each in drawn]
    return len({repr(each if each.answer is None else each.answer) for each in outcomes}) > 1


def _call_of(name: str, case: Case) -> str:
    return f"{name}({', '.join(map(_briefly, case))})"


def _briefly(value: object) -> str:
    return shortened(one_line(format_value(value, 3)), 50)


def _tolerance(evidence: Evidence) -> float:
    """A method that stops at a tolerance may stop anywhere near it."""
    tolerance = max(_TOLERANCE, 2 * evidence.own.tolerance())
    for parameter in evidence.parameters:
        if is_a_tolerance(parameter):
            tolerance = max(tolerance, 10 * max(parameter.values))
    return tolerance
