"""A runner is kept only where no result can depend on who was graded before."""

import random
import textwrap
from contextlib import closing

import pytest

from grader.course.assignment import Submission, reference_submission
from grader.course.loading import assignment_names, load_assignment
from grader.grading.seats import Seat
from grader.grading.suite import Suite
from grader.sandbox import CAN_FORK
from grader.verify.mutants import mutants_of
from tests.commands import ROOT, write_files

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="without forks, no runner is kept")

HEADER = """
import functools, itertools, os, random, unittest, warnings
from pathlib import Path
import numpy as np, pytest, parts, toy
from grader.testing import *
from gradescope_utils.autograder_utils.decorators import partial_credit

@weight(1)
def test_double_first():
    print(Path("/proc/self").resolve().name)  # the runner's id
"""
PARTS = "SEEN = []\nclass Box:\n    def __init__(self): self.items = []\n"
RIGHT = "def double(x):\n    return 2 * x\n"

# What each keeps is put back, or was never kept.
KEPT = {
    "global": """
        count = 0
        def test_double():
            global count, answer
            count += 1
            print(count)
            answer = toy.double(count)
    """,
    "class attribute": """
        class TestDouble(unittest.TestCase):
            runs = 0
            @classmethod
            def setUpClass(cls):
                cls.runs += 1
                cls.answer = toy.double(cls.runs)
            def tearDown(self):
                assert toy.double(3) == 6
            def test_double(self):
                print(self.runs)
                assert self.answer == 2
    """,
    "instance": """
        class TestDouble:
            def test_double(self):
                print(hasattr(self, "answer"))
                self.answer = toy.double(1)
    """,
    "global generators": """
        def test_double(rng):
            print(random.random(), np.random.rand(), rng.rand())
            np.random.seed(int(toy.double(2)))
            random.seed(int(toy.double(2)))
    """,
    "session fixture": """
        @pytest.fixture(scope="session")
        def answers():
            return [toy.double(1)]
        @pytest.mark.parametrize("x", [1, 2])
        def test_double(answers, x):
            answers.append(toy.double(x))
            print(answers)
    """,
    "partial credit": """
        @partial_credit(1)
        def test_double(set_score=None):
            if toy.double(1) != 2:
                set_score(0.5)
    """,
    "file": """
        def test_double():
            print(os.path.exists("answer"))
            Path("answer").write_text(str(toy.double(1)))
    """,
    "callback": """
        def test_double():
            with pytest.raises(TypeError):
                toy.double(lambda: 1)
    """,
}
# Each is set up by its first lines, and then its test does the last one.
SPENT = {
    "list": "SEEN = []\nSEEN.append(toy.double(1)); print(SEEN)",
    "array": "CELLS = np.ones(3)\nCELLS[1:][0] += toy.double(1); print(CELLS)",
    "default": "def note(x, seen=[]): seen.append(x); return seen\nprint(note(toy.double(1)))",
    "closure": "note = (lambda seen: lambda x: seen.append(x) or seen)([])\nprint(note(1))",
    "cache": "first = functools.cache(lambda: toy.double(1))\nprint(first())",
    "support module": "\nparts.SEEN.append(1); print(len(getattr(parts, 'SE' + 'EN')))",
    "support object": "BOX = parts.Box()\nBOX.items.append(1); print(BOX.items)",
    "own generator": "RNG = np.random.default_rng(0)\nprint(RNG.random())",
    "iterator": "NUMBERS = iter(range(99))\nprint(next(NUMBERS))",
    "generator function": "NUMBERS = (n for n in range(99))\nprint(next(NUMBERS))",
    "patched library": "\nprint(hasattr(np, 'seen')); np.seen = 1",
    "patched by setattr": "\nprint(hasattr(np, 'seen')); setattr(np, 'seen', 1)",
    "patched by mock": "from unittest.mock import patch as p\nprint(np.e); p('numpy.e', 3).start()",
    "library's dict": "\nprint(len(np.typecodes)); np.typecodes.setdefault('seen', '')",
    "seterr": "\nprint(np.seterr(all='raise'))",
    "print options": "\nprint(np.ones(1) / 3); np.set_printoptions(precision=2)",
    "warnings": "\nwarnings.warn('x'); warnings.simplefilter('error')",
    "environment": "\nprint(os.environ.get('SEEN')); os.environ['SEEN'] = '1'",
    "umask": "\nprint(os.umask(0o77))",
    "unknown library": "import decimal as d\nprint(d.getcontext()); d.setcontext(d.BasicContext)",
    "late import": "\nfrom sys import setrecursionlimit as s; s(2000)",
    "working folder": "\nprint(os.listdir()); os.chdir('/')",
    "unset memory": "\ntoy.double(np.empty(9))",
    "hidden from pickle": (
        "class Dice(random.Random):\n    def roll(self): self.n += 1; return self.n\n"
        "DICE = Dice(0); DICE.n = 0\nprint(DICE.roll())"
    ),
    "patched student": "\nprint(toy.double(1)); toy.__setattr__('double', abs)",
    "monkeypatch": "\nprint(toy.double(1)); pytest.MonkeyPatch().setitem(np.typecodes, 'x', '')",
}
WITH_PANDAS = {
    "table": "import pandas as pd; T = pd.Series([1, 2])\nT.iloc[0] += 1; print(T)",
    "pandas": "import pandas as pd\nprint(pd.Series(0.12)); pd.set_option('display.precision', 1)",
    "sklearn": "import sklearn as s\nprint(s.get_config()); s.set_config(assume_finite=True)",
}


