import math
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import linprog

from relufit import tabulate
from relufit.formula import parse_formula

DENSE = np.linspace(0, 1, 1_000_000)


@pytest.mark.parametrize(
    ("options", "pieces", "error"),
    [({}, 12, 1 / 1152), ({"even": True}, 12, 1 / 1152), ({"on_curve": True}, 16, 1 / 1024)],
)
def test_the_square_takes_the_fewest_pieces_possible(options, pieces, error):
    table = tabulate("x^2", (0, 1), tolerance=1e-3, **options)
    assert (table.pieces, table.error) == (pieces, approx(error, rel=1e-4))
    assert np.abs(table(DENSE) - DENSE**2).max() <= table.error
    assert table.classical_pieces == 16
    assert table.classical_bound == approx(1 / (4 * pieces**2))


@pytest.mark.parametrize("pieces", [1, 7, 40])
def test_the_root_reaches_its_known_least_error(pieces):
    table = tabulate(np.sqrt, (0, 1), pieces=pieces)
    assert table.pieces == pieces
    assert table.error == approx(1 / (4 * pieces * (pieces + 1)), rel=1e-3)
    assert np.abs(table(DENSE**4) - DENSE**2).max() <= table.error
    assert table.classical_pieces == math.inf


def test_within_one_piece_of_what_no_table_can_beat(shared_data):
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "curves_tables.py")
    thermocouple = pd.read_csv(shared_data / "curves" / "thermocouple_k.csv")
    for _, source, interval, x, y, tolerances in benchmark["cases"](thermocouple):
        tolerance = tolerances[len(tolerances) // 2]
        least = benchmark["least_possible"](x, y, tolerance)
        assert least <= tabulate(source, interval, tolerance).pieces <= least + 1


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_points_near_a_polyline_need_no_more_pieces_than_it_has(seed, pieces):
    rng = np.random.default_rng(seed)
    knots, values = np.sort(np.r_[0, rng.random(pieces - 1), 1]), rng.normal(size=pieces + 1)
    x = np.union1d(knots, rng.random(40))
    y = np.interp(x, knots, values) + rng.uniform(-0.099, 0.099, len(x))
    table = tabulate((x, y), tolerance=0.1)
    at = np.union1d(x, table.polyline.x)
    assert table.pieces <= pieces
    assert np.abs(table(at) - np.interp(at, x, y)).max() <= table.error <= 0.1


@pytest.mark.parametrize("options", [{}, {"even": True}, {"on_curve": True}])
@pytest.mark.parametrize(
    ("function", "relative"),
    [
        (lambda x: np.sin(12 * x * x), False),
        (lambda x: np.exp(-((3e3 * (x - 0.31234)) ** 2)), False),
        (lambda x: -np.exp(20 * x) * (1 + np.abs(x - 0.4)), True),
    ],
)
def test_the_stated_error_holds_between_the_knots(function, relative, options):
    table = tabulate(function, (0, 1), 0.02, relative=relative, **options)
    x = np.r_[np.random.default_rng(0).random(1000), DENSE[::3], table.polyline.x, table.worst_at]
    errors = np.abs(table(x) - function(x)) / (np.abs(function(x)) if relative else 1)
    assert 0.9999 * table.error <= errors.max() <= table.error <= 0.02


@pytest.mark.parametrize("options", [{"tolerance": 1e-3}, {"pieces": 20}])
@pytest.mark.parametrize(
    ("text", "interval", "feature"),
    [
        ("x*exp(-x)", (0, 1e9), (0, 30)),
        ("exp(-x**2)", (-1e9, 3e9), (-6, 6)),
        ("x + exp(-(1e9*(x - 0.3))^2)", (0, 1), (0.3 - 5e-9, 0.3 + 5e-9)),
        ("max(0, 1 - 1e8*abs(x - 0.7)) + sqrt(x)", (0, 1), (0.7 - 2e-8, 0.7 + 2e-8)),
    ],
)
def test_c31_a_formulas_error_is_proved_where_samples_see_nothing(text, interval, feature, options):
    table = tabulate(text, interval, **options)
    x = np.r_[np.linspace(*feature, 100_001), np.linspace(*interval, 10_001), table.polyline.x]
    worst = np.abs(table(x) - parse_formula(text).evaluate({"x": x})).max()
    assert table.proved and "(proved)" in table.summary()
    assert 0.99 * table.error <= worst <= table.error <= options.get("tolerance", 0.02)


@pytest.mark.parametrize("options", [{}, {"even": True}, {"on_curve": True}])
def test_a_relative_error_is_proved(options):
    table = tabulate("exp(20*x) * (1 + abs(x - 0.4))", (0, 1), 0.01, relative=True, **options)
    worst = np.abs(table(DENSE) / (np.exp(20 * DENSE) * (1 + np.abs(DENSE - 0.4))) - 1).max()
    assert table.proved and 0.999 * table.error <= worst <= table.error <= 0.01


@pytest.mark.parametrize(("source", "low"), [("sin(x)/x", -0.7), ("x^x", 0), (np.exp, 0)])
def test_an_error_that_is_only_sampled_says_so(source, low):
    table = tabulate(source, (low, 2), 1e-3)
    assert not table.proved and "not proved" in table.summary()


def test_an_even_table_has_the_best_values(hats):
    table = tabulate("sin(12*x^2)", (0, 1), pieces=9, even=True)
    assert_allclose(np.diff(table.polyline.x), table.step)
    x = np.linspace(0, 1, 901)
    design, y, ones = hats(x, table.polyline.x), np.sin(12 * x * x), np.ones((901, 1))
    rows = np.block([[design, -ones], [-design, -ones]])
    best = linprog(np.eye(11)[-1], rows, np.r_[y, -y], bounds=(None, None)).fun
    assert table.error == approx(best, rel=1e-3)
    assert tabulate("abs(x - 1/3)", (0, 1), 1e-9, even=True).pieces == 3


def test_every_kind_of_source_gives_the_same_table():
    x = np.linspace(0, 2, 3001)
    frame = pd.DataFrame({"t": x[::-1], "v": np.exp(x[::-1])})
    sources = ["exp(t)", math.exp, lambda x: np.exp(x.astype("f4")), frame, frame.to_numpy()]
    assert [tabulate(source, (0, 1), 1e-4).pieces for source in sources] == [33] * 5
    assert tabulate(frame, pieces=3).polyline.x_name == "t"


def test_straight_functions_and_far_intervals():
    assert tabulate("3", (0, 1), 1e-9).pieces == 1
    assert tabulate("abs(x)", (-1, 2), pieces=5).error < 1e-12
    far = tabulate(lambda x: np.sin(x - 1.7e9), (1.7e9, 1.7e9 + 10), 1e-3)
    near = tabulate(np.sin, (0, 10), 1e-3)
    assert far.pieces == near.pieces
    assert far.classical_pieces == approx(near.classical_pieces, abs=1)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("x", (0, 1)), {}, "either a tolerance"),
        (("x", (0, 1), 0.1, 3), {}, "either a tolerance"),
        (("x", (0, 1), -1), {}, "positive"),
        (("x", (1, 0), 0.1), {}, "low first"),
        (("x", None, 0.1), {}, "needs an interval"),
        (("x * y", (0, 1), 0.1), {}, "one input"),
        (("__import__('os')", (0, 1), 0.1), {}, "formula"),
        (("log(x)", (0, 1), 0.1), {}, "-inf at x = 0"),
        ((math.sqrt, (-1, 1), 0.1), {}, "fails at x = -1"),
        ((np.floor, (0, 1.5), 0.1), {}, "jumps .* x = 1"),
        (("x + 1e-12/(x^2 - 0.5)", (0, 1), 0.1), {}, "pole near x = 0.7071"),
        (("floor(x)", (0, 1.5), 0.1), {}, "jumps .* x = 1"),
        (("sin(x)", (1, 4), 0.1), {"relative": True}, "reaches zero near x = 3.14"),
        (("exp(x)", (0, 1), 1e-12), {}, "over 50,000 pieces"),
        (("exp(x)", (0, 1), 1e-17), {}, "rounding"),
        ((([0, 1, 1], [0, 1, 2]), None, 0.1), {}, "two values at x = 1"),
        ((([0, 1], [0, 1]), (0, 2), 0.1), {}, "cover 0 to 1"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        tabulate(*arguments, **options)
