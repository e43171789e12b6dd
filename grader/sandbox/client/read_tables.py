"""Carry back what a test does to a table that it read from a student's object.

    survey.answers["age"] += 1      # changes the test's copy of the DataFrame
    survey.mean_age()               # must see that change

So before the next request, a copy that has changed is assigned to the attribute that it came from.
That is left out if the student's code has replaced or changed the table in between.
"""

import contextlib
from typing import Any, NamedTuple

from grader.sandbox.wire.changes import has_changed, snapshot
from grader.sandbox.wire.messages import GetModuleValue
from grader.sandbox.wire.proxies import origin_of

_MOST_TABLES = 4  # each is looked at before every request


class _Read(NamedTuple):
    owner: object
    table: Any
    before: Any  # its snapshot
    is_fresh: bool  # no request has followed, so the attribute is as it was


class ReadTables:
    """The latest tables that one test has read."""

    def __init__(self) -> None:
        self.held: dict[tuple[int, str], _Read] = {}

    def keep(self, owner: object, name: str, table: Any) -> None:
        """Note that `owner.name` gave `table`."""
        self.held[id(owner), name] = _Read(owner, table, snapshot(table), is_fresh=True)
        if len(self.held) > _MOST_TABLES:
            del self.held[next(iter(self.held))]

    def write_back(self) -> None:
        """Assign each table that the test has changed."""
        held, still_held = self.held, {}
        for (number, name), (owner, table, before, is_fresh) in held.items():
            with contextlib.suppress(AttributeError):  # a property may give a table of its own
                if has_changed(table, before):
                    if not (is_fresh or self._is_as_last_time(owner, name)):
                        continue
                    self.held = {}
                    setattr(owner, name, table)
                    before, is_fresh = snapshot(table), True
                if is_fresh:
                    self._is_as_last_time(owner, name)  # so that there is a last time
                still_held[number, name] = _Read(owner, table, before, is_fresh=False)
        self.held = still_held

    def _is_as_last_time(self, owner: object, name: str) -> bool:
        """Ask the worker, since only it can tell the same table from an equal one."""
        origin = origin_of(owner)
        assert origin
        self.held = {}  # or this request would lead here again
        return origin.ask(owner, GetModuleValue(origin.key, name, has_copy=True)) is NotImplemented
