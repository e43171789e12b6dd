from pathlib import Path

import bets
import cases
from gradescope_utils.autograder_utils.decorators import hide_errors, leaderboard, partial_credit, visibility, weight

from grader.testing import assert_matches


@weight(6)
def test_to_odds_generated(matches_reference, rng):
    """Is right for generated probabilities."""
    matches_reference("to_odds", [(p,) for p in rng.uniform(0.01, 0.99, 4)])


@weight(6)
@visibility("after_due_date")
def test_normalise_generated(matches_reference):
    """Is right for generated tables."""
    matches_reference("normalise", cases.table, sizes=(1, 2), repeats=2, rel=1e-6, abs=1e-12)


@weight(4)
@visibility("hidden")
@hide_errors("Wrong on the held-out bill.")
def test_cost_held_out(reference):
    """Adds up the held-out bill."""
    items = Path("held_out.txt").read_text().split()
    assert_matches(bets.cost(items), reference.cost(items))


@partial_credit(8)
def test_cost_share(rng, reference, set_score=None):
    """Earns points for each right bill, so the score depends on the seed."""
    bills = [[["tea", "cake"][i] for i in rng.randint(2, size=rng.randint(1, 4))] for _ in range(32)]
    set_score(sum(bets.cost(bill) == reference.cost(bill) for bill in bills) / 4)


@weight(0)
@visibility("visible")
@leaderboard("Bill", "desc")
def test_cost_leaderboard(rng, set_leaderboard_value=None):
    """Enters a number that depends on the seed."""
    set_leaderboard_value(bets.cost(["tea"]) + int(rng.randint(10**6)))
