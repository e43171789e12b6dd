"""Seeded properties of the wire format."""

import collections
import contextlib
import datetime
import io
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from grader.sandbox import wire
from grader.sandbox.mutables import has_changed, refill, snapshot
from grader.sandbox.values import Codec

Point = collections.namedtuple("Point", "x y")
HASHABLE = [
    *(None, True, 0, -(10**400), 2**63, 0.1, float("inf"), -0.0, 1j, "", "é\ud800\0", b"\xff"),
    *(Fraction(1, 3), Decimal("1.50"), range(3), datetime.date(2026, 1, 2), Point(1, 2)),
    *(np.float32(0.1), np.int8(-3), np.bool_(True), np.str_("a"), frozenset([1])),
]
DTYPES = ["f8", ">f4", "i2", "u8", "?", "c16", "U3", "S2", "M8[D]", "O"]


def any_value(rng, depth=0):
    def some():
        return [any_value(rng, depth + 1) for _ in range(rng.randrange(4))]

    kind = rng.randrange(9 if depth < 3 else 2)
    if kind == 0:
        return rng.choice(HASHABLE)
    if kind == 1:
        shape = [rng.randrange(4) for _ in range(rng.randrange(4))]
        return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(rng.choice(DTYPES)).T
    if kind < 5:
        return (list, tuple, collections.deque)[kind - 2](some())
    pairs = {rng.choice(HASHABLE[:12]): value for value in some()}
    makers = (dict, collections.OrderedDict, lambda d: set(list(d)[:1]), lambda _: bytearray(b"a"))
    return makers[kind - 5](pairs)


def frame_of(value):
    codec = Codec()
    return wire.pack([codec.encode(value)], codec.blob)


def value_of(frame, most_bytes=1 << 20):
    (tree,), blob = wire.unpack(io.BytesIO(frame).read, most_bytes)
    codec = Codec()
    codec.start(blob, most_bytes)
    return codec.decode(tree)


def test_values_keep_their_types_and_contents():
    rng = random.Random(1)
    for _ in range(1000):
        value = any_value(rng)
        assert repr(value_of(frame_of(value))) == repr(value)


def test_shared_parts_stay_shared_and_arrays_are_writable():
    row = np.zeros(2)
    first, second = value_of(frame_of([row, row]))
    first += 1
    assert second.tolist() == [1, 1]


def test_damaged_frames_give_plain_data_or_an_ordinary_exception():
    rng, refused = random.Random(2), 0
    for _ in range(2000):
        frame = bytearray(frame_of(any_value(rng)))
        frame[rng.randrange(len(frame))] = rng.choice(b'[]",019-O\0\xff')
        try:
            value = value_of(bytes(frame))
        except Exception:
            refused += 1
        else:
            assert frame_of(value)
    assert 500 < refused < 2000


@pytest.mark.parametrize(
    "tree",
    [
        ["array", "|O", [1], 0, 8],  # would be a raw pointer
        ["array", "<f8", [10**12, 0], 0, 0],
        ["pickle", 0, 8],
        ["Decimal", "1e999999999"],
        ["list", [["array", "<f8", [1000], 0, 8000]] * 1000],  # one stretch, copied again and again
        {"a": 1},
    ],
)
def test_dangerous_replies_are_refused(tree):
    with pytest.raises((wire.Garbled, wire.Unsendable)):
        value_of(wire.pack([tree], bytes(8000)))


def test_changes_in_place_are_noticed_and_can_be_replayed():
    rng, changes = random.Random(3), 0
    for _ in range(200):
        ours = rng.choice([[1, 2], {"a": 1}, {1}, np.arange(3.0), collections.deque([1])])
        theirs = value_of(frame_of(ours))
        before = snapshot(theirs)
        with contextlib.suppress(AttributeError, TypeError, KeyError):
            rng.choice([lambda v: v.clear(), lambda v: v.__setitem__(0, 9), len])(theirs)
        assert has_changed(theirs, before) == (repr(theirs) != repr(ours))
        changes += has_changed(theirs, before)
        codec = Codec()
        tree = codec.encode_contents(theirs)
        codec.start(bytes(codec.blob))
        refill(ours, codec.decode_contents(ours, tree))
        assert repr(ours) == repr(theirs)
    assert changes > 50
