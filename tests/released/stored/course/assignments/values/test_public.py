import values
from gradescope_utils.autograder_utils.decorators import weight


@weight(5)
def test_describe():
    """Describes a number and a text."""
    assert [values.describe(1), values.describe("a")] == ["int 1 None False", "str a None False"]


@weight(5)
def test_wrap():
    """Wraps a number and a text."""
    assert [values.wrap(1), values.wrap("a")] == [[1], ["a"]]
