"""Notice a change anywhere inside a container that is kept from one request to the next."""

import sys
from typing import Any

import numpy as np

from grader.sandbox.wire.changes import CONTAINERS, NEVER_CHANGING, has_changed, snapshot
from grader.sandbox.wire.library_values import is_table

_NESTING = CONTAINERS | {np.ndarray, tuple}


class DeepSnapshot:
    """What a container and all those inside it hold now. It does not keep the outer one alive."""

    def __init__(self, root: Any, most_items: float) -> None:
        self.is_whole = False  # False if there are too many items, each container counting as 25
        self.is_plain = True  # whether the rest are values that never change, such as numbers
        self._parts: list[tuple[Any, Any]] = []
        waiting, seen = [root], set()
        while waiting:
            value = waiting.pop()
            most_items -= 25 + (value.size if hasattr(value, "size") else len(value))
            if most_items < 0:
                return
            if id(value) in seen:
                continue
            seen.add(id(value))
            items = value if type(value) is tuple else snapshot(value)
            if type(value) is not tuple:
                self._parts.append((None if value is root else value, items))
            if type(value) is np.ndarray:
                self.is_plain &= not value.dtype.hasobject
            elif is_table(type(value)):
                self.is_plain = False
            elif not NEVER_CHANGING.issuperset(kinds := set(map(type, items))):
                self.is_plain &= kinds <= NEVER_CHANGING | _NESTING
                waiting += [item for item in items if type(item) in _NESTING]
        self.is_whole = True

    def inner_references(self) -> int:
        """Return a count that grows when someone takes hold of a container inside."""
        return sum(sys.getrefcount(inner) for inner, _ in self._parts if inner is not None)

    def differs_from(self, root: Any) -> bool:
        """Say whether the container, or any inside it, has changed since."""
        for inner, before in self._parts:
            if has_changed(root if inner is None else inner, before):
                return True
        return False