def as_test(text):
    *set_up, line = text.split("\n")
    return "\n".join([*set_up, "def test_double():", f"    {line}"])


@pytest.fixture(scope="module")
def grade_in_turn(tmp_path_factory):
    """Return a function that grades sources one after another, with a new assignment's tests."""
    course = tmp_path_factory.mktemp("course")
    numbers = iter(range(1000))

    def grade(tests, sources, imports="[numpy]", secret_files=()):
        name = f"toy{next(numbers)}"
        settings = f"title: Toy\nmodules: [toy]\nsupport: [parts]\nimports: {imports}\n"
        files = {
            f"assignments/{name}/assignment.yaml": settings,
            f"assignments/{name}/toy.py": "def double(x):\n    raise NotImplementedError\n",
            f"assignments/{name}/parts.py": PARTS,
            f"assignments/{name}/test_public.py": HEADER + textwrap.dedent(tests),
            f"solutions/{name}/toy.py": RIGHT,
        }
        for file in secret_files:
            files[f"solutions/{name}/{file}"] = textwrap.dedent(secret_files[file])
        suite = Suite(load_assignment(write_files(course, files), name), seat=seat)
        runners = []
        results = []
        for source in sources:
            first, *others = suite.run(Submission({"toy.py": source.encode()})).tests
            runners.append(first.output)
            results.append(others)
        return runners, results

    with closing(Seat()) as seat:
        yield grade


def assert_no_trace(grade_in_turn, tests, imports="[numpy]"):
    """Return how many runners it took."""
    runners, results = grade_in_turn(tests, [RIGHT, RIGHT.replace("2", "3"), RIGHT], imports)
    assert {test.status for test in results[0]} == {"passed"}
    assert results[2] == results[0]
    return len(set(runners))


@pytest.mark.parametrize("name", KEPT)
def test_a_runner_is_put_back_and_kept(grade_in_turn, name):
    assert assert_no_trace(grade_in_turn, KEPT[name]) == 1


@pytest.mark.parametrize("name", SPENT)
def test_a_suite_that_keeps_state_gets_fresh_runners(grade_in_turn, name):
    assert assert_no_trace(grade_in_turn, as_test(SPENT[name])) == 3


SECRET_STATE = {
    "the reference's name": {
        "toy.py": "calls = 0\ndef double(x):\n    global calls\n    calls += 1\n    return calls",
    },
    "the reference's cache": {
        "toy.py": "def double(x, seen={}):\n    return seen.setdefault(len(seen), len(seen))",
    },
    "a fixture of conftest": {
        "conftest.py": """
            import pytest
            SEEN = []
            @pytest.fixture(scope="session", autouse=True)
            def count():
                SEEN.append(1)
                print(SEEN)
        """,
    },
    "a hook of conftest": {
        "conftest.py": """
            def pytest_runtest_setup(item):
                item.user_properties.append(1)
                print(item.user_properties)
        """,
    },
}


