"""What `--public` hands out beside the files that it names."""

import pytest

from grader.adoption.importing.observations import Observations
from grader.adoption.importing.public_files import SplitFiles
from grader.adoption.importing.public_tests import already_public
from grader.adoption.running.settings import Adopted
from grader.errors import InputError
from tests.adoption.both_graders import text

TEST = "test_open.py::Open::test_inherited"
FILES = {
    "test_open.py": """
        from test_exam import Shared
        import helpers

        class Open(Shared):
            def test_same(self, renamed):
                expected = helpers.load("open")
                assert expected
    """,
    "test_exam.py": """
        class Shared:
            def test_inherited(self): pass
            def test_same(self, expected): "secret"

        def test_inherited(expected): "secret"
    """,
    "conftest.py": """
        @fixture
        def expected(): return "secret"

        @fixture(name="renamed")
        def _other(): pass

        NOBODY_USES = "secret"
    """,
    "helpers.py": """
        # Used whole, so kept as it is.
        def load(kind): return h5py.File({"open": "open.h5", "exam": "exam.h5"}[kind])
    """,
    "open.h5": "",
    "exam.h5": "secret",
    "other.txt": "secret",
}


def handed_out(needs, *patterns):
    """The tests pass if the file `needs` is there, and are not seen to open it."""

    def observe_with(files):
        return Observations(passed={TEST} if needs in files else set())

    split = SplitFiles({}, {name: text(code).encode() for name, code in FILES.items()})
    tests = {TEST, "test_open.py::Open::test_same", "test_exam.py::test_inherited"}
    found = Observations(times=dict.fromkeys(tests, 0), passed={TEST})
    adopted = Adopted(runner="pytest", start=".")
    return already_public(["test_open.py", *patterns], split, {}, adopted, found, observe_with)


def test_only_what_the_public_tests_use_is_handed_out():
    files = handed_out("open.h5")
    assert set(files) == set(FILES) - {"exam.h5", "other.txt"}
    assert b"secret" not in b"".join(files.values())
    assert b"def _other" in files["conftest.py"]
    assert b"def test_inherited(self)" in files["test_exam.py"]
    assert files["helpers.py"].decode() == text(FILES["helpers.py"])


def test_a_file_that_is_named_is_handed_out_whole():
    assert handed_out("open.h5", "conftest.py")["conftest.py"].decode() == text(
        FILES["conftest.py"]
    )


def test_public_tests_that_do_not_pass_alone_are_refused():
    with pytest.raises(InputError, match="test_inherited does not pass without the secret tests"):
        handed_out("something that was cut")
