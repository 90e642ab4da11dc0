"""Uneven noise, many outputs and hidden directions, at default settings."""

import numpy as np
import pytest

from relufit import ReluRegressor
from relufit.study.rough_models import MODELS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def r():
    return np.random.default_rng(0)


def error(X, y, fresh, truth, **options):
    predictions = ReluRegressor(n_jobs=1, **options).fit(X, y).predict(fresh)
    return np.sqrt(np.mean((predictions - truth) ** 2, axis=0))


def test_c34_gaps_do_not_spoil_the_complete_rows(r):
    X, slopes = r.uniform(size=(1000, 5)), 10 * np.array([10, 2, -1, 0.5, 0])
    y, fresh = X @ slopes + 0.2 * r.normal(size=1000), r.uniform(size=(2000, 5))
    X[:100, 0] = np.nan
    assert error(X, y, fresh, fresh @ slopes) <= 1.25 * error(
        X[100:], y[100:], fresh, fresh @ slopes
    )


def test_c35_one_wild_cell_does_not_spoil_the_rest(r):
    X, slopes = r.uniform(0, 10, (40, 4)), np.array([1, 2, -1, 0.5])
    y, fresh = X @ slopes + 0.2 * r.normal(size=40), r.uniform(0, 10, (2000, 4))
    clean = error(X, y, fresh, fresh @ slopes)
    X[7, 1] = -999
    assert error(X, y, fresh, fresh @ slopes) <= 1.5 * clean


def test_a_noisy_region_neither_spoils_the_calm_one_nor_loses_its_mean(r):
    X = r.uniform(size=(2600, 3))
    truth, noisy = np.sin(4 * X[:, 0]) * X[:, 1], X[:, 2] > 0.75
    y = truth + np.where(noisy, 2 * r.exponential(size=2600) - 2, 0.05 * r.normal(size=2600))
    predictions = ReluRegressor().fit(X[:600], y[:600]).predict(X[600:])
    assert np.sqrt(np.mean((predictions - truth[600:])[X[600:, 2] < 0.7] ** 2)) < 0.025
    assert np.mean((predictions - y[600:])[X[600:, 2] > 0.8]) == pytest.approx(0, abs=0.4)


def borehole(U, raised):
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    rw, radius, Tu, Hu, Tl, Hl, L, Kw = (low + U * (high - low)).T[..., None]
    log = np.log(radius / rw)
    resistance = log * (1 + 2 * L * Tu / (log * rw**2 * Kw) + Tu / Tl)
    return 2 * np.pi * Tu * (Hu + raised - Hl) / resistance


def test_c36_many_outputs_are_as_well_fitted_as_one(r, plain_forward):
    X, fresh, raised = r.random((80, 8)), r.random((1000, 8)), 20.0 * np.arange(200)
    Y, truth = borehole(X, raised), borehole(fresh, raised)
    alone = error(X, Y[:, 0], fresh, truth[:, 0])
    assert error(X, Y[:, :7], fresh, truth[:, :7])[0] <= 1.5 * alone
    model = ReluRegressor().fit(X, Y)
    assert np.sqrt(np.mean((model.predict(fresh) - truth)[:, 0] ** 2)) <= 1.5 * alone
    low, high = model.predict_interval(fresh)
    assert np.mean((low <= truth) & (truth <= high)) > 0.8
    plain = plain_forward(model.network_.layers(sparse=True), fresh[:20])
    np.testing.assert_allclose(plain, model.predict(fresh[:20]), rtol=1e-7)


def test_unrelated_outputs_are_not_taken_for_noise(r):
    X = r.normal(size=(400, 12))
    Y = 3 * np.sin(X[:, :1]) + X
    assert error(X[:300], Y[:300], X[300:], Y[300:], effort="fast").max() < 0.4


def test_c39_huber_keeps_a_cluster_that_its_neighbours_confirm(r):
    X = r.uniform(size=(2400, 4))
    truth = X[:, 1] + X[:, 2] + 20 * (X[:, 0] > 0.93)
    y = truth[:400] + 0.1 * r.normal(size=400)
    y[:8] = r.uniform(-100, 100, 8)
    errors = ReluRegressor("fast", loss="huber").fit(X[:400], y).predict(X[400:]) - truth[400:]
    assert np.median(abs(errors[X[400:, 0] > 0.95])) < 1
    assert np.sqrt(np.mean(errors[X[400:, 0] < 0.9] ** 2)) < 0.3


def test_a_polyline_on_a_projection_is_learned(r):
    X, function = r.random((3000, 6)), MODELS["single-index"].evaluate
    y = function(X[:1000]) + 0.05 * r.normal(size=1000)
    model = ReluRegressor().fit(X[:1000], y)
    assert model.recipes_[0]["name"] == "projections"
    assert np.sqrt(np.mean((model.predict(X[1000:]) - function(X[1000:])) ** 2)) < 0.015
