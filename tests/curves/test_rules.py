import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import least_squares

from relufit import fit_polyline

RNG = np.random.default_rng(5)
X = np.r_[0, np.sort(RNG.random(28)), 1]
Y = np.sin(7 * X) + 2 * X + 0.15 * RNG.normal(size=30)
W = RNG.uniform(0.3, 2, 30)

# The options, and the same rule as a function of the slopes that must not be negative.
RULES = {
    "increasing": ({"shape": "increasing"}, lambda s: s),
    "decreasing": ({"shape": "decreasing"}, lambda s: -s),
    "convex": ({"shape": "convex"}, np.diff),
    "concave": ({"shape": "concave"}, lambda s: -np.diff(s)),
    "pair": ({"shape": ("increasing", "concave")}, lambda s: np.r_[s, -np.diff(s)]),
    "slopes": ({"slope_bounds": (-1, 3)}, lambda s: np.r_[s + 1, 3 - s]),
    "flat": ({"flat": [1]}, lambda s: np.r_[s[1], -s[1]]),
    "through": ({"through": [(0, 0.5), (0.5, 0)]}, lambda s: 1 + 0 * s),
    "all": (
        {"shape": "convex", "slope_bounds": (None, 4), "through": [(0.3, 1)], "weights": W},
        lambda s: np.r_[np.diff(s), 4 - s],
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_a_constrained_fit_obeys_and_beats_every_pair_of_kinks(name, constrained_sse):
    options, rule = RULES[name]
    through, w = options.get("through", ()), options.get("weights", 1.0)
    fit = fit_polyline(X, Y, 3, **options)
    assert rule(fit.polyline.slopes).min() > -1e-9
    for x, y in through:
        assert fit(x) == approx(y, abs=1e-12)
    assert fit.sse == approx(constrained_sse(X, Y, fit.polyline.x, rule, through, w), rel=1e-6)
    for kinks in itertools.combinations(np.linspace(0.03, 0.97, 12), 2):
        assert fit.sse <= constrained_sse(X, Y, np.r_[0, kinks, 1], rule, through, w) + 1e-7


@pytest.mark.parametrize("name", RULES)
def test_constraints_hold_with_given_knots_a_chosen_count_and_huber(name, constrained_sse):
    options, rule = RULES[name]
    through, w = options.get("through", ()), options.get("weights", 1.0)
    knots = np.linspace(0, 1, 7)
    given = fit_polyline(X, Y, knots=knots, **options)
    assert given.sse == approx(constrained_sse(X, Y, knots, rule, through, w), rel=1e-6)
    for fit in (fit_polyline(X, Y, **options), fit_polyline(X, Y, 3, loss="huber", **options)):
        assert rule(fit.polyline.slopes).min(initial=0) > -1e-9
        assert all(fit(x) == approx(y, abs=1e-9) for x, y in through)


def test_a_rising_fit_pools_a_dip():
    fit = fit_polyline([0, 1, 2, 3], [0, 2, 1, 3], 3, shape="increasing")
    assert_allclose(fit([0, 1, 2, 3]), [0, 1.5, 1.5, 3], atol=1e-9)
    assert fit.sse == approx(0.5)
    assert fit.polyline.slopes.min() >= 0


@pytest.mark.parametrize("options", [{}, {"pieces": 1}, {"pieces": 4}, {"knots": [0, 0.35, 1]}])
def test_a_slope_limit_moves_the_whole_line(options):
    x = np.linspace(0, 1, 11)
    fit = fit_polyline(x, 5 * x, slope_bounds=(None, 3), **options)
    assert_allclose(fit(x), 3 * x + 1)
    assert fit.sse == approx(4.4)


def test_bounds_for_each_piece_set_the_count():
    fit = fit_polyline(X, Y, slope_bounds=[(0, 1), (None, -4), (2, 2)])
    first, second, third = fit.polyline.slopes
    assert -1e-9 < first < 1 + 1e-9 and second < -4 + 1e-9 and third == approx(2)


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"fixed_kinks": [0.5]}, lambda a, b: 0.5 in (a, b)),
        ({"kink_bounds": (0.35, 0.6)}, lambda a, b: a >= 0.35 and b <= 0.6),
        ({"kink_bounds": [(None, 0.1), (0.8, 0.9)]}, lambda a, b: a <= 0.1 and 0.8 <= b <= 0.9),
        (
            {"min_points": 10},
            lambda a, b: min(sum(a >= X), sum((a <= X) & (b >= X)), sum(b <= X)) >= 10,
        ),
    ],
)
def test_rules_on_the_kinks_beat_every_allowed_pair(options, allowed, hats):
    fit = fit_polyline(X, Y, 3, **options)
    assert allowed(*fit.polyline.kinks)
    places = np.union1d(np.arange(1, 40) / 40, X[1:-1])
    pairs = [pair for pair in itertools.combinations(places, 2) if allowed(*pair)]
    designs = (hats(X, np.r_[0, pair, 1]) for pair in pairs)
    assert fit.sse <= min(np.sum((d @ np.linalg.lstsq(d, Y)[0] - Y) ** 2) for d in designs) + 1e-9


