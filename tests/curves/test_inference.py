import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from scipy.optimize import curve_fit

from relufit import fit_polyline
from relufit.curves.fit.kink_test import path_length
from relufit.curves.problem.points import read_points

X = np.linspace(0, 10, 101)
TRUTH = 0.5 * np.minimum(X, 4.05)
Y = TRUTH + np.random.default_rng(1).normal(0, 0.2, 101)


@pytest.mark.parametrize(
    ("flat", "kink", "sse", "error", "freedom"),
    [(None, 4.1441, 2.88385, 0.1443, 97), ([-1], 4.1172, 2.88709, 0.1191, 98)],
)
def test_a_kink_has_its_delta_method_error(flat, kink, sse, error, freedom):
    summary = fit_polyline(X, Y, 2, flat=flat).summary()
    assert summary.kinks.value[0] == approx(kink, abs=5e-5)
    assert summary.kinks.standard_error[0] == approx(error, abs=5e-5)
    assert (summary.sse, summary.degrees_of_freedom) == (approx(sse, abs=5e-6), freedom)
    assert f"{kink}" in str(summary) and f"{error}" in str(summary)


def test_errors_with_weights_and_a_point_to_meet_equal_those_of_curve_fit():
    w = np.linspace(0.2, 3, 101)
    fit = fit_polyline(X, Y, 2, weights=w, through=[(0, 0)], noise="independent")

    def model(x, kink, slope, change):
        return slope * x + change * np.maximum(x - kink, 0)

    values, covariance = curve_fit(model, X, Y, [fit.polyline.kinks[0], 0.5, -0.5], w**-0.5)
    found = [fit.kinks(), fit.slopes(), fit.slope_changes()]
    assert_allclose([each.value[0] for each in found], values, rtol=1e-5)
    errors = [each.standard_error[0] for each in found]
    assert_allclose(errors, np.sqrt(np.diag(covariance)), rtol=1e-4)
    assert_allclose(fit.confidence_band(0), 0, atol=1e-7)


def test_with_given_knots_the_bands_are_those_of_linear_regression(hats):
    knots, at = np.array([0, 3, 6, 10]), np.array([0, 2.5, 6, 9.9])
    fit = fit_polyline(X, Y, knots=knots, noise="independent")
    design, rows = hats(X, knots), hats(at, knots)
    leverage = np.diag(rows @ np.linalg.inv(design.T @ design) @ rows.T)
    scale = stats.t.ppf(0.95, 97) * np.sqrt(fit.sse / 97)
    assert_allclose(fit.confidence_band(at, 0.9)[1], fit(at) + scale * np.sqrt(leverage))
    assert_allclose(fit.prediction_band(at, 0.9)[0], fit(at) - scale * np.sqrt(1 + leverage))
    assert fit.kinks().standard_error.tolist() == [0, 0]
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit.summary(coverage=95)


def test_intervals_cover_a_well_separated_kink():
    rng = np.random.default_rng(0)
    kinks = [fit_polyline(X, TRUTH + rng.normal(0, 0.2, 101), 2).kinks() for _ in range(200)]
    assert 0.92 <= np.mean([each.low[0] < 4.05 < each.high[0] for each in kinks]) <= 0.98


def test_a_kinks_interval_ends_where_the_error_has_grown_by_the_quantile():
    y = Y + 0.6 * np.maximum(X - 7.5, 0)
    fit = fit_polyline(X, y, 3)
    kinks = fit.kinks()
    for end in (kinks.low[0], kinks.high[0]):
        growth = fit_polyline(X, y, 3, fixed_kinks=[end]).sse / fit.sse - 1
        # The interval lets the other kink move to first order only.
        assert np.sqrt(growth * 95) == approx(stats.t.ppf(0.975, 95), rel=0.05)


def test_what_the_data_leave_open_is_said_to_be():
    assert np.isinf(fit_polyline(X, 2 * X, 2).kinks().standard_error[0])
    jump = fit_polyline(X, 10 * (X > 5) + Y - TRUTH, 3).summary()
    assert "undetermined" in str(jump)
    assert np.isinf(jump.kinks.standard_error).all()
    assert np.isfinite(jump.slopes.standard_error[[0, 2]]).all()
    assert "too few points" in str(fit_polyline([0, 1], [0, 1]).summary())


def test_the_path_of_hinges_has_the_length_of_its_angles():
    rng = np.random.default_rng(0)
    points = read_points(rng.random(15), np.zeros(15), rng.uniform(0.5, 2, 15))
    x, root = points.x, np.sqrt(points.w)[:, None]
    line = np.linalg.qr(root * np.column_stack([x**0, x]))[0]
    hinges = root * np.maximum(x[:, None] - x[1:-1], 0)
    hinges -= line @ (line.T @ hinges)
    hinges /= np.linalg.norm(hinges, axis=0)
    assert path_length(points) == approx(np.arccos((hinges[:, 1:] * hinges[:, :-1]).sum(0)).sum())


def test_the_p_value_bounds_the_simulated_one_closely():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 30)
    line = np.linalg.qr(np.column_stack([x**0, x]))[0]

    def directions(columns):
        columns = columns - line @ (line.T @ columns)
        return columns / np.linalg.norm(columns, axis=0)

    hinges = directions(np.maximum(x[:, None] - np.linspace(x[1], x[-2], 109), 0))
    noise = rng.normal(size=(30, 20_000))
    closeness = np.abs(hinges.T @ directions(noise)).max(axis=0)
    at_five_percent = noise[:, np.argsort(closeness)[19_000]]
    assert 0.046 < fit_polyline(x, 3 * x + at_five_percent, 1).kink_p_value < 0.06
    assert fit_polyline(X, Y).kink_p_value < 1e-12
    assert fit_polyline(X, 0.3 * X).kink_p_value == 1


def test_under_huber_an_outlier_is_no_kink():
    y = X + Y - TRUTH
    y[-1] += 50
    assert fit_polyline(X, y, 1, noise="independent").kink_p_value < 1e-6
    robust = fit_polyline(X, y, 1, loss="huber").summary()
    assert robust.kink_p_value > 0.05
    assert robust.sigma == approx(0.18, abs=0.03)


def test_the_plot_shows_the_polyline_and_keeps_names_as_text():
    fit = fit_polyline(pd.Series(X, name=r"$\oops$"), Y, 2)
    ax = fit.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel() == r"$\oops$"
    assert_allclose(ax.lines[0].get_xydata().T, [fit.polyline.x, fit.polyline.y])
