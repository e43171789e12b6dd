"""A small sound assignment, and ways to spoil it."""

import textwrap

from tests.commands import write_files

STUB = '''
import numpy as np

def spread(values):
    """Return the largest value less the smallest.

    >>> int(spread(np.array([1, 4, 2])))
    3
    """
    raise NotImplementedError

def share_above(values, limit=0):
    """Return the share of the values that are strictly above `limit`."""
    raise NotImplementedError
'''
REFERENCE = """
import numpy as np

def spread(values):
    return np.max(values) - np.min(values)

def share_above(values, limit=0):
    above = np.count_nonzero(values > limit)  # équal is not above
    return above / len(values)
"""
ALTERNATIVE = """
def spread(values):
    ordered = sorted(values)
    return ordered[-1] - ordered[0]

def share_above(values, limit=0):
    share = 0
    for value in values:
        share += (value > limit) / len(values)
    return share
"""
HEADER = """
import os
import numpy as np
import pytest
from gradescope_utils.autograder_utils.decorators import partial_credit, visibility, weight
from grader.testing import assert_matches
from stats import share_above, spread
"""
PUBLIC = f"""{HEADER}
@weight(2)
def test_spread():
    assert_matches(spread(np.array([2, 7])), 5)
    assert_matches(spread(np.array([4, 1, 3])), 3)

@weight(2)
def test_share_above():
    assert_matches(share_above(np.array([0, 1, 2, 3])), 0.75)
    assert_matches(share_above(np.array([1, 2, 3, 4]), 3), 0.25)
"""
HIDDEN = f"""{HEADER}
@weight(6)
def test_spread_generated(matches_reference):
    matches_reference("spread", lambda rng, size: (rng.rand(size + 1),))
"""
MISCONCEPTIONS = '''
import stats as right
from cases import largest
from grader.testing import misconception

@misconception(of="spread")
def largest_only(values):
    """Where does the range begin?"""
    return largest(values)

@misconception(of="share_above")
def counts_equal(values, limit=0):
    """Is a value above itself?"""
    return 1 - right.share_above(-values, -limit)
'''
PRACTICE = """
import numpy as np
from grader.testing import practice

@practice(of=("spread", "share_above"))
def arrays(rng):
    for values in ([1, 2], [0, 3, 5], [-1, 2, 8, 4]):
        yield (np.array(values),)
"""
SOUND = {
    "assignments/stats/assignment.yaml": "title: Stats\npoints: 10\n",
    "assignments/stats/stats.py": STUB,
    "assignments/stats/test_public.py": PUBLIC,
    "solutions/course.yaml": "seed: walnut-58-ferry-31\n",
    "solutions/stats/stats.py": REFERENCE,
    "solutions/stats/test_hidden.py": HIDDEN,
    "solutions/stats/cases.py": "def largest(values):\n    return values.max()\n",
    "solutions/stats/misconceptions.py": MISCONCEPTIONS,
    "solutions/stats/practice.py": PRACTICE,
    "solutions/stats/alternatives/loops.py": ALTERNATIVE,
}


def course_with(folder, changes=()):
    """Write the sound course, with files replaced or added, or left out where they are None."""
    files = SOUND | dict(changes)
    return write_files(folder, {name: text for name, text in files.items() if text is not None})


def and_then(source, more):
    """Return `source` with more code at its end."""
    return source + textwrap.dedent(more)
