"""Keep a list, dict, array or table in step for as long as the test and the student both hold it.

Plain data crosses the pipe as a copy. Adopted tests of stateful code expect one object:

    stack.items.append(1)       # changes the test's copy of `items`
    stack.size()                # must see that change

So each side keeps a table of the containers that have crossed, under keys that the worker chooses.
With every request and every reply, a side sends the new contents of those that it has changed, and
the keys of those that it has let go. Each is looked at on every request, so their number and size
are capped.
"""

import itertools
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from grader.sandbox import (
    CONTAINERS,
    DeepSnapshot,
    ProtocolError,
    Request,
    Response,
    Send,
    contents_to_refill,
    is_table,
    refill,
)

_NOTE = "containers"
_MOST_CONTAINERS = 32
_MOST_ITEMS = 5000  # in one container, with each nested one counting as 25
_KINDS = CONTAINERS | {np.ndarray}

# The key of each operand and of the result; the changed containers; the keys that were let go.
_WorkerNote = tuple[list[int | None], dict[int, Any], list[int]]


def _is_shared(kind: type) -> bool:
    return kind in _KINDS or is_table(kind)


class ContainerTable:
    """One side's shared containers."""

    def __init__(self) -> None:
        self.values: dict[int, Any] = {}  # the oldest first
        self._snapshots: dict[int, DeepSnapshot] = {}

    def key_of(self, value: Any) -> int | None:
        """Return the key of this very object, if it has one."""
        return next((key for key, known in self.values.items() if known is value), None)

    def store(self, key: int, value: Any) -> bool:
        """Note what a container holds now. Return False, and forget it, if it is too large."""
        snapshots = DeepSnapshot(value, _MOST_ITEMS)
        if not snapshots.is_whole:
            self.drop([key])
            return False
        self.values[key], self._snapshots[key] = value, snapshots
        return True

    def drop(self, keys: Iterable[int]) -> None:
        """Forget containers."""
        for key in keys:
            self.values.pop(key, None)
            self._snapshots.pop(key, None)

    def drop_unused(self, most: int) -> list[int]:
        """Forget those that only this table holds, then all but the `most` latest. Return them."""
        # Lists and dicts allow no weak references. The two here are the table's and the argument's.
        unused = [key for key in self.values if sys.getrefcount(self.values[key]) <= 2]
        self.drop(unused)
        oldest = list(self.values)[:-most]
        self.drop(oldest)
        return unused + oldest

    def take_changes(self) -> tuple[dict[int, Any], list[int]]:
        """Return the containers that have changed, and the keys of those that grew too large."""
        changed = {k: v for k, v in self.values.items() if self._snapshots[k].differs_from(v)}
        return changed, [key for key, value in changed.items() if not self.store(key, value)]

    def apply_changes(self, changed: Mapping[int, Any]) -> list[int]:
        """Take over the other side's changes. Return the keys of those that grew too large."""
        too_large = []
        for key, new in changed.items():
            if (value := self.values.get(key)) is not None:
                if type(new) is not type(value):
                    raise ProtocolError
                refill(value, contents_to_refill(new))
                if not self.store(key, value):
                    too_large.append(key)
        return too_large


class SharedContainers:
    """The tests' half."""

    worker_module = __name__

    def __init__(self) -> None:
        self.forget_worker()

    def forget_worker(self) -> None:
        self._table = ContainerTable()
        # These two wait until a request gets through.
        self._changed: dict[int, Any] = {}
        self._dropped: list[int] = []
        self._last_result: Any = None

    def around(self, request: Request, send: Send) -> Response:
        table = self._table
        if table.values:
            changed, too_large = table.take_changes()
            self._changed |= changed  # this holds them, so a last change is sent before they go
            # The worker keeps to the cap, but for a while it also counts the latest call's.
            self._dropped += too_large + table.drop_unused(2 * _MOST_CONTAINERS)
        keys = [table.key_of(value) for value in request.values] if table.values else []
        if self._changed or self._dropped or any(key is not None for key in keys):
            request.notes[_NOTE] = (keys, self._changed, self._dropped)
        response = send(request)
        self._changed, self._dropped = {}, []
        # A support copy must live until the next request, which carries `node.next = ...` over.
        self._last_result = None if _is_shared(type(response.value)) else response.value
        if _NOTE in response.notes:
            try:
                self._take_note(response, [*request.values, response.value])
            except (ValueError, msgspec.ValidationError) as error:
                raise ProtocolError from error
        return response

    def _take_note(self, response: Response, values: list[Any]) -> None:
        table = self._table
        keys, changed, dropped = msgspec.convert(response.notes[_NOTE], _WorkerNote)
        self._dropped += table.apply_changes(changed)
        table.drop(dropped)
        for key, value in zip(keys, values, strict=True):
            is_new = key is not None and key not in table.values and _is_shared(type(value))
            if is_new and not table.store(key, value):
                self._dropped.append(key)
        if not response.raised and keys[-1] in table.values:
            response.value = table.values[keys[-1]]


class SharedContainersInWorker:
    """The worker's half."""

    def __init__(self) -> None:
        self._table = ContainerTable()
        self._new_keys = itertools.count()
        self._is_serving = False

    def around(self, request: Request, perform: Send) -> Response:
        """Carry out a request on the shared containers themselves, not on new copies."""
        if self._is_serving:  # a callback has called again, and the tests' half is not asked then
            return perform(request)
        table, dropped = self._table, []
        keys, changed, dropped_by_tests = request.notes.get(_NOTE, ((), {}, ()))
        if table.values:
            dropped += table.apply_changes(changed)
            table.drop(dropped_by_tests)
            # Only now that the last call is over does it show which of its containers were kept.
            dropped += table.drop_unused(_MOST_CONTAINERS)
        if keys:
            pairs = zip(keys, request.values, strict=True)
            request.values = [table.values.get(key, copy) for key, copy in pairs]
        self._is_serving = True
        response = perform(request)
        self._is_serving = False
        values = (*request.values, response.value)
        if table.values or dropped or any(map(_is_shared, map(type, values))):
            changed, too_large = table.take_changes()
            keys = list(map(self._share, values))
            if changed or dropped or any(key is not None for key in keys):
                response.notes[_NOTE] = (keys, changed, dropped + too_large)
        return response

    def _share(self, value: Any) -> int | None:
        if not _is_shared(type(value)):
            return None
        key = self._table.key_of(value)
        if key is None and not self._table.store(key := next(self._new_keys), value):
            return None
        return key


def worker_wrapper(*_: object) -> SharedContainersInWorker:
    """Return the worker's half."""
    return SharedContainersInWorker()
