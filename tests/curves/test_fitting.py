import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from relufit import fit_polyline
from relufit.curves import fit_each_count


def noisy(n, seed, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, np.sin(9 * x * x) + noise * rng.normal(size=n)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n", "pieces"), [(40, 2), (18, 3), (12, 4), (9, 5)])
def test_small_inputs_equal_brute_force(n, pieces, seed, brute_force):
    x, y = noisy(n, seed, noise=[0.02, 1][seed % 2])
    w = np.random.default_rng(seed).uniform(0.1, 3, n) if seed > 1 else None
    if seed == 3:
        x = x.round(1 + (n < 20))
    fit = fit_polyline(x, y, pieces, weights=w)
    assert fit.sse == approx(brute_force(x, y, pieces, w), rel=1e-7)
    assert fit.pieces == pieces and fit.proved


def test_never_above_the_kept_answers_of_the_peers(shared_data):
    peers = pd.read_csv(Path(__file__).parents[2] / "benchmarks/results/curves_peers.csv")
    for (name, pieces), sse in peers.groupby(["curve", "pieces"]).sse.min().items():
        curve = pd.read_csv(shared_data / "curves" / f"{name}.csv")
        assert fit_polyline(curve.x, curve.y, pieces).sse <= sse * (1 + 1e-6), (name, pieces)


def test_three_million_points_give_the_exact_kinks():
    knots = np.arange(16) ** 1.5
    x = np.linspace(0, knots[-1], 3_000_000)
    fit = fit_polyline(x, np.interp(x, knots, np.arange(16) % 2), 15)
    assert_allclose(fit.polyline.x, knots, atol=1e-9)
    assert fit.sse < 1e-12


@pytest.mark.parametrize("n", [201, 50_001])
def test_the_count_of_exact_data_is_exact(n):
    x = np.linspace(0, 10, n)
    fit = fit_polyline(x, np.interp(x, [0, 2.52, 6.13, 10], [0, 5, 1, 3]))
    assert_allclose(fit.polyline.kinks, [2.52, 6.13], atol=1e-9)
    assert fit.sse < 1e-16
    for line in (2 * x + 1, 1e9 - 0.1 * x, 0 * x, 0 * x + 0.7):
        assert fit_polyline(x, line).pieces == 1


@pytest.mark.parametrize("pieces", [1, 2, 5, 12, 50])
def test_the_count_of_noisy_data_is_found(pieces):
    rng = np.random.default_rng(pieces)
    x = rng.uniform(0, pieces, 40 * pieces)
    y = np.interp(x, np.arange(pieces + 1), np.arange(pieces + 1) % 2)
    assert fit_polyline(x, y + 0.08 * rng.normal(size=len(x))).pieces == pieces


def test_a_knot_on_a_point():
    x = np.arange(7.0)
    y = np.minimum(2 * x, 9 - x)
    for options in ({"knots": [0, 3, 6]}, {"knots": [3]}, {"pieces": 2}, {}):
        fit = fit_polyline(x, y, **options)
        assert_allclose(fit.polyline.slopes, [2, -1])
        assert_allclose(fit.polyline(x), y, atol=1e-12)


@pytest.mark.parametrize("n", [50, 20_000])
def test_given_knots_are_linear_least_squares(n, hats):
    x, y = noisy(n, 0)
    knots = np.array([-0.5, 0.2, 0.21, 0.7, 1.5])[[0, 1, 3, 4] if n < 100 else slice(None)]
    fit = fit_polyline(x, y, knots=knots)
    assert_allclose(fit.polyline.y, np.linalg.lstsq(hats(x, knots), y)[0], atol=1e-9)


def test_knots_without_data_between_them_stay_tame():
    x = np.r_[np.linspace(0, 1, 20), np.linspace(4, 5, 20)]
    fit = fit_polyline(x, np.abs(x - 1), knots=np.arange(6))
    assert fit.sse < 1e-20
    assert fit.polyline.y.min() > -1e-9 and fit.polyline.y.max() < 4 + 1e-9


def test_weights_multiply_squared_errors():
    fit = fit_polyline([0, 0, 1, 1, 0.5], [0, 3, 1, 4, 100], 1, weights=[1, 0.25, 1, 0.25, 0])
    assert_allclose(fit.polyline.y, [0.6, 1.6])
    assert fit.sse == approx(3.6)
    x, y = noisy(40, 1)
    repeats = np.arange(40) % 3 + 1
    repeated = fit_polyline(x.repeat(repeats), y.repeat(repeats), 4)
    assert fit_polyline(x, y, 4, weights=repeats).sse == approx(repeated.sse)


@pytest.mark.parametrize("n", [20, 1000, 100_000])
def test_a_jump_takes_two_kinks_in_its_gap(n):
    x, at = np.arange(float(n)), n // 2
    fit = fit_polyline(x, x + 10 * (x >= at), 3)
    assert_allclose(fit.polyline.kinks, [at - 1, at])
    assert_allclose(fit.polyline.slopes, [1, 11, 1])


@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [(1e3, 1.7e9, 1, 0), (1e-120, 0, 1e100, 0), (-1e100, 0, 1e-100, 0), (1, 0, 1, 1e8)],
)
@pytest.mark.parametrize("n", [80, 8000])
def test_units_do_not_matter(n, x_scale, x_shift, y_scale, y_shift):
    x, y = noisy(n, 2)
    moved = fit_polyline(x * x_scale + x_shift, y * y_scale + y_shift, 5)
    assert moved.sse / y_scale**2 == approx(fit_polyline(x, y, 5).sse, rel=1e-6)


