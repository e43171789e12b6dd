"""The applied data is what its notes say, and the references agree with scikit-learn."""

import re

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import precision_score, recall_score, roc_curve
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from grader.testing.assertions import take_shown_pictures
from tests.assignments.course import load, reference_file, stub_file

spam, tumor = load(reference_file("spam_filter")), load(reference_file("tumor_diagnosis"))


def table(beside, name):
    return np.loadtxt(beside.with_name(name), delimiter=",", skiprows=1)


EMAILS = table(stub_file("spam_filter"), "emails.csv")
DEV, TEST = (table(reference_file("spam_filter"), f"held_out_{p}.csv") for p in ("dev", "test"))
SPAMBASE = np.vstack([EMAILS, DEV, TEST])
TUMORS = table(stub_file("tumor_diagnosis"), "tumors.csv")
WISCONSIN = np.vstack([TUMORS, table(reference_file("tumor_diagnosis"), "held_out.csv")])
CLINIC = np.array([[0, 20], [5, 0], [1, 1]])


def distinct(rows):
    return set(map(tuple, rows.tolist()))


def labelled(rows, columns):
    return rows[:, columns], rows[:, -1].astype(int)


def test_spambase_is_whole_and_students_get_every_duplicate():
    assert (SPAMBASE.shape, SPAMBASE[:, -1].sum()) == ((4601, 58), 1813)
    assert (len(EMAILS), EMAILS[:, -1].sum(), len(DEV), len(TEST)) == (3201, 1261, 700, 700)
    for rows in (SPAMBASE, EMAILS):
        assert (
            len(rows) - len(distinct(rows)) == len(rows) - len(spam.remove_duplicates(rows)) == 391
        )
    assert [len(part) for part in spam.split_emails(EMAILS, 5)] == [2248, 562]


def test_no_held_out_email_shares_its_frequencies_with_any_other():
    held_out = distinct(np.vstack([DEV, TEST])[:, :54])
    assert len(held_out) == 1400
    assert held_out.isdisjoint(distinct(EMAILS[:, :54]))


@pytest.mark.parametrize("smoothing", [0.01, 1.0, 30.0])
def test_the_filter_is_bernoulli_naive_bayes(smoothing):
    words, labels = labelled(SPAMBASE, np.s_[:54])
    theirs = BernoulliNB(alpha=smoothing).fit(words, labels)
    model = spam.fit_model(words, labels, smoothing)
    np.testing.assert_allclose(model[1], np.exp(theirs.feature_log_prob_))
    log_odds = spam.spam_log_odds(*model, words)
    np.testing.assert_allclose(log_odds, theirs.predict_log_proba(words) @ [-1, 1], atol=1e-9)
    decisions = spam.flag_spam(log_odds, 1, 1)
    assert decisions.tolist() == theirs.predict(words).tolist()
    shares = precision_score(labels, decisions), recall_score(labels, decisions)
    assert spam.precision_and_recall(labels, decisions) == pytest.approx(shares)


def test_accuracy_on_all_of_spambase():
    words, labels = labelled(SPAMBASE, np.s_[:54])
    decisions = spam.flag_spam(spam.spam_log_odds(*spam.fit_model(words, labels, 1), words), 1, 1)
    assert (np.mean(decisions == labels).round(3), np.mean(labels == 0).round(3)) == (0.886, 0.606)


@pytest.mark.parametrize("smoothing", [0.001, 0.1, 1, 10])
@pytest.mark.parametrize("dev_every", [2, 5, 10])
def test_any_sensible_plain_filter_keeps_within_the_limits(smoothing, dev_every):
    checks = load(stub_file("spam_filter").with_name("filter_checks.py"))
    seen = distinct(EMAILS[:1000])
    unseen = np.array([row for row in EMAILS[1000:2000].tolist() if tuple(row) not in seen])
    for rows, new in [(EMAILS[:1000], unseen), (EMAILS, TEST)]:
        for train in (rows, spam.split_emails(rows, dev_every)[0]):
            model = spam.fit_model(*labelled(train, np.s_[:54]), smoothing)
            log_odds = spam.spam_log_odds(*model, new[:, :54])
            for cost, most in checks.MOST_COST.items():
                decisions = spam.flag_spam(log_odds, cost, 1)
                assert checks.cost_per_email(new[:, -1], decisions, cost) <= most


