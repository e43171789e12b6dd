"""How values that are not plain data cross the pipe; what both sides do alike.

An instance of a support module's class is copied, and the two copies are kept in step as twins.
Anything else stays where it is, behind a handle.
"""

import abc
import enum
import itertools
import sys
import typing
import weakref
from collections.abc import Callable, Collection, Container, MutableMapping
from typing import Any

from grader.sandbox.handles import (
    SPECIAL_METHODS,
    Handle,
    Origin,
    mirror_class,
    new_handle,
    origin_of,
    special_methods_of,
)
from grader.sandbox.mutables import refill
from grader.sandbox.values import Codec
from grader.sandbox.wire import Garbled

_NEUTRAL_BASES: tuple[object, ...] = (object, abc.ABC, typing.Generic)
_MOST_NESTED_TWINS = 20


class LostObject(Exception):
    """A handle outlived the worker that held its object."""


def find_by_name(key: str) -> Any:
    """Return what `module:dotted.name` names among the loaded modules, or None."""
    module, _, path = key.partition(":")
    found: Any = sys.modules.get(module)
    for name in filter(None, path.split(".")):
        found = getattr(found, "__dict__", {}).get(name)
    return found


def name_of(kind: type) -> str | None:
    """Return the `module:name` under which a class can be found again, if there is one."""
    key = f"{kind.__module__}:{kind.__qualname__}"
    return key if find_by_name(key) is kind else None


def package_of(kind: type) -> str:
    """Return the top-level package that defines a class."""
    return str(kind.__module__).partition(".")[0]


