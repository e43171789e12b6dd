"""Turn plain data into JSON and back, keeping its types and the parts that it shares.

Numbers, text, True, False and None stand for themselves. Anything else is a list that starts with
a tag. Raw bytes go to the frame's blob, and the list says where they start and end:

    (1, [2.5])       ["tuple", 1, ["list", [2.5]]]
    np.ones(2)       ["array", "<f8", [2], 0, 16]
    [7] * 1000       ["numbers", "q", 0, 8000]

Both sides number the containers in the order in which they meet them, through a request and its
reply. A container that is met again travels as `["again", NUMBER]`, so a function that returns its
argument gives the test its own list back.

Nothing here runs code that the sender chose, so a student's bytes are safe to decode. Values that
are not plain data go to `references.py`.
"""

import collections
import datetime
import functools
import math
import pathlib
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, Protocol

import numpy as np

from grader.sandbox.wire.changes import items_of, raw_bytes, refill
from grader.sandbox.wire.flat_values import (
    ARRAY_KINDS,
    JSON_ATOMS,
    LONG_LIST,
    are_decoded,
    as_block,
    checked_shape,
    dtype_name,
    dtype_named,
    is_json,
)
from grader.sandbox.wire.frames import (
    MOST_NESTING,
    MOST_VALUES,
    READ_BYTES,
    Blob,
    ProtocolError,
    Unsendable,
    too_big,
)

_CONTAINERS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(list, set, dict, bytearray),
        *(collections.deque, collections.Counter, collections.OrderedDict),
    )
}
_CONTAINER_TAGS = {kind: tag for tag, kind in _CONTAINERS.items()}

