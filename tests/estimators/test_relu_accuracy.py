"""Faults that users of other network fitters have met, at default settings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score

from relufit import ReluRegressor, load
from relufit.study.functions import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def r():
    return np.random.default_rng(0)


def rmse(predictions, truth):
    return np.sqrt(np.mean((predictions - truth) ** 2))


def test_a_wavy_curve():
    x = np.linspace(0, 50, 500)
    middles = (x[1:] + x[:-1]) / 2
    assert (
        ReluRegressor().fit(x[:, None], np.sin(x)).score(middles[:, None], np.sin(middles)) > 0.99
    )


def test_units_and_offsets_change_nothing(r):
    X = r.uniform(-1, 1, (400, 3))
    y, moved = abs(X[:, 0]) + 2 * X[:, 1], X * [1e-6, 1, 1e6] + [0, 1e3, 0]
    plain = ReluRegressor().fit(X[:300], y[:300]).predict(X[300:])
    other = ReluRegressor().fit(moved[:300], 1e6 * y[:300] + 1e9).predict(moved[300:])
    assert r2_score(y[300:], plain) >= 0.999
    np.testing.assert_allclose((other - 1e9) / 1e6, plain, atol=1e-8)


def test_several_outputs(r):
    X = r.normal(size=(4000, 14))
    Y = np.maximum(X @ r.normal(size=(14, 5)), 0) @ r.normal(size=(5, 3))
    predictions = ReluRegressor(n_jobs=1).fit(X[:3000], Y[:3000]).predict(X[3000:])
    assert predictions.shape == (1000, 3)
    assert r2_score(Y[3000:], predictions, multioutput="raw_values").min() >= 0.999


def test_a_small_noisy_table_is_not_overfitted(r):
    X = r.normal(size=(5300, 13))
    y = X[:, 0] + r.normal(size=5300)
    assert rmse(ReluRegressor().fit(X[:300], y[:300]).predict(X[300:]), y[300:]) ** 2 <= 1.25


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_target(r, dtype):
    model = ReluRegressor().fit(r.normal(size=(5, 4)), np.full(5, 7e4, dtype))
    assert (model.predict(1e3 * r.normal(size=(9, 4))) == 7e4).all()


def test_a_constant_output_beside_another(r):
    X = r.normal(size=(50, 2))
    model = ReluRegressor("fast").fit(X, np.column_stack([np.full(50, 7e4), X[:, 0]]))
    assert (model.predict(X)[:, 0] == 7e4).all() and rmse(model.predict(X)[:, 1], X[:, 0]) < 1e-5


@pytest.mark.parametrize("shape", ["linear", "curved", "heavy-tailed"])
def test_all_scaling_is_inside_the_weights(r, plain_forward, shape):
    X = r.uniform([100, 0], [200, 0.01], (200, 2))
    y = 5000 + X[:, 0] + 1e4 * X[:, 1] * (1 if shape == "linear" else np.sin(X[:, 0] / 20))
    if shape == "heavy-tailed":
        X[:, 1] = np.exp(3000 * X[:, 1])
    model = ReluRegressor().fit(X, y)
    plain = plain_forward(model.network_.layers(), X)[:, 0]
    assert abs(plain - model.predict(X)).max() < 1e-9 * y.std()
    assert model.score(X, y) > 0.99


def test_idle_columns_cost_little(r):
    X = r.random((3000, 100))
    truth = np.sin(3 * (X[:, 0] * X[:, 1] + X[:, 2])) * np.exp(X[:, 3] - X[:, 4] ** 2)
    y = truth[:1000] + 0.05 * r.normal(size=1000)
    few, many = (
        rmse(ReluRegressor().fit(X[:1000, :d], y).predict(X[1000:, :d]), truth[1000:])
        for d in (5, 100)
    )
    assert many**2 < 2 * few**2


def test_choosing_among_many_columns_does_not_flatter_the_held_out_error(r):
    assert ReluRegressor().fit(r.normal(size=(100, 300)), r.normal(size=100)).held_out_r2_ < 0.1


def test_monotone_holds_beside_categories_gaps_and_after_saving(r, tmp_path):
    a, (g, h) = r.uniform(0, 1, 600), r.integers(0, 3, (2, 600))
    y, b = a * (g - 1) + h, r.normal(size=600)
    table = pd.DataFrame({"a": a, "g": pd.Categorical(g), "h": pd.Categorical(h), "b": b})
    table.loc[:20, "a"] = np.nan
    ReluRegressor(monotone={"a": 1, "b": -1}).fit(table, y - b).save(tmp_path / "model.npz")
    model, line = load(tmp_path / "model.npz"), np.linspace(-1, 2, 3001)
    for g, h in np.ndindex(4, 3):
        along_a = model.predict(pd.DataFrame({"a": line, "g": g, "h": h, "b": 0.3}))
        along_b = model.predict(pd.DataFrame({"a": np.nan, "g": g, "h": h, "b": 5 * line}))
        assert np.diff(along_a).min() > -1e-9 and np.diff(along_b).max() < 1e-9
        assert g != 2 or along_a[2000] - along_a[1000] == pytest.approx(1, abs=0.15)


def test_huber_shrugs_off_wild_targets(r):
    X, y, fresh, truth = FUNCTIONS["m4"].sample(1000, 0.05, seed=1, test_rows=2000)
    wild = np.where(r.random(1000) < 0.05, r.uniform(-100, 300, 1000), y)
    clean = rmse(ReluRegressor().fit(X, y).predict(fresh), truth)
    assert rmse(ReluRegressor(loss="huber").fit(X, wild).predict(fresh), truth) < 1.5 * clean


@pytest.mark.parametrize(("loss", "share"), [(0.9, 0.9), ("absolute", 0.5), (0.2, 0.2)])
def test_a_quantile_loss_finds_the_quantile(r, loss, share):
    X = r.random((12_000, 2))
    y = np.sin(4 * X[:, 0]) + (0.2 + X[:, 1]) * r.exponential(size=12_000)
    truth = np.sin(4 * X[:, 0]) - (0.2 + X[:, 1]) * np.log(1 - share)
    own, trees = (
        model.fit(X[:2000], y[:2000]).predict(X)
        for model in (
            ReluRegressor(loss=loss, n_jobs=1),
            HistGradientBoostingRegressor(loss="quantile", quantile=share),
        )
    )
    assert np.mean(y[2000:] < own[2000:]) == pytest.approx(share, abs=0.03)
    assert np.mean(y[:2000] < own[:2000]) == pytest.approx(share, abs=0.03)
    assert rmse(own[2000:], truth[2000:]) < rmse(trees[2000:], truth[2000:])


@pytest.mark.parametrize("kind", ["lookup", "parity", "yes or no", "counts"])
def test_a_table_of_few_distinct_rows(r, kind):
    X = r.integers(0, 2 if kind == "parity" else 4, (1000, 3 if kind == "parity" else 2))
    truth = X.sum(axis=1) % 2 if kind == "parity" else r.random((4, 4))[X[:, 0], X[:, 1]]
    noisy = {"yes or no": r.random(1000) < truth, "counts": r.poisson(5 * truth) / 5}
    model = ReluRegressor("fast").fit(X, noisy.get(kind, truth))
    assert rmse(model.predict(X), truth) < (0.08 if kind in noisy else 0.01)


@pytest.mark.parametrize("form", ["tripled", "weighted", "decaying"])
def test_copies_and_weights_do_not_flatter_the_held_out_error(r, form):
    X = r.normal(size=(400, 4))
    y, weights = X[:, 0] + r.normal(size=400), np.where(np.arange(400) < 30, 8, 1)
    arguments = {
        "tripled": (np.tile(X, (3, 1)), np.tile(y, 3)),
        "weighted": (X, y, weights),
        "decaying": (X, y, np.where(np.arange(400) < 390, 1, 1e-70)),
    }
    assert ReluRegressor("fast").fit(*arguments[form]).held_out_rmse_ > 0.85


def test_huber_learns_a_target_that_is_mostly_zero(r):
    X = r.normal(size=(1400, 4))
    y = (X[:, 0] > 1) * np.exp(3 + 0.3 * X[:, 1] + 0.1 * r.normal(size=1400))
    assert ReluRegressor("fast", loss="huber").fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.85


def test_a_monotone_fit_keeps_the_linear_recipe_within_its_limits(r):
    X = r.normal(size=(1200, 30))
    truth = X @ r.uniform(0.5, 1.5, 30)
    y = truth[:200] + r.normal(size=200)
    assert rmse(ReluRegressor("fast", monotone={0: 1}).fit(X[:200], y).predict(X), truth) < 0.6
    # The frame's own labels name the columns, not their positions.
    table = pd.DataFrame(X, columns=range(1, 31))
    against = ReluRegressor("fast", monotone={1: -1}).fit(table[:200], y)
    assert (against.predict(X + np.eye(30)[0]) <= against.predict(X) + 1e-9).all()


def test_a_linear_trend_goes_on_past_the_data():
    years = np.arange(2015.0, 2025)[:, None]
    model = ReluRegressor().fit(years, 10 * (years[:, 0] - 2005))
    np.testing.assert_allclose(model.predict([[2026], [2030]]), [210, 250], atol=0.1)


def test_few_groups_are_all_judged_unless_one_is_most_of_the_table(r):
    X = r.normal(size=(2500, 2))
    even, lopsided = np.arange(2500) % 10, np.minimum(np.arange(2500) // 10, 4)
    fits = (ReluRegressor("fast", n_jobs=1).fit(X, X[:, 0], groups=g) for g in (even, lopsided))
    assert [fit.network_.facts["held_out"]["rows"] for fit in fits] == [2500, 40]


def test_groups_keep_the_held_out_error_honest(r):
    subject = np.repeat(np.arange(60), 8)
    X = r.normal(size=(60, 3))[subject] + 0.01 * r.normal(size=(480, 3))
    y = r.normal(size=60)[subject]  # nothing carries over to a new subject
    assert ReluRegressor("fast").fit(X, y).held_out_r2_ > 0.8
    assert ReluRegressor("fast").fit(X, y, groups=subject).held_out_r2_ < 0.15


def test_intervals_cover_and_follow_the_noise(r):
    X = r.random((12_000, 3))
    y = np.sin(5 * X[:, 0]) + (0.05 + 0.5 * X[:, 1]) * r.normal(size=12_000)
    model, fresh = ReluRegressor(n_jobs=1).fit(X[:2000], y[:2000]), X[2000:]
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(fresh, coverage)
        inside = (low <= y[2000:]) & (y[2000:] <= high)
        standard_error = np.sqrt(
            coverage * (1 - coverage) / model.network_.facts["held_out"]["rows"]
        )
        assert inside.mean() == pytest.approx(coverage, abs=2.5 * standard_error)
    calm, noisy = fresh[:, 1] < 0.2, fresh[:, 1] > 0.8
    assert (high - low)[noisy].mean() > 3 * (high - low)[calm].mean()
    assert inside[calm].mean() > 0.8 and inside[noisy].mean() > 0.8
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(fresh, 90)


def test_huber_does_not_give_way_to_wild_targets_of_a_skewed_function(r):
    X, y, fresh, truth = FUNCTIONS["m3"].sample(1000, 0.05, seed=3, test_rows=2000)
    wild = np.where(r.random(1000) < 0.05, y.mean() + y.std() * r.uniform(-20, 100, 1000), y)
    assert ReluRegressor(loss="huber").fit(X, wild).score(fresh, truth) > 0.99
