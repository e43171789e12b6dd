"""Instances of the course's own classes, such as the `Node` of a support module.

Both sides have that class, and a test must run the course's methods on real objects. So an instance
is copied, and the two copies share a key. Every request carries all copies that are still alive,
and the reply brings back what has changed, as it does for any container. That keeps them in step.

    ["support copy", "t0", "parts:Node", ["value", 1, "next", null]]
"""

import abc
import itertools
import typing
import weakref
from collections.abc import Collection
from typing import Any

from grader.sandbox.wire.changes import refill
from grader.sandbox.wire.codec import Codec
from grader.sandbox.wire.frames import ProtocolError
from grader.sandbox.wire.names import name_of, package_of

_NEUTRAL_BASES: tuple[object, ...] = (object, abc.ABC, typing.Generic)
_MOST_NESTED = 20  # a longer chain, such as a linked list, is sent in stretches


class SupportCopies:
    """One side's copies."""

    def __init__(self, key_prefix: str, support: Collection[str]) -> None:
        """`key_prefix` keeps the keys that this side makes apart from the other side's."""
        self.were_made = False
        self._support = support
        self._new_keys = (f"{key_prefix}{number}" for number in itertools.count())
        self._by_key: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._keys: dict[int, str] = {}  # by the object's id
        self._depth = 0
        self._postponed: list[int] = []  # container numbers whose contents are still to be sent

    def all_alive(self) -> list[Any]:
        """Return the copies that this side still holds."""
        return list(self._by_key.values())

    def can_copy(self, kind: type) -> bool:
        """Say whether an instance's attributes, and its items, are the whole of its state."""
        return all(
            base in _NEUTRAL_BASES
            or (base in (list, dict) and base is not kind)
            or (package_of(base) in self._support and "__slots__" not in vars(base))
            for base in kind.__mro__
        )

    def encode(self, value: Any, codec: Codec) -> list[Any]:
        """Encode an instance, with all that it holds."""
        key = self._keys.get(id(value), "")
        if self._by_key.get(key) is not value:
            key = next(self._new_keys)
            self._register(key, value)
        codec.remember(value)
        tree: list[Any] = ["support copy", key, name_of(type(value))]
        if self._depth == _MOST_NESTED:
            self._postponed.append(len(codec.containers) - 1)
            return [*tree, None]
        if self._depth == 0:
            self._postponed.clear()  # an earlier message may have failed half way
        self._depth += 1
        try:
            tree.append(codec.encode_contents(value))
            while self._depth == 1 and self._postponed:
                number = self._postponed.pop()
                tree.append([number, codec.encode_contents(codec.containers[number])])
        finally:
            self._depth -= 1
        return tree

    def decode(self, key: str, kind: type, contents: Any, postponed: Any, codec: Codec) -> Any:
        """Return this side's copy, made now if there is none, and bring it up to date."""
        if not self.can_copy(kind):
            raise ProtocolError
        value = self._by_key.get(key)
        if value is None:
            base: Any = next(base for base in (list, dict, object) if issubclass(kind, base))
            value = base.__new__(kind)
            self._register(key, value)
        codec.remember(value)
        if contents is not None:
            refill(value, codec.decode_contents(value, contents))
        for number, later_contents in postponed:
            later = codec.containers[number]
            if not self.can_copy(type(later)):
                raise ProtocolError
            refill(later, codec.decode_contents(later, later_contents))
        return value

    def _register(self, key: str, value: Any) -> None:
        self.were_made = True
        self._by_key[key] = value
        self._keys[id(value)] = key
