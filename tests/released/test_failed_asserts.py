"""A plain `assert` is explained by pytest, and old versions of it could not do so here."""

from tests.commands import grade, write_files

COURSE = {
    "solutions/course.yaml": "version: 1\nseed: any\n",
    "solutions/same/same.py": "def same(value):\n    return value\n",
    "assignments/same/same.py": "def same(value):\n    raise NotImplementedError\n",
    "assignments/same/assignment.yaml": "version: 1\ntitle: Same\npoints: 5\n",
    "assignments/same/test_public.py": """
        import pytest
        import same
        from gradescope_utils.autograder_utils.decorators import weight


        @weight(5)
        @pytest.mark.parametrize("value", [[1, 2], (1, 2), {"a": 1}, {1}, "ab"])
        def test_same(value):
            assert same.same(value) == value, "Give it back."
    """,
    "same.py": "def same(value):\n    return type(value)()\n",
}


def test_a_failed_comparison_shows_both_sides(tmp_path):
    write_files(tmp_path, COURSE)
    _, results = grade("same", tmp_path / "same.py", tmp_path / "out", course=tmp_path)
    assert results["score"] == 0
    sides = [
        ("[1, 2]", "[]"),
        ("(1, 2)", "()"),
        ("{'a': 1}", "{}"),
        ("{1}", "set()"),
        ("'ab'", "''"),
    ]
    for test, (expected, returned) in zip(results["tests"], sides, strict=True):
        assert f"Expected: {expected}\nReturned: {returned}" in test["output"]
        assert test["output"].startswith("Give it back.")
