"""What a student is given works by itself: plain pytest, true examples, safe pictures."""

import doctest
import inspect
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.assignments.course import NAMES, load, reference_file, stub_file


def functions(module):
    return {name: value for name, value in vars(module).items() if inspect.isfunction(value)}


def test_public_tests_pass_under_plain_pytest(tmp_path):
    for name in NAMES:
        shutil.copytree(stub_file(name).parent, tmp_path / name)
        shutil.copy(reference_file(name), tmp_path / name)
        # Five folders in one run need five module names.
        (tmp_path / name / "test_public.py").rename(tmp_path / name / f"test_{name}.py")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-W", "error"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert all(f"test_{name}.py ." in run.stdout for name in NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_stub_and_reference_have_the_same_signatures(name):
    stub, reference = functions(load(stub_file(name))), load(reference_file(name))
    for function, promised in stub.items():
        assert inspect.signature(getattr(reference, function)) == inspect.signature(promised)


@pytest.mark.parametrize("name", NAMES)
def test_every_docstring_has_a_true_example(name):
    reference = vars(load(reference_file(name)))
    for function, promised in functions(load(stub_file(name))).items():
        example = doctest.DocTestParser().get_doctest(promised.__doc__, reference, function, "", 0)
        failed, attempted = doctest.DocTestRunner().run(example)
        assert attempted and not failed, function


@pytest.mark.parametrize(
    ("answer", "drawn"),
    [([0.5, 3], [0.5, 3]), (2, [2]), (None, []), ("two", []), ([np.nan, 1], [1]), ([1e300], [])],
)
def test_normal_curves_are_drawn_whatever_the_answer(answer, drawn):
    draw = load(stub_file("bayes_error").with_name("pictures.py")).draw_gaussian_boundaries
    plot = draw((np.array([0.8, 0.2]), np.array([0.0, 2.0]), np.ones(2)), [1.693], answer)
    assert [mark.x for mark in plot.marks if mark.role == "expected"] == [1.693]
    assert [mark.x for mark in plot.marks if mark.role == "actual"] == drawn
    assert [max(curve.y) for curve in plot.curves] == pytest.approx([0.3192, 0.0798], abs=1e-4)
