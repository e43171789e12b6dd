"""What student code may do with the tests' objects, and what it may hand back."""

import collections.abc
import functools
import importlib
import io
import pickle
import random
import types
from collections.abc import Collection, Container, Mapping
from typing import Any

import numpy as np

from grader.course.python_source import is_standard
from grader.sandbox.launch.packages import dependencies
from grader.sandbox.wire.codec import Codec
from grader.sandbox.wire.exceptions import COMMON_PACKAGES
from grader.sandbox.wire.frames import ProtocolError, Unsendable
from grader.sandbox.wire.library_values import (
    LIBRARY_VALUE,
    decode_library_value,
    encode_library_value,
    library_of,
)
from grader.sandbox.wire.messages import DeleteAttribute, GetAttribute, Request, SetAttribute
from grader.sandbox.wire.names import find_by_name, module_in, package_of
from grader.sandbox.wire.proxies import Ask
from grader.sandbox.wire.references import References
from grader.sandbox.wire.special_methods import ORDERING, SPECIAL_METHODS

# From any of these, attributes lead to the tests' globals.
_NEVER_LENT = (types.ModuleType, types.FrameType, types.CodeType, types.TracebackType)
_WITHOUT_ATTRIBUTES = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
# A copy of these would not share their state with the original.
_STATEFUL = (collections.abc.Iterator, io.IOBase, random.Random)
_HARMLESS_CLASSES = (
    *(bool, int, float, complex, str, bytes, range, object),
    *(list, tuple, dict, set, frozenset),
)
_READABLE_DUNDERS = ("__name__", "__qualname__", "__doc__")


def perform_if_allowed(request: Request, references: References) -> Any:
    """Carry out a worker's request.

    Only what a test has lent can be a target. A copied value has methods too, such as
    `Path.read_text`, and here they would run unconfined.
    """
    target = references.own(request.target)
    if isinstance(target, type) and not references.was_passed(target):
        raise ProtocolError  # holding an open file must not allow calling its class to open another
    if isinstance(request, GetAttribute | SetAttribute | DeleteAttribute):
        _check_attribute(target, request.name, is_read=isinstance(request, GetAttribute))
    return request.perform(target)


def _check_attribute(target: object, name: str, is_read: bool) -> None:
    is_public = not name.startswith("_") or (is_read and name in _READABLE_DUNDERS)
    if not is_public or isinstance(target, _WITHOUT_ATTRIBUTES):
        raise AttributeError(f"'{name}' is private to the tests")
    # A test must get its own `assert_called_with`, or its own count of calls.
    is_mock = any(kind.__module__ == "unittest.mock" for kind in type(target).__mro__)
    if not is_read and (is_mock or callable(getattr(target, name, None))):
        raise AttributeError(f"'{name}' may not be replaced")


class ClientReferences(References):
    """The client's rules for values that are not plain data."""

    def __init__(
        self,
        ask: Ask,
        support: Collection[str],
        packages: Collection[str],
        classes: Mapping[str, Collection[str]],
        most_bytes: int | None = None,
    ) -> None:
        """`classes` gives the methods of each class in the stubs. `most_bytes` fit in a reply."""
        super().__init__(ask, support, key_prefix="t")
        self._packages, self._classes = packages, classes
        self._most_bytes = most_bytes

    def is_common(self, kind: type) -> bool:
        package = package_of(kind)
        return package in self.support or package in self._packages or is_standard(package)

    def find_common(self, key: str) -> Any:
        package = module_in(key).partition(".")[0]
        kind = find_by_name(key)
        if kind is None and package in self.support:
            importlib.import_module(module_in(key))
            kind = find_by_name(key)
        elif kind is None and package in COMMON_PACKAGES:
            kind = Exception
        if not isinstance(kind, type):
            raise ProtocolError
        if package_of(kind) in self.support or kind in _HARMLESS_CLASSES:
            return kind
        if issubclass(kind, BaseException) and package_of(kind) in COMMON_PACKAGES:
            return kind
        return object  # nothing else may be called, or even named, on the student's word

    def trusted_operators(self, module: str, name: str) -> Container[str]:
        package = module.partition(".")[0]
        if package != "numpy" and package in self._packages:
            return SPECIAL_METHODS
        # A `__sub__` that nobody asked for can only be there to pass `abs(x - right) < 1e-9`.
        asked_for = {method for methods in self._classes.values() for method in methods}
        if asked_for & ORDERING:  # functools.total_ordering makes the others
            asked_for |= ORDERING
        return asked_for if name in self._classes else ()

    def encode_instance(self, value: Any, codec: Codec) -> Any:
        kind = type(value)
        if isinstance(value, _NEVER_LENT):
            raise Unsendable(f"is a {kind.__name__}, which student code may not hold")
        library = library_of(kind)
        if (
            library
            and _worker_has(library, tuple(self._packages))
            and (tree := encode_library_value(value, codec, self._most_bytes))
        ):
            return tree
        stateful = isinstance(value, _STATEFUL) or kind.__module__.startswith("numpy.random")
        if self.is_common(kind) and not stateful and not callable(value):
            try:
                return ["pickle", *codec.encode_bytes(pickle.dumps(value))]
            except (pickle.PicklingError, TypeError, AttributeError):
                pass  # then it is lent
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return codec.encode_named_tuple(value)
        if isinstance(value, np.ndarray):  # never lent, since its methods can write files
            return codec.encode(np.asarray(value).tolist())
        return self.encode_lent(value)

    def decode(self, tree: list[Any], codec: Codec) -> Any:
        if tree[0] == LIBRARY_VALUE:
            return decode_library_value(tree, codec)
        return super().decode(tree, codec)


@functools.cache
def _worker_has(library: str, packages: tuple[str, ...]) -> bool:
    """Allowing scikit-learn, for example, brings SciPy along."""
    return library in packages or library in dependencies(set(packages))
