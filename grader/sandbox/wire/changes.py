"""Look inside containers: notice a change, and repeat it on a copy.

Here a container is anything that crosses as a copy and can be changed in place: a built-in one, an
array, a support copy, or a table (see `library_values.py`).
"""

import operator
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

import numpy as np

from grader.sandbox.wire.frames import MOST_NESTING
from grader.sandbox.wire.library_values import (
    contents_of,
    copy_table,
    is_table,
    refill_table,
)

# The built-in containers that can be changed in place, and cross the pipe as copies.
CONTAINERS = frozenset({list, set, dict, deque, defaultdict, Counter, OrderedDict})
NEVER_CHANGING = frozenset(
    {type(None), bool, int, float, complex, str, bytes, np.float64, np.int64}
)
_LARGE_ARRAY_BYTES = 1 << 16


def items_of(value: Any) -> Any:
    """Return what a container or a support object holds, with keys and values in turn."""
    if type(value) in (list, set, deque):
        return value
    if is_table(type(value)):
        return [value.copy()]  # the table itself would cross as one that was met before
    if _is_support_container(value):
        attributes = items_of(vars(value))
        held = list.copy(value) if isinstance(value, list) else items_of(dict(dict.items(value)))
        return [len(attributes), *attributes, *held]
    mapping = value if isinstance(value, dict) else vars(value)
    return [part for pair in mapping.items() for part in pair]


def _is_support_container(value: Any) -> bool:
    """Say whether `value` is of a support module's class that inherits from list or dict."""
    return type(value).__module__ not in ("builtins", "collections") and isinstance(
        value, list | dict
    )


def _refill_support_container(value: Any, contents: Any) -> None:
    attributes, held = contents[1 : 1 + contents[0]], contents[1 + contents[0] :]
    _refill_mapping(vars(value), attributes, type(value))
    if isinstance(value, list):
        list.__init__(value, held)
    else:
        dict.clear(value)
        dict.update(value, zip(held[::2], held[1::2], strict=True))


def _refill_mapping(mapping: Any, contents: Any, owner: type | None) -> None:
    mapping.clear()
    for key, item in zip(contents[::2], contents[1::2], strict=True):
        # An attribute may not hide a method: tests must run the course's code.
        if owner is None or not callable(getattr(owner, key, None)):
            mapping[key] = item


def refill(value: Any, contents: Any) -> None:
    """Make a container hold `contents`: an array, bytes, or what `items_of` gives."""
    if type(value) is list:
        value[:] = contents
    elif isinstance(value, np.ndarray):
        if value.flags.writeable and value.size == contents.size:
            value[...] = contents.reshape(value.shape)
    elif is_table(type(value)):
        refill_table(value, *contents)
    elif _is_support_container(value):
        _refill_support_container(value, contents)
    elif isinstance(value, deque | bytearray):
        value.clear()
        value.extend(contents)
    elif isinstance(value, set):
        value.clear()
        for item in contents:
            value.add(item)
    elif isinstance(value, dict):
        _refill_mapping(value, contents, None)
    else:
        _refill_mapping(vars(value), contents, type(value))


def contents_to_refill(value: Any) -> Any:
    """Return what `refill` needs to make another container equal to this one."""
    return value if isinstance(value, np.ndarray) else list(items_of(value))


def raw_bytes(array: Any) -> Any:
    """Return an array's cells as bytes. A large array lends its own memory, where it can."""
    if array.nbytes < _LARGE_ARRAY_BYTES or array.dtype.hasobject or not array.flags.c_contiguous:
        return array.tobytes()
    return array.reshape(-1).view(np.uint8).data


def snapshot(value: Any, copied_from: memoryview | None = None) -> Any:
    """Return what `has_changed` needs to know of a container.

    The bytes that a large array was `copied_from` spare another copy.
    """
    if copied_from is not None:
        return value.shape, value.dtype, copied_from
    if isinstance(value, np.ndarray):
        cells = raw_bytes(value)
        return value.shape, value.dtype, cells if type(cells) is bytes else np.array(cells)
    return bytes(value) if isinstance(value, bytearray) else list(_to_compare(value))


def _to_compare(value: Any) -> Any:
    if type(value) is list:
        return value
    return contents_of(value) if is_table(type(value)) else items_of(value)


def has_changed(value: Any, before: Any) -> bool:
    """Say whether `value` itself, rather than something inside it, differs from its snapshot."""
    if isinstance(value, np.ndarray):
        shape, dtype, cells = before
        if value.shape != shape or value.dtype != dtype:
            return True
        now = raw_bytes(value)
        if type(now) is bytes and type(cells) is bytes:
            return now != cells
        return not _are_equal(np.frombuffer(now, np.uint8), np.frombuffer(cells, np.uint8))
    if isinstance(value, bytearray):
        return bool(value != before)
    now = _to_compare(value)
    if len(now) != len(before):
        return True
    return not all(map(operator.is_, now, before)) and not all(map(_is_same, now, before))


def _are_equal(one: Any, other: Any) -> bool:
    """Compare in stretches, since `==` on the whole would need as much memory again."""
    starts = range(0, len(one), 4 * _LARGE_ARRAY_BYTES)
    return all((one[i : i + starts.step] == other[i : i + starts.step]).all() for i in starts)


def _is_same(new: Any, old: Any) -> bool:
    is_atom = type(new) is type(old) and type(new) in (int, float, str, bytes)
    return new is old or (is_atom and new == old)


def plain_copy(value: Any, depth: int = 0) -> Any:
    """Copy arrays, tables and built-in containers with all they hold. Other objects are shared."""
    if type(value) in NEVER_CHANGING or depth >= MOST_NESTING:
        return value
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_make")):
        return tuple.__new__(type(value), [plain_copy(item, depth + 1) for item in value])
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "O":
            return value.copy()
        cells = (plain_copy(cell, depth + 1) for cell in value.flat)
        return np.fromiter(cells, dtype=object, count=value.size).reshape(value.shape)
    if isinstance(value, set | bytearray):
        return value.copy()
    if is_table(type(value)):
        return copy_table(value, lambda cells: plain_copy(cells, depth + 1))
    if type(value) not in CONTAINERS:
        return value
    copy = value.copy()  # keeps a deque's `maxlen` and a defaultdict's factory
    refill(copy, [plain_copy(item, depth + 1) for item in items_of(value)])
    return copy
