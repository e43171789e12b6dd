def describe(value, other=None):
    """Return the value's type and text, and whether `other` is the same list."""
    raise NotImplementedError


def wrap(value):
    """Return a list that holds the value."""
    raise NotImplementedError
