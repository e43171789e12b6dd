"""A file that works under plain Python loses nothing to our loader. Each is run both ways."""

import subprocess
import sys

import pytest

from tests.commands import grade, write_files
from tests.grading.toy import grade_toy, toy_course

DOUBLE = "\ndef double(x): return TWO * x\n"
# module: its source, in which `double(21)` gives 42. `absent` is neither installed nor allowed.
PROGRAMS = {
    "rebinds_a_helper": """
        def table(): return [2]
        table = table()
        def double(x): return table[0] * x
    """,
    "rebinds_a_recursive_helper": """
        def two(n): return two(n - 1) if n else 2
        two = two(3)
        def double(x): return two * x
    """,
    "hides_a_builtin": """
        max = 2
        def unused(rows): return max(rows)
        def double(x): return max * x
    """,
    "suppresses": """
        from contextlib import suppress
        absent = None
        with suppress(ImportError):
            import absent
        def double(x): return absent.double(x) if absent else 2 * x
    """,
    "imports_in_a_helper_function": """
        def fast():
            import absent
            return absent
        def double(x):
            try:
                module = fast()
            except ImportError:
                return 2 * x
            return module
    """,
    "falls_back_from_a_helper_file": """
        try:
            from needs_absent import TWO
        except ImportError:
            TWO = 2
    """
    + DOUBLE,
    "asks_what_was_imported": """
        try:
            import absent
            import math
        except ImportError:
            pass
        TWO = 0 if "math" in globals() else 2
    """
    + DOUBLE,
    "keeps_a_builtin": """
        try:
            import absent
            from math import pow
        except ImportError:
            pass
        def double(x): return pow(2, 1, 5) * x
    """,
    "finds_no_spec": """
        import importlib.util
        TWO = 0 if importlib.util.find_spec("absent") else 2
    """
    + DOUBLE,
    "breaks": "def double(x):\n    breakpoint()\n    return 2 * x",
    "traces": "import pdb\ndef double(x):\n    pdb.set_trace()\n    return 2 * x",
    "uses_grader": "from grader import TWO" + DOUBLE,
    "uses_a_standard_name": "from statistics import TWO" + DOUBLE,
    "parses_arguments": """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--factor", default=2)
        TWO = parser.parse_args().factor
    """
    + DOUBLE,
    "reads_its_docstring": '"""2"""\n"""Not the docstring."""\nTWO = int(__doc__)' + DOUBLE,
    "lists_its_package": """
        import pkgutil, tools
        TWO = len(list(pkgutil.iter_modules(tools.__path__)))
    """
    + DOUBLE,
    "adds_a_builtin": "import builtins\nbuiltins.ADDED = 2\ndef double(x): return ADDED * x",
    "reads_its_source": """
        import inspect
        def double(x): return x * len(inspect.getsource(double).split("def")[:2])
    """,
    "postpones_annotations": """
        from __future__ import annotations
        def double(x: Later) -> Later: return 2 * x
    """,
    "raises_warnings": """
        import warnings
        warnings.simplefilter("error", SyntaxWarning)
        def double(x): return 2 * x if x is not 0 else 0
    """,
}
HELPERS = {
    "needs_absent.py": "import absent\nTWO = 0",
    "grader.py": "TWO = 2",
    "statistics.py": "TWO = 2",
    "tools/__init__.py": "",
    "tools/one.py": "",
    "tools/other.py": "",
}


def dedented(source):
    return "\n".join(line.removeprefix(" " * 8) for line in source.splitlines()).strip() + "\n"


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory):
    """Return the programs that work under plain Python, and the grader's results."""
    top = tmp_path_factory.mktemp("plain")
    sources = {f"{name}.py": dedented(source) for name, source in PROGRAMS.items()}
    work = write_files(top / "work", sources | HELPERS)
    script = (
        f"for m in {list(PROGRAMS)}: print('', m, __import__(m).double(21), file=open('a', 'a'))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=work, input=b"continue\n" * 9, check=True)
    working = {line.split()[0] for line in (work / "a").read_text().splitlines() if " 42" in line}
    files = {"assignments/toy/assignment.yaml": f"title: T\npoints: 1\nmodules: {list(PROGRAMS)}"}
    for name in PROGRAMS:
        files[f"assignments/toy/{name}.py"] = "def double(x): ..."
        files[f"solutions/toy/{name}.py"] = "def double(x): return 2 * x"
    files["assignments/toy/test_public.py"] = (
        "from gradescope_utils.autograder_utils"
        + (".decorators import weight\n")
        + "".join(
            f"import {name}\n@weight(1)\ndef test_{name}(): assert {name}.double(21) == 42\n"
            for name in PROGRAMS
        )
    )
    run, results = grade("toy", work, top / "out", course=write_files(top / "course", files))
    return working, {test["name"]: test for test in results["tests"]}, run.stdout


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_working_program_earns_its_point(both_ways, name):
    working, tests, _ = both_ways
    assert name in working
    (test,) = (test for title, test in tests.items() if title.endswith(f"test_{name}"))
    assert test["score"] == 1, test["output"]


def test_working_programs_get_no_notice(both_ways):
    assert "top-level statement" not in both_ways[2]
    assert "import failed" not in both_ways[2]


def test_a_lent_function_has_its_name_and_docstring(tmp_path):
    public = """
        @weight(1)
        def test_double():
            def step(x):
                "Adds one."
                return x + 1
            assert toy.double(step) == ("step", "Adds one.", 2)
    """
    source = """
        import functools
        def double(step):
            print(step.__doc__, step.__qualname__)
            wrapper = functools.wraps(step)(lambda x: step(step(x)))
            return wrapper.__name__, wrapper.__doc__, wrapper(0)
    """
    assert grade_toy(toy_course(tmp_path, public=public), source).score == 1


def test_a_failed_import_is_reported_and_costs_only_what_uses_it(tmp_path):
    write_files(tmp_path / "work", {"plots.py": "import matplotlib\nTWO = 2"})
    source = """
        from helpers import *
        try:
            from plots import TWO
        except ImportError:
            print("plots.py is missing")
        def double(x): return TWO * x
        def triple(x): return times(3, x)
    """
    graded = grade_toy(toy_course(tmp_path, ["double", "triple"]), source)
    assert graded.score == graded.test("test_double")["score"] == 1
    terminal = " ".join(graded.terminal.split())
    assert "This import failed. This assignment does not allow 'helpers'" in terminal
    assert "If helpers.py is a file of yours, hand it in too" in terminal
    assert "`from helpers import *` (line 1) failed" in graded.test("test_triple")["output"]
