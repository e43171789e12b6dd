"""Every user of the inventory must see the same files."""

import json

import pytest

from grader.course import inventory
from grader.course.loading import load_assignment
from grader.publish.exports import gradescope
from tests.commands import grade, write_files

HIDDEN = """
    from pathlib import Path
    from gradescope_utils.autograder_utils.decorators import weight
    import hw

    @weight(1)
    def test_double(factor):
        assert hw.double(3) == 3 * factor

    @weight(1)
    def test_double_of_data():
        names = ("notes.md", "sample.py", ".answer", "__more.txt")
        assert [hw.double(int(Path(name).read_text())) for name in names] == [2, 4, 6, 8]
"""
CONFTEST = """
    import sys
    from pathlib import Path
    import pytest

    sys.path.append(str(Path(__file__).parent))
    from common import factors

    @pytest.fixture
    def factor():
        return factors.FACTOR
"""
USED = {
    "assignments/hw/assignment.yaml": "title: HW\npoints: 2\ndata: [notes.md, sample.py]\n",
    "assignments/hw/hw.py": "def double(x):\n    raise NotImplementedError\n",
    "assignments/hw/notes.md": "1",
    "assignments/hw/sample.py": "2",
    "solutions/hw/.answer": "3",
    "solutions/hw/__more.txt": "4",
    "solutions/hw/hw.py": "def double(x):\n    return 2 * x\n",
    "solutions/hw/test_hidden.py": HIDDEN,
    "conftest.py": "",
    "assignments/conftest.py": "",
    "solutions/conftest.py": CONFTEST,
    "solutions/common/factors.py": (
        "from pathlib import Path\n"
        "FACTOR = int((Path(__file__).parents[2] / 'tables/factor.txt').read_text())\n"
    ),
    "tables/factor.txt": "2",
}
UNUSED = {
    "roster.csv": "id\nada\n",
    "solutions/roster.csv": "id\nada\n",
    "solutions/other/other.py": "",
    "solutions/hw/.env": "TOKEN=1",
    "solutions/hw/alternatives/other.py": "",
    "solutions/hw/tests/.ipynb_checkpoints/test_old-checkpoint.py": "def test_old():\n    1 / 0\n",
    "solutions/hw/__pycache__/hw.pyc": "",
}


@pytest.fixture
def assignment(tmp_path):
    return load_assignment(write_files(tmp_path / "course", USED | UNUSED), "hw")


def test_grading_files_are_those_that_grading_uses(assignment):
    write_files(assignment.folder, {"README.md": "The lesson"})
    write_files(assignment.solutions, {"adjustments.yaml": ""})
    assert set(inventory.grading_files(assignment)) == set(USED)


def test_an_export_holds_all_that_its_tests_need(assignment, tmp_path):
    bundle = gradescope(assignment)
    packed = {name.removeprefix("course/") for name in bundle.files if name.startswith("course/")}
    assert packed == {*USED, "solutions/course.yaml"}
    assert "Also packed, since grading uses them: " in bundle.notes[0]
    course = write_files(tmp_path / "export", bundle.files) / "course"
    write_files(course, {name: text for name, text in UNUSED.items() if "checkpoint" in name})
    _, result = grade("hw", assignment.solutions / "hw.py", tmp_path / "out", course=course)
    assert [test["score"] for test in result["tests"]] == [1, 1], json.dumps(result)


def test_tests_find_no_solution_in_their_folder(assignment):
    names = {path.name for path in inventory.entries_for_tests(assignment)}
    assert names == {"notes.md", "sample.py", ".answer", "__more.txt", "tests"}


def test_a_name_means_the_assignments_own_file_before_a_shared_one(assignment):
    write_files(assignment.solutions, {"helper.py": "print(__file__, 'roster.csv')"})
    assert "roster.csv" in inventory.shared_files(assignment)
    write_files(assignment.solutions, {"roster.csv": ""})
    assert "roster.csv" not in inventory.shared_files(assignment)
