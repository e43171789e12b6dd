"""Tables compare by labels and values, whatever their dtypes."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csr_matrix

from grader.feedback.formatting import side_by_side
from grader.testing.comparison import difference
from grader.testing.numbers import DEFAULT

TABLE = pd.DataFrame({"n": [1, 2], "x": [0.5, np.nan], "s": ["a", None]}, index=["p", "q"])
WRONG_CELL = "returned wrong values in 1 of 6 places"


@pytest.mark.parametrize(
    ("actual", "expected", "problem"),
    [
        (TABLE.convert_dtypes(), TABLE, None),
        (TABLE.astype({"n": float, "s": "category"}).rename_axis("row"), TABLE, None),
        (TABLE.astype(object).assign(x=[0.5 + 1e-9, None]), TABLE, None),
        (TABLE.assign(x=[0.5, 0]), TABLE, WRONG_CELL),
        (TABLE.assign(n=[1, "2"]), TABLE, WRONG_CELL),
        (TABLE.assign(s=[["a"], None]), TABLE, WRONG_CELL),
        (TABLE[["x", "n", "s"]], TABLE, "returned its columns in the wrong order"),
        (TABLE[["n", "x"]], TABLE, "returned no column 's'"),
        (TABLE.assign(t=1), TABLE, "returned a column 't' that is not expected"),
        (TABLE.iloc[:1], TABLE, "returned shape (1, 3); expected (2, 3)"),
        (TABLE.reset_index(drop=True), TABLE, "returned the wrong index: row 0 is 0; expected 'p'"),
        (TABLE[["n"]], TABLE["n"], "returned a DataFrame; expected a Series"),
        ([1, 2], TABLE["n"], "returned an array of shape (2,); expected a Series"),
        (TABLE["n"].rename("other"), TABLE["n"], None),
        (TABLE["n"], [1, 2], None),
        (TABLE.columns, ["n", "x", "s"], None),
        (["n", "x", "s"], TABLE.columns, None),
        (TABLE["n"], 1, "returned a Series; expected a single number"),
        (np.nan, pd.NA, None),
        (coo_array(([1, 1, 0.0], ([0, 0, 1], [1, 1, 0]))), csr_matrix([[0, 2], [0, 0]]), None),
        (csr_matrix([[1, 2, 0]] * 2), csr_matrix([[1, 2, 0], [1, 2, 3]]), WRONG_CELL),
        (
            np.eye(1),
            csr_matrix([[1]]),
            "returned an array of shape (1, 1); expected a sparse matrix",
        ),
    ],
)
def test_the_first_difference_is_named(actual, expected, problem):
    found = difference(actual, expected, DEFAULT)
    assert (found and found.problem) == problem


@pytest.mark.parametrize("make", [pd.DataFrame, csr_matrix])
def test_a_large_table_shows_the_cells_that_differ(make):
    right, wrong = np.ones((500, 40)), np.ones((500, 40))
    wrong[321, 33] = 1.000003
    actual, expected, [(row, column)] = side_by_side(make(wrong), make(right), DEFAULT)
    assert (actual.row_labels[row], actual.column_labels[column]) == ("321", "33")
    assert (actual.table[row][column], expected.table[row][column]) == ("1.000003", "1.0")
