"""Practice inputs. They are not secret: students see the first one that they fail.

The other functions are graded by their properties, and the public tests name what is broken.
"""

import cases
import numpy as np

from grader.testing import practice


@practice(of="find_leaks")
def rows(rng):
    for train, test in [
        ([[1, 2], [3, 4]], [[5, 6], [1, 2]]),
        ([[1, 2], [3, 4]], [[5, 6], [7, 8]]),
        ([[1, 2], [3, 4]], [[3, 4], [1, 2]]),
        ([[1, 2], [3, 4]], [[1, 9], [9, 4], [3, 4]]),
        ([[1, 2], [3, 4]], [[1, 4], [1, 2]]),
        ([[1, 2], [3, 4]], [[2, 1], [3, 4]]),
        ([[1, 2]], [[1, 2], [5, 6], [1, 2]]),
        ([[1, 2], [1, 2]], [[1, 2], [5, 6]]),
        ([[1, 2]], [[5, 6], [5, 6]]),
        ([[7], [8]], [[8], [9], [7]]),
        ([[1, 11]], [[11, 1], [1, 11]]),
        ([[0.5, 1.0]], [[0.5, 1.25], [0.5, 1.0001], [0.5, 1.0]]),
        ([[0.5, 1.0]], [[0.5, 1.000000001], [0.5, 1.0]]),
    ]:
        yield np.array(train), np.array(test)
    yield np.zeros((0, 2), dtype=int), np.array([[1, 2]])
    yield np.array([[1, 2]]), np.zeros((0, 2), dtype=int)
    yield cases.rows(rng, 2)
    yield cases.rows(rng, 3)
