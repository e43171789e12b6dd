from grader.testing import misconception


@misconception(of="describe")
def text_before_type(value, other=None):
    """Which comes first?"""
    return f"{dict(value) if isinstance(value, dict) else value} {type(value).__name__} {getattr(value, 'dtype', None)} {value is other}"


@misconception(of="wrap")
def wrapped_twice(value):
    """How many items should the list hold?"""
    return [value, value]


@misconception(of="wrap")
def taken_for_a_list(value):
    """Is every value a collection?"""
    return list(value)
