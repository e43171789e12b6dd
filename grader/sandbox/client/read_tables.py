"""Carry back what a test does to a table that it read from a student's object.

    survey.answers["age"] += 1      # changes the test's copy of the DataFrame
    survey.mean_age()               # must see that change

So before the next request, a copy that has changed is assigned to the attribute that it came from.
"""

import contextlib
from typing import Any

from grader.sandbox.wire.changes import has_changed, snapshot

_MOST_TABLES = 4  # each is looked at before every request


class ReadTables:
    """The latest tables that one test has read."""

    def __init__(self) -> None:
        self.held: dict[tuple[int, str], tuple[object, Any, Any]] = {}

    def keep(self, owner: object, name: str, table: Any) -> None:
        """Note that `owner.name` gave `table`."""
        self.held[id(owner), name] = (owner, table, snapshot(table))
        if len(self.held) > _MOST_TABLES:
            del self.held[next(iter(self.held))]

    def write_back(self) -> None:
        """Assign each table that the test has changed."""
        held, self.held = self.held, {}  # an assignment is a request too
        for (_, name), (owner, table, before) in held.items():
            if has_changed(table, before):
                with contextlib.suppress(AttributeError):  # a property may give a table of its own
                    setattr(owner, name, table)
                before = snapshot(table)
            held[id(owner), name] = (owner, table, before)
        self.held = held
