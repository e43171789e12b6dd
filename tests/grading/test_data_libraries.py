"""An assignment that uses pandas and pyplot, graded by the real command."""

import os
import shutil
from importlib.util import find_spec

import pytest

from tests.commands import write_files
from tests.grading.toy import define, grade_toy

pytestmark = pytest.mark.slow

REFERENCE = {
    "taxed": "return x.assign(price=x['price'] * 2)",
    "cheap": "return x[x['price'] < 5]",
    "bars": "return len(x)",
    "points": "return len(x)",
}
TESTS = """
import pandas as pd, toy
from grader.testing import *
PRICES = pd.DataFrame({"item": ["tea", "<b>"], "price": [2.5, 6.0]}, index=["a", "b"])

@weight(1)
@compare_with_reference("taxed")
def test_taxed():
    yield (PRICES,)

@weight(2)
@compare_with_reference("cheap")
def test_cheap():
    yield (PRICES,)

@weight(4)
def test_bars():
    assert toy.bars([3, 1, 2]) == 3

@weight(8)
def test_points():
    assert toy.points([3, 1, 2]) == 3

@weight(16)
def test_shop():
    shop = toy.Shop(PRICES.copy())
    shop.stock.loc["a", "price"] = 4
    assert shop.total() == 10
    stock = shop.stock
    for total in (30, 90):
        stock["price"] += shop.total()
        assert shop.total() == total
    shop.copy_stock()  # the same cells, in another table
    stock["price"] += 1
    assert shop.total() == 90
    stock = shop.stock
    shop.halve()
    stock["item"] = "jam"
    assert shop.total() == 45
"""
SHOP = """
class Shop:
    def __init__(self, stock):
        self.stock = stock
    def total(self):
        return self.stock["price"].sum()
    def copy_stock(self):
        self.stock = self.stock.copy()
    def halve(self):
        self.stock["price"] /= 2
"""
STUDENT = """
import matplotlib.pyplot as plt
from matplotlib import pyplt as pl
from mpl_toolkits.mplot3d import Axes3D

def taxed(x):
    return x.assign(price=x["price"] + 2.5)

def cheap(x):
    x.query("price < 5", inplace=True)
    return x

def bars(x):
    Axes3D(plt.figure())
    plt.figure()
    plt.style.use("ggplot")
    plt.title("$x^2$", family="sans-serif")
    drawn = plt.bar(range(len(x)), x)
    plt.savefig("bars.png")
    plt.show()
    return len(drawn)

def points(x):
    return len(pl.plot(x)[0].get_xdata())
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {
        "assignments/toy/assignment.yaml": (
            "title: Toy\nimports: [pandas, matplotlib]\ndefault_visibility: visible\n"
        ),
        "assignments/toy/toy.py": define(dict.fromkeys(REFERENCE, "pass")) + SHOP,
        "solutions/toy/toy.py": define(REFERENCE) + SHOP,
        "solutions/toy/test_hidden.py": TESTS,
    }
    return write_files(tmp_path_factory.mktemp("data") / "course", files)


@pytest.fixture(scope="module")
def graded(course):
    return grade_toy(course, STUDENT + SHOP)


def test_pyplot_works_and_a_changed_attribute_is_seen(graded):
    assert graded.score == 4 + 16


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives a worker another user id")
def test_pyplot_finds_its_fonts_below_a_closed_folder(course, tmp_path):
    tmp_path.chmod(0o700)
    (package,) = find_spec("matplotlib").submodule_search_locations
    shutil.copytree(package, tmp_path / "site/matplotlib")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    copy = shutil.copytree(course, tmp_path / "course")
    assert grade_toy(copy, STUDENT + SHOP, env=env).score == 4 + 16


def test_the_cell_that_differs_is_shown_with_its_labels(graded):
    output = " ".join(graded.test("test_taxed")["output"].split())
    assert "returned wrong values in 1 of 4 places" in output
    assert (
        "taxed(pd.DataFrame({'item': ['tea', '<b>'], 'price': [2.5, 6.0]}, index=['a', 'b']))"
        in output
    )
    assert "b: '<b>' 12.0* b: '<b>' 8.5*" in output
    assert '<th scope="col">price</th>' in graded.views and "<mark>8.5</mark>" in graded.views


def test_a_changed_table_is_a_changed_argument(graded):
    assert "changed its argument number 1" in graded.test("test_cheap")["output"]


def test_a_failed_import_is_named_as_the_cause(graded):
    output = graded.test("test_points")["output"]
    assert (
        "could not use pl, because `from matplotlib import pyplt as pl` (line 2) failed" in output
    )
    assert "cannot import name 'pyplt'" in output and "is not defined" not in graded.views
