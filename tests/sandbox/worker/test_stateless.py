"""Cases are sent together only to code that remembers nothing."""

import pytest

from grader.sandbox.worker.stateless import is_stateless
from tests.commands import ROOT
from tests.grading.toy import define, grade_toy, toy_course

STATELESS = [
    "import numpy as np\nEPS = 1e-9\ndef f(x, axis=(0, 1)): return np.sum(x, axis) + EPS",
    "from __future__ import annotations\nfrom typing import Any\nfrom numpy.typing import NDArray",
    "from math import sqrt\nfrom numpy import exp, zeros\nfrom collections import Counter",
    "def f(x):\n    rows = [[y] for y in x]\n    rows[0][0] = 1\n    return lambda: rows",
    "CHAIN = None\nfor i in range(2000): CHAIN = (i, CHAIN)",
    "globals()[1] = 1",
    (ROOT / "solutions/confusion_metrics/confusion_metrics.py").read_text("utf-8"),
]
STATEFUL = [
    "SEEN = {}",
    "import numpy as np\nTABLE = (np.zeros(2),)",
    "def f(x, seen=[]): pass",
    "def f(x, *, seen={}): pass",
    "n = 0\ndef f():\n    global n\n    n += 1",
    "def f(): f.calls = 1",
    "def f(): return lambda: setattr(f, 'calls', 1)",
    "def make():\n    seen = []\n    return lambda x: seen.append(x)\nf = make()",
    "import functools\nf = functools.cache(lambda x: [x])\ndel functools",
    "class Model: pass",
    "import random",
    "from random import shuffle",
    "from numpy.random import rand",
    "from numpy import seterr",
    "import numpy as np\ndef f(): return np.random.rand()",
    "def f():\n    import time\n    return time.time()",
    "def f(): open('a', 'a').write('x')",
    "import itertools\nIDS = itertools.count()",
    "add = [].append",
    # Too large to look through.
    "TABLE = tuple(range(10**4))",
    "TREE = ()\nfor _ in range(16): TREE = (TREE, TREE)",
]


@pytest.mark.parametrize("source", STATELESS + STATEFUL, ids=range(len(STATELESS + STATEFUL)))
def test_only_code_without_memory_is_called_stateless(module_from, source):
    assert is_stateless([module_from("student", source)]) == (source in STATELESS)


HIDDEN = """
    @weight(1)
    def test_double(matches_reference):
        matches_reference("double", [(1,), (2,), (3,)])

    @weight(1)
    def test_other(matches_reference):
        matches_reference("other", [(np.ones(n),) for n in (1, 2, 10**5, 3)] + [(1.5,)] * 40)
"""


@pytest.mark.parametrize(
    "source",
    [
        # The second case would spoil `other`, if it were run after the first has failed.
        "SEEN = []\n" + define({"double": "SEEN.append(x)", "other": "return 2 * len(SEEN) * x"}),
        define({"double": "while x > 1: pass", "other": "return 2 * x"}),
    ],
    ids=["remembers", "hangs later"],
)
def test_cases_after_a_failed_one_change_nothing(tmp_path, source):
    names, limits = ["double", "other"], "{cpu_seconds: 0.2}"
    course = toy_course(tmp_path, names, public="", hidden=HIDDEN, limits=limits)
    graded = grade_toy(course, source)
    assert graded.score == graded.test("test_other")["score"] == 1
    assert "double(1)" in graded.test("test_double")["output"]
    assert "time limit" not in graded.test("test_double")["output"]


SHARED_OBJECT = """
    import pytest, toy

    @pytest.fixture(scope="module")
    def held():
        return toy.other(1)

    @weight(1)
    def test_other_before(held):
        assert held() == 1

    @weight(1)
    def test_double(matches_reference):
        matches_reference("double", [(1,), (2,), (3,)])

    @weight(1)
    def test_other_after(held):
        assert held() == 1
"""


def test_a_case_after_a_failed_one_cannot_cost_a_fixture_its_object(tmp_path):
    right = define({"double": "return 2 * x", "other": "return lambda: x"})
    names, limits = ["double", "other"], "{cpu_seconds: 0.2}"
    course = toy_course(tmp_path, names, public="", hidden=SHARED_OBJECT, limits=limits)
    (course / "solutions/toy/toy.py").write_text(right, encoding="utf-8")
    assert grade_toy(course, right.replace("return 2 * x", "while x > 1: pass")).score == 2


PRACTICE = """
    from grader.testing import practice

    @practice(of=("double", "other"))
    def inputs(rng):
        yield from [(1,), (7,), (8,)]
"""


def test_practice_before_the_hidden_tests_costs_them_nothing(tmp_path):
    names, limits = ["other", "double"], "{cpu_seconds: 0.2, submission_seconds: 0.2}"
    files = {"solutions/toy/practice.py": PRACTICE}
    course = toy_course(tmp_path, names, public="", hidden=HIDDEN, limits=limits, files=files)
    bodies = {"other": "return 2 * x + (x == 8)", "double": "while x == 7: pass\nreturn 2 * x"}
    graded = grade_toy(course, define(bodies))
    assert graded.score == 2
    assert "other(8)" in graded.terminal
    assert "double(7)" in graded.terminal