def test_the_tumors_are_scikit_learns_with_the_label_reversed():
    theirs = load_breast_cancer()
    assert distinct(WISCONSIN) == distinct(np.c_[theirs.data, theirs.target == 0])
    assert len(WISCONSIN) == len(distinct(WISCONSIN[:, :-1])) == 569  # so none is in both files
    assert (WISCONSIN[:, -1].sum(), len(TUMORS), TUMORS[:, -1].sum()) == (212, 400, 154)


def test_the_diagnosis_is_gaussian_naive_bayes():
    features, labels = labelled(WISCONSIN, np.s_[:-1])
    theirs = GaussianNB(var_smoothing=0).fit(features, labels)
    prior, means, stds = tumor.fit_normals(features, labels)
    np.testing.assert_allclose([means, stds**2], [theirs.theta_, theirs.var_])
    log_likelihood = tumor.log_likelihoods(means, stds, features)
    np.testing.assert_allclose(
        log_likelihood.T + np.log(prior), theirs.predict_joint_log_proba(features)
    )
    posterior = tumor.case_posterior(prior, log_likelihood)
    np.testing.assert_allclose(posterior.T, theirs.predict_proba(features), atol=1e-12)
    decisions = tumor.diagnose(features, labels, features, tumor.referral_loss(1, 1, 1))
    assert decisions.tolist() == theirs.predict(features).tolist()
    assert np.mean(decisions == labels).round(2) == 0.94


@pytest.mark.parametrize(
    ("columns", "right", "referred", "missed"), [([0, 1, 4], 90, 41, 0), (np.s_[:30], 94, 0, 5)]
)
def test_the_figures_in_the_tumor_lesson(columns, right, referred, missed):
    train, (features, labels) = labelled(TUMORS[:300], columns), labelled(TUMORS[300:], columns)
    assert np.sum(tumor.diagnose(*train, features, tumor.referral_loss(1, 1, 1)) == labels) == right
    decisions = tumor.diagnose(*train, features, CLINIC)
    assert (np.sum(decisions == 2), np.sum(decisions < labels)) == (referred, missed)


@pytest.mark.parametrize(
    ("answer", "point"),
    [
        ([0, 2, 1, 1], [(0.5, 1)]),
        ([0, 0, 0, 2], [(1, 0.5)]),
        (None, []),
        ("two", []),
        ([0] * 3, []),
    ],
)
def test_the_operating_point_is_drawn_if_the_answer_has_one(answer, point):
    draw = load(stub_file("tumor_diagnosis").with_name("tradeoff.py")).show_tradeoff
    draw("", [(0, 0), (1, 2), (2, 2)], np.array([0, 0, 1, 1]), [0, 2, 1, 1], answer)
    plot = take_shown_pictures()[-1]
    assert [(mark.x, mark.y) for mark in plot.marks if mark.role == "actual"] == point
    assert (plot.curves[0].x, plot.curves[0].y) == ([1, 0.5, 0], [0, 1, 1])


def test_the_stored_curve_is_the_models():
    train, (features, labels) = (labelled(part, [0, 1, 4]) for part in np.split(TUMORS, [300]))
    scores = GaussianNB(var_smoothing=0).fit(*train).predict_log_proba(features) @ [-1, 1]
    counts = np.rint(np.transpose(roc_curve(labels, scores)[:2]) * np.bincount(labels))
    source = stub_file("tumor_diagnosis").with_name("test_public.py").read_text(encoding="utf-8")
    stored = re.findall(r"\((\d+), (\d+)\)", re.search("CORNERS = .*", source)[0])
    # scikit-learn keeps one more point, on the first straight stretch.
    assert np.array(stored, dtype=int).tolist() == np.delete(counts, 1, axis=0).tolist()
