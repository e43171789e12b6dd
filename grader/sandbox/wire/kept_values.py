"""Spare a test that reads `module.TABLE[i]` in a loop a new copy of the table each time.

Both sides keep the container as it last crossed. If neither has changed it since, the test gets the
same copy again. A pandas table is never reused, and is kept only for `client/read_tables.py`.
"""

import sys
from typing import Any

import numpy as np

from grader.sandbox.wire.changes import CONTAINERS
from grader.sandbox.wire.deep_snapshots import DeepSnapshot
from grader.sandbox.wire.frames import MOST_VALUES
from grader.sandbox.wire.library_values import is_table

_KINDS = CONTAINERS | {np.ndarray}
_MOST_KEPT = 8


class KeptValues:
    """One side's latest module values, by `module:name`."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._snapshots: dict[str, DeepSnapshot] = {}
        self._inner_references: dict[str, int] = {}  # when nobody else held any part

    def keep(self, key: str, value: Any) -> None:
        """Note a value that has just crossed, if we could notice any change to it."""
        self._forget(key)
        if (table := is_table(type(value))) or type(value) in _KINDS:
            snapshot = DeepSnapshot(value, 4 * MOST_VALUES)
            if snapshot.is_whole and (snapshot.is_plain or table):
                self._values[key], self._snapshots[key] = value, snapshot
                self._inner_references[key] = snapshot.inner_references()
        if len(self._values) > _MOST_KEPT:
            self._forget(next(iter(self._values)))

    def unchanged(self, key: str) -> Any:
        """Return the kept container if it is as it was, and otherwise None."""
        value = self._values.get(key)
        return None if value is None or self._snapshots[key].differs_from(value) else value

    def reusable(self, key: str) -> Any:
        """Do as `unchanged`, unless a test still holds the copy or a part of it.

        Two reads that are in use together must be two copies, as they are for any other value.
        """
        # Lists and dicts allow no weak references. The two here are ours and the argument's.
        if type(self._values.get(key)) not in _KINDS or sys.getrefcount(self._values[key]) > 2:
            return None
        is_free = self._snapshots[key].inner_references() <= self._inner_references[key]
        return self.unchanged(key) if is_free else None

    def _forget(self, key: str) -> None:
        for table in (self._values, self._snapshots, self._inner_references):
            table.pop(key, None)
