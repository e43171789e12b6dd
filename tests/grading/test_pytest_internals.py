"""What we rely on in pytest beyond its documented hooks. One run shows it all."""

import pytest

from grader.course.assignment import reference_submission
from grader.course.loading import load_assignment
from grader.grading.suite import Suite
from tests.grading.toy import toy_course

PUBLIC = """
    import unittest

    LOG = []

    @pytest.fixture(scope="module")
    def shared():
        LOG.append("module")
        yield

    @pytest.fixture
    def own():
        LOG.append("up")
        yield
        LOG.append("down")

    @pytest.fixture
    def fails_late():
        yield
        raise ValueError("in clean-up")

    @weight(1)
    def test_first(shared, own): pass

    @weight(1)
    def test_phases(shared, own):
        assert LOG == ["module", "up", "down", "up"]

    @weight(1)
    def test_teardown(fails_late): pass

    @weight(1)
    def test_source():
        classified_name = [3]
        assert toy.double([1]) == classified_name, "Own words."

    class Plain(unittest.TestCase):
        @weight(1)
        def test_direct(self):
            files = [frame.filename for frame in __import__("traceback").extract_stack()]
            self.assertTrue(any("unittest_direct" in file for file in files))

    class WithClassSetUp(unittest.TestCase):
        @classmethod
        def setUpClass(cls): pass

        @weight(1)
        def test_unittest_failure(self):
            self.fail("From unittest.")

        @weight(1)
        def test_subtest(self):
            with self.subTest():
                self.fail("From a subtest.")
"""


@pytest.fixture(scope="module")
def tests(tmp_path_factory):
    course = toy_course(tmp_path_factory.mktemp("internals"), public=PUBLIC)
    assignment = load_assignment(course, "toy")
    with Suite(assignment) as suite:
        result = suite.run(reference_submission(assignment))
    return {test.id.rpartition("::test_")[2]: test for test in result.tests}


def test_fixtures_are_set_up_and_torn_down_as_under_pytest(tests):
    assert tests["phases"].status == "passed"
    assert "in clean-up" in tests["teardown"].failure.message


def test_unittests_failures_reach_us_through_pytests_report_hook(tests):
    assert tests["unittest_failure"].failure.message == "From unittest."
    assert tests["subtest"].failure.message == "From a subtest."


def test_a_failed_assert_shows_its_values_and_never_its_source(tests):
    failure = tests["source"].failure
    assert (failure.message, failure.expected.text) == ("Own words.", "[3]")
    assert "classified_name" not in repr(failure)


def test_a_plain_unittest_test_is_known_to_need_no_fixture(tests):
    assert tests["direct"].status == "passed"
