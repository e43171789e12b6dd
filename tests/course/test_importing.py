import sys
from pathlib import Path

from grader.course.importing import is_course_file
from tests.commands import priorgrade, write_files

# Like NumPy's compiled modules, this one cannot be loaded twice in a process.
LOADS_ONCE = """
    import sys
    if hasattr(sys, "once_was_loaded"):
        raise ImportError("cannot load module more than once per process")
    sys.once_was_loaded = True
"""


def test_check_works_with_packages_installed_inside_the_handout(tmp_path):
    site = ".venv/lib/site-packages"
    files = {
        f"{site}/once.py": LOADS_ONCE,
        "assignment.yaml": "title: Box\npoints: 1\nmodules: [box]\n",
        ".priorgrade/stubs/box.py": "class Box:\n    size = None\n",
        "box.py": "class Box:\n    size = 2\n",
        "pictures.py": "import once\n",
        # A class makes the grader import the tests a second time.
        "test_public.py": "import once\nfrom box import Box\ndef test_it():\n    assert Box.size\n",
    }
    write_files(tmp_path, files)
    run = priorgrade("check", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / site)})
    assert run.returncode == 0, run.stdout + run.stderr


def test_which_files_are_the_courses():
    folder = Path("/course/risk")
    assert is_course_file("/course/risk/tests/helper.py", [folder])
    assert not is_course_file("/course/risk2/helper.py", [folder])
    library = Path(sys.modules["json"].__file__)
    assert not is_course_file(str(library), [library.parents[2]])
