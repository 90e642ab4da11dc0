"""Covariates, log axes, the least worst error, and groups."""

import itertools
import runpy

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import curve_fit, linprog

from relufit import export, fit_polyline, load
from relufit.curves import fit_groups

RNG = np.random.default_rng(0)
X = pd.Series(RNG.uniform(1, 10, 90), name="dose")
Z = pd.DataFrame({"heat": X**2 / 20 + RNG.normal(size=90), "lot": RNG.choice(list("abc"), 90)})
TERMS = np.column_stack([Z.heat, Z.lot == "b", Z.lot == "c"])
Y = 5 + np.minimum(X, 4) + TERMS @ [0.7, 1, -1] + RNG.normal(0, 0.2, 90)


def test_covariates_have_the_estimates_and_errors_of_curve_fit():
    def model(x, kink, level, slope, change, *effects):
        return level + slope * x + change * np.maximum(x - kink, 0) + TERMS @ effects

    fit = fit_polyline(X, Y, covariates=Z, noise="independent")
    summary = fit.summary()
    values, covariance = curve_fit(model, X, Y, [summary.kinks.value[0], 5, 1, -1, 0.7, 1, -1])
    assert summary.covariates == ["heat", "lot=b", "lot=c"] and "lot=c" in str(summary)
    errors = np.sqrt(np.diag(covariance))
    for found, index in ((summary.kinks, [0]), (summary.coefficients, [4, 5, 6])):
        assert_allclose([found.value, found.standard_error], [values[index], errors[index]], 1e-3)
    assert fit.sse == approx(np.sum((fit(X, Z) - Y) ** 2))
    assert fit.sse <= np.sum((model(X, *values) - Y) ** 2) * (1 + 1e-9)
    assert_allclose(np.mean(fit.confidence_band(X, covariates=Z), axis=0), fit.predict(X, Z))


@pytest.mark.parametrize("seed", range(4))
def test_covariates_that_mimic_a_kink_beat_every_pair_of_kinks(seed, hats):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(30))
    z = np.column_stack([abs(x - 0.4), x**2]) + 0.05 * rng.normal(size=(30, 2))
    y = np.sin(5 * x) + 0.3 * rng.normal(size=30)
    pairs = itertools.combinations(x[1:-1], 2)
    designs = (np.hstack([hats(x, np.r_[x[0], pair, x[-1]]), z]) for pair in pairs)
    least = min(np.sum((d @ np.linalg.lstsq(d, y)[0] - y) ** 2) for d in designs)
    assert fit_polyline(x, y, 3, covariates=z).sse <= least * (1 + 1e-9)


@pytest.mark.parametrize(
    "options",
    [{"loss": "huber"}, {"jumps": True}, {"knots": [4]}, {"shape": "concave", "flat": [-1]}],
)
def test_covariates_combine(options):
    fit = fit_polyline(X, Y, covariates=Z, **options)
    assert_allclose(fit.coefficients().value, [0.7, 1, -1], atol=0.15)
    assert fit.kinks().value == approx([4], abs=0.3)


@pytest.mark.parametrize("log", [None, "x", "y", "xy"])
@pytest.mark.parametrize("covariates", [None, Z])
def test_files_and_exports_predict_in_the_users_units(log, covariates, tmp_path):
    fit, table = fit_polyline(X, Y, 2, covariates=covariates, log=log), Z.assign(dose=X)
    expected = fit.predict(table)
    assert abs(np.mean(expected - Y)) < 0.2
    fit.save(tmp_path / "fit.npz")
    assert_allclose(load(tmp_path / "fit.npz").predict(table), expected, rtol=3e-5)
    error = export(fit, tmp_path / "fit.py", X=table).error
    rows = table[["dose", *([] if covariates is None else Z)]].to_numpy()
    exported = runpy.run_path(tmp_path / "fit.py")["predict"](rows)
    assert abs(np.ravel(exported) - expected).max() <= 1.001 * error + 1e-12 < 1e-3