def test_points_to_pass_through_can_fix_the_kink_or_lie_beyond_the_data():
    points = [(-1, 1), (0.1, -0.1), (0.8, 0), (2, 1.2)]
    for pieces in (2, None):
        fit = fit_polyline(X, np.abs(X - 0.4) - 0.4, pieces, through=points)
        assert_allclose(fit.polyline.x, [-1, 0.4, 2])
    fit = fit_polyline(X, Y, 2, through=points)
    assert_allclose(fit.polyline.x, [-1, 0.4, 2])


def test_rules_hold_on_condensed_data():
    rng = np.random.default_rng(0)
    x = rng.random(30_000)
    y = np.interp(x, [0, 0.3, 0.6, 1], [0, 1, 1.2, 1.2]) + 0.05 * rng.normal(size=len(x))
    fit = fit_polyline(x, y, 3, through=[(0, 0)], shape="concave", flat=[-1], min_points=500)
    assert_allclose(fit.polyline.kinks, [0.3, 0.6], atol=0.01)
    assert fit(0) == approx(0, abs=1e-12)
    assert fit.polyline.slopes[-1] == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": ("convex", "concave")}, "contradict"),
        ({"shape": "increasing", "slope_bounds": (None, -1)}, "contradict"),
        ({"shape": "convex", "slope_bounds": [(2, 3), (0, 1)]}, "contradict"),
        ({"flat": [0], "slope_bounds": (1, 2)}, "contradict"),
        ({"slope_bounds": (2, 1)}, "Swap"),
        ({"pieces": 3, "kink_bounds": [(0, 1)]}, "3 pieces need 2"),
        ({"through": [(0, 0), (0, 1)]}, "two values"),
        ({"through": [(0, 1), (1, 0)], "shape": "increasing"}, "through.*contradict"),
        ({"through": [(0, 0), (0.5, 1), (1, 0)], "pieces": 1}, "Allow more pieces"),
        ({"fixed_kinks": [2]}, "inside the data"),
        ({"fixed_kinks": [0.2, 0.4], "pieces": 2}, "need 3 pieces"),
        ({"fixed_kinks": [0.2], "knots": [0.5]}, "fixes every kink"),
        ({"kink_bounds": (5, 6), "pieces": 2}, "no room.*kink_bounds"),
        ({"min_points": 20, "pieces": 2}, "no room.*min_points"),
        ({"min_points": 200}, "no room.*min_points"),
    ],
)
def test_contradictions_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_polyline(X, Y, **options)


def with_outliers(size):
    rng = np.random.default_rng(1)
    x = np.linspace(0, 10, 150)
    y = np.interp(x, [0, 3, 7, 10], [0, 3, 1, 2]) + 0.1 * rng.normal(size=150)
    y[[0, 20, 21, 70, 110, 140]] += size * np.array([1, 1, 1, -1, 1, -1])
    return x, y


@pytest.mark.parametrize("size", [5, 1e4])
@pytest.mark.parametrize("pieces", [3, None])
def test_huber_ignores_outliers_of_any_size(size, pieces):
    fit = fit_polyline(*with_outliers(size), pieces, loss="huber")
    assert_allclose(fit.polyline.kinks, [3, 7], atol=0.15)
    assert_allclose(fit.polyline.y, [0, 3, 1, 2], atol=0.1)


def test_huber_reaches_the_minimum_of_its_loss():
    x, y = with_outliers(5)
    line = fit_polyline(x, y, 3, loss="huber", huber_delta=0.2).polyline

    def residuals(p):
        return np.interp(x, [0, *p[:2], 10], p[2:]) - y

    best = least_squares(residuals, [3, 7, 0, 3, 1, 2], loss="huber", f_scale=0.2)
    errors = np.abs(line(x) - y)
    assert np.where(errors < 0.2, errors**2 / 2, 0.2 * errors - 0.02).sum() <= best.cost + 1e-7


def test_huber_recovers_exact_data_behind_outliers():
    x = np.arange(60.0)
    y = np.abs(x - 20.5)
    y[[7, 40]] = 500
    assert_allclose(fit_polyline(x, y, loss="huber").polyline.kinks, [20.5], atol=1e-5)
