"""Lets one run of pytest cover all the parts, each as if it ran in its own folder."""

import os
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parent
PARTS = [TOP / name for name in ["bets", "values"]]
START = os.getcwd()

sys.path += map(str, PARTS)


def part_of(path):
    return next((part for part in PARTS if part in Path(path).resolve().parents), None)


def enter(part):
    if part is None or Path.cwd() == part == Path(sys.path[0]):
        return
    os.chdir(part)
    sys.path.insert(0, str(part))
    # Parts have files of the same name, such as test_public.py.
    own = {path.stem for path in (*part.iterdir(), *part.glob("tests/**/*.py"))} - {"conftest"}
    for name, module in list(sys.modules.items()):
        file = name.partition(".")[0] in own and getattr(module, "__file__", None)
        if file and part_of(file) not in (None, part):
            del sys.modules[name]


def pytest_collectstart(collector):
    enter(part_of(collector.path))


def pytest_runtest_setup(item):
    enter(part_of(item.path))


def pytest_sessionfinish():
    os.chdir(START)