def test_log_axes_are_a_fit_to_the_logarithms_in_the_users_units():
    options = {"through": [(2, 7)], "kink_bounds": (3, None)}
    fit = fit_polyline(X, Y, 2, log="xy", **options)
    logs = fit_polyline(
        np.log(X), np.log(Y), 2, through=np.log([(2, 7)]), kink_bounds=(np.log(3), None)
    )
    assert_allclose(
        [fit.kinks().low, fit.polyline.kinks], np.exp([logs.kinks().low, logs.polyline.kinks])
    )
    assert_allclose(fit.polyline.slopes, logs.polyline.slopes)
    assert_allclose(fit.prediction_band(50), np.exp(logs.prediction_band(np.log(50))))
    assert fit(2) == approx(7) and fit.polyline.inverse()(7) == approx(2)
    assert fit.plot(Figure().subplots(2)).get_xscale() == "log"


def least_worst(design, y):
    ones = np.ones((len(y), 1))
    rows = np.block([[design, -ones], [-design, -ones]])
    return linprog(np.eye(rows.shape[1])[-1], rows, np.r_[y, -y], bounds=(None, None)).fun


def test_the_least_worst_error_beats_every_kink(hats):
    x, y, root = X[:25].to_numpy(), Y[:25].to_numpy(), np.linspace(0.5, 2, 25)

    def worst(**options):
        return np.max(root * abs(fit_polyline(x, y, weights=root**2, loss="max", **options)(x) - y))

    kinks = np.linspace(x.min(), x.max(), 40)[1:-1]
    least = [least_worst(root[:, None] * hats(x, [x.min(), k, x.max()]), root * y) for k in kinks]
    assert 0.95 * min(least) < worst(pieces=2) <= min(least) * (1 + 1e-6)
    assert worst(knots=[kinks[9]]) == approx(least[9], rel=1e-4)


def test_the_least_worst_error_of_a_square_is_known():
    x = np.linspace(0, 1, 20_001)
    summary = fit_polyline(x, x * x, 5, loss="max").summary()
    assert abs(summary.worst_residual) == approx(1 / 200, rel=1e-4)
    assert np.isnan(summary.slopes.standard_error).all() and "nan" not in str(summary)
    assert fit_polyline(x, x * x, 5, through=[(0, 0)], loss="max")(0) == approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jumps": True, "knots": [3]}, "jumps does not combine with knots"),
        ({"jumps": True, "shape": "convex"}, "jumps does not combine with a convex"),
        ({"loss": "max", "covariates": Z}, "'max' does not combine with covariates"),
        ({"covariates": Z.assign(twice=2 * X)}, "'twice' is constant, or follows from x"),
        ({"covariates": Z.heat.where(X > 2)}, "'heat' has a gap"),
        ({"covariates": Z[:50]}, "covariates has 50"),
        ({"log": "y", "through": [(1, 0)]}, "through's y above zero"),
        ({"log": "z"}, "log must be"),
        ({"noise": "white"}, "noise must be"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_polyline(X, Y, **options)


def test_groups_are_fitted_apart_and_tested_for_a_shared_kink():
    rng = np.random.default_rng(0)
    x, by = np.tile(np.linspace(0, 10, 40), 3), np.repeat(["b", "a", "_$c"], 40)

    def groups(shift):
        y = np.minimum(x, 4 + shift * (by == "a")) + rng.normal(0, 0.2, 120)
        return fit_groups(np.r_[x, 1], np.r_[y, 1], [*by, "lone"], pieces=2), y

    assert 0.3 < np.mean([groups(0)[0].shared_kinks[0].p_value for _ in range(30)]) < 0.7
    found, y = groups(1)
    assert found.shared_kinks[0].p_value < 0.001 and list(found.refused) == ["lone"]
    alone = fit_polyline(x[by == "a"], y[by == "a"], 2).kinks()
    row = found.table().set_index(["group", "term"]).loc["a", "kink 1"]
    assert_allclose(row, np.ravel([alone.value, alone.standard_error, alone.low, alone.high]))
    ax = found.plot(Figure().subplots(2))
    ax.figure.draw_without_rendering()
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["_$c", "a", "b"]
