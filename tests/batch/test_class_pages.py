"""What the class report, a staff page and a late student's report say, in Chromium."""

import pytest

from tests.batch.classes import MANUAL, ODD, RIGHT, batch, make_course
from tests.commands import write_files

POLICY = "timezone: UTC\ndue: {sums: 2026-03-04 23:59}\nlate: {percent: 10}\n"
ADJUSTMENTS = """
    students:
      ada: {submitted: 2026-03-06 10:00, reason: Portal down}
      bo: {submitted: 2026-03-06 10:00, extra_days: 3, reason: Illness}
"""
IN_PROCESS = '''
    import sums
    from grader.testing import in_process, weight

    @weight(3)
    @in_process
    def test_mean_hidden():
        """Averages a secret list."""
        assert sums.mean([4, 5, 9]) == 6
'''
CLASS = {
    "solutions/sums/test_hidden.py": IN_PROCESS,
    "class/ada/sums.py": RIGHT,
    "class/ada/why.md": "The illness is rare.",
    "class/bo/sums.py": ODD,
    "class/bo/why.md": "No idea.",
    "class/cy/sums.py": RIGHT.replace("    return sum(xs)", "    n = 0\n      return sum(xs)"),
    "class/cy/why.md": "Chance.",
    "roster.csv": "id,name,email\nada,Ada Byron,countess@x.edu\nbo,Bo Li,\ncy,Cy Diaz,\n",
    "marks.csv": "student,part,points\nada,why,4\nada,style,2\nbo,why,1\n",
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = make_course(tmp_path_factory.mktemp("pages"), course=POLICY, adjustments=ADJUSTMENTS)
    write_files(folder, MANUAL | CLASS)
    batch(folder, "--roster", folder / "roster.csv", "--marks", folder / "marks.csv", "--jobs", 1)
    return folder / "out"


@pytest.fixture
def tab(browser):
    page = browser.new_page(viewport={"width": 390, "height": 720})
    yield page
    page.close()


def test_unmarked_answers_do_not_count_as_zero_in_the_headline(out, tab):
    tab.goto((out / "class-report.html").as_uri())
    names = tab.locator(".figures dt").all_text_contents()
    figures = dict(zip(names, tab.locator(".figures dd").all_text_contents(), strict=True))
    assert figures == {
        "Graded": "1 of 3",
        "Pending": "2",
        "Mean on the tests": "7.3 of 10",
        "Median on the tests": "6",
        "Full marks on the tests": "1",
    }
    assert "Not marked yet: style." in tab.locator("#students tr", has_text="Bo Li").inner_text()


def test_an_indentation_error_is_a_syntax_error(out, tab):
    tab.goto((out / "class-report.html").as_uri())
    assert "Cy Diaz" in tab.locator("#mistakes article", has_text="syntax error").inner_text()


def test_back_returns_to_the_same_list(out, tab):
    tab.goto((out / "class-report.html").as_uri())
    tab.click("button:has-text('Name')")
    tab.click("button:has-text('Name')")
    tab.fill("#search", "pending")
    tab.click("#students tbody a")
    assert tab.inner_text("h1") == "Cy Diaz"
    tab.go_back()
    assert tab.input_value("#search") == "pending"
    assert tab.locator("#students tbody th").all_inner_texts() == ["cy", "bo"]
    tab.fill("#search", "countess")
    assert tab.locator("#students tbody th").all_inner_texts() == ["ada"]


def test_staff_see_which_points_could_have_been_forged(out, tab):
    tab.goto((out / "class-report.html").as_uri())
    assert "worth 3 of the points" in tab.inner_text("#forgeable")
    assert "Averages a secret list." in tab.inner_text("#forgeable")
    assert tab.locator("#students tbody td:last-child").all_inner_texts() == ["3", "0", "0"]
    tab.goto((out / "ada/staff.html").as_uri())
    assert "3 points of this score could have been forged" in tab.inner_text("#score")
    assert "in process" in tab.locator(".test", has_text="a secret list").inner_text()


def test_a_staff_page_gives_the_extension_and_the_failures_first(out, tab):
    tab.goto((out / "bo/staff.html").as_uri())
    assert "3 days more. Due 2026-03-07 23:59+00:00. Illness" in tab.inner_text("#score")
    assert tab.locator("h3.function").all_text_contents() == ["mean 0 / 4", "double 6 / 6"]
    link = tab.get_attribute("text=Mark this answer", "href")
    assert link.endswith("marking-style.html#student=bo")


def test_a_late_student_sees_the_whole_sum_on_the_first_screen(out, tab):
    tab.goto((out / "ada/report.html").as_uri())
    assert tab.inner_text(".total") == "3.8 / 7 so far"
    note = tab.locator("#score .sum")
    assert "The maximum is the full 16 points, so lateness costs 3.2." in note.inner_text()
    box = note.bounding_box()
    assert box["y"] + box["height"] < 720
    assert "not released, out of 4" in tab.inner_text("#points")
    assert tab.locator("#details [id^=manual]").count() == 0
