import shutil

import pytest

from tests.commands import ROOT


@pytest.fixture
def own_grader(tmp_path):
    """A copy of the grader to run from, which changes only when a test changes it."""
    for name in ("grader", "templates"):
        shutil.copytree(ROOT / name, tmp_path / "copy" / name)
    return tmp_path / "copy"
