"""The references agree with scikit-learn, SciPy and brute force on generated inputs."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn import metrics as sk
from sklearn.naive_bayes import CategoricalNB, MultinomialNB

from tests.assignments.course import load, reference_file

bayes = load(reference_file("map_classification"))
risk = load(reference_file("risk"))
errors = load(reference_file("bayes_error"))
metrics = load(reference_file("confusion_metrics"))


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.RandomState(request.param)


@pytest.mark.filterwarnings("ignore::UserWarning")  # about the absent classes, which are meant
def test_metrics_match_scikit_learn(rng):
    n_classes = rng.randint(2, 6)
    y_true, y_pred = rng.randint(n_classes, size=(2, 7))
    labels = list(range(n_classes))
    confusion = metrics.confusion_matrix(y_true, y_pred, n_classes)
    assert confusion.tolist() == sk.confusion_matrix(y_true, y_pred, labels=labels).tolist()

    majority = np.full(7, stats.mode(y_true).mode)
    assert metrics.accuracy(confusion) == pytest.approx(sk.accuracy_score(y_true, y_pred))
    assert metrics.error_rate(confusion) == pytest.approx(sk.zero_one_loss(y_true, y_pred))
    assert metrics.chance_accuracy(confusion) == pytest.approx(sk.accuracy_score(y_true, majority))
    balanced = sk.balanced_accuracy_score(y_true, y_pred)
    assert metrics.balanced_accuracy(confusion) == pytest.approx(balanced)

    scores = sk.precision_recall_fscore_support(y_true, y_pred, labels=labels, zero_division=0)[:3]
    cleared = [sk.recall_score(y_true != y, y_pred != y, zero_division=0) for y in labels]
    functions = metrics.precision, metrics.recall, metrics.f1_score, metrics.specificity
    for function, expected in zip(functions, (*scores, cleared), strict=True):
        assert [function(confusion, y) for y in labels] == pytest.approx(expected)


def test_estimates_and_posteriors_match_categorical_naive_bayes(rng):
    values, labels, smoothing = (
        rng.randint(4, size=61),
        rng.randint(3, size=61),
        rng.uniform(0.1, 2),
    )
    theirs = CategoricalNB(alpha=smoothing, min_categories=5).fit(values[:, None], labels)
    prior, likelihood = bayes.estimate_model(values, labels, 5, 3, smoothing)
    assert prior == pytest.approx(np.exp(theirs.class_log_prior_))
    assert likelihood == pytest.approx(np.exp(theirs.feature_log_prob_[0]))
    posterior = theirs.predict_proba(np.arange(5)[:, None]).T
    assert bayes.posterior(prior, likelihood) == pytest.approx(posterior)
    chosen = posterior[bayes.map_rule(prior, likelihood), np.arange(5)]
    assert chosen == pytest.approx(posterior.max(axis=0))


def test_sequences_match_multinomial_naive_bayes(rng):
    theirs = MultinomialNB(class_prior=rng.dirichlet([3] * 4))
    theirs.fit(rng.uniform(1, 50, (4, 3)), range(4))
    model = np.exp(theirs.class_log_prior_), np.exp(theirs.feature_log_prob_)
    for length in (0, 1, 10, 5000):
        values = rng.randint(3, size=length)
        expected = theirs.predict([np.bincount(values, minlength=3)])[0]
        assert bayes.classify_sequence(*model, values) == expected


def test_no_rule_beats_the_best_one(rng):
    joint, loss = rng.dirichlet([1] * 12).reshape(3, 4), rng.uniform(-5, 10, (4, 3))
    best = risk.min_risk_rule(joint / joint.sum(axis=0), loss)
    rules = map(np.array, product(range(4), repeat=4))
    assert best.tolist() == min(rules, key=lambda r: risk.risk_of_rule(r, joint, loss)).tolist()

    rules = list(map(np.array, product(range(3), repeat=4)))
    wrong = [errors.error_probability(rule, joint) for rule in rules]
    assert wrong == pytest.approx(
        [risk.risk_of_rule(r, joint, risk.zero_one_loss(3)) for r in rules]
    )
    assert errors.bayes_error_rate(joint) == pytest.approx(min(wrong))
    blind = [error for rule, error in zip(rules, wrong, strict=True) if len(set(rule)) == 1]
    assert errors.majority_error_rate(joint) == pytest.approx(min(blind))


@pytest.mark.parametrize("ratio", [1, 0.4, 2])
def test_normal_classes_match_scipy(rng, ratio):
    priors, means = rng.dirichlet([2, 2]), rng.uniform(-1.5, 1.5, 2)
    stds = rng.uniform(0.7, 1.5) * np.array([1, ratio])
    x = np.linspace(-100, 100, 40_001)
    logs = np.log(priors) + stats.norm.logpdf(x[:, None], means, stds)
    crossings = x[np.flatnonzero(np.diff(logs.argmax(axis=1)))]
    boundaries = errors.gaussian_boundaries(priors, means, stds)
    assert boundaries == pytest.approx(crossings, abs=0.006)
    for point in boundaries:
        first, second = np.log(priors) + stats.norm.logpdf(point, means, stds)
        assert first == pytest.approx(second, rel=1e-10)
    area = integrate.simpson(np.exp(logs.min(axis=1)), x=x)
    assert errors.gaussian_bayes_error(priors, means, stds) == pytest.approx(area, abs=1e-5)
