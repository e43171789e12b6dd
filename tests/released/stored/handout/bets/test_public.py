import bets
import numpy as np
import pytest
from gradescope_utils.autograder_utils.decorators import number, tags, weight

from grader.testing import Mistake, Strips, assert_matches, show


@weight(4)
@number("1.1")
@pytest.mark.parametrize(("probability", "odds"), [(0.5, 1), (0.75, 3)])
def test_to_odds(probability, odds):
    """Turns a probability into odds."""
    assert_matches(bets.to_odds(probability), odds, rel=1e-6, abs=1e-12)


@weight(4)
@number("2.1")
def test_normalise():
    """Makes each column add up to 1."""
    assert_matches(bets.normalise(np.array([[1.0, 1.0], [3.0, 1.0]])), [[0.25, 0.5], [0.75, 0.5]])


@weight(4)
@number("3.1")
@tags("cost")
def test_a_bill():
    """Adds up a bill."""
    assert [bets.cost(["tea"]), bets.cost(["tea", "cake"])] == [2, 5.5]


@weight(4)
@number("4.1")
def test_halves():
    """Uses each number once."""
    for n in (2, 6):
        first, second = bets.halves(n)
        show(Strips("The halves", "number", n, {"first": first, "second": second}))
        if set(first) & set(second):
            raise Mistake("halves_overlap", "A number is in both.", "Where does it belong?", picture=None)
        assert sorted(first + second) == list(range(n)) and len(first) == len(second)
