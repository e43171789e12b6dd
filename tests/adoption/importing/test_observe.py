"""Each hook of the observer, so that a change in Python, mock or unittest fails here."""

import pytest

from grader.adoption.importing.observations import SHARED
from grader.adoption.importing.observe import observe
from grader.adoption.running.settings import Adopted
from tests.adoption.both_graders import suite_file, text

SOLUTION = text("""
    import meter

    def copy(name):
        meter.calls += 1
        with open(name) as old, open("new.txt", "w") as new:
            new.write(old.read())

    def take(anything):
        pass
""")
TESTS = suite_file("""
    import importlib, os, subprocess, sys
    from unittest import mock
    import cases, hw, meter, src.hw

    class A(unittest.TestCase):
        @weight(2)
        def test_files(self):
            with open("old.txt", "w") as old:
                old.write("a")
            importlib.reload(hw)
            src.hw.copy("old.txt")
            self.assertEqual(meter.calls, 1)

        @mock.patch("time.time", return_value=1)
        def test_patches(self, _):
            with mock.patch.object(os, "listdir", lambda: []):
                pass

        @visibility("hidden")
        def test_hidden(self):
            hw.take(cases.Exam())

        def test_many_calls(self):
            for _ in range(200_001):
                hw.take(0)

        def test_source(self):
            open("hw.py")

    class B(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            subprocess.run([sys.executable, "hw.py"])

        def test_after_it(self):
            pass
""")


@pytest.fixture(scope="module")
def seen():
    files = {"hw.py": SOLUTION, "meter.py": "calls = 0", "tests/test_it.py": TESTS}
    files |= {"cases.py": "open('exam.txt').close()\nclass Exam: pass", "exam.txt": ""}
    files = {name: code.encode() for name, code in files.items()}
    return observe(files, ["hw"], ["meter"], Adopted(aliases={"src.hw": "hw"}))


def test_the_score_is_json_test_runners(seen):
    assert (seen.import_error, seen.score) == ("", 2)


def test_files_are_told_apart_by_who_opens_them(seen):
    assert seen.read_by_solution == seen.written_by_tests == seen.passed_names == {"old.txt"}
    assert seen.written_by_solution == {"new.txt"}


def test_patches_are_seen(seen):
    assert seen.patched == {"time.time", "os.listdir"}
    assert seen.refused_patches == {"tests/test_it.py::A::test_patches": "os.listdir"}


def test_an_import_or_a_reload_is_no_reading_of_the_source(seen):
    assert seen.read_the_source == {"tests/test_it.py::A::test_source"}


def test_what_a_set_up_does_is_put_down_to_its_class(seen):
    assert seen.start_a_program == {"tests/test_it.py::B"}


def test_a_support_modules_variable_is_noticed(seen):
    assert seen.shared_variables == {"tests/test_it.py::A::test_files": "meter.calls"}


def test_what_only_a_hidden_test_may_need_is_nobodys(seen):
    assert "cases" not in seen.passed_classes
    assert [user for user, files in seen.opened.items() if "exam.txt" in files] == [SHARED]


def test_very_many_calls_are_noticed(seen):
    assert seen.make_many_calls == {"tests/test_it.py::A::test_many_calls"}
