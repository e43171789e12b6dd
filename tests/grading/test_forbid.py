"""`forbid` costs the functions that use a banned thing, under any name, and no others."""

import pytest

from grader.course.assignment import Assignment
from grader.course.config import AssignmentConfig
from grader.course.stubs import FunctionName
from grader.errors import InputError
from grader.grading.forbid.rules import read_rules
from grader.grading.forbid.uses import StudentFiles
from tests.grading.toy import define, grade_toy, toy_course

BANNED = ("sorted", "list.sort", "str.count", "numpy.bincount", "numpy.absolute", "bisect", "torch")
HELPER = "from bisect import insort\ndef tidy(x):\n    return sorted(x)\ndef fine(x): ..."


def rules_for(names, folder):
    config = AssignmentConfig(title="Toy", forbid=names)
    return read_rules(Assignment("toy", config, folder, solutions=folder))


def banned_in(source, folder, name="f", graded=()):
    files = StudentFiles({"toy.py": source, "mine.py": HELPER}, rules_for(BANNED, folder))
    use = files.first_use(FunctionName("toy", name), [FunctionName("toy", n) for n in graded])
    return use and (use.rule.name, use.line)


@pytest.mark.parametrize(
    ("source", "name", "line"),
    [
        ("def f(x):\n  return sorted(x)", "sorted", 2),
        ("def f(x):\n  return (x\n  .copy()\n  .sort())", "list.sort", 4),
        ("def f(x): list.sort(x)", "list.sort", 1),
        ("def f(x): getattr(x, 'sort')()", "list.sort", 1),
        ("def f(x):\n  y = x\n  y.sort()", "list.sort", 3),
        ("data = []\ndef f(x): data.sort()", "list.sort", 2),
        ("def f(x, sorted=sorted): return sorted(x)", "sorted", 1),
        ("order = sorted\ndef f(x): return order(x)", "sorted", 2),
        ("f = sorted", "sorted", 1),
        ("f = lambda x: [*map(sorted, x)]", "sorted", 1),
        ("import builtins as b\ndef f(x): return b.sorted(x)", "sorted", 2),
        ("import numpy as np\nm = np\ndef f(x): return m.bincount(x)", "numpy.bincount", 3),
        ("def f(x):\n  import numpy\n  m = numpy\n  m.bincount(x)", "numpy.bincount", 4),
        ("from numpy import *\ndef f(x): return bincount(x)", "numpy.bincount", 2),
        ("from numpy import bincount as f", "numpy.bincount", 1),
        ("import numpy as np\ndef f(x): return np.abs(x)", "numpy.absolute", 2),
        ("try:\n  import torch.nn as nn\nexcept: pass\ndef f(x): nn.relu(x)", "torch", 4),
        ("def g(x): return sorted(x)\ndef f(x): return f(g(x))", "sorted", 1),
        ("import mine\ndef f(x): return mine.tidy(x)", "sorted", 3),
        ("from mine import *\ndef f(x): insort(x, 1)", "bisect", 2),
        ("from mine import tidy as f", "sorted", 3),
        ("class A:\n  def go(s, x): return sorted(x)\ndef f(x): A().go(x)", "sorted", 2),
        ("if __name__ != '__main__':\n  def f(x): return sorted(x)", "sorted", 2),
        ("if __name__ == '__main__' or 1:\n  def f(x): return sorted(x)", "sorted", 2),
        ("if __name__ == '__main__': pass\nelse:\n  def f(x): return sorted(x)", "sorted", 3),
        ("def broken(:\n  pass\ndef f(x): return sorted(x)", "sorted", 3),
        ("def f(x): return " + "1 + " * 900 + "sorted(x)", "sorted", 1),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_use_is_found_with_its_line(tmp_path, source, name, line):
    assert banned_in(source, tmp_path) == (name, line)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x):\n  sorted = []\n  return sorted + [lambda: sorted]",
        "def f(sorted): return sorted",
        "def f(x): return [sorted for sorted in x]",
        "def sorted(x): ...\ndef f(x): return sorted(x)",
        "def sort(x): ...\ndef f(x): return sort(x)  # not sorted(x)\n",
        "def f(x): return sorted(x)\ndef f(x): return x",
        "def g(x): return sorted(x)\ndef f(g): return g",
        "import bisect, mine\ndef f(x): return mine.fine(x)\nprint(f([]) == sorted([]))",
        "def f(x): return x\nf = sorted(f([]))",
        "import numpy as np\ndef f(x): return np.sort(x), abs(x), [1].count(1)",
        "class Heap:\n  def sort(self): ...\ndef f(x): Heap().sort()",
        "def f(x): return x\nif __name__ == '__main__':\n  f = sorted\nelse: pass",
        "def f(x): return x\nif '__main__' == __name__ and f not in ():\n  f = sorted",
        "a = b.x\nb = a.x\ndef f(x): return a",
        "",
    ],
)
def test_a_mere_likeness_costs_nothing(tmp_path, source):
    assert banned_in(source, tmp_path) is None


def test_a_method_pays_for_what_it_calls_itself(tmp_path):
    source = (
        "class Base:\n  def _near(self): return sorted([])\n"
        "class Other:\n  def _far(self): return sorted([])\n"
        "class M(Base):\n  def fit(self): self._far()\n  def predict(self): self._near()\n"
    )
    found = {name: banned_in(source, tmp_path, name) for name in ("M.fit", "M.predict", "M")}
    assert found == {"M.fit": None, "M.predict": ("sorted", 2), "M": ("sorted", 2)}
    assert banned_in(source, tmp_path, "M", graded=("M.fit", "M.predict")) is None


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("np.sort", "short for 'numpy.sort'"),
        ("numpy.bincont", "Did you mean 'bincount'"),
        ("list.sorted", "Did you mean 'sort'"),
        ("sort", "Write its full name"),
    ],
)
def test_a_name_that_means_nothing_is_an_error(tmp_path, name, advice):
    with pytest.raises(InputError, match=advice):
        rules_for((name,), tmp_path)


def test_only_the_functions_that_use_it_lose_points(tmp_path):
    settings = {"assignments/toy/assignment.yaml": "title: Toy\nforbid: [numpy.multiply]\n"}
    course = toy_course(tmp_path, ("direct", "indirect", "honest"), files=settings)
    bodies = {
        "direct": "return times(2, x)",
        "indirect": "return direct(x)",
        "honest": "return x + x",
    }
    graded = grade_toy(course, "from numpy import multiply as times\n" + define(bodies))
    assert [test["score"] for test in graded.results["tests"]] == [0, 0, 1]
    output = graded.test("test_indirect")["output"]
    assert "indirect uses numpy.multiply in toy.py, line 3, through direct." in output
    assert "return times(2, x)" in output
    assert graded.results["extra_data"]["findings"]["direct"]["name"] == "forbidden"
