"""Hidden tests, on generated inputs and on tumors that students do not have."""

from pathlib import Path

import cases
import numpy as np
from gradescope_utils.autograder_utils.decorators import number, visibility, weight
from wisconsin import load_tumors

PUBLIC = load_tumors()
HELD_OUT = load_tumors(Path(__file__).with_name("held_out.csv"))


def clear_diagnosis(reference, train_features, train_labels, features, loss):
    """Return the arguments of `diagnose`, without the cases that are nearly a toss-up."""
    prior, *normals = reference.fit_normals(train_features, train_labels)
    posterior = reference.case_posterior(prior, reference.log_likelihoods(*normals, features))
    return train_features, train_labels, features[cases.is_clear(posterior, loss)], loss


@weight(4)
@number("1.2")
@visibility("after_published")
def test_fit_normals_generated(matches_reference, rng):
    """Is right for any number of cases and measurements, on any scale."""
    shapes = [(4, 1), (4, 4), (7, 2), (9, 3, 1e-5), (900, 2, 1e3)]
    calls = [cases.sample(rng, *shape) for shape in shapes]
    matches_reference("fit_normals", [*calls, (calls[2][0], 1 - calls[2][1])])


@weight(3)
@number("1.3")
@visibility("after_published")
def test_fit_normals_real(matches_reference, rng):
    """Is right on tumors that you have not seen."""
    parts = np.split(rng.permutation(len(HELD_OUT[1])), [70])
    matches_reference("fit_normals", [(HELD_OUT[0][part], HELD_OUT[1][part]) for part in parts])


@weight(3)
@number("2.3")
@visibility("after_published")
def test_log_likelihoods_generated(matches_reference, rng):
    """Is right for generated models."""
    shapes = [(1, 1), (2, 2), (3, 3), (2, 5), (6, 2)]
    matches_reference("log_likelihoods", [cases.scoring(rng, *shape) for shape in shapes])


@weight(2)
@number("2.4")
@visibility("after_published")
def test_log_likelihoods_extremes(matches_reference, rng):
    """Allows distant cases, and hundreds of measurements."""
    calls = [cases.scoring(rng, 3, 2, reach=300), cases.scoring(rng, 2, 800)]
    matches_reference("log_likelihoods", calls)


@weight(3)
@number("2.5")
@visibility("after_published")
def test_log_likelihoods_real(matches_reference, reference, rng):
    """Is right on tumors that you have not seen."""
    _, *normals = reference.fit_normals(*PUBLIC)
    calls = [(*normals, rng.permutation(HELD_OUT[0])[:count]) for count in (3, 30)]
    matches_reference("log_likelihoods", calls, abs=1e-8)


@weight(4)
@number("3.3")
@visibility("after_published")
def test_case_posterior_generated(matches_reference):
    """Is right for generated evidence."""
    matches_reference("case_posterior", cases.evidence, sizes=(1, 2, 5))


@weight(3)
@number("3.4")
@visibility("after_published")
def test_case_posterior_generated_extremes(matches_reference, rng):
    """Allows a very rare class, and log likelihoods far from 0."""
    calls = [cases.evidence(rng, 3, rare=1e-8), cases.extreme_evidence(rng)]
    matches_reference("case_posterior", calls, abs=2e-12)


@weight(4)
@number("4.2")
@visibility("after_published")
def test_referral_loss_generated(matches_reference):
    """Is right for generated costs."""
    matches_reference("referral_loss", cases.costs, sizes=(1, 3))


@weight(3)
@number("5.3")
@visibility("after_published")
def test_decide_generated(matches_reference):
    """Picks the cheapest of the three decisions."""
    matches_reference("decide", cases.choice, sizes=(1, 2, 3, 12))


@weight(2)
@number("5.4")
@visibility("after_published")
def test_decide_any_loss(matches_reference, rng):
    """Allows any loss matrix, gains included."""
    matches_reference("decide", [cases.choice(rng, 30, any_loss=True) for _ in range(4)])


@weight(1)
@number("5.5")
@visibility("after_published")
def test_decide_twins(matches_reference, rng):
    """The lowest decision wins a tie, wherever the tied ones stand."""
    matches_reference("decide", cases.tied_choices(rng))


@weight(4)
@number("6.3")
@visibility("after_published")
def test_operating_point_generated(matches_reference):
    """Is right for generated studies, small or large."""
    matches_reference("operating_point", cases.study, sizes=(1, 5, 300), repeats=2)


@weight(1)
@number("6.4")
@visibility("after_published")
def test_operating_point_generated_one_class(matches_reference, rng):
    """Allows a study with one class only."""
    matches_reference("operating_point", cases.one_class_studies(rng))


@weight(4)
@number("7.3")
@visibility("after_published")
def test_screening_precision_generated(matches_reference):
    """Is right for generated studies and prevalences."""
    matches_reference("screening_precision", cases.screening, sizes=(1, 5, 300), repeats=2)


@weight(2)
@number("7.4")
@visibility("after_published")
def test_screening_precision_generated_extremes(matches_reference, rng):
    """Allows any prevalence, and tests that are perfect or never positive."""
    matches_reference("screening_precision", cases.extreme_screenings(rng))


@weight(3)
@number("8.3")
@visibility("after_published")
def test_diagnose_generated(matches_reference, reference, rng):
    """Is right for generated cases, near the training cases or far from them."""
    calls = []
    for n_features in (1, 2, 3):
        features, labels = cases.sample(rng, 90, n_features)
        features[-2:] *= 100
        parts = features[:50], labels[:50], features[50:], cases.clinic_loss(rng)
        calls.append(clear_diagnosis(reference, *parts))
    matches_reference("diagnose", calls)


@weight(4)
@number("8.4")
@visibility("after_published")
def test_diagnose_held_out(matches_reference, reference, rng):
    """Diagnoses tumors that you have not seen, from a few measurements or from all."""
    calls = []
    for count in (2, 4, 30):
        columns = rng.permutation(30)[:count]
        parts = PUBLIC[0][:, columns], PUBLIC[1], HELD_OUT[0][:, columns], cases.clinic_loss(rng)
        calls.append(clear_diagnosis(reference, *parts))
    matches_reference("diagnose", calls)
