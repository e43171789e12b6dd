"""A suite that patches, seeds and writes files around its calls, as if it shared their process."""

import pytest

from grader.grading.suite import Suite
from tests.adoption.both_graders import adopt, as_submission, assert_same_scores, suite_file

SOLUTION = """
    import os
    import random
    import sys
    import warnings

    import numpy as np

    print("Welcome")


    def greet():
        print("Hello")
        print("logging", file=sys.stderr)
        print("Hello,", input("Name: "))


    def add_lines():
        return sum(int(line) for line in sys.stdin)


    def roll():
        return random.randint(1, 1000)


    def noise(n):
        return np.random.normal(size=n)


    def solve(matrix, vector):
        return np.linalg.solve(matrix, vector)


    def count_words(path):
        with open(path) as file:
            return len(file.read().split())


    def save(path, words):
        with open(path, "w") as file:
            file.write(" ".join(words))


    def save_all(folder, names):
        for name in names:
            save(os.path.join(folder, name), [name])


    def shout():
        with open("in.txt") as source, open("out.txt", "w") as target:
            target.write(source.read().upper())


    def first_argument():
        return sys.argv[1]


    def old():
        warnings.warn("use roll", DeprecationWarning)


    def file_name():
        return "mine.txt"
"""
FILES = {
    "run_autograder": """
        #!/usr/bin/env bash
        cp /autograder/submission/game.py /autograder/source/src/ 2>/dev/null
        cd /autograder/source && python3 run_tests.py
    """,
    "src/game.py": SOLUTION,
    "out.txt": "LEFT FROM THE LAST RUN",
    "answers.txt": "one two three four five six seven",
    "tests/test_game.py": suite_file("""
        import contextlib, importlib, io, os, pathlib, random, sys, tempfile
        from unittest.mock import call, mock_open, patch
        import numpy as np
        from src import game

        with open("made_on_import.txt", "w") as file:
            file.write("a b c d")

        class TestConsole(unittest.TestCase):
            @weight(1)
            @patch("sys.stdout", new_callable=io.StringIO)
            def test_input(self, out):
                def typed(prompt=""):
                    print(prompt + "Ada")
                    return "Ada"
                with patch("builtins.input", typed):
                    game.greet()
                self.assertEqual(out.getvalue(), "Hello\\nName: Ada\\nHello, Ada\\n")

            @weight(1)
            def test_print(self):
                with patch("builtins.input", side_effect=["Bo"]), patch("builtins.print") as fake:
                    game.greet()
                self.assertEqual(fake.mock_calls[-1], call("Hello,", "Bo"))

            @weight(1)
            def test_stdin(self):
                out, errors = io.StringIO(), io.StringIO()
                with patch("sys.stdin", io.StringIO("Cy\\n1\\n2\\n")):
                    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
                        game.greet()
                    self.assertEqual(game.add_lines(), 3)
                self.assertEqual(out.getvalue(), "Hello\\nName: Hello, Cy\\n")
                self.assertEqual(errors.getvalue(), "logging\\n")

            @weight(1)
            def test_reload(self):
                with contextlib.redirect_stdout(io.StringIO()) as out:
                    importlib.reload(game)
                self.assertEqual(out.getvalue(), "Welcome\\n")

            @weight(1)
            def test_argv(self):
                with patch("sys.argv", ["game", "easy"]):
                    self.assertEqual(game.first_argument(), "easy")

            @weight(1)
            def test_warning(self):
                with self.assertWarnsRegex(DeprecationWarning, "roll"):
                    game.old()

        class TestChance(unittest.TestCase):
            @weight(1)
            def test_seed(self):
                random.seed(7)
                expected = [random.randint(1, 1000) for _ in range(2)]
                for _ in range(2):
                    random.seed(7)
                    self.assertEqual([game.roll(), game.roll()], expected)

            @weight(1)
            def test_numpy_seed(self):
                np.random.seed(3)
                np.testing.assert_equal(game.noise(3), np.random.RandomState(3).normal(size=3))

            @weight(1)
            def test_patched_random(self):
                with patch("random.randint", return_value=-1):
                    self.assertEqual(game.roll(), -1)
                self.assertGreater(game.roll(), 0)

            @weight(1)
            def test_forbidden(self):
                with patch("numpy.linalg.inv", side_effect=AssertionError("no inverse")):
                    np.testing.assert_allclose(game.solve(2 * np.eye(2), np.ones(2)), [0.5, 0.5])

        class TestFiles(unittest.TestCase):
            @weight(1)
            def test_written_input(self):
                self.assertEqual(game.count_words("made_on_import.txt"), 4)
                with tempfile.NamedTemporaryFile("w") as file:
                    file.write("a b")
                    file.flush()
                    self.assertEqual(game.count_words(file.name), 2)
                self.assertRaises(FileNotFoundError, game.count_words, file.name)

            @weight(1)
            def test_written_output(self):
                with tempfile.TemporaryDirectory() as folder:
                    game.save(pathlib.Path(folder, "words"), ["a", "b"])
                    self.assertEqual(pathlib.Path(folder, "words").read_text(), "a b")
                    game.save_all(folder, ["x", "y"])
                    self.assertEqual(sorted(os.listdir(folder)), ["words", "x", "y"])

            @weight(1)
            def test_fixed_names(self):
                pathlib.Path("in.txt").write_text("quiet")
                game.shout()
                self.assertEqual(pathlib.Path("out.txt").read_text(), "QUIET")

            @weight(1)
            def test_mock_open(self):
                with patch("builtins.open", mock_open(read_data="a b c")):
                    self.assertEqual(game.count_words("nowhere.txt"), 3)

            @weight(1)
            def test_name_of_their_choice(self):
                game.save(game.file_name(), ["a"])
                self.assertEqual(game.count_words(game.file_name()), 1)
                self.assertEqual(len(pathlib.Path("answers.txt").read_text().split()), 7)
    """),
}


