import bets as right

from grader.testing import misconception


@misconception(of="to_odds", name="odds_against")
def upside_down(probability):
    """Are these the odds for the event, or against it?"""
    return 1 / right.to_odds(probability)


@misconception(of="cost")
def repeats_are_free(items):
    """Is a second cup free?"""
    return right.cost(set(items))


@misconception(of="halves", breaks="halves_overlap")
def same_half_twice(n):
    """Where does each number belong?"""
    return [right.halves(n)[0]] * 2
