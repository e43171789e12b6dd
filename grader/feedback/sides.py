"""Find the two values that a failed test compared."""

import traceback
from typing import Any

from grader.sandbox import Call, cells_in
from grader.testing.assertions import Mismatch
from grader.testing.comparison import difference
from grader.testing.numbers import DEFAULT

# What unittest and np.testing call the two sides of a comparison.
_SIDES = {"unittest.case": ("first", "second"), "numpy.testing": ("actual", "desired")}


def unequal_sides(error: BaseException) -> tuple[Any, ...]:
    """Return the two values that `assert_matches`, unittest or np.testing showed to be unequal."""
    if isinstance(error, Mismatch):
        return error.actual, error.expected
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module, values = frame.f_globals.get("__name__", ""), frame.f_locals
        name = frame.f_code.co_name.lower()
        for library, sides in _SIDES.items():
            if module.startswith(library) and name.startswith("assert"):
                asks_for_equal = name.endswith(("equal", "close")) and "not" not in name
                is_shown = getattr(values.get("self"), "longMessage", True)
                has_sides = all(side in values for side in sides)
                found = asks_for_equal and is_shown and has_sides
                return tuple(values[side] for side in sides) if found else ()
    return ()


def is_worked_out(error: BaseException, call: Call, sides: tuple[Any, ...]) -> bool:
    """Say whether neither side is the call's answer, as in `assert len(f(x)) == 3`."""
    if not sides or call.error or call.read or cells_in(call.value) is None:
        return False
    if isinstance(call.value, int) and any(side is call.value for side in sides):
        # Equal small integers are one object, so only the test's source can tell.
        from grader.feedback.judging import computes_with_answer  # few tests need it

        return computes_with_answer(error, call.name.rpartition(".")[2])
    return not any(
        side is call.value
        or (cells_in(side) is not None and not difference(side, call.value, DEFAULT))
        for side in sides
    )