@pytest.fixture(scope="module")
def adoption(tmp_path_factory):
    return adopt(tmp_path_factory.mktemp("game"), FILES, {"game.py": SOLUTION})


@pytest.fixture(scope="module")
def suite(adoption):
    with Suite(adoption.assignment) as suite:
        yield suite


def test_nothing_needs_changing(adoption):
    assert "To change" not in adoption.run.stdout
    assert "in process" not in adoption.run.stdout
    assert "scores 15 of 15 here, and 15 under JSONTestRunner" in adoption.run.stdout
    assert adoption.assignment.config.data == ()


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ((), ""),
        (
            ('"Hello,"', '"Hi,"', "Welcome", "Hi", "argv[1]", "argv[0]"),
            "input print stdin reload argv",
        ),
        (
            ("random.randint(1, 1000)", "random.choice([1, 2])", "normal(", "uniform("),
            "seed numpy_seed patched_random",
        ),
        (
            ("solve(matrix, vector)\n", "inv(matrix) @ vector\n", "DeprecationW", "UserW"),
            "forbidden warning",
        ),
        ((".upper()", "", '" ".join', '"".join'), "fixed_names written_output"),
        (('open("out.txt", "w")', 'open("other.txt", "w")'), "fixed_names"),
    ],
)
def test_same_scores(adoption, suite, tmp_path, changes, lost):
    files = adoption.variant(*changes)
    assert assert_same_scores(adoption, suite, files, tmp_path, "src") == set(lost.split())


@pytest.mark.parametrize("name", ["answers.txt", "tests", "."])
def test_naming_a_course_file_neither_fetches_nor_replaces_it(adoption, suite, name):
    files = adoption.variant(
        *('"mine.txt"', repr(name)),
        "def save(path, words):\n",
        "def save(path, words):\n    for folder, _, names in os.walk('.'): print(names)\n",
    )
    tests = suite.grade(as_submission(files)).tests
    (test,) = (test for test in tests if test.id.endswith("their_choice"))
    shown = repr(test)
    assert name != "answers.txt" or test.score == 1  # the test's own copy still has seven words
    assert test.score or "game.py" in shown
    assert "'answers.txt'," not in shown
    assert "'test_game.py'" not in shown
