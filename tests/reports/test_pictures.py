import math
import random
import re

from msgspec.structs import replace

from grader.reports.pictures import HEIGHT, WIDTH, chart, facts, strips
from grader.results.pictures import Curve, Mark, Plot, Strips
from tests.reports.samples import CURVES, SPLIT, check, result_of

LINE = Plot("A line.", "x", "y", [Curve("line", [0, 5, 10], [0, 0.5, 1])])


def test_marks_and_ticks_lie_where_their_values_are():
    drawn = chart(replace(LINE, marks=[Mark("m", 2.5), Mark("m", 10, 0)]))
    assert drawn.x_ticks == [(WIDTH * n / 10, str(n)) for n in range(0, 11, 2)]
    assert drawn.y_ticks[0] == (HEIGHT, "0")
    assert (drawn.series[1].verticals, drawn.series[1].dots) == ([WIDTH / 4], [(WIDTH, HEIGHT)])


def test_a_wild_answer_leaves_the_scale_alone_and_is_mentioned():
    wild = [Mark("yours", x, role="actual") for x in (1e300, math.nan, 5)]
    drawn = chart(replace(LINE, marks=wild))
    assert drawn.x_ticks == chart(LINE).x_ticks
    assert drawn.series[1].verticals == [WIDTH / 2]
    assert drawn.series[1].values == "1e+300, nan, 5 (2 off the chart)"


def test_strips_mark_what_is_used_twice_or_never():
    picture = Strips("", "row", 6, {"train": [0, 1, 2, 9], "test": [2, 3, 3]})
    rows = [(row.label, row.alone, row.shared, row.missing) for row in strips(picture)]
    assert rows == [
        ("train", [(0, 2)], [(2, 1)], []),
        ("test", [], [(2, 2)], []),
        ("in none", [], [], [(4, 2)]),
    ]
    assert facts(picture)[1:] == [
        "Used more than once: 2, 3.",
        "Left out: 4, 5.",
        "Out of range: 9.",
    ]


def test_a_passing_test_shows_its_pictures_and_other_views_say_them(views):
    shown = views(result_of(check("f", "Holds.", 1, 1, pictures=[CURVES, SPLIT])))
    assert shown["report.html"].count('<svg class="picture"') == 2
    for name in ("report.md", "junit.xml", "results.json"):
        assert "true boundary: 1.59." in shown[name]
        assert "Used more than once: 5." in shown[name]


def test_any_numbers_can_be_drawn(views):
    generator = random.Random(4)
    odd = [0, 1, 1, -1, 1 + 1e-15, 1e-320, 1e-9, 1e15, 1e308, -1e308, math.inf, math.nan]

    def some(values=odd):
        return generator.choices(values, k=generator.randint(0, 3))

    pictures = []
    for size in [*range(30), 61, 100, 199, 200, 999, 1000, 20_000] * 4:
        role = generator.choice(["given", "expected", "actual"])
        marks = [Mark("m", x, generator.choice([None, *odd]), role) for x in some()]
        pictures.append(Plot("", "", "", [Curve("c", some(), some(), role)], marks))
        pictures.append(Strips("", "", size, {"a": some([-1, 0, 3, 10**30]), "b": []}))
    page = views(result_of(check("f", "Holds.", 1, 1, pictures=pictures)))["report.html"]
    drawings = re.findall(r'(?s)<svg class="picture".*?<figcaption>', page)
    assert len(drawings) == len(pictures)
    for drawing in drawings:
        assert drawing.count("<text") < 20
        assert not re.search(r' (d|c?[xy])="[^"]*(nan|inf)', drawing)
