"""Keep a list, dict, set or array in step for as long as both the test and the student hold it.

Plain data crosses the pipe as a copy. Adopted tests of stateful code expect one object, as in
`stack.items.append(1)`. The number and size of such values are capped, since each is looked at on
every request.
"""

import itertools
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import numpy as np

from grader.sandbox.mutables import CONTAINERS, has_changed, refill, snapshot
from grader.sandbox.peer import Peer, Reply
from grader.sandbox.wire import Garbled

_MOST_VALUES = 32
_MOST_ITEMS = 5000  # in one value, with each nested container counting as 25
_KINDS = CONTAINERS | {np.ndarray}
_NESTS = _KINDS | {tuple}
_Picture = list[tuple[Any, Any]]  # each container inside a value, with what it held
_Settled = tuple[list[int | None], dict[int, Any], list[int]]


def _picture(root: Any) -> _Picture | None:
    """Return what `_differs` needs, or None if the value is too large. It never holds `root`."""
    picture, waiting, room = [], [root], _MOST_ITEMS
    while waiting:
        value = waiting.pop()
        room -= 25 + (value.size if type(value) is np.ndarray else len(value))
        if room < 0:
            return None
        items = value if type(value) is tuple else snapshot(value)
        if type(value) is not tuple:
            picture.append((None if value is root else value, items))
        if type(value) is not np.ndarray:
            waiting += [item for item in items if type(item) in _NESTS]
    return picture


def _differs(root: Any, picture: _Picture) -> bool:
    for inner, before in picture:
        value = root if inner is None else inner
        if type(value) is np.ndarray:
            if has_changed(value, before):
                return True
        elif len(now := snapshot(value)) != len(before) or not all(map(operator.is_, now, before)):
            return True
    return False


def _inputs(operation: str, payload: Any) -> list[Any]:
    return [*payload[0], *payload[1].values()] if operation == "call" else list(payload)


class _Table:
    """One side's tethered values."""

    def __init__(self) -> None:
        self.values: dict[int, Any] = {}
        self._pictures: dict[int, _Picture | None] = {}

    def key_of(self, value: Any) -> int | None:
        return next((key for key, known in self.values.items() if known is value), None)

    def note(self, key: int, value: Any) -> None:
        self.values[key], self._pictures[key] = value, _picture(value)

    def overwrite(self, changed: Mapping[int, Any], dropped: list[int]) -> None:
        for key, new in changed.items():
            if key in self.values:
                if type(new) is not type(self.values[key]):
                    raise Garbled
                refill(self.values[key], new if type(new) is np.ndarray else snapshot(new))
                self.note(key, self.values[key])
        self.drop(dropped)

    def drop(self, keys: list[int]) -> None:
        for key in keys:
            self.values.pop(key, None)
            self._pictures.pop(key, None)

    def news(self) -> tuple[dict[int, Any], list[int]]:
        """Return the values that have changed, and the keys of those that are let go."""
        # Two references are this table's and the argument's.
        dropped = [key for key in self.values if sys.getrefcount(self.values[key]) <= 2]
        changed = {}
        for key, value in self.values.items():
            picture = self._pictures[key]
            if picture is not None and _differs(value, picture):
                changed[key], self._pictures[key] = value, _picture(value)
        dropped += [key for key, picture in self._pictures.items() if picture is None]
        self.drop(dropped := dropped + list(self.values)[:-_MOST_VALUES])
        return changed, dropped


class Tethers:
    """The tests' side, for one worker."""

    def __init__(self) -> None:
        self._table = _Table()
        self._last_result: Any = None

    def exchange(self, peer: Peer, operation: str, target: Any, payload: Any) -> Reply:
        """Make a request, along with what the test has changed since the last one."""
        keys = [self._table.key_of(value) for value in _inputs(operation, payload)]
        return peer.exchange("tethered", self._table.news(), keys, operation, target, *payload)

    def settle(self, peer: Peer, operation: str, payload: Any, reply: Reply) -> Reply:
        """Take in what the student's code has changed or kept."""
        table, values = self._table, [*_inputs(operation, payload), reply.value]
        # A support object must live until the next request, which carries `node.next = ...` over.
        self._last_result = None if reply.raised or type(reply.value) in _KINDS else reply.value
        if not table.values and not any(type(value) in _KINDS for value in values):
            return reply
        keys, changed, dropped = msgspec.convert(peer.exchange("settle").finish(), _Settled)
        table.overwrite(changed, dropped)
        for key, value in zip(keys, values, strict=True):
            if key is not None and key not in table.values and type(value) in _KINDS:
                table.note(key, value)
        if reply.raised or (key := keys[-1]) is None or key not in table.values:
            return reply
        return reply._replace(value=table.values[key])


class WorkerTethers:
    """The worker's side."""

    def __init__(self, operations: Mapping[str, Callable[..., Any]]) -> None:
        self._operations, self._table, self._keys = operations, _Table(), itertools.count()
        self._recent: list[Any] = []

    def tethered(
        self, news: Any, keys: list[Any], operation: str, target: Any, *payload: Any
    ) -> Any:
        """Carry out a request on the tethered values themselves, not on copies."""
        self._table.overwrite(*news)
        copies = _inputs(operation, payload)
        inputs = [self._table.values.get(k, copy) for k, copy in zip(keys, copies, strict=True)]
        self._recent = [*(value if type(value) in _KINDS else None for value in inputs), None]
        if operation == "call":
            count = len(payload[0])
            inputs = [inputs[:count], dict(zip(payload[1], inputs[count:], strict=True))]
        result = self._operations[operation](target, *inputs)
        self._recent[-1] = result if type(result) in _KINDS else None
        return result

    def settle(self) -> _Settled:
        """Return the key of each input and of the result that is still held, and all changes."""
        keys = [None if value is None else self._tie(value) for value in self._recent]
        self._recent = []
        changed, dropped = self._table.news()
        return [key if key in self._table.values else None for key in keys], changed, dropped

    def _tie(self, value: Any) -> int:
        key = self._table.key_of(value)
        if key is None:
            self._table.note(key := next(self._keys), value)
        return key