# Immutable types: how to take one apart, and how to build it from the parts.
_IMMUTABLE: dict[type, tuple[Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    tuple: (lambda v: v, lambda *parts: parts),
    frozenset: (lambda v: v, lambda *parts: frozenset(parts)),
    complex: (lambda v: (v.real, v.imag), complex),
    range: (lambda v: (v.start, v.stop, v.step), range),
    slice: (lambda v: (v.start, v.stop, v.step), slice),
    type(...): (lambda v: (), lambda: ...),
    type(NotImplemented): (lambda v: (), lambda: NotImplemented),
    Fraction: (lambda v: (v.numerator, v.denominator), lambda n, d: Fraction(int(n), int(d))),
    Decimal: (lambda v: (str(v),), lambda text: _decimal(text)),
    datetime.date: (lambda v: (v.isoformat(),), datetime.date.fromisoformat),
    datetime.time: (lambda v: (v.isoformat(),), datetime.time.fromisoformat),
    datetime.datetime: (lambda v: (v.isoformat(),), datetime.datetime.fromisoformat),
    datetime.timedelta: (lambda v: (v.days, v.seconds, v.microseconds), datetime.timedelta),
    type(pathlib.Path()): (lambda v: (str(v),), pathlib.Path),
}
_BUILDERS = {kind.__name__: build for kind, (_, build) in _IMMUTABLE.items()}


def _decimal(text: str) -> Decimal:
    value = Decimal(text)
    if abs(value.adjusted()) > 100_000:  # comparing it with a Fraction would never end
        raise ProtocolError
    return value


@functools.cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    if len(fields) > 255:
        raise ProtocolError
    return collections.namedtuple(name, fields, rename=True)


class OtherValues(Protocol):
    """What a side does with values that are not plain data."""

    def encode(self, value: Any, codec: "Codec") -> Any: ...

    def decode(self, tree: list[Any], codec: "Codec") -> Any: ...


class Codec:
    """Encodes or decodes one request, and then does the opposite to its reply."""

    __slots__ = (
        *("_count", "_depth", "_most_bytes", "_numbers", "others"),
        *("blob", "cells", "containers", "has_shared_parts"),
    )

    def __init__(
        self,
        others: OtherValues | None = None,
        most_bytes: int | None = None,
        blob: Blob = b"",
    ) -> None:
        self.others = others
        self.containers: list[Any] = []
        self.cells: dict[int, memoryview] = {}  # where each large array lay in the blob, by its id
        self._numbers: dict[int, int] = {}  # by the container's id
        self.restart(most_bytes, blob)

    def restart(self, most_bytes: int | None, blob: Blob = b"") -> None:
        """Begin to encode a message, or to decode the one that came with `blob`."""
        self.blob: Any = blob
        self.has_shared_parts = False  # whether a decoded value was one met before
        self._most_bytes = most_bytes
        self._depth = self._count = 0

    def remember(self, container: Any) -> Any:
        """Give a container the next number, and return it."""
        self._numbers[id(container)] = len(self.containers)
        self.containers.append(container)
        return container

    def encode(self, value: Any) -> Any:
        """Return `value` as JSON data."""
        kind = type(value)
        if kind is int:
            return value if value.bit_length() < 64 else ["int", hex(value)]
        if kind is float:
            return value if math.isfinite(value) else ["float", repr(value)]
        if kind is str:
            if value.isascii():
                return value
            return ["text", *self.encode_bytes(value.encode(errors="surrogatepass"))]
        if kind in JSON_ATOMS:
            return value
        if id(value) in self._numbers:
            return ["again", self._numbers[id(value)]]
        if kind is np.ndarray and value.dtype.kind in ARRAY_KINDS:
            return ["array", *self._encode_array(self.remember(value))]
        if kind in _IMMUTABLE:
            return [kind.__name__, *self.encode_each(_IMMUTABLE[kind][0](value))]
        if kind is collections.deque and value.maxlen is not None:
            return ["bounded deque", value.maxlen, self.encode_contents(self.remember(value))]
        if kind is list and len(value) >= LONG_LIST and (block := as_block(value)):
            self._count_values(len(self.remember(value)))
            return ["numbers", block.format, *self.encode_bytes(block.cast("B"))]
        if kind in _CONTAINER_TAGS:
            return [_CONTAINER_TAGS[kind], self.encode_contents(self.remember(value))]
        if kind is collections.defaultdict:
            factory = self.encode(value.default_factory)
            return ["defaultdict", factory, self.encode_contents(self.remember(value))]
        if issubclass(kind, np.generic) and value.dtype.kind in ARRAY_KINDS:
            return ["scalar", *self._encode_array(np.asarray(value))]
        if kind is bytes:
            return ["bytes", *self.encode_bytes(value)]
        if kind is np.ndarray and value.dtype.kind == "O":
            return ["object array", value.shape, self.encode_each(value.ravel().tolist())]
        if self.others is None:
            raise Unsendable(f"holds a {kind.__name__}, which is not plain data")
        return self.others.encode(value, self)

    def encode_named_tuple(self, value: Any) -> list[Any]:
        """Encode a named tuple without its class."""
        return ["named tuple", type(value).__name__, value._fields, self.encode_each(value)]

    def encode_each(self, values: Any) -> list[Any]:
        """Encode the items of a collection."""
        self._enter(len(values))
        trees = list(values) if is_json(values) else list(map(self.encode, values))
        self._depth -= 1
        return trees

    def encode_bytes(self, data: Any) -> list[int]:
        """Add to the blob and return where the data starts and ends."""
        start = len(self.blob)
        self._make_room(len(data))
        if not start:
            self.blob = data  # often the only one, and then it need not be copied
        else:
            if type(self.blob) is not bytearray:
                self.blob = bytearray(self.blob)
            self.blob += data
        return [start, len(self.blob)]

    def encode_contents(self, value: Any) -> Any:
        """Encode what a container holds now, for `refill`."""
        if isinstance(value, np.ndarray):
            return self._encode_array(value)
        if isinstance(value, bytearray):
            return self.encode_bytes(bytes(value))
        return self.encode_each(items_of(value))

    def _encode_array(self, array: Any) -> list[Any]:
        self._make_room(array.nbytes)
        return [dtype_name(array.dtype), array.shape, *self.encode_bytes(raw_bytes(array))]

    def _make_room(self, size: int) -> None:
        if self._most_bytes is not None and len(self.blob) + size > self._most_bytes:
            raise too_big(self._most_bytes)

    def _enter(self, size: int) -> None:
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise Unsendable(f"is nested more than {MOST_NESTING} levels deep")
        self._count_values(size)

    def _count_values(self, size: int) -> None:
        self._count += size
        if self._most_bytes is not None and self._count > MOST_VALUES:
            raise Unsendable(f"holds more than the limit of {MOST_VALUES:,} Python values")

    def decode(self, tree: Any) -> Any:
        """Return the value that `tree` stands for. Any exception means that it is not valid."""
        if type(tree) is not list:
            if type(tree) is dict:
                raise ProtocolError
            return tree
        tag = tree[0]
        if tag == "array":
            array = self.remember(self._decode_array(*tree[1:]))
            if array.nbytes >= READ_BYTES:
                self.cells[id(array)] = memoryview(self.blob)[tree[3] : tree[4]]
            return array
        if tag == "scalar":
            return self._decode_array(*tree[1:])[()]
        if tag in _BUILDERS:
            return _BUILDERS[tag](*self.decode_each(tree[1:]))
        if tag in _CONTAINERS:
            value = self.remember(_CONTAINERS[tag]())
            refill(value, self.decode_contents(value, tree[1]))
            return value
        match tree:
            case ["again", int(number)]:
                self.has_shared_parts = True
                return self.containers[number]
            case ["defaultdict", factory, items]:
                value = self.remember(collections.defaultdict(self.decode(factory)))
                refill(value, self.decode_each(items))
                return value
            case ["bounded deque", int(maxlen), items]:
                value = self.remember(collections.deque(maxlen=maxlen))
                refill(value, self.decode_each(items))
                return value
            case ["numbers", "q" | "d" as number_format, start, end]:
                block = memoryview(self.blob)[start:end].cast(number_format)
                self._count_values(len(block))
                return self.remember(block.tolist())
            case ["int", str(digits)]:
                return int(digits, 16)
            case ["float", str(text)]:
                return float(text)
            case ["text", start, end]:
                return str(self.blob[start:end], "utf-8", "surrogatepass")
            case ["bytes", start, end]:
                return bytes(self.blob[start:end])
            case ["object array", shape, items]:
                cells = self.decode_each(items)
                flat = np.fromiter(cells, dtype=object, count=len(cells))
                return flat.reshape(checked_shape(shape))
            case ["named tuple", name, fields, items]:
                return _named_tuple(name, tuple(fields))(*self.decode_each(items))
        if self.others is None:
            raise ProtocolError
        return self.others.decode(tree, self)

    def decode_each(self, trees: Any) -> list[Any]:
        """Decode the items of a collection."""
        if type(trees) not in (list, tuple):
            raise ProtocolError
        self._enter(len(trees))
        values = trees if are_decoded(trees) else [*map(self.decode, trees)]
        self._depth -= 1
        return values

    def decode_contents(self, value: Any, tree: Any) -> Any:
        """Decode what `encode_contents` made of the other side's copy of `value`."""
        if isinstance(value, np.ndarray):
            return self._decode_array(*tree)
        if isinstance(value, bytearray):
            return self.blob[tree[0] : tree[1]]
        return self.decode_each(tree)

    def _decode_array(self, name: str, shape: Any, start: int, end: int) -> Any:
        data = memoryview(self.blob)[start:end]
        if self._most_bytes is not None:  # many arrays could all point at one stretch of the blob
            self._most_bytes -= len(data)
            if self._most_bytes < 0:
                raise ProtocolError
        return np.ndarray(checked_shape(shape), dtype_named(name), data).copy()
