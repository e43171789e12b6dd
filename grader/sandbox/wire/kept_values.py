"""Spare a test that reads `module.TABLE[i]` in a loop a new copy of the table each time.

Both sides keep the container as it last crossed. If neither has changed it since, the test gets the
same copy again.
"""

from typing import Any

import numpy as np

from grader.sandbox.wire.changes import CONTAINERS, DeepSnapshot
from grader.sandbox.wire.frames import MOST_VALUES

_KINDS = CONTAINERS | {np.ndarray}
_MOST_KEPT = 8


class KeptValues:
    """One side's latest module values, by `module:name`."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Any, DeepSnapshot]] = {}

    def keep(self, key: str, value: Any) -> None:
        """Note a value that has just crossed, if we could notice any change to it."""
        self._kept.pop(key, None)
        if type(value) in _KINDS:
            snapshot = DeepSnapshot(value, 4 * MOST_VALUES)
            if snapshot.is_whole and snapshot.is_plain:
                self._kept[key] = (value, snapshot)
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]

    def unchanged(self, key: str) -> Any:
        """Return the kept container if it is as it was, and otherwise None."""
        value, snapshot = self._kept.get(key, (None, None))
        return None if snapshot is None or snapshot.differs_from(value) else value
