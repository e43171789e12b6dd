"""The HTML report, as Chromium shows it."""

import re

import pytest
from msgspec.structs import replace

from grader.reports.files import write_reports
from grader.results.model import Failure
from tests.reports.samples import PARTLY_RIGHT, array, check

WIDE = Failure("w" * 300, "f" * 300, array([[0.123456] * 12] * 2), array([0.123456] * 12))
# For all text: the colour, and the nearest background behind it.
COLOURS = """() => [...document.querySelectorAll("body *")]
  .filter(node => [...node.childNodes].some(child => child.nodeType == 3 && child.data.trim()))
  .map(node => {
    let back = node;
    while (getComputedStyle(back).backgroundColor == "rgba(0, 0, 0, 0)") back = back.parentElement;
    return [getComputedStyle(node).color, getComputedStyle(back).backgroundColor];
  })"""


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    wide = check("a_function_with_a_very_long_name_indeed" * 2, "Wide.", 0, 1, failure=WIDE)
    write_reports(replace(PARTLY_RIGHT, tests=[*PARTLY_RIGHT.tests, wide]), out)
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto((out / "report.html").as_uri())
    yield page, events
    page.close()


@pytest.fixture
def page(opened):
    page = opened[0]
    page.set_viewport_size({"width": 1200, "height": 800})
    page.emulate_media(media="screen", color_scheme="light")
    return page


def luminance(colour):
    shares = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_the_page_fetches_nothing_and_its_links_lead_somewhere(opened):
    page, events = opened
    assert events == [page.url]
    targets = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
    assert targets
    assert [page.locator(target).count() for target in targets] == [1] * len(targets)


@pytest.mark.parametrize("width", [360, 1200])
def test_the_tables_stand_side_by_side_and_nothing_overflows(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    expected, returned = (table.bounding_box() for table in page.locator("#next table").all())
    assert expected["y"] == returned["y"]
    assert expected["x"] + expected["width"] < returned["x"]


def test_a_phone_shows_the_score_then_the_next_step_then_the_details(page):
    page.set_viewport_size({"width": 360, "height": 800})
    names = ("#score", "#next", ".card.note", "#points", "#function-split")
    tops = [page.locator(name).bounding_box()["y"] for name in names]
    assert tops == sorted(set(tops))
    assert tops[1] < 400  # however many functions there are, as their table comes later


def test_axes_are_labelled_and_differences_need_no_colour(page):
    returned = page.locator("#next .returned")
    assert returned.locator(".axis").all_inner_texts() == ["predicted class", "true class"]
    cells = returned.locator("td:not(.corner)").evaluate_all(
        "cells => cells.map(cell => [cell.innerText, getComputedStyle(cell).outlineStyle])"
    )
    assert cells == [["1", "none"], ["0", "solid"], ["2", "solid"], ["1", "none"]]


def test_a_pictures_lines_need_no_colour(page):
    patterns = page.locator(".picture .series").evaluate_all(
        "all => all.map(getComputedStyle).map(s => s.strokeDasharray + s.strokeWidth)"
    )
    assert len(set(patterns)) == len(patterns) == 4


@pytest.mark.parametrize(
    ("media", "scheme", "dark"),
    [("screen", "light", False), ("screen", "dark", True), ("print", "dark", False)],
)
def test_all_text_has_enough_contrast(page, media, scheme, dark):
    page.emulate_media(media=media, color_scheme=scheme)
    for ink, paper in {tuple(pair) for pair in page.evaluate(COLOURS)}:
        low, high = sorted([luminance(ink), luminance(paper)])
        assert (high + 0.05) / (low + 0.05) >= 4.5, (ink, paper)
        assert (luminance(paper) < 0.5) == dark


def test_printing_opens_the_folded_tests(page):
    folded = page.locator("details:not([open]) .case").first
    assert not folded.evaluate("node => node.checkVisibility()")
    page.emulate_media(media="print")
    assert folded.evaluate("node => node.checkVisibility()")
