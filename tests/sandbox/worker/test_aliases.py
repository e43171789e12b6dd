"""An adopted suite whose student's modules lie in a package of the course's."""

from grader.course.loading import load_assignment
from grader.grading.suite import Suite
from tests.adoption.both_graders import as_submission
from tests.commands import write_files

SQUARES = "def square(x):\n    return x * x\n"
CUBES = "from src import square\n\ndef cube(x):\n    return x * square(x)\n"
COURSE = {
    "assignments/hw/assignment.yaml": "title: T\nmodules: [cubes, squares]\nsupport: [src]\n",
    "assignments/hw/src/__init__.py": "from .squares import square\nfrom .cubes import cube\n",
    "assignments/hw/src/given.py": "TWO = 2\n",
    "assignments/hw/squares.py": "def square(x):\n    pass\n",
    "assignments/hw/cubes.py": "def cube(x):\n    pass\n",
    "solutions/hw/squares.py": SQUARES,
    "solutions/hw/cubes.py": CUBES,
    "solutions/hw/adopted.yaml": """
        runner: pytest
        default_weight: 1
        aliases: {src.cubes: cubes, src.squares: squares}
        in_process: {tests/test_it.py::test_cube: []}
    """,
    "solutions/hw/tests/test_it.py": """
        import src

        def test_square():
            assert src.square(3) == 9

        def test_cube():
            assert src.cube(3) == 27

        def test_cube_across_the_pipe():
            assert src.cube(2) == 8
    """,
}


def test_they_import_the_package_and_each_other(tmp_path):
    relative = {
        "squares.py": "from .given import TWO\nfrom . import mine\n\n"
        "def square(x):\n    return mine.power(x, TWO)\n",
        "cubes.py": CUBES,
        "mine.py": "power = pow\n",
    }
    one_is_missing = {"squares.py": SQUARES, "cubes.py": "def cube(x:\n"}
    with Suite(load_assignment(write_files(tmp_path, COURSE), "hw")) as suite:
        results = [suite.grade(as_submission(files)) for files in (relative, one_is_missing)]
    assert [[test.score for test in result.tests] for result in results] == [[1, 1, 1], [1, 0, 0]]
