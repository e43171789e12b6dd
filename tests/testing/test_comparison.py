"""The comparison decides every score: listed cases, then seeded properties."""

import math
import random
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from grader.testing import assert_matches
from grader.testing.comparison import changed_argument, difference
from grader.testing.numbers import DEFAULT, Tolerance

BIG, HUGE, NAN, INF = math.factorial(20), math.factorial(25), math.nan, math.inf


def matches(actual, expected, tolerance=DEFAULT):
    return difference(actual, expected, tolerance) is None


SAME = [
    (BIG, BIG),
    (float(BIG), BIG),  # this float is exact
    (10**400, 10**400),
    (np.uint64(2**63), 2**63),
    (Fraction(HUGE), HUGE),
    (Decimal(HUGE), HUGE),
    (HUGE + 1, float(HUGE)),  # an expected float has its tolerance
    (2.9999999999, 3),
    ([1, 0.5], [1.0000001, 0.5]),
    ([1.0000001, 0.5], [1, 0.5]),
    (Fraction(1, 3), 1 / 3),
    (1 / 3, Fraction(1, 3)),
    (True, 1),
    (1 + 2j + 1e-9, 1 + 2j),
    (np.array([1j, 2]) * (1 + 1e-9), [1j, 2]),
    (2 + 1e-17j, 2.0),
    ([NAN, INF, 1], [NAN, INF, 1.0]),
    (range(3), [0, 1, 2]),
    ([np.array(1), np.float32(0.5)], np.array([1, 0.5])),
    (deque([0.1 + 0.2, np.ones(2)]), deque([0.3, [1, 1]])),
    ({"a": 0.1 + 0.2}, {"a": 0.3}),
    ({"a": 1, "b": 2}, OrderedDict(b=2, a=1)),
    (frozenset({1}), {1}),
]
DIFFERENT = [
    (BIG + 100, BIG),
    (HUGE + 10**18, HUGE),
    (float(HUGE), HUGE),  # it has lost the last digits
    (float(BIG), BIG + 1),
    (10**400 + 1, 10**400),
    (10**400, 1.0),
    (1.0, 10**400),
    (Fraction(HUGE + 1), HUGE),
    (np.array([BIG + 1]), np.array([BIG], dtype=np.uint64)),
    ([2**63 + 1, -1], [2**63, -1]),  # NumPy would make floats of both
    ([BIG + 1, 5.0], [BIG, 5]),
    ([10**7 + 1, 0.5], [10**7, 0.5]),
    ({"n": BIG + 1}, {"n": BIG}),
    (10.0**7 + 1, 10**7),
    (1 + 2.1j, 1 + 2j),
    (1 - 2j, 1 + 2j),
    (2 + 0.1j, 2.0),
    (1.0, 1 + 1j),
    (NAN, 1),
    ([NAN, 1], [INF, 1]),
    (1e308, INF),
    (Decimal("NaN"), 1),
    (0, [0, 0]),
    ([[1, 2]], [1, 2]),
    ("1", 1),
    (None, 0),
    ([1, 2], deque([1, 2])),
    (deque([1]), deque([1, 2])),
    (OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)),
]


@pytest.mark.parametrize(("actual", "expected"), SAME)
def test_harmless_differences_pass(actual, expected):
    assert matches(actual, expected)


@pytest.mark.parametrize(("actual", "expected"), DIFFERENT)
def test_wrong_answers_fail(actual, expected):
    with pytest.raises(AssertionError, match="The function returned"):
        assert_matches(actual, expected)


def any_form(rng, cells):
    """Return the numbers as a list, a tuple or an array, without rounding them."""
    fits = all(type(cell) is int and abs(cell) < 2**63 for cell in cells)
    exact = fits or not any(type(cell) is int for cell in cells)
    return rng.choice([list, tuple, lambda c: np.array(c, dtype=None if exact else object)])(cells)


def test_integers_of_any_size_match_only_when_equal():
    rng = random.Random(1)
    for _ in range(1000):
        bits = rng.choice([3, 30, 53, 54, 63, 64, 65, 200, 2000])
        right = [rng.choice([-1, 1]) * rng.getrandbits(bits) for _ in range(rng.randint(1, 4))]
        wrong = right.copy()
        wrong[rng.randrange(len(wrong))] += rng.choice([-1, 1, 100])
        tolerance = rng.choice([DEFAULT, Tolerance(0.5, 1000)])
        assert matches(any_form(rng, right), any_form(rng, right), tolerance)
        assert not matches(any_form(rng, wrong), any_form(rng, right), tolerance)


def test_real_and_complex_numbers_match_within_the_tolerance_and_not_beyond():
    rng = random.Random(2)
    for _ in range(1000):
        direction = rng.choice([1, -1, 1j, 0.6 + 0.8j])
        right = rng.choice([1.0, -1.0, 0.8 - 0.6j]) * 10 ** rng.uniform(-15, 15)
        tolerance = Tolerance(10 ** rng.uniform(-9, -1), 10 ** rng.uniform(-14, -1))
        slack = max(tolerance.relative * abs(right), tolerance.absolute)
        other = rng.choice([1.5, 7])  # an integer beside it takes the exact path
        for share, agrees in ((0.9, True), (1.1, False)):
            actual = any_form(rng, [right + share * slack * direction, other])
            assert matches(actual, any_form(rng, [right, other]), tolerance) == agrees


def test_nothing_broadcasts():
    rng = random.Random(3)
    for _ in range(300):
        one, other = ([rng.randint(1, 2) for _ in range(rng.randint(0, 3))] for _ in range(2))
        assert matches(np.zeros(one).tolist(), np.zeros(other)) == (one == other)


def test_any_two_values_give_a_verdict_and_each_matches_itself():
    rng, atoms = random.Random(4), [value for pair in SAME + DIFFERENT for value in pair]

    def any_value(depth=0):
        if depth == 2 or rng.random() < 0.4:
            return rng.choice(atoms)
        items = [any_value(depth + 1) for _ in range(rng.randrange(3))]
        return rng.choice([list, tuple, deque, lambda each: dict(enumerate(each))])(items)

    verdicts = Counter()
    for _ in range(2000):
        one, other = any_value(), any_value()
        assert matches(one, one)
        verdicts[matches(one, other)] += 1
    assert verdicts[False] > 10 * verdicts[True] > 0


def test_reading_a_defaultdict_does_not_count_as_changing_it():
    before = defaultdict(list, a=[1])
    assert not changed_argument((defaultdict(list, a=[1], b=[]),), (before,))
    assert changed_argument((defaultdict(list, a=[1], b=[2]),), (before,))
    assert changed_argument((defaultdict(list, a=[]),), (before,))
