"""One value of each kind that a handout can store."""

import collections
import datetime
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

from grader.testing import practice

Point = collections.namedtuple("Point", "x y")
VALUES = [
    None, True, 3, 2**70, -(2**70), 0.1, float("nan"), float("inf"), "é", b"\x00\xff", bytearray(b"ab"), 1 + 2j,
    [1, [2]], (1, (2,)), {1}, frozenset({2}), {"a": 1, (1, 2): [3]}, range(1, 7, 2), slice(1, None, 2), ..., NotImplemented,
    collections.deque([1, 2]), collections.Counter("aab"), collections.OrderedDict(b=1, a=2),
    collections.defaultdict(None, a=1), Point(1, 2), Fraction(1, 3), Decimal("1.10"), Path("a/b.txt"),
    datetime.date(2026, 3, 4), datetime.time(23, 59), datetime.datetime(2026, 3, 4, 23, 59), datetime.timedelta(1, 2, 3),
    np.array([[1.5, 2], [3, 4]]).T, np.array([1, 2], "i1"), np.array([1], "u2"), np.array([True]), np.array([1j]),
    np.array(["ab"]), np.array([b"ab"]), np.array(["2026-03-04"], "M8[D]"), np.array([1], "m8[s]"), np.zeros((0, 2)),
    np.array([1, "a", None], object), np.float32(0.5), np.int64(7),
]


@practice(of=("describe", "wrap"))
def one_of_each(rng):
    yield from ((value,) for value in VALUES)


@practice(of="describe")
def shared(rng):
    items = [1]
    yield items, items
