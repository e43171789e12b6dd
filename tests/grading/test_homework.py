"""Homeworks, the course's seed, and assignments of several files with data and packages."""

import shutil

import pytest

from grader.course.assignment import reference_submission
from grader.course.loading import load_assignment
from grader.grading.suite import Suite
from tests.commands import ROOT, grade, write_files

pytestmark = pytest.mark.slow

UNIT = load_assignment(ROOT, "decision_theory")


def test_the_units_homework_scales_its_parts(tmp_path):
    files = dict(reference_submission(UNIT).files)
    del files["bayes_error.py"]
    files["risk.py"] = (ROOT / "assignments/risk/risk.py").read_bytes()
    run, results = grade(UNIT.name, write_files(tmp_path / "work", files), tmp_path / "out")
    assert results["score"] == pytest.approx(100 - 15 - 20)
    assert sum(test["max_score"] for test in results["tests"]) == pytest.approx(100, abs=0.01)
    assert "bayes_error.py was not handed in" in run.stdout


# Prints a digest of each call's arguments, which lands in that test's output.
TELLING = """
    import re, zlib
    from grader.sandbox import StudentCode

    def attempt(self, proxy, request, real=StudentCode._attempt):
        print(zlib.crc32(re.sub(" at 0x[0-9a-fA-F]+", "", repr(request.values)).encode()))
        return real(self, proxy, request)

    StudentCode._attempt = attempt
"""


@pytest.mark.parametrize("name", UNIT.config.parts)
def test_the_seed_changes_the_inputs_of_every_hidden_test(name, tmp_path):
    for side in ("assignments", "solutions"):
        shutil.copytree(ROOT / side / name, tmp_path / side / name)
    part = load_assignment(write_files(tmp_path, {f"solutions/{name}/conftest.py": TELLING}), name)
    inputs = []
    for seed in ("autumn", "spring"):
        with Suite(part, seed=seed) as suite:
            tests = suite.run(reference_submission(part), diagnose=False).tests
        inputs.append({test.id: test.output for test in tests})
    changed = {test for test in inputs[0] if inputs[0][test] != inputs[1][test]}
    assert changed == {test for test in inputs[0] if test.startswith("solutions/")} != set()


MODEL = """
    import numpy as np
    from scipy.special import expit
    from features import scaled

    def chance(x):
        return expit(scaled(x) * np.loadtxt("data/weight.txt"))
"""
FEATURES = "from units import SCALE\ndef scaled(x):\n    return x / SCALE\n"
COURSE = {
    "solutions/course.yaml": "seed: autumn\n",
    "assignments/hw/assignment.yaml": """
        title: Several files
        points: 3
        modules: [model, features]
        support: [units]
        data: [data/weight.txt]
        imports: [numpy, scipy]
        requirements: [scipy]
    """,
    "assignments/hw/model.py": "def chance(x):\n    raise NotImplementedError\n",
    "assignments/hw/features.py": "def scaled(x):\n    raise NotImplementedError\n",
    "assignments/hw/units.py": "SCALE = 10\n",
    "assignments/hw/data/weight.txt": "2\n",
    "solutions/hw/model.py": MODEL,
    "solutions/hw/features.py": FEATURES,
    "solutions/hw/data/expected.txt": "0.731058578\n",
    "solutions/hw/test_hidden.py": """
        import features, model
        import numpy as np
        from gradescope_utils.autograder_utils.decorators import weight
        from grader.testing import assert_matches

        @weight(1)
        def test_scaled(rng):
            print(features.scaled(rng.uniform()))

        @weight(1)
        def test_chance():
            assert_matches(model.chance(5), float(np.loadtxt("data/expected.txt")))

        @weight(1)
        def test_chance_generated(matches_reference):
            matches_reference("chance", lambda rng, size: (rng.uniform(size=size),))
    """,
}


def test_several_files_with_support_data_and_a_package(tmp_path):
    course = write_files(tmp_path / "course", COURSE)
    work = write_files(tmp_path / "work", {"model.py": MODEL, "features.py": FEATURES})
    _, right = grade("hw", work, tmp_path / "out", course=course)
    assert right["score"] == 3
    write_files(course, {"solutions/course.yaml": "seed: spring\n"})
    write_files(
        work, {"model.py": "def chance(x):\n    return float(open('data/expected.txt').read())"}
    )
    _, prying = grade("hw", work, tmp_path / "out", course=course)
    assert prying["score"] == 1
    (before,), (after,) = (
        [test["output"] for test in results["tests"] if "scaled" in test["name"]]
        for results in (right, prying)
    )
    assert before != after
