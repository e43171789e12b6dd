"""The rules that `format: 2` adds: equal versions, and no answers to copy."""

import hashlib
import json
import re
from collections import Counter

import pytest

from grader.errors import InputError
from grader.quiz.generate import cautions, make_class_quiz, make_quiz
from grader.quiz.model import KINDS
from grader.quiz.scenarios import built_in
from grader.quiz.spec import Question, Spec, default_spec
from tests.in_process import priorgrade_here
from tests.quiz.specs import WIDE, as_json, quiz_from, write_spec

EVERY_KIND = default_spec(KINDS)._replace(format=2)


@pytest.fixture(scope="module")
def quiz():
    return make_quiz(EVERY_KIND, "1", [len(KINDS)] * 8)


def problems_of(kind, count=200, **settings):
    spec = Spec((Question(kind, built_in(), **settings),), format=2)
    return [version.problems[0] for version in make_quiz(spec, "1", [1] * count).versions]


def form(problem):
    return problem.style, problem.figures.in_counts, " chance that " in problem.setting


def test_a_question_has_one_form_in_all_versions_and_for_all_students(quiz):
    names = dict.fromkeys(["07", "08", "09"], "")
    named = make_class_quiz(EVERY_KIND, "1", len(KINDS), names)
    [forms] = {tuple(map(form, v.problems)) for v in quiz.versions + named.versions}
    assert len({(style, in_counts) for style, in_counts, _ in forms}) > 4  # `mixed` still mixes
    [alone] = make_class_quiz(EVERY_KIND, "1", len(KINDS), {"09": ""}).versions
    assert [p.story for p in alone.problems] == [p.story for p in named.versions[2].problems]


def test_a_seed_gives_the_same_quiz_for_ever(quiz):
    """If the digest changes, so do people's quizzes."""
    drawn = [[p["text"], p.get("right_choice"), p.get("exact_answer")] for p in as_json(quiz)]
    assert hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:16] == "ca85a466d4a46e18"


@pytest.mark.parametrize("kind", ["bayes_error", "joint_table"])
def test_copying_a_printed_figure_is_seldom_right(kind):
    """For the other kinds, each such figure is a named mistake, which is never right."""
    copied = 0
    for problem in problems_of(kind, 120, wording="percentages"):
        printed = [float(text) / 100 for text in re.findall(r"([\d.]+)%", problem.setting)]
        copied += any(
            abs(value - blank.answer) <= blank.tolerance
            for figure in printed
            for value in (figure, 1 - figure)
            for blank in problem.blanks
        )
    assert copied <= (20 if kind == "bayes_error" else 6)
    assert copied or kind != "bayes_error"  # the MAP rule still ignores the test now and then


def test_no_rule_of_thumb_beats_a_coin_at_a_cost_decision():
    right = Counter()
    for problem in problems_of("cost_decision"):
        figures = problem.figures
        act = problem.choices[problem.right_choice].text.lower() == f"{problem.scenario.act}."
        right["always act"] += act
        right["follow the result"] += act == figures.positive
        right["avoid the costlier error"] += act == (figures.miss_cost > figures.false_alarm_cost)
        right["ignore the costs"] += act == (problem.rates.after(figures.positive) > 0.5)
    assert all(80 <= count <= 120 for count in right.values()), right


def test_ranges_that_force_a_shortcut_are_pointed_out(tmp_path):
    rare = WIDE | {"prevalence": ["1%", "3%"]}
    quiz = quiz_from(write_spec(tmp_path, ["bayes_error"], rare, format=2, versions=2))
    [caution] = cautions(quiz)
    assert "in 2 of 2 bayes_error problems, an answer can be copied" in caution


def test_a_wording_that_runs_out_is_not_changed_for_one_version(tmp_path):
    """The classic figures give one problem in percentages and one in counts."""
    assert len(as_json(quiz_from(write_spec(tmp_path, versions=2)))) == 2
    with pytest.raises(InputError, match=r"gave only 1 problem.*words it in percentages"):
        quiz_from(write_spec(tmp_path, format=2, versions=2))


@pytest.mark.parametrize("number", [1, 2])
def test_unequal_versions_are_pointed_out(tmp_path, number):
    spec = write_spec(tmp_path, scenario=WIDE, format=number, versions=6, seed="1")
    run = priorgrade_here("quiz", "make", spec, "--format", "json", cwd=tmp_path)
    assert run.returncode == 0 and ("'format: 2' makes them alike" in run.stdout) == (number == 1)
