"""A layout that works under plain Python gives the same answer after intake."""

import subprocess
import sys

import pytest

from grader.course.assignment import Assignment
from grader.course.config import AssignmentConfig
from grader.intake.submission import read_submission
from tests.commands import write_files
from tests.intake.handins import notebook

RIGHT, WRONG = "VALUE = 'right'\n", "VALUE = 'wrong'\n"
USE = "from tools import VALUE\n"
HERE = (
    "import os, sys\nfrom pathlib import Path\nhere = os.path.dirname(os.path.abspath(__file__))\n"
)

LAYOUTS = {
    "named like a test": ("from test_helpers import VALUE", {"hw/test_helpers.py": RIGHT}),
    "named like us": ("from grader import VALUE", {"hw/grader.py": RIGHT}),
    "lib": (f"sys.path.append('lib')\n{USE}", {"hw/lib/tools.py": RIGHT, "hw/a/tools.py": WRONG}),
    "parent": (f"sys.path.append('..')\n{USE}", {"tools.py": RIGHT, "a/tools.py": WRONG}),
    "pathlib": (
        f"sys.path.append(str(Path(__file__).resolve().parents[1] / 'my code'))\n{USE}",
        {"my code/tools.py": RIGHT, "tools.py": WRONG},
    ),
    "inserted first": (
        f"sys.path.insert(0, os.path.join(here, 'src', 'lib'))\n{USE}",
        {"hw/src/lib/tools.py": RIGHT, "hw/tools.py": WRONG},
    ),
    "appended last": (
        f"sys.path += ['lib']\n{USE}",
        {"hw/lib/tools.py": WRONG, "hw/tools.py": RIGHT},
    ),
    "a folder of the module's name": (
        f"sys.path.append('tools')\n{USE}",
        {"hw/tools/tools.py": RIGHT},
    ),
    "a package before a module": (USE, {"hw/tools/__init__.py": RIGHT, "hw/tools.py": WRONG}),
    "a package in lib": (
        "sys.path.append('lib')\nfrom pack.inner import VALUE",
        {
            "hw/lib/pack/inner.py": "from .deep import VALUE",
            "hw/lib/pack/deep.py": "import more\nVALUE = more.VALUE",
            "hw/lib/more.py": RIGHT,
        },
    ),
    "a helper that sets the path": (
        f"import paths\n{USE}",
        {
            "hw/paths.py": "import sys\nsys.path.append('lib')",
            "hw/lib/tools.py": RIGHT,
            "hw/a/tools.py": WRONG,
        },
    ),
    "its own folder as a package": (
        "sys.path.append('..')\nfrom hw.tools import VALUE",
        {"hw/tools.py": RIGHT},
    ),
    "on one line": (
        "if True: import math as m, tools as t; VALUE = t.VALUE",
        {"hw/tools.py": RIGHT},
    ),
    "import_module": (
        "import importlib\nname = 'tools'\nVALUE = importlib.import_module(\n    name\n).VALUE",
        {"hw/tools.py": RIGHT},
    ),
    "by its path": (
        "import runpy\nVALUE = runpy.run_path(os.path.join(here, 'lib', 'tools.py'))['VALUE']",
        {"hw/lib/tools.py": RIGHT},
    ),
}


@pytest.fixture
def after_intake(tmp_path):
    folder = write_files(tmp_path / "course", {"risk.py": "def loss(): ...\n"})
    risk = Assignment("risk", AssignmentConfig(title="Risk", points=1), folder, folder, None)

    def laid_out(files):
        found = read_submission(write_files(tmp_path / "student", files), risk)
        return write_files(tmp_path / "worker", found.files)

    return laid_out


def value_in(folder):
    command = [sys.executable, "-SBc", "import risk; print(risk.VALUE, end='')"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    return run.stdout + run.stderr


@pytest.mark.parametrize(("code", "helpers"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_helper_is_found_where_python_finds_it(after_intake, tmp_path, code, helpers):
    worker = after_intake({"hw/risk.py": HERE + code, **helpers})
    assert value_in(worker) == value_in(tmp_path / "student" / "hw") == "right"


@pytest.mark.parametrize(
    ("cells", "others"),
    [
        ((f"%%writefile tools.py\n{RIGHT}", USE), {"tools.py": WRONG}),
        ((f"%%writefile tools.py\n{WRONG}", f"#@title\n%%file 'tools.py'\n{RIGHT}", USE), {}),
        (("%%writefile tools.py\nA = 'right'", "%%writefile -a tools.py\nVALUE = A", USE), {}),
        (("%%writefile -a tools.py\nVALUE = A", USE), {"tools.py": "A = 'right'"}),
        ((f"%%writefile /content/lib/tools.py\n{RIGHT}", "from lib.tools import VALUE"), {}),
        ((f"%%writefile tools.py\n{RIGHT}", f"%%writefile risk.py\n{USE}", "import risk"), {}),
        (("cd lib", USE), {"lib/tools.py": RIGHT}),
        (("%run -i ./tools.py",), {"tools.py": RIGHT}),
        (("%run tools.ipynb",), {"tools.ipynb": notebook("!ls", RIGHT)}),
    ],
)
def test_a_notebooks_helpers_come_along(after_intake, cells, others):
    assert value_in(after_intake({"risk.ipynb": notebook(*cells), **others})) == "right"


def test_what_no_import_names_stays_behind(after_intake):
    code = '"""Do not import notes."""\nimport pack  # import draft\nfrom pack import main\n'
    others = ("notes", "draft", "main", "pack/main", "pack/test_main", "pack/conftest")
    worker = after_intake({"risk.py": code} | {f"{name}.py": RIGHT for name in others})
    brought = {path.relative_to(worker).as_posix() for path in worker.rglob("*.py")}
    assert brought == {"risk.py", "pack/main.py"}
