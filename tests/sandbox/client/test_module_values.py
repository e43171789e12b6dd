"""A module's value is copied again only when one side has changed it."""

from tests.grading.toy import grade_toy, toy_course

SOURCE = """
    import numpy as np
    class Tally(list): pass
    ROWS, GRID, ODD = [[1], [2]], np.zeros(10**5), [Tally()]
    def double(x):
        ROWS[0][0], GRID[-1] = x, x
        ODD[0].append(x)
    def big(x): return np.ones(50 * 2**20 // 8)
"""
PUBLIC = """
    @weight(1)
    def test_unchanged():
        import weakref
        earlier = weakref.ref(toy.GRID)
        now = toy.GRID
        assert now is earlier()

    @weight(1)
    def test_two_reads_in_use_are_two_copies():
        whole = toy.ROWS
        toy.ROWS.reverse()
        part = toy.ROWS[1]
        toy.ROWS[1].append(5)
        assert whole[1] == part == [2]

    @weight(1)
    def test_changed_by_the_student():
        for x in (1, 1.0, True, 7):
            toy.double(x)
            assert repr(toy.ROWS[0][0]) == repr(x) and toy.GRID[-1] == x == toy.ODD[0][-1]

    @weight(1)
    def test_changed_by_the_test():
        toy.ROWS[1].append(3)
        assert toy.ROWS[1] == [2]

    @weight(1)
    def test_a_reply_of_50_mb():
        assert toy.big(0).sum() == 50 * 2**20 // 8
"""


def test_a_test_always_reads_the_students_present_value(tmp_path):
    course = toy_course(tmp_path, ["double", "big"], public=PUBLIC)
    graded = grade_toy(course, SOURCE)
    assert graded.score == 5, graded.terminal
