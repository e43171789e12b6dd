import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.commands import write_files
from tests.publish.course import FILES


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("course"), FILES)


@pytest.fixture
def own_course(tmp_path):
    """A copy that a test may change."""
    return write_files(tmp_path / "course", FILES)


@pytest.fixture
def machine():
    """Stands for a platform's `/`. Unlike pytest's folders, it is open to other users."""
    if sys.platform != "linux":
        pytest.skip("the platforms run Linux")
    folder = Path(tempfile.mkdtemp(prefix="machine-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)