@pytest.mark.parametrize("n", [41, 10_001])
def test_tight_clusters_far_apart(n):
    u = np.linspace(-1, 1, n)
    x = np.r_[u, 1e9 + u]
    fit = fit_polyline(x, np.r_[np.abs(u - 0.23), 3 - np.abs(u + 0.41)], 5)
    assert fit.sse < 1e-9
    assert_allclose(fit.polyline.kinks[[0, -1]], [0.23, 1e9 - 0.41], rtol=0, atol=1e-6)


def test_dates_as_x():
    days = pd.Series(pd.date_range("2021-01-01", periods=60, tz="UTC"), name="day")
    y = np.abs(np.arange(60) - 31.0)
    fit = fit_polyline(days, y)
    assert fit.polyline.kinks == approx([pd.Timestamp("2021-02-01", tz="UTC").timestamp()], abs=1)
    assert_allclose(fit.predict(days.to_frame()), y, atol=1e-6)
    assert "2021-02-01" in str(fit.summary())
    held = fit_polyline(days, y, 2, kink_bounds=("2021-02-10", None), through=[(days[0], 30)])
    assert held.polyline.kinks[0] == pd.Timestamp("2021-02-10", tz="UTC").timestamp()
    assert held("2021-01-01") == approx(30)


def test_free_kinks_beat_even_ones_and_gain_sixteenfold_per_doubling():
    x = np.linspace(0, 1, 4000)
    y = np.sin(12 * x * x)
    free = {pieces: fit_polyline(x, y, pieces).sse for pieces in (10, 20, 40, 80)}
    for pieces, sse in free.items():
        assert fit_polyline(x, y, knots=np.linspace(0, 1, pieces + 1)).sse > 4.5 * sse
    assert 14 < free[40] / free[80] < 18


def test_two_hundred_exact_pieces_are_recovered():
    rng = np.random.default_rng(0)
    knots = np.cumsum(rng.uniform(1, 3, 201))
    x = np.linspace(knots[0], knots[-1], 30_000)
    values = (-1) ** np.arange(201) * rng.uniform(0.5, 2, 201)
    assert_allclose(fit_polyline(x, np.interp(x, knots, values), 200).polyline.x, knots, atol=1e-6)


def test_every_count_from_one_pass():
    x, y = noisy(200, 3)
    fits = list(fit_each_count(x, y, 12))
    assert [fit.pieces for fit in fits] == list(range(1, 13))
    assert (np.diff([fit.sse for fit in fits]) <= 0).all()
    assert fits[5].sse == approx(fit_polyline(x, y, 6).sse, rel=1e-3)
    rising = list(fit_each_count(x[:6], y[:6], 64, shape="increasing", fixed_kinks=[0.3]))
    assert [fit.pieces for fit in rising] == [2, 3, 4, 5]


