import numpy as np
import prices


def to_odds(probability):
    """Return the odds in favour, for 0 <= probability < 1."""
    raise NotImplementedError


def normalise(table):
    """Return the array with each column divided by its sum."""
    raise NotImplementedError


def cost(items):
    """Return the total price of the named items."""
    raise NotImplementedError


def halves(n):
    """Return two lists that share out range(n), for an even n, in any way."""
    raise NotImplementedError
