"""Hidden tests, on generated inputs and on tumors that students do not have."""

from pathlib import Path

import cases
import numpy as np
from tumor_diagnosis import fit_normals
from wisconsin import load_tumors

from grader.testing import assert_matches, compare_with_reference, weight

PUBLIC = load_tumors()
HELD_OUT = load_tumors(Path(__file__).with_name("held_out.csv"))


def clear_diagnosis(reference, train_features, train_labels, features, loss):
    """Return the arguments of `diagnose`, without the cases that are nearly a toss-up."""
    prior, *normals = reference.fit_normals(train_features, train_labels)
    posterior = reference.case_posterior(prior, reference.log_likelihoods(*normals, features))
    return train_features, train_labels, features[cases.is_clear(posterior, loss)], loss


@weight(3)
def test_fit_normals_generated_means(reference, rng):
    """Finds the shares and the means of generated classes."""
    for n_cases, n_features in [(7, 1), (10, 3)]:
        call = cases.sample(rng, n_cases, n_features)
        expected, found = reference.fit_normals(*call), fit_normals(*call)
        assert_matches(found[:2] if isinstance(found, tuple | list) else found, expected[:2])


@weight(2)
@compare_with_reference("fit_normals")
def test_fit_normals_generated(rng):
    """Is right for any number of cases and measurements, on any scale."""
    for shape in [(4, 1), (4, 4), (9, 3, 1e-5), (900, 2, 1e3)]:
        yield cases.sample(rng, *shape)
    features, labels = cases.sample(rng, 7, 2)
    yield features, 1 - labels


@weight(2)
@compare_with_reference("fit_normals")
def test_fit_normals_real(rng):
    """Is right on tumors that you have not seen."""
    features, labels = HELD_OUT
    for part in np.split(rng.permutation(len(labels)), [70]):
        yield features[part], labels[part]


@weight(3.5)
@compare_with_reference("log_likelihoods")
def test_log_likelihoods_generated(rng):
    """Is right for generated models."""
    for n_cases, n_features in [(1, 1), (2, 2), (3, 3), (2, 5), (6, 2)]:
        yield cases.scoring(rng, n_cases, n_features)


@weight(1.5)
@compare_with_reference("log_likelihoods")
def test_log_likelihoods_extremes(rng):
    """Allows distant cases, and hundreds of measurements."""
    yield cases.scoring(rng, 3, 2, reach=300)
    yield cases.scoring(rng, 2, 800)


@weight(3)
@compare_with_reference("log_likelihoods", abs=1e-8)
def test_log_likelihoods_real(reference, rng):
    """Is right on tumors that you have not seen."""
    _, means, stds = reference.fit_normals(*PUBLIC)
    for count in (3, 30):
        yield means, stds, rng.permutation(HELD_OUT[0])[:count]


@weight(5.5)
@compare_with_reference("case_posterior")
def test_case_posterior_generated(rng):
    """Is right for generated evidence."""
    for n_cases in (1, 2, 2, 5):
        yield cases.evidence(rng, n_cases)


@weight(1.5)
@compare_with_reference("case_posterior", abs=2e-12)
def test_case_posterior_generated_extremes(rng):
    """Allows a very rare class, and log likelihoods far from 0."""
    yield cases.evidence(rng, 3, rare=1e-8)
    yield cases.extreme_evidence(rng)


@weight(3)
@compare_with_reference("referral_loss")
def test_referral_loss_generated(rng):
    """Is right for generated costs."""
    for _ in range(2):
        yield tuple(float(cost) for cost in rng.choice(np.arange(1, 300), 3, replace=False))


@weight(1)
@compare_with_reference("referral_loss")
def test_referral_loss_generated_fractions(rng):
    """Is right for costs that are not whole."""
    for spread in (1, 3):
        yield cases.costs(rng, spread)


@weight(3.5)
@compare_with_reference("decide")
def test_decide_generated(rng):
    """Picks the cheapest of the three decisions."""
    for n_cases in (1, 2, 3, 12, 30):
        yield cases.choice(rng, n_cases)


@weight(2)
@compare_with_reference("decide")
def test_decide_any_loss(rng):
    """Allows any loss matrix, gains included."""
    for _ in range(4):
        yield cases.choice(rng, 30, any_loss=True)


@weight(0.5)
@compare_with_reference("decide")
def test_decide_twins(rng):
    """The lowest decision wins a tie, wherever the tied ones stand."""
    yield from cases.tied_choices(rng)


@weight(4)
@compare_with_reference("operating_point")
def test_operating_point_generated(rng):
    """Is right for generated studies, small or large."""
    for size in (1, 5, 5, 300):
        yield cases.study(rng, size)


@weight(1)
@compare_with_reference("operating_point")
def test_operating_point_generated_one_class(rng):
    """Allows a study with one class only."""
    yield from cases.one_class_studies(rng)


@weight(5)
@compare_with_reference("screening_precision")
def test_screening_precision_generated(rng):
    """Is right for generated studies and prevalences."""
    for size in (1, 5, 5, 300):
        yield cases.screening(rng, size)


@weight(1)
@compare_with_reference("screening_precision")
def test_screening_precision_generated_extremes(rng):
    """Allows any prevalence, and tests that are perfect or never positive."""
    yield from cases.extreme_screenings(rng)


@weight(2.5)
@compare_with_reference("diagnose")
def test_diagnose_generated(reference, rng):
    """Is right for generated cases, near the training cases or far from them."""
    for n_features in (1, 2, 3):
        features, labels = cases.sample(rng, 90, n_features)
        features[-2:] *= 100
        parts = features[:50], labels[:50], features[50:], cases.clinic_loss(rng)
        yield clear_diagnosis(reference, *parts)


@weight(4.5)
@compare_with_reference("diagnose")
def test_diagnose_held_out(reference, rng):
    """Diagnoses tumors that you have not seen, from a few measurements or from all."""
    for count in (2, 4, 30):
        columns = rng.permutation(30)[:count]
        parts = PUBLIC[0][:, columns], PUBLIC[1], HELD_OUT[0][:, columns], cases.clinic_loss(rng)
        yield clear_diagnosis(reference, *parts)
