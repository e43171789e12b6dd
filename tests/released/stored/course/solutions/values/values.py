def describe(value, other=None):
    """Return the value's type and text, and whether `other` is the same list."""
    return f"{type(value).__name__} {dict(value) if isinstance(value, dict) else value} {getattr(value, 'dtype', None)} {value is other}"


def wrap(value):
    """Return a list that holds the value."""
    return [value]
