"""Practice in the browser, by keyboard alone, and in the terminal."""

import random

import pytest

from grader.quiz.key import entries
from grader.quiz.output import quiz_files, write_all
from grader.quiz.responses import judge_number
from tests.commands import priorgrade
from tests.quiz.answers import RESPONSES
from tests.quiz.specs import EVERY_STYLE, WIDE, quiz_from, write_spec


@pytest.fixture
def show(browser, tmp_path):
    """Open a quiz's page. It must raise no error and ask for no other file."""
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def show(quiz):
        write_all(quiz_files(quiz, "practice", tmp_path, None), force=False)
        page.goto((tmp_path / "practice.html").as_uri())
        return page

    yield show
    page.close()
    assert (errors, len(requests)) == ([], 1)


def test_a_whole_session_by_keyboard(show, tmp_path):
    quiz = quiz_from(write_spec(tmp_path, EVERY_STYLE, WIDE))
    (numeric, choice, table, _), page = entries(quiz), show(quiz)
    verdict = page.locator("form:visible .verdict")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "x", "Enter")
    assert "Type one number" in verdict.inner_text()
    assert page.locator(".solution:visible").count() == 0
    press("Backspace", *f"{numeric.distractors[0].value:.4f}", "Enter")
    assert verdict.inner_text() == f"Not quite. {numeric.distractors[0].feedback}"
    assert "Posterior" in page.locator(".solution:visible").inner_text()
    assert page.locator("svg:visible").count() == 2

    press("Enter", "Tab", "Space", *["ArrowDown"] * "abcd".index(choice.right_choice), "Enter")
    assert verdict.inner_text() == "Right."

    press("Enter")
    for cell in table.cells:
        press("Tab", *f"{cell.answer:.3%}")
    press("Enter")
    assert verdict.inner_text().count("Right.") == 4

    press("Enter", "Tab", "Tab", "Tab", "Enter")  # past the choices and Check, to the solution
    assert "Expected costs" in page.locator(".solution:visible").inner_text()
    press("Enter")
    assert page.locator("h2:visible").inner_text() == "You got 2 of 4 right."


def test_the_page_judges_as_quiz_mark_does(show, tmp_path):
    quiz = quiz_from(write_spec(tmp_path, wording="percentages", answer="numeric"))
    draw = random.Random(1)
    noise = ["".join(draw.choices("0078819.,/% e", k=draw.randrange(1, 7))) for _ in range(3000)]
    responses = [*RESPONSES, *[text for text in noise if text.strip(" .")]]
    script = "texts => texts.map(text => judgeNumber(marking.problems[0].blanks[0], text))"
    [cell] = entries(quiz)[0].blanks()
    for text, (outcome, message) in zip(
        responses, show(quiz).evaluate(script, responses), strict=True
    ):
        verdict = judge_number(cell, text)
        assert outcome == verdict.outcome, text
        assert outcome != "wrong" or message.endswith(verdict.feedback), text


def test_the_terminal(tmp_path):
    path = write_spec(tmp_path, EVERY_STYLE, WIDE)
    numeric, choice, *_ = entries(quiz_from(path, "5"))
    typed = f"what?\n{numeric.given['sensitivity']}\n{choice.right_choice}\n\n\n\n\nq\n"
    run = priorgrade("quiz", "practice", path, "--seed", 5, stdin=typed)
    text = " ".join(run.stdout.split())
    assert run.returncode == 0, run.stderr
    assert "That is not one number" in text and "Not quite. That is the sensitivity" in text
    assert (text.count("Right."), text.count("Skipped."), text.count("In counts")) == (1, 4, 3)
    assert text.endswith("You got 1 of 2 right.")


def test_the_terminal_stops_at_the_end_of_input(tmp_path):
    run = priorgrade("quiz", "practice", cwd=tmp_path)
    assert run.returncode == 0 and "Problem 1 of 10" in run.stdout and "0 of 0" in run.stdout
