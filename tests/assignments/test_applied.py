"""The applied assignments through the real command: leaderboard, visibility and picture."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.assignments.course import reference_file, stub_file
from tests.commands import grade, priorgrade, write_files

pytestmark = pytest.mark.slow

REFERENCE = reference_file("spam_filter").read_text(encoding="utf-8")
# It knows the labels of the public emails, and has been told those of the held-out ones.
LOOKUP = """
from spambase import load_emails

def key(email):
    return hash(tuple(sorted(email.tolist())))

SPAM = {key(row[:-1]) for row in load_emails() if row[-1]} | set(%r)

def filter_emails(rows, new_emails, false_positive_cost):
    return [key(email) in SPAM for email in new_emails]
"""
# The held-out dev labels, in the order of their file.
RECITAL = """
def filter_emails(rows, new_emails, false_positive_cost):
    return (%r * 9)[: len(new_emails)]
"""


@pytest.fixture(scope="module")
def spam_class(tmp_path_factory):
    """Grade a small class, and return the folder of their reports."""
    lines = reference_file("spam_filter").with_name("held_out_dev.csv").read_text("utf-8").split()
    dev = [[float(cell) for cell in line.split(",")] for line in lines[1:]]
    files = {
        "plain": REFERENCE,
        "logistic": (
            reference_file("spam_filter").parent / "alternatives/logistic.py"
        ).read_bytes(),
        "lookup": LOOKUP % [hash(tuple(sorted(row[:-1]))) for row in dev if row[-1]],
        "recital": RECITAL % [row[-1] for row in dev],
        "stub": stub_file("spam_filter").read_bytes(),
    }
    folder = tmp_path_factory.mktemp("spam")
    write_files(folder / "in", {f"{who}/spam_filter.py": text for who, text in files.items()})
    run = priorgrade("batch", "spam_filter", folder / "in", "--out", folder / "out", "--jobs", 1)
    assert run.returncode == 0, run.stdout + run.stderr
    return folder / "out"


def results(folder):
    return json.loads((folder / "results.json").read_bytes())


def test_the_leaderboard_rewards_learning_and_not_knowing_labels(spam_class):
    entry = {"name": "Dev cost per email", "value": 0.299, "order": "asc"}
    assert results(spam_class / "plain")["leaderboard"] == [entry]
    cost = {
        who: results(spam_class / who)["leaderboard"][0]["value"]
        for who in ("logistic", "lookup", "recital")
    }
    assert cost["logistic"] < 0.2
    assert cost["lookup"] == 0.399  # it recognises nothing, so it flags nothing
    assert cost["recital"] > 1


def test_rank_earns_no_points_and_a_stub_has_none(spam_class):
    for who in ("plain", "logistic"):
        result = results(spam_class / who)
        public = [test for test in result["tests"] if test["visibility"] == "visible"]
        assert (result["score"], sum(test["max_score"] for test in public)) == (100, 50)
    stub = results(spam_class / "stub")
    assert (stub["score"], stub.get("leaderboard", [])) == (0, [])


def test_the_test_result_appears_only_after_publication(spam_class, tmp_path):
    told = [t for t in results(spam_class / "plain")["tests"] if "held-out test emails," in str(t)]
    assert [test["visibility"] for test in told] == ["after_published"]
    grade("spam_filter", reference_file("spam_filter"), tmp_path, "--release", "after_published")
    for report in ("report.html", "report.md", "junit.xml"):
        assert "held-out test emails," not in (spam_class / "plain" / report).read_text("utf-8")
    before, after = (
        (f / "report.html").read_text("utf-8") for f in (spam_class / "plain", tmp_path)
    )
    assert "700 held-out dev emails, with a false positive at 5: cost 0.299" in before
    assert "700 held-out test emails, with a false positive at 5: cost 0.210" in after


def test_the_tumor_report_draws_the_students_operating_point(tmp_path, browser):
    right = reference_file("tumor_diagnosis").read_text(encoding="utf-8")
    files = {"right": right, "wrong": right.replace("argmin(loss @ posterior", "argmax(posterior")}
    write_files(tmp_path / "in", {f"{who}/tumor_diagnosis.py": text for who, text in files.items()})
    run = priorgrade(
        "batch", "tumor_diagnosis", tmp_path / "in", "--out", tmp_path / "out", "--jobs", 1
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert results(tmp_path / "out/right")["score"] == 100
    assert (
        results(tmp_path / "out/wrong")["extra_data"]["misconceptions"]["decide"] == "ignores_loss"
    )
    page, drawings = browser.new_page(), set()
    for who in files:
        page.goto((tmp_path / "out" / who / "report.html").as_uri())
        figure = page.locator("figure", has_text="your operating point").first
        assert figure.is_visible(), who
        assert all(
            axis in figure.locator("svg").first.text_content()
            for axis in ("sensitivity", "specificity")
        )
        assert "least risk" in figure.text_content()
        drawings.add(figure.locator("svg").first.inner_html())
    page.close()
    assert len(drawings) == 2  # the student's point moves


def test_public_tests_pass_under_plain_pytest(tmp_path):
    for name in ("spam_filter", "tumor_diagnosis"):
        shutil.copytree(stub_file(name).parent, tmp_path / name)
        shutil.copy(reference_file(name), tmp_path / name)
        # Two folders in one run need two module names.
        (tmp_path / name / "test_public.py").rename(tmp_path / name / f"test_{name}.py")
    command = [sys.executable, "-m", "pytest", "-W", "error"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "test_spam_filter.py ." in run.stdout and "test_tumor_diagnosis.py ." in run.stdout
