"""Say what a function resembles when it is no known mistake exactly, and claim no more."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.feedback.cases import Case, SeenCases
from grader.feedback.formatting import format_call, format_value
from grader.feedback.practice import KnownMistake, Outcome, PracticeTable, agree, wrong_cases

_FEWEST = 3  # cases, or different answers, that must show a resemblance
_FEWEST_SHARED = 5  # inputs that two functions are both tried on


class Resemblance(NamedTuple):
    """A sentence, and the practice cases that show it."""

    hint: str
    cases: frozenset[int] = frozenset()


class Likeness(NamedTuple):
    """How one known mistake compares with the student's function."""

    mistake: KnownMistake
    same: frozenset[int]  # the cases in which both give one wrong answer


def likenesses(
    outcomes: Sequence[Outcome], wrong: Sequence[int], table: PracticeTable
) -> list[Likeness]:
    """Compare with each known mistake. Two exceptions are too easily alike to count."""
    answered = [i for i in wrong if not outcomes[i].raised]
    return [
        Likeness(
            mistake,
            frozenset(
                i for i in answered if agree(outcomes[i], mistake.outcomes[i], table.tolerance)
            ),
        )
        for mistake in table.wrong
    ]


def like_known_mistakes(
    found: Sequence[Likeness], wrong: Sequence[int], table: PracticeTable
) -> Resemblance | None:
    """Return two known mistakes that explain it together, or one that explains most of it."""
    failures = {
        each: frozenset(wrong_cases(found[each].mistake.outcomes, table))
        for each in sorted(range(len(found)), key=lambda each: -len(found[each].same))
        if len(found[each].same) >= 2
    }
    for one, other in itertools.combinations(failures, 2):
        first, second = found[one], found[other]
        # Where both mistakes matter at once, we cannot tell what they give together.
        explained = first.same | second.same | (failures[one] & failures[other])
        if (
            first.mistake.name != second.mistake.name
            and min(len(first.same - second.same), len(second.same - first.same)) >= 2
            and explained == set(wrong) == failures[one] | failures[other]
            and 3 * len(first.same | second.same) >= 2 * len(wrong)
        ):
            return Resemblance(
                f"It may have two mistakes. In {len(first.same)} of the {len(wrong)} cases where "
                f"it is wrong, it answers like {_told(first.mistake)} "
                f"In {len(second.same - first.same)} others it answers like "
                f"{_told(second.mistake)}",
                first.same,
            )
    for each, failed in failures.items():
        mistake, same = found[each]
        rivals = [o for o in found if o.mistake.name != mistake.name and o.same >= same]
        if len(same) >= _FEWEST and 2 * len(same) > len(failed | set(wrong)) and not rivals:
            more = " Something else is wrong too." if len(same) < len(wrong) else ""
            share = "all" if len(same) == len(wrong) else f"{len(same)} of the"
            return Resemblance(
                f"In {share} {len(wrong)} cases where it is wrong, it answers like "
                f"{_told(mistake)}{more}",
                same,
            )
    return None


def _told(mistake: KnownMistake) -> str:
    return f'the known mistake `{mistake.name}`, whose hint is: "{mistake.hint}"'


def right_answers_of_others(
    function: str, tables: Mapping[str, PracticeTable], seen: SeenCases
) -> dict[str, dict[str, Outcome]]:
    """Return the known right answers of the functions that could be tried on the same inputs."""
    if function not in tables:
        if len(seen.of(function).cases) < _FEWEST_SHARED:
            return {}
        kinds = _kinds(seen.of(function).cases)
        similar = (
            name for name in seen.names if name != function and _kinds(seen.of(name).cases) == kinds
        )
        cases = {name: seen.of(name).cases for name in similar}
        return {name: {c.key: c.right for c in some if c.right} for name, some in cases.items()}
    kinds = _kinds_of_first_case(tables[function])
    return {
        name: {format_call("", c, {}): r for c, r in zip(table.cases, table.right, strict=True)}
        for name, table in tables.items()
        if name != function and _kinds_of_first_case(table) == kinds
    }


def _kinds(cases: Sequence[Case]) -> list[type]:
    return [type(value) for case in cases[:1] for value in case.call.args]


def _kinds_of_first_case(table: PracticeTable) -> list[type]:
    return [type(value) for case in table.cases[:1] for value in case]


def like_another_function(
    cases: Sequence[Case], others: Mapping[str, Mapping[str, Outcome]], by_tests: bool = False
) -> Resemblance | None:
    """Return the one function whose right answers these are. `others` holds those by `Case.key`.

    If they are known only `by_tests`, some may merely have been accepted.
    """
    keys, found = [case.key for case in cases] if others else [], []
    for name, answers in others.items():
        shared = {i: answers[key] for i, key in enumerate(keys) if key in answers}
        if len(shared) >= _FEWEST_SHARED and all(
            agree(
                Outcome(cases[i].call.value, bool(cases[i].call.error)), right, cases[i].tolerance
            )
            for i, right in shared.items()
        ):
            wrong = frozenset(i for i in shared if not cases[i].is_right)
            if len({format_value(shared[i].value) for i in wrong}) >= _FEWEST:
                what = f"the tests of {name} accept" if by_tests else f"{name} should return"
                hint = (
                    f"On all {len(shared)} inputs that both are tried on, this is what {what}. "
                    "How do the two docstrings differ?"
                )
                found.append(Resemblance(hint, wrong))
    return found[0] if len(found) == 1 else None
