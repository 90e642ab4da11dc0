"""Likelihoods with a link, against finite differences and scikit-learn; and natural bounds."""

import numpy as np
import pytest
from sklearn import metrics

from relufit import ReluRegressor, load
from relufit.network.classes import ClassScores
from relufit.training.likelihoods.classes import Classes
from relufit.training.likelihoods.poisson import Poisson

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(500, 3)), 1.5 * RNG.normal(size=(2000, 3))


def mean(rows):
    return np.exp(1.2 * rows[:, 0] + 0.7 * rows[:, 1] - 1)


@pytest.mark.parametrize(
    ("likelihood", "target"),
    [
        (Poisson(), RNG.poisson(1.0, (20, 2))),
        (Classes(), RNG.integers(2, size=(20, 1))),
        (Classes(), np.eye(3)[RNG.integers(3, size=20)]),
    ],
)
def test_gradient_and_curvature_are_the_losses_derivatives(likelihood, target):
    raw = 0.5 * np.random.default_rng(0).normal(size=target.shape)
    for k, step in enumerate(1e-4 * np.eye(target.shape[1])):
        down, at, up = (likelihood.value(raw + s * step, target).sum(axis=1) for s in (-1, 0, 1))
        slopes = likelihood.gradient(np, raw, target)[:, k]
        np.testing.assert_allclose(slopes, (up - down) / 2e-4, atol=1e-6)
        bends = likelihood.curvature(raw, target)[:, k]
        np.testing.assert_allclose(bends, (up - 2 * at + down) / 1e-8, atol=1e-4)


def test_class_scores_are_scikit_learns():
    stated = RNG.integers(1, 10, 900) / 10
    actual, weights = 1 * (RNG.random(900) < stated), RNG.uniform(0, 2, 900)
    found = ClassScores.of(np.c_[1 - stated, stated], actual, weights)
    given = {"sample_weight": weights}
    assert found.auc == pytest.approx(metrics.roc_auc_score(actual, stated, **given))
    assert found.log_loss == pytest.approx(metrics.log_loss(actual, stated, **given))
    confusion = metrics.confusion_matrix(actual, stated > 0.5, **given)
    np.testing.assert_allclose(found.confusion, confusion)
    said, true, _ = np.array(found.reliability).T
    np.testing.assert_allclose(said, true, atol=0.15)


@pytest.mark.parametrize("kind", ["counts", "amounts", "yes or no", "a curve"])
def test_no_impossible_values(kind, tmp_path):  # C40
    counts = np.random.default_rng(1).poisson(mean(X))
    y = {
        "counts": counts,
        "amounts": counts * np.random.default_rng(2).lognormal(5, 0.5, 500),
        "yes or no": 1.0 * (counts > 0),
        "a curve": np.maximum(X[:, :1] + np.linspace(-1, 1, 12) * X[:, 1:2], 0),
    }[kind]
    ReluRegressor("fast").fit(X, y).save(tmp_path / "model.npz")
    network = load(tmp_path / "model.npz")
    values = np.array([network.predict(FRESH), *network.predict_interval(FRESH)])
    assert values.min() == 0 and (values.max() <= 1) == (kind == "yes or no")


def test_a_line_that_only_touches_zero_goes_on():
    x = np.linspace(0, 10, 50)[:, None]
    assert ReluRegressor("fast").fit(x, x[:, 0]).predict([[-3]]) == pytest.approx(-3, abs=0.1)


def test_the_log_link_wins_where_effects_multiply_and_predicts_the_mean(plain_forward):
    rows = np.random.default_rng(3).normal(size=(3000, 3))
    y = 100 * mean(0.7 * rows) * np.random.default_rng(4).lognormal(-0.18, 0.6, 3000)
    model = ReluRegressor("fast").fit(rows, y)
    assert {own["name"]: own["weight"] for own in model.recipes_}["log link"] > 0.2
    predicted = model.predict(X)
    assert predicted.mean() == pytest.approx(100 * mean(0.7 * X).mean(), rel=0.06)  # median: 0.84
    np.testing.assert_allclose(
        plain_forward(model.network_.layers(), X)[:, 0], predicted, atol=1e-6
    )


def test_poisson_fits_rates_with_their_exposure_as_weights():
    exposure = np.random.default_rng(5).uniform(1, 30, 500)
    rates = np.random.default_rng(6).poisson(exposure * mean(X)) / exposure
    model = ReluRegressor("fast", loss="poisson").fit(X, rates, exposure)
    assert np.median(abs(np.log(model.predict(X) / mean(X)))) < 0.05
    assert model.predict(10 * FRESH).min() > 0
    with pytest.raises(ValueError, match="has -1"):
        model.fit(X, np.r_[-1, rates[1:]])