@pytest.mark.parametrize("name", SECRET_STATE)
def test_the_reference_and_conftest_start_afresh(grade_in_turn, name):
    hidden = "def test_double_again(reference):\n    print(reference.double(1))\n"
    files = {"test_hidden.py": hidden} | SECRET_STATE[name]
    _, results = grade_in_turn("", [RIGHT, RIGHT], secret_files=files)
    assert results[0][0].output
    assert results[1] == results[0]


def test_a_crash_in_a_tear_down_leaves_no_fixture_to_the_next_student(grade_in_turn):
    tests = """
        @pytest.fixture
        def answer():
            return toy.double(1)
        @pytest.fixture
        def tidy():
            yield
            toy.double(0)
        def test_double(answer, tidy):
            assert answer == 2
        def test_double_later():
            pass
    """
    crasher = "import os\ndef double(x):\n    return 7 if x else os._exit(1)\n"
    _, results = grade_in_turn(tests, [crasher, RIGHT])
    assert [tests[0].status for tests in results] == ["failed", "passed"]


LEAVERS = {
    "in an array": ("CELLS = np.ones(2)\ntoy.double(CELLS); print(CELLS)", "x += 1"),
    "in an object": ("BOX = parts.Box()\ntoy.double(BOX); print(BOX.items)", "x.items.append(1)"),
    "on a class": (
        "class Note: pass\ntoy.double(Note); print(hasattr(Note, 'seen'))",
        "x.seen = 1",
    ),
    "on a library's function": (
        "import statistics as s\ntoy.double(s.mean); print(hasattr(s.mean, 'seen'))",
        "x.seen = 1",
    ),
    "in a generator": (
        "R = random.Random(0)\ntoy.double(R); print(R.random(), R.seed(0))",
        "x.random()",
    ),
    "in its own library": ("\nprint(toy.double(1))", "import math; math.pi = 3"),
}


@pytest.mark.parametrize("name", LEAVERS)
def test_a_student_can_leave_nothing_behind(grade_in_turn, name):
    tests, deed = LEAVERS[name]
    honest = "import math\ndef double(x):\n    return math.pi\n"
    leaver = f"def double(x):\n    {deed}\n"
    _, results = grade_in_turn(as_test(tests), [honest, leaver, honest, leaver])
    assert results[1][0].status == "passed"
    assert results[2:] == results[:2]


def test_no_value_of_a_student_outlives_their_turn(grade_in_turn):
    # The search lies among the builtins, so that the suite still gets a bookmark.
    tests = """
        import gc, builtins
        exec('''def leftovers():
            texts = [text for text in gc.get_referents(*gc.get_objects()) if type(text) is str]
            return sum(text.startswith("left" + " behind") for text in texts)
        ''', {"gc": gc}, builtins.__dict__)
        @pytest.fixture
        def answer():
            print(leftovers())
            return toy.double(1)
        def test_double(answer):
            print(leftovers() > 0)
            assert answer == 2
    """
    leaver = "def double(x):\n    return ['left ' + str('behind'), x]\n"
    runners, results = grade_in_turn(tests, [leaver, leaver])
    assert len(set(runners)) == 1
    assert [tests[0].output.split() for tests in results] == [["0", "True"]] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_PANDAS)
def test_so_does_one_that_keeps_it_in_a_data_library(grade_in_turn, name):
    assert assert_no_trace(grade_in_turn, as_test(WITH_PANDAS[name]), "[pandas, sklearn]") == 3


@pytest.mark.slow
@pytest.mark.parametrize("name", assignment_names(ROOT))
def test_a_shuffled_class_gets_what_fresh_runners_give(name):
    assignment = load_assignment(ROOT, name)
    if assignment.parts:
        return
    generator = random.Random(0)
    work = [mutant.submission for mutant in generator.sample(mutants_of(assignment), 6)]
    work.append(reference_submission(assignment))
    with Suite(assignment) as alone:
        expected = [alone.run(submission) for submission in work]
    with Suite(assignment, seat=Seat()) as shared:
        for number in generator.sample(range(len(work)), len(work)):
            assert shared.run(work[number]) == expected[number]
