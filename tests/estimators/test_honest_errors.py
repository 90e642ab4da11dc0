"""Reported errors and intervals hold on fresh rows, on tables as people have them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from relufit import ReluRegressor, load
from relufit.report import summary

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def r():
    return np.random.default_rng(0)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def covered(model, X, y):
    low, high = model.predict_interval(X, 0.9)
    return np.mean((low <= y) & (y <= high))


def unlike(model, kind):
    return next(own for own in model.network_.facts.unlike if own.kind == kind)


def test_c21_weights_are_not_copies(r):
    X = np.array(list(product(range(5), range(5), range(4))), float)
    y, weights = 0.3 * X[:, 0] + r.normal(size=100), r.integers(5, 30, 100)
    fresh = np.tile(X, (30, 1))
    truth = 0.3 * fresh[:, 0] + r.normal(size=3000)
    fits = [ReluRegressor().fit(X, y, w) for w in (weights, 1.5 * weights, np.full(100, 2))]
    for model in fits:
        assert model.held_out_rmse_ == pytest.approx(rmse(model, fresh, truth), rel=0.25)
        assert covered(model, fresh, truth) >= 0.84
    np.testing.assert_allclose(fits[0].predict_interval(X), fits[1].predict_interval(X), atol=1e-9)


def test_c22_copies_share_a_fold(r):
    X = r.normal(size=(400, 4))
    y, pasted = X[:, 0] + r.normal(size=400), np.r_[0:400, 0:100]
    model, fresh = ReluRegressor().fit(X[pasted], y[pasted]), r.normal(size=(4000, 4))
    assert sorted(model.held_out_rows_) == list(range(400))
    true = rmse(model, fresh, fresh[:, 0] + r.normal(size=4000))
    assert model.held_out_rmse_ == pytest.approx(true, rel=0.08)


def test_c23_new_subjects_get_their_own_error_and_wider_intervals(r, tmp_path):
    traits, levels = r.normal(size=(120, 4)), r.normal(size=120)

    def visits(subjects):
        X = np.column_stack([traits[subjects], r.normal(size=len(subjects))])
        return X, levels[subjects] + 0.1 * r.normal(size=len(subjects))

    known, new = np.repeat(np.arange(60), 8), np.repeat(np.arange(60, 120), 8)
    model = ReluRegressor().fit(*visits(known))
    found = unlike(model, "subjects")
    assert sorted(found.columns) == ["x0", "x1", "x2", "x3"]
    assert model.held_out_r2_ > 0.9 and found.r2[0] < 0.1
    assert found.rmse[0] == pytest.approx(rmse(model, *visits(new)), rel=0.3)
    assert "new subjects" in summary(model)
    model.save(tmp_path / "model.npz")
    saved = load(tmp_path / "model.npz")
    assert covered(saved, *visits(new)) >= 0.8 and 0.85 < covered(saved, *visits(known)) < 0.97


@pytest.mark.parametrize("time", [None, "date"])
def test_c24_later_rows(r, time):
    day, t = np.arange(1095), r.normal(size=1095)
    X = pd.DataFrame({"date": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"), "t": t})
    y = 100 + 0.1 * day + 3 * t + r.normal(size=1095)
    model = ReluRegressor().fit(X[:730], y[:730], time=time)
    assert covered(model, X[730:], y[730:]) >= 0.8
    later, text = rmse(model, X[730:], y[730:]), summary(model, X[730:], y[730:])
    assert "outside the data" in text and "expect the held-out" not in text
    if time:
        assert model.held_out_rows_.min() >= 360 and later < 1.5 and "later rows" in text
        assert model.held_out_rmse_ == pytest.approx(later, rel=0.3)
    else:
        assert 0.6 < unlike(model, "later").rmse[0] / later < 2


def test_time_makes_the_race_prefer_what_carries_over_to_later_rows(r):
    day, x = np.arange(600.0), r.normal(size=600)
    X, y = np.c_[day, x], 3 * x + np.cumsum(r.normal(size=600))
    by_chance, in_time = (ReluRegressor("fast").fit(X, y, time=time) for time in (None, 0))
    assert in_time.held_out_rmse_ > 2 * by_chance.held_out_rmse_
    apart = ReluRegressor("fast").fit(X[:, 1:], y, time=day.astype("datetime64[D]"))
    assert apart.held_out_rows_.min() == in_time.held_out_rows_.min() == 375


def test_c25_the_interval_holds_the_trend_where_the_prediction_levels_off():
    x = np.linspace(0, 10, 100)[:, None]
    model = ReluRegressor().fit(x, 2 * x[:, 0] + 1)
    far = np.array([-1000, -20, 30, 1000.0])
    assert covered(model, far[:, None], 2 * far + 1) == 1
    assert np.ptp(model.predict_interval([[5.05]])) < 0.01


def test_c26_between_the_levels_of_a_grid(r):
    X, fresh = np.array(list(product(np.linspace(-1, 1, 4), repeat=4))), r.uniform(-1, 1, (2000, 4))
    model, truth = ReluRegressor().fit(X, (X**2).sum(axis=1)), (fresh**2).sum(axis=1)
    assert covered(model, fresh, truth) >= 0.8
    assert unlike(model, "between").rmse[0] > 0.6 * rmse(model, fresh, truth)


def test_an_unseen_level_widens_the_interval(r):
    shops, effects = r.integers(6, size=300), 3 * r.normal(size=6)
    X = pd.DataFrame({"shop": [f"s{k}" for k in shops], "x": r.random(300)})
    model = ReluRegressor("fast").fit(X, effects[shops] + X.x + 0.1 * r.normal(size=300))
    known, new = (np.diff(model.predict_interval(own), axis=0) for own in (X, X.assign(shop="?")))
    assert known.max() < 1 and new.min() > 2 * effects.std()


def test_a_tiled_truth_table_is_remembered_without_flattering_its_error():
    X = np.tile(list(product((0, 1), repeat=3)), (50, 1))
    model = ReluRegressor("fast").fit(X, X.sum(axis=1) % 2)
    assert rmse(model, X, X.sum(axis=1) % 2) < 0.01 and model.held_out_rmse_ > 0.3
    assert "new combinations" in summary(model)


def test_a_table_of_recurring_rows_reports_its_error_on_such_rows(r):
    X, rates = r.integers(0, 4, (6000, 2)), 6 * r.random((4, 4))
    y = r.poisson(rates[X[:, 0], X[:, 1]])
    model = ReluRegressor("fast").fit(X[:1000], y[:1000])
    assert model.held_out_rmse_ == pytest.approx(rmse(model, X[1000:], y[1000:]), rel=0.1)
    assert 0.85 < covered(model, X[1000:], y[1000:]) < 0.96


def test_the_order_of_the_columns_changes_nothing(r):
    X = pd.DataFrame(r.random((80, 3)), columns=list("abc")).assign(t=r.choice(list("xyz"), 80))
    X.loc[::9, "b"] = np.nan
    y, other = np.sin(4 * X.a) + (X.t == "x") * X.c + 0.1 * r.normal(size=80), X[list("tcab")]
    one, two = (ReluRegressor("fast", monotone={"c": 1}).fit(own, y) for own in (X, other))
    np.testing.assert_allclose(one.predict(X), two.predict(other), atol=1e-12)
    np.testing.assert_allclose(one.predict_interval(X), two.predict_interval(other), atol=1e-12)


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ("dat", "Did you mean 'date'"),
        ("name", "must be dates or numbers"),
        (np.zeros(30), "same time"),
        (np.r_[np.nan, 1:30], "has a gap"),
        (np.arange(29), "one value per row"),
    ],
)
def test_a_bad_time_is_named(time, message):
    X = pd.DataFrame({"date": np.arange(30.0), "name": list("abc") * 10})
    with pytest.raises(ValueError, match=message):
        ReluRegressor("fast").fit(X, X.date, time=time)


@pytest.mark.parametrize("loss", [0.9, "poisson"])
def test_other_losses_report_their_own_error_on_recurring_rows(loss):
    r = np.random.default_rng(0)
    X, means = r.integers(0, 3, (1500, 2)), r.uniform(1, 4, (3, 3))
    y = r.poisson(means[X[:, 0], X[:, 1]])
    model = ReluRegressor("fast", loss=loss).fit(X[:300], y[:300])
    true = np.sqrt(np.mean((model.predict(X[300:]) - y[300:]) ** 2))
    low, high = model.predict_interval(X[300:])
    assert 0.8 < model.held_out_rmse_ / true < 1.25
    assert np.mean((low <= y[300:]) & (y[300:] <= high)) > 0.8
