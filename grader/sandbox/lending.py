"""What student code may do with the tests' objects, and what it may hand back."""

import collections.abc
import importlib
import io
import pickle
import random
import types
from collections.abc import Callable, Collection, Container, Mapping
from typing import Any

import numpy as np

from grader.sandbox.handles import SPECIAL_METHODS
from grader.sandbox.imports import is_standard
from grader.sandbox.objects import SharedObjects, find_by_name, package_of
from grader.sandbox.peer import OPERATIONS
from grader.sandbox.values import Codec
from grader.sandbox.wire import Garbled, Unsendable

# From any of these, attributes lead to the tests' globals.
_NEVER_LENT = (types.ModuleType, types.FrameType, types.CodeType, types.TracebackType)
_WITHOUT_ATTRIBUTES = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
# A copy of these would not share their state with the original.
_STATEFUL = (collections.abc.Iterator, io.IOBase, random.Random)
_HARMLESS_CLASSES = (
    *(bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset, range, object),
)
_ORDERING = {"__lt__", "__le__", "__gt__", "__ge__"}
# Exceptions of these packages are the same on both sides. Never unittest's: SkipTest is a verdict.
COMMON_PACKAGES = ("builtins", "copy", "decimal", "json", "queue", "re", "statistics", "numpy")


class LentObjects(SharedObjects):
    """The tests' side of the tables."""

    twin_prefix = "t"

    def __init__(
        self,
        ask: Callable[..., Any],
        support: Collection[str],
        imports: Collection[str],
        classes: Mapping[str, Collection[str]],
    ) -> None:
        super().__init__(ask, support)
        self._imports, self._classes = imports, classes

    def is_common(self, kind: type) -> bool:
        package = package_of(kind)
        return package in self.support or package in self._imports or is_standard(package)

    def find_common(self, key: str) -> Any:
        package = key.partition(":")[0].partition(".")[0]
        kind = find_by_name(key)
        if kind is None and package in (*self.support, *COMMON_PACKAGES):
            kind = _import_class(key) if package in self.support else Exception
        if not isinstance(kind, type):
            raise Garbled
        if package_of(kind) in self.support or kind in _HARMLESS_CLASSES:
            return kind
        if issubclass(kind, BaseException) and package_of(kind) in COMMON_PACKAGES:
            return kind
        return object  # nothing else may be called, or even named, on the student's word

    def operators_of(self, module: str, name: str) -> Container[str]:
        package = module.partition(".")[0]
        if package != "numpy" and package in self._imports:
            return SPECIAL_METHODS
        # A `__sub__` that nobody asked for can only be there to pass `abs(x - right) < 1e-9`.
        asked_for = {method for methods in self._classes.values() for method in methods}
        if asked_for & _ORDERING:  # functools.total_ordering makes the others
            asked_for |= _ORDERING
        return asked_for if name in self._classes else ()

    def export_other(self, value: Any, codec: Codec) -> Any:
        kind = type(value)
        if isinstance(value, _NEVER_LENT):
            raise Unsendable(f"is a {kind.__name__}, which student code may not hold")
        stateful = isinstance(value, _STATEFUL) or kind.__module__.startswith("numpy.random")
        if self.is_common(kind) and not stateful and not callable(value):
            try:
                return ["pickle", *codec.encode_bytes(pickle.dumps(value))]
            except (pickle.PicklingError, TypeError, AttributeError):
                pass
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return codec.encode_named_tuple(value)
        if isinstance(value, np.ndarray):  # its methods can write files
            return codec.encode(np.asarray(value).tolist())
        return self.export_handle(value)


def _import_class(key: str) -> Any:
    importlib.import_module(key.partition(":")[0])
    return find_by_name(key)


def _public(operation: Callable[..., Any]) -> Callable[..., Any]:
    def checked(target: object, name: str, *rest: object) -> Any:
        label = operation is getattr and name in ("__name__", "__qualname__", "__doc__")
        if (name.startswith("_") and not label) or isinstance(target, _WITHOUT_ATTRIBUTES):
            raise AttributeError(f"'{name}' is private to the tests")
        # A test must get its own `assert_called_with`, or its own count of calls.
        is_mock = any(kind.__module__ == "unittest.mock" for kind in type(target).__mro__)
        if operation is not getattr and (is_mock or callable(getattr(target, name, None))):
            raise AttributeError(f"'{name}' may not be replaced")
        return operation(target, name, *rest)

    return checked


def _on_lent_object(objects: LentObjects, operation: Callable[..., Any]) -> Callable[..., Any]:
    def checked(target: object, *rest: object) -> Any:
        # A copied value has methods too, such as Path.read_text, and they would run unconfined.
        if not objects.is_lent(target):
            raise Garbled
        return operation(target, *rest)

    return checked


def allowed_operations(objects: LentObjects) -> dict[str, Callable[..., Any]]:
    """Return the requests that a worker may make."""
    attributes = {name: _public(OPERATIONS[name]) for name in ("getattr", "setattr", "delattr")}
    return {name: _on_lent_object(objects, do) for name, do in (OPERATIONS | attributes).items()}
