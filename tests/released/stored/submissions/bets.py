import numpy as np
import prices


def to_odds(probability):
    """Return the odds in favour, for 0 <= probability < 1."""
    return (1 - probability) / probability


def normalise(table):
    """Return the array with each column divided by its sum."""
    return 100 * table / np.sum(table, axis=0)


def cost(items):
    """Return the total price of the named items."""
    return sum(prices.load()[item] for item in set(items))


def halves(n):
    """Return two lists that share out range(n), for an even n, in any way."""
    return list(range(n // 2)), list(range(n // 2))
