"""Settle on one function's generator, by trying drafts of it against the docstring's promises."""

import contextlib
import itertools
import random
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grader.authoring.from_solution.conditions import NAMES, holds, read_promises
from grader.authoring.from_solution.drawing import Drawing
from grader.authoring.from_solution.evidence import Evidence
from grader.authoring.from_solution.generators import (
    function_name,
    generator_source,
    needed_by,
    own_conditions,
)
from grader.authoring.from_solution.promises import Promise
from grader.authoring.from_solution.sizes import Size, Sizes, Works, work_out_sizes
from grader.source import reachable
from grader.testing.draw import by_turns
from grader.testing.fair import Case, NoAnswer, leaves, outcome_of

SMALL = (1, 4)
LARGE = (5, 12)
WITH_EMPTY = (0, 2)
_DRAWS = 400  # of each of those sizes
_ENOUGH = 20  # draws that keep all conditions

MakeCase = Callable[[np.random.RandomState, int, int], Case]


class FairGenerator(NamedTuple):
    """A generator, and the parameters that it does not vary."""

    source: str
    unvaried: list[str]  # since their form cannot be told from examples
    doubts: dict[str, str]  # for each, the promise that a drawn value might break


def fair_generator(evidence: Evidence) -> FairGenerator:
    """Keep each promise by dropping the draws that break it, or else by varying less."""
    evidence = _with_like_examples(evidence)
    stated, unclear, doubts = read_promises(evidence)
    touched = [each.name for promise in unclear for each in promise.touches(evidence)]
    evidence = replace(evidence, unclear=touched)
    with contextlib.nullcontext() if evidence.drops_extra_items else evidence.with_strict_zip():
        sizes = work_out_sizes(evidence, _prober(evidence))
    free = Drawing(evidence, sizes)
    generator_source(free)
    promises = dict(stated)
    conditions = [*own_conditions(free), *promises]
    while True:
        kept = _kept(doubts, free, evidence)
        cases = _sample(generator_source(Drawing(evidence, sizes), kept=kept), evidence)
        needed, too_rare = _needed(conditions, cases, evidence)
        if too_rare not in promises or promises[too_rare] in doubts:
            break
        doubts.append(promises[too_rare])
    drawing = Drawing(evidence, sizes)
    source = generator_source(drawing, needed, kept)
    return FairGenerator(source, drawing.unvaried, kept)


def _with_like_examples(evidence: Evidence) -> Evidence:
    """If one example has numbers where another has texts, no input is to mix the two."""
    kinds = [_kinds_in(example) for example in evidence.examples]
    fullest = max(kinds, key=len)
    is_like = [kind <= fullest for kind in kinds]
    parameters = []
    for parameter in evidence.parameters:
        values = list(itertools.compress(parameter.values, is_like))
        parameters.append(replace(parameter, values=values))
    return replace(evidence, parameters=parameters)


def _kinds_in(case: Case) -> set[tuple[int, bool]]:
    found: set[tuple[int, bool]] = set()
    for place, value in enumerate(case):
        found.update((place, isinstance(leaf, str)) for leaf in leaves(value) if leaf is not None)
    return found


def compiled(source: str, name: str) -> MakeCase:
    """Return the generator of the named function."""
    names: dict[str, Any] = NAMES | {"random": random}
    exec(source, names)
    make_case: MakeCase = names[function_name(name)]
    return make_case


def _kept(doubts: list[Promise], free: Drawing, evidence: Evidence) -> dict[str, str]:
    kept: dict[str, str] = {}
    for doubt in doubts:
        names = [each.name for each in doubt.touches(evidence)]
        for name in reachable(names, lambda name: needed_by(free, name)):
            kept.setdefault(name, doubt.text)
    return kept


def _sample(source: str, evidence: Evidence) -> list[Case]:
    make_case = compiled(source, evidence.name)
    cases = []
    for rng in itertools.islice(by_turns(np.random.RandomState(0)), _DRAWS):
        for sizes in (SMALL, LARGE, WITH_EMPTY):
            with contextlib.suppress(ValueError):
                cases.append(make_case(rng, *sizes))
    return cases


def _needed(conditions: list[str], cases: list[Case], evidence: Evidence) -> tuple[list[str], str]:
    """Return the conditions that some draw breaks, and the first that too few can keep."""
    needed = []
    too_rare = ""
    left = cases
    for code in dict.fromkeys(conditions):
        tried = left if len(left) > _DRAWS else cases  # among a few, a rare breach would hide
        try:
            if not all(_keeps(code, case, evidence) for case in tried):
                left = [case for case in left if _keeps(code, case, evidence)]
                needed.append(code)
        except Exception:  # it is not even defined for what is drawn
            left = []
        if len(left) < _ENOUGH:
            too_rare = too_rare or code
    return needed, too_rare


def _keeps(code: str, case: Case, evidence: Evidence) -> bool:
    try:
        return holds(code, case, evidence)
    except ValueError:  # which drops a case, too
        return False


def _prober(evidence: Evidence) -> Works:
    def works(sizes: Sizes, forced: Mapping[Size, int], largest: Mapping[str, int]) -> float:
        source = generator_source(Drawing(evidence, sizes, forced, largest))
        make_case = compiled(source, evidence.name)
        rng = np.random.RandomState(0)
        answered = 0
        for _ in range(12):
            with contextlib.suppress(NoAnswer, ValueError):
                outcome_of(evidence.function, make_case(rng, *LARGE))
                answered += 1
        return answered / 12

    return works
