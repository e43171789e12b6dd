"""Which clauses of a docstring restrict the inputs, and which of those are understood."""

import ast
import random

import pytest

from grader.authoring.from_solution.conditions import always_holds, holds, read_promises
from grader.authoring.from_solution.evidence import gather


def evidence_of(text, example):
    source = f'def f(xs, k):\n    """{text}\n\n    >>> f{example}\n    0\n    """\n    return 0\n'
    names = {}
    exec(source, names)
    return gather("f", ast.parse(source), ast.parse(source), names)


EXAMPLE = ([2, 3, 7], 2)


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ("Return the median of a list of odd length.", ([2, 3], 2)),
        ("Merge xs, which is sorted.", ([3, 2], 2)),
        ("Count. The list has no repeats.", ([2, 2], 2)),
        ("Count. We need at least three items.", ([2, 3], 2)),
        ("Count. k may be 0, but is never more than the length of xs.", ([2, 3], 3)),
        ("Count.\n\n    Args:\n        k: An even number.", ([2], 3)),
        ("Count.\n\n    Parameters\n    ---\n    k : int\n        Between 2 and 5.", ([2], 1)),
        ("Count.\n\n    Preconditions:\n        - all(x > 1 for x in xs)", ([1, 2], 2)),
        ("Count. None of the scores recurs.", ([2, 2, 7], 2)),  # as is usual
        ("Count. k is a multiple of 2.", ([2], 3)),
        ("Count, where k is prime.", ([2], 4)),
        ("Count. You may assume that k occurs in xs.", ([3], 2)),
    ],
)
def test_a_promise_becomes_a_condition(text, broken):
    evidence = evidence_of(text, EXAMPLE)
    conditions, _, doubts = read_promises(evidence)
    assert not doubts
    assert not all(holds(each.code, broken, evidence) for each in conditions)


@pytest.mark.parametrize(
    "text",
    [
        "Find k in a rotated list.",
        "Count. xs is a staircase.",
        "Count. Exactly one item is too large.",
        "Count. You may assume that the gaps widen.",
        "Count. Every item exceeds the sum of those before it.",
        "Count. xs comes in multiples of the fare.",
    ],
)
def test_an_unknown_promise_is_doubted(text):
    assert read_promises(evidence_of(text, EXAMPLE)).doubts


@pytest.mark.parametrize(
    "text",
    [
        "Return a sorted list of the distinct items.",
        "Count. xs may be empty, in any order, with no or many repeats.",
        "Count. If no item is k, return 0. Ties go to the first.",
        "Count. xs is not modified, and the result is never negative.",
        "Count. A run is a stretch of equal items.",
        "Count.\n\n    Returns:\n        No more than k, and never 0.",
    ],
)
def test_what_is_no_promise_restricts_nothing(text):
    assert read_promises(evidence_of(text, EXAMPLE)) == ([], [], [])


def test_any_prose_is_read_and_no_condition_excludes_the_example():
    words = "xs k is are a the no not at least most than 2 one , ; . ( ) [ ] < >= : sorted each and"
    words += " assume of in between len(xs) k-1 \\\\ ' * {0} positive same length given where"
    rng = random.Random(0)
    for _ in range(300):
        evidence = evidence_of("Do " + " ".join(rng.choices(words.split(), k=12)), EXAMPLE)
        conditions = read_promises(evidence).conditions
        assert all(always_holds(each.code, evidence) for each in conditions)


@pytest.mark.parametrize(
    "text",
    [
        "Count. Precondition: xs is the response to a query.",
        "Count. Assume that xs has at least one vowel.",
        "Count.\n\n    Precondition: k is positive.\n        is_name(xs) would return True.",
    ],
)
def test_no_text_is_varied_under_a_precondition_that_is_partly_unknown(text):
    assert read_promises(evidence_of(text, ("ab cd", 2))).doubts


def test_a_count_of_spaces_is_no_length():
    evidence = evidence_of("Count. Assume that xs has at least one space.", ("ab cd", 2))
    conditions, _, doubts = read_promises(evidence)
    assert not doubts
    assert not all(holds(each.code, ("abcd", 2), evidence) for each in conditions)
