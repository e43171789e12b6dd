import shutil
from pathlib import Path

import pytest

collect_ignore = ["stored"]


@pytest.fixture
def stored(tmp_path):
    """A copy of the stored files, which a test may change."""
    return shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")
