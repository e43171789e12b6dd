"""Bound a value whose parts are shared, as in `x = [x, x]` repeated a hundred times."""

from collections import deque
from typing import Any

import numpy as np

from grader.sandbox.wire.changes import items_of
from grader.sandbox.wire.frames import MOST_NESTING, MOST_VALUES, Unsendable
from grader.sandbox.wire.library_values import contents_of, library_of


def check_unfolded_size(root: Any) -> None:
    """Refuse a small value that shares its parts so much that walking it would never end."""
    sizes: dict[int, int] = {}

    def size(value: Any, depth: int) -> int:
        if isinstance(value, np.ndarray):
            if value.dtype.kind != "O":
                return 1 + value.size // 64
            parts: Any = value.flat
        elif isinstance(value, dict):
            parts = items_of(value)
        elif isinstance(value, list | tuple | set | frozenset | deque):
            parts = value
        elif library_of(type(value)):
            parts = contents_of(value)
        else:
            return 1 + len(value) // 64 if isinstance(value, str | bytes | bytearray) else 1
        if depth > MOST_NESTING:
            raise Unsendable(f"contains itself, or is nested more than {MOST_NESTING} levels deep")
        if id(value) not in sizes:
            sizes[id(value)] = 1 + sum(size(part, depth + 1) for part in parts)
        return sizes[id(value)]

    if size(root, 0) > 4 * MOST_VALUES:
        raise Unsendable(f"holds more than the limit of {MOST_VALUES:,} Python values")