def test_a_saved_fit_is_small_and_loads_in_a_new_process(tmp_path):
    sizes = []
    for n in (101, 100_001):
        x = np.linspace(-1, 1, n)
        fit = fit_polyline(x, np.abs(x), 2)
        fit.save(tmp_path / "fit.npz")
        sizes.append((tmp_path / "fit.npz").stat().st_size)
    assert sizes[0] == sizes[1] < 10_000
    code = (
        "import relufit, sys; print(relufit.load('fit.npz').predict([[0.5]])[0]);"
        "assert not {'scipy', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert float(printed) == fit(0.5) == approx(0.5)


X, Y = np.arange(8.0), np.arange(8.0) ** 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": np.r_[Y[:-1], np.nan]}, "NaN in y at index 7"),
        ({"x": np.r_[np.inf, X[1:]]}, "infinite value in x"),
        ({"y": Y[1:]}, "x has 8 values and y has 7"),
        ({"x": [], "y": []}, "empty"),
        ({"x": list("abcdefgh")}, "has .*'a'"),
        ({"x": np.ones((8, 2))}, "one list"),
        ({"x": X * 0}, "distinct x values; found 1"),
        ({"x": X // 4, "pieces": 2}, "distinct x values; found 2. Use fewer"),
        ({"knots": np.arange(0, 7, 0.5)}, "distinct"),
        ({"weights": np.r_[np.inf, X[1:]]}, "weights.*through"),
        ({"weights": X - 1}, "negative"),
        ({"weights": X * 0}, "All weights are zero"),
        ({"pieces": 0}, "whole number"),
        ({"pieces": 2.5}, "whole number"),
        ({"pieces": 10**9}, "at most"),
        ({"pieces": 3, "knots": [3]}, "make 2 pieces"),
        ({"shape": "wavy"}, "shape must be"),
        ({"loss": "l1"}, "loss must be"),
        ({"huber_delta": 1}, "loss='huber'"),
        ({"outside": "wrap"}, "outside"),
        ({"through": [1, 2, 3]}, "pairs"),
        ({"slope_bounds": 3}, r"\(low, high\)"),
        ({"flat": [0.5]}, "by index"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_polyline(**{"x": X, "y": Y} | options)


@pytest.mark.parametrize("start", [0, 1000])
@pytest.mark.parametrize("types", [("f4", "f4"), ("f8", "f4"), ("f4", "f8")])
def test_the_rounding_of_float32_earns_no_pieces(start, types):
    x = np.linspace(0, 10, 201)
    for pieces, y in ((1, 2 * x + 1), (2, abs(x - 4))):
        assert fit_polyline((start + x).astype(types[0]), y.astype(types[1])).pieces == pieces


def test_dates_may_be_iso_text():
    days = pd.date_range("2024-02-20", periods=30)
    text, y = pd.Series(days.strftime("%Y-%m-%d")), abs(np.arange(30) - 12)
    line = fit_polyline(text, y).polyline
    assert line.kinks == approx([days[12].timestamp()], abs=1e-3)
    assert_allclose(line(text), y, atol=1e-9)


def test_options_may_be_sets_and_iterators():
    x, y = noisy(40, 0)
    lists = {"knots": [0.3, 0.6], "shape": ["increasing", "concave"], "flat": [-1]}
    expected = fit_polyline(x, y, through=[(0.2, 0)], **lists)
    sets = {name: set(items) for name, items in lists.items()}
    assert fit_polyline(x, y, through=zip([0.2], [0], strict=True), **sets).sse == expected.sse


@pytest.mark.parametrize(
    ("knots", "cause"), [(4, "count"), ([3], "one side"), ([3e3, 4e3], "side")]
)
def test_knots_that_are_no_places_in_the_data_are_refused(knots, cause):
    with pytest.raises(ValueError, match=cause):
        fit_polyline(np.arange(1990, 2010), np.arange(20) ** 2, knots=knots)


def test_huge_weights_pin_the_curve_or_point_to_through():
    x, y = noisy(100, 1)
    pinned = fit_polyline(x, y, 3, through=[(x[0], y[0])])
    assert fit_polyline(x, y, 3, weights=[1e9] + [1] * 99).sse == approx(pinned.sse, rel=1e-5)
    with pytest.raises(ValueError, match="through"):
        fit_polyline(x, y, 3, weights=[1e16] + [1] * 99)
    ignored = fit_polyline(x, y, 3, weights=[1e-30] + [1] * 99)
    assert ignored.sse == approx(fit_polyline(x[1:], y[1:], 3).sse)
