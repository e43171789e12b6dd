"""Find the two values that a failed test compared."""

import traceback
from typing import Any

from grader.testing.assertions import Mismatch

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