class SharedObjects:
    """One side's tables of lent, borrowed and twinned objects. Each side adds its own policy."""

    twin_prefix = ""

    def __init__(self, ask: Callable[..., Any], support: Collection[str]) -> None:
        self.ask, self.support = ask, support
        self.twins: MutableMapping[str, Any] = weakref.WeakValueDictionary()
        self.mirrors: dict[int | str, type] = {}
        self.offered: set[type] = set()  # classes that we passed, not just described or echoed
        self.asking = False  # whether a request is being encoded, rather than a reply
        self._lent: dict[int, Any] = {}
        self._keys: dict[int, int] = {}
        self._borrowed: MutableMapping[int, Handle] = weakref.WeakValueDictionary()
        self._released: list[int | str] = []
        self._twin_keys: dict[int, str] = {}
        self._described: set[int | str] = set()
        self._counter = itertools.count()

    def is_common(self, kind: type) -> bool:
        """Say whether a class is the same on both sides, so that its name is enough."""
        raise NotImplementedError

    def find_common(self, key: str) -> Any:
        """Return the class that the other side named, if it may name it."""
        raise NotImplementedError

    def export_other(self, value: Any, codec: Codec) -> Any:
        """Encode a value that is neither plain, a class, a twin nor an exception."""
        raise NotImplementedError

    def class_key(self, kind: type) -> int | str:
        """Return the key by which the other side will name one of our classes."""
        return self.lend(kind)

    def operators_of(self, module: str, name: str) -> Container[str]:
        """Return which of a borrowed class's operators, such as `__lt__`, may see our values."""
        return SPECIAL_METHODS

    def own(self, key: int | str) -> Any:
        """Return one of our objects, by the key that the other side holds."""
        assert isinstance(key, int)
        return self._lent[key]

    def lend(self, value: Any) -> int:
        """Keep `value` for the other side and return its key."""
        if id(value) not in self._keys:
            self._keys[id(value)] = key = next(self._counter)
            self._lent[key] = value
        return self._keys[id(value)]

    def is_lent(self, value: object) -> bool:
        """Say whether the other side holds a handle to `value`."""
        # Holding an open file must not allow calling its class to open another.
        return id(value) in self._keys and (not isinstance(value, type) or value in self.offered)

    def released_keys(self) -> list[int | str]:
        """Return the keys of the handles dropped since the last call."""
        keys = [key for key in self._released if key not in self._borrowed]
        self._released.clear()
        return keys

    def release(self, keys: list[int]) -> None:
        """Let go of objects that the other side no longer points at."""
        for key in keys:
            if key in self._lent:
                del self._keys[id(self._lent.pop(key))]

    def forget_descriptions(self) -> None:
        """Describe classes anew, because a message that described some was never sent."""
        self._described.clear()

    def export(self, value: Any, codec: Codec) -> Any:
        """Encode a value that is not plain data."""
        if origin := origin_of(value):
            if isinstance(origin.key, int) and origin.released is not self._released:
                raise LostObject
            return ["yours", origin.key]
        kind = type(value)
        if issubclass(kind, type):
            if self.asking:
                self.offered.add(value)
            return self._export_class(value)
        if issubclass(kind, BaseException):
            return self._export_error(value, codec)
        if package_of(kind) in self.support and name_of(kind):
            if isinstance(value, enum.Enum) and value.name in kind.__members__:
                return ["member", name_of(kind), value.name]
            if issubclass(kind, tuple) and hasattr(kind, "_fields"):
                return ["record", name_of(kind), codec.encode_each(value)]
            if self._can_be_twin(kind):
                return self._export_twin(value, codec)
        return self.export_other(value, codec)

    def export_handle(self, value: Any) -> list[Any]:
        """Encode `value` as a handle."""
        return ["handle", self.lend(value), self._describe(type(value))]

    def _export_class(self, kind: type) -> list[Any]:
        if origin := origin_of(kind):
            return ["yours", origin.key]
        if self.is_common(kind) and (key := name_of(kind)):
            return ["common", key]
        return self._describe(kind)

    def _describe(self, kind: type) -> list[Any]:
        key = self.class_key(kind)
        if key in self._described:
            return ["class", key]
        bases = [self._export_class(base) for base in kind.__bases__ if base is not object]
        self._described.add(key)
        return ["class", key, str(kind.__module__), kind.__name__, bases, special_methods_of(kind)]

    def _export_error(self, error: BaseException, codec: Codec) -> list[Any]:
        fields = {name: part for name, part in vars(error).items() if not name.startswith("_")}
        args = error.args
        if isinstance(error, OSError) and error.filename is not None:
            args = (*args, error.filename)
        kind = self._export_class(type(error))
        return ["error", kind, text_of(error), *codec.encode_each((args, fields))]

    def _can_be_twin(self, kind: type) -> bool:
        return all(
            base in _NEUTRAL_BASES
            or (base in (list, dict) and base is not kind)
            or (package_of(base) in self.support and "__slots__" not in vars(base))
            for base in kind.__mro__
        )

    def _export_twin(self, value: Any, codec: Codec) -> list[Any]:
        key = self._twin_keys.get(id(value), "")
        if self.twins.get(key) is not value:
            key = self._pair(f"{self.twin_prefix}{next(self._counter)}", value)
        codec.remember(value)
        if codec.twin_depth == _MOST_NESTED_TWINS:  # a linked list is sent in stretches
            codec.postponed.append(len(codec.mutables) - 1)
            return ["twin", key, name_of(type(value)), None]
        codec.twin_depth += 1
        tree = ["twin", key, name_of(type(value)), codec.encode_contents(value)]
        while codec.twin_depth == 1 and codec.postponed:
            number = codec.postponed.pop()
            tree.append([number, codec.encode_contents(codec.mutables[number])])
        codec.twin_depth -= 1
        return tree

    def _pair(self, key: str, value: Any) -> str:
        self.twins[key], self._twin_keys[id(value)] = value, key
        return key

    def adopt(self, tree: list[Any], codec: Codec) -> Any:
        """Decode what the other side's `export` made."""
        match tree:
            case ["yours", key]:
                return self.own(key)
            case ["common", str(key)]:
                return self.find_common(key)
            case ["member", str(key), str(name)]:
                return self.find_common(key).__members__[name]
            case ["record", str(key), items] if key.split(":")[0].split(".")[0] in self.support:
                return tuple.__new__(self.find_common(key), codec.decode_each(items))
            case ["class", key, *description]:
                if key not in self.mirrors:
                    self.mirrors[key] = self._mirror(key, codec, *description)
                return self.mirrors[key]
            case ["handle", int(key), ["class", *_] as described]:
                kind = self.adopt(described, codec)
                handle = self._borrowed.get(key)
                if handle is None:
                    origin = Origin(key, self.ask, self._released)
                    handle = self._borrowed[key] = new_handle(kind, origin)
                return handle
            case ["twin", str(key), str(name), contents, *postponed]:
                twin = self._adopt_twin(key, self.find_common(name), contents, codec)
                for number, later in postponed:
                    other = codec.mutables[number]
                    if not self._can_be_twin(type(other)):
                        raise Garbled
                    refill(other, codec.decode_contents(other, later))
                return twin
            case ["error", described, str(text), *parts]:
                return _rebuild_error(self.adopt(described, codec), text, *codec.decode_each(parts))
        raise Garbled

    def _mirror(
        self, key: int | str, codec: Codec, module: str, name: str, bases: Any, methods: Any
    ) -> type:
        usable = [
            base
            for base in codec.decode_each(bases)
            if origin_of(base)
            or issubclass(base, BaseException)
            or (self._can_be_twin(base) and not issubclass(base, list | dict))
        ]
        origin = Origin(key, self.ask, self._released)
        return mirror_class(name, usable, methods, origin, self.operators_of(module, name))

    def _adopt_twin(self, key: str, kind: type, contents: Any, codec: Codec) -> Any:
        if not self._can_be_twin(kind):
            raise Garbled
        twin = self.twins.get(key)
        if twin is None:
            base: Any = next(b for b in (list, dict, object) if issubclass(kind, b))
            self._pair(key, twin := base.__new__(kind))
        codec.remember(twin)
        if contents is not None:
            refill(twin, codec.decode_contents(twin, contents))
        return twin


def text_of(error: BaseException) -> str:
    """Return an exception's message, however it behaves."""
    try:
        return str(error)[:10_000]
    except Exception:
        return ""


def _rebuild_error(kind: Any, text: str, args: Any, fields: Any) -> BaseException:
    if not issubclass(kind, BaseException):
        raise Garbled
    if issubclass(kind, KeyboardInterrupt):  # a real one would stop the whole run
        kind = type(kind.__name__, (Exception,), {})
    error: BaseException
    try:
        error = kind(*args) if kind.__module__ == "builtins" else kind.__new__(kind)
    except Exception:
        error = Exception(text)
    if kind.__module__ != "builtins":
        error.args = tuple(args)
    public = {name: part for name, part in fields.items() if not name.startswith("_")}
    vars(error).update(public, _text=text)
    return error
