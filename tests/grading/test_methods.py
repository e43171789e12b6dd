"""A class with `fit` and `predict`: each method has its own score, practice and misconceptions."""

import zipfile

import pytest

from tests.commands import grade, priorgrade, write_files

CLASS = '''
import numpy as np

class Centroids:
    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        """Set `means_`, with a row for each class, and return self."""
        {fit}

    def predict(self, X):
        """Return the class of the nearest mean for each row."""
        {predict}
'''
FIT = "self.means_ = np.array([X[y == c].mean(0) for c in np.unique(y)]); return self"
PREDICT = "return (abs(X[:, None] - self.means_) ** self.power).sum(2).argmin(1)"
UNWRITTEN = "raise NotImplementedError"
PUBLIC = """
import numpy as np, pytest
from grader.testing import *
from toy import Centroids

@pytest.fixture
def model():
    return Centroids(power=2).fit(np.array([[0.0], [2.0], [8.0]]), np.array([0, 0, 1]))

@weight(1)
def test_fit_finds_means(model):
    assert_matches(model.means_, [[1], [8]])

@weight(2)
def test_nearest_wins(model):
    model.power = 1
    assert_matches(model.predict(np.array([[3.0], [6.0]])), [0, 1])
"""
HIDDEN = """
from grader.testing import *
from practice import data

@weight(4)
@compare_with_reference("Centroids.fit", attributes=["means_"])
def test_many_classes(rng):
    yield instance(), *data(rng)

@weight(8)
@compare_with_reference("Centroids.predict")
def test_many_points(rng):
    yield instance(power=1).fit(*data(rng)), rng.normal(size=(30, 2))
"""
PRACTICE = """
import numpy as np
from grader.testing import instance, practice

def data(rng):
    return rng.normal(size=(6, 2)).round(1), np.arange(6) % 3

@practice(of="Centroids.fit", attributes=["means_"])
def training(rng):
    yield instance(), *data(rng)

@practice(of="Centroids.predict")
def queries(rng):
    yield instance(power=2).fit(*data(rng)), rng.normal(size=(8, 2)).round(1)
"""
MISCONCEPTIONS = f'''
import numpy as np
from grader.testing import misconception

@misconception(of="Centroids.fit")
def adds_up(self, X, y):
    """Should a class with more rows lie further out?"""
    {FIT.replace(".mean(", ".sum(")}

@misconception(of="Centroids.predict")
def farthest(self, X):
    """Is a large distance good?"""
    {PREDICT.replace("argmin", "argmax")}
'''


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {
        "assignments/toy/assignment.yaml": "title: Toy\n",
        "assignments/toy/toy.py": CLASS.format(fit=UNWRITTEN, predict=UNWRITTEN),
        "assignments/toy/test_public.py": PUBLIC,
        "solutions/toy/toy.py": CLASS.format(fit=FIT, predict=PREDICT),
        "solutions/toy/test_hidden.py": HIDDEN,
        "solutions/toy/practice.py": PRACTICE,
        "solutions/toy/misconceptions.py": MISCONCEPTIONS,
    }
    return write_files(tmp_path_factory.mktemp("course"), files)


def graded(course, folder, fit, predict):
    work = write_files(folder / "work", {"toy.py": CLASS.format(fit=fit, predict=predict)})
    _, results = grade("toy", work, folder / "out", course=course)
    tests = {test["number"]: test for test in results["tests"]}
    return results["score"], tests, results["extra_data"]


def test_a_wrong_predict_costs_only_its_own_points(course, tmp_path):
    score, tests, extra = graded(course, tmp_path, FIT, PREDICT.replace("argmin", "argmax"))
    assert score == 1 + 4
    assert extra["misconceptions"] == {"Centroids.predict": "farthest"}
    lines = [line.removeprefix("Call:").strip() for line in tests["1.2"]["output"].splitlines()]
    assert lines[1:5] == [
        "obj = Centroids(power=2)",
        "obj.fit(np.array([[0.0], [2.0], [8.0]]), np.array([0, 0, 1]))",
        "obj.power = 1",
        "obj.predict(np.array([[3.0], [6.0]]))",
    ]


def test_a_wrong_fit_is_named_as_the_cause(course, tmp_path):
    _, tests, extra = graded(course, tmp_path, FIT.replace(".mean(0)", ".min(0) * 9"), PREDICT)
    assert extra["findings"]["Centroids.predict"]["cause"] == "Centroids.fit"
    for number in ("1.1", "1.3"):
        assert "After Centroids.fit, reading obj.means_ returned wrong" in tests[number]["output"]


@pytest.mark.slow
def test_a_handout_checks_one_method_and_names_its_mistake(course, tmp_path):
    run = priorgrade("handout", "toy", "--course", course, "--out", tmp_path / "toy.zip")
    assert run.returncode == 0, run.stderr
    with zipfile.ZipFile(tmp_path / "toy.zip") as archive:
        archive.extractall(tmp_path / "work")
    source = CLASS.format(fit=FIT.replace(".mean(", ".sum("), predict=UNWRITTEN)
    (tmp_path / "work/toy/toy.py").write_text(source)
    run = priorgrade("check", tmp_path / "work/toy", "--function", "fit")
    said = run.stdout + run.stderr
    assert "lie further out?" in said and "predict" not in said


@pytest.mark.slow
def test_verify_recognises_each_misconception(course):
    run = priorgrade("verify", "toy", "--course", course)
    assert run.returncode == 0, run.stdout
    assert "2 misconceptions" in run.stdout
    assert "[misconceptions]" not in run.stdout and "[coverage]" not in run.stdout
