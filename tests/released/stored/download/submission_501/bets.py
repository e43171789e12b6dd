import numpy as np
import prices


def to_odds(probability):
    """Return the odds in favour, for 0 <= probability < 1."""
    return probability / (1 - probability)


def normalise(table):
    """Return the array with each column divided by its sum."""
    return table / np.sum(table, axis=0)


def cost(items):
    """Return the total price of the named items."""
    return sum(prices.load()[item] for item in items)


def halves(n):
    """Return two lists that share out range(n), for an even n, in any way."""
    return list(range(0, n, 2)), list(range(1, n, 2))
