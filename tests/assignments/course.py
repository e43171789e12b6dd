"""The five core assignments, and their files as modules."""

import runpy
from types import SimpleNamespace

from tests.commands import ROOT

NAMES = ("map_classification", "risk", "bayes_error", "confusion_metrics", "dataset_splitting")


def stub_file(name):
    return ROOT / "assignments" / name / f"{name}.py"


def reference_file(name):
    return ROOT / "solutions" / name / f"{name}.py"


def load(path):
    """Return a file's names, without entering it in `sys.modules`."""
    return SimpleNamespace(**runpy.run_path(str(path)))
