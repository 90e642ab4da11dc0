import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from relufit.explorer import curve_fits, target_curves
from relufit.explorer.questions import ON_A_TARGET, answer
from relufit.explorer.user_table import UserTable

WAVE = {"curve": "wave"}
COLUMNS = {"table": "file", "x": 0, "y": 1}
RUN = {"target": WAVE, "width": 4, "seed": 1, "rate": 0.03, "method": "plain"}


def ask(name, columns=None, **question):
    tables = (
        {} if columns is None else {"file": UserTable.from_frame(pd.DataFrame(columns), "t.csv")}
    )
    return list(answer(name, question, tables))


def formula(text, low=0, high=1):
    return {"formula": text, "low": low, "high": high}


def test_a_parabola_has_the_textbook_bound_and_two_thirds_of_it_as_its_error():
    (fit,) = ask("even", target=formula("t^2"), width=4)
    assert fit["bound"] == pytest.approx(1 / 64)
    assert fit["worst"] == pytest.approx(2 / 3 / 64, rel=0.01)
    assert fit["error"] == pytest.approx(0.25**4 / 180, rel=0.01)


@pytest.mark.parametrize("text", ["sqrt(x)", "abs(x - 0.3)"])
def test_no_bound_is_claimed_for_a_curve_that_is_not_smooth(text):
    assert ask("even", target=formula(text), width=4)[0]["bound"] is None


def test_the_worst_error_looks_between_the_fitted_points():
    assert ask("even", target=formula("sin(1024*pi*x)"), width=2)[0]["worst"] > 0.99


@pytest.mark.parametrize("text", ["x^x", "1/(x^2 - x + 0.26)", "floor(9*x)", "sqrt(1 - x^2)", "7"])
def test_a_bounded_formula_is_not_taken_for_one_with_a_pole(text):
    assert ask("target", target=formula(text))[0]["isCurve"]


def test_a_fast_wave_is_not_fitted_as_a_slow_one():
    (fit,) = ask("even", target=formula("sin(2*pi*1025*x)"), width=8)
    assert fit["error"] == pytest.approx(0.5, rel=0.01)


def test_training_does_not_depend_on_the_units_of_the_data():
    x = np.linspace(0, 1, 40)
    run = RUN | {"target": COLUMNS}
    small = ask("training", {"x": x, "y": x**2}, **run)[-1]
    large = ask("training", {"x": 1e3 * x + 1e6, "y": 1e6 * x**2 - 5}, **run)[-1]
    assert_allclose(large["weights"], small["weights"], atol=1e-5)
    assert large["error"] == pytest.approx(1e12 * small["error"], rel=1e-4)


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [0, 1], "y": [2, 5]},
        {"x": [0, 1, 2, 3], "y": [7, 7, 7, 7]},
        {"x": [3, 1, 1, np.nan, 2, np.inf], "y": [1, 2, 3, 4, np.nan, 6]},
        {"x": [0, 1, 2, 3, 4, 1e9], "y": [1, 0, 2, 0, 3, 1e-9]},
    ],
)
def test_awkward_tables_get_finite_answers_to_every_question(columns):
    for name in ON_A_TARGET:
        items = ask(name, columns, **RUN | {"target": COLUMNS})
        assert items and json.dumps(items, allow_nan=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width": 65}, "from 1 to 64"),
        ({"width": 2.5}, "whole number"),
        ({"rate": float("nan")}, "rate must be"),
        ({"method": "newton"}, "plain or adam"),
        ({"target": {"curve": "spiral"}}, "The target must be"),
        ({"target": {"heights": [0] * 201}}, "The target must be"),
        ({"target": COLUMNS}, "Open it again"),
        ({"target": formula("x*y")}, "one variable"),
        ({"target": formula("log(x)")}, "at x = 0"),
        ({"target": formula("1/(x - 0.123456)^2")}, "at x = 0.123456"),
        ({"target": formula("x + 1e-9/(3*x - 1)")}, "at x = 0.333333"),
        ({"target": formula("sin(1e6*x)")}, "faster than"),
        ({"target": formula("x2 + 1")}, "single letter"),
        ({"target": formula("x", 0, "x")}, "end must be a number"),
        ({"target": formula("x", "", 1)}, "start must be a number"),
        ({"target": formula("x", 1, 1)}, "from low to high"),
        ({"target": formula("x+" * 100 + "x")}, "200 characters"),
        ({"target": formula("open('notes')")}, "cannot contain"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        ask("training", **RUN | change)


def test_too_few_or_too_many_points_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="two different values of 'x'"):
        ask("target", {"x": [1, 1], "y": [2, 3]}, target=COLUMNS)
    monkeypatch.setattr(target_curves, "MAX_POINTS", 2)
    with pytest.raises(ValueError, match="takes 2 points"):
        ask("target", {"x": [1, 2, 3], "y": [2, 3, 4]}, target=COLUMNS)


def test_the_first_columns_are_a_date_if_any_and_never_a_saved_row_index():
    frame = pd.DataFrame({"row": [0, 1], "site": ["a", "b"], "depth": [1.0, 2], "flow": [3.0, 4]})
    sheet = UserTable.from_frame(frame, "t.csv", row_indexes=["row"])
    assert (sheet.x, sheet.y, list(sheet.columns)) == ("depth", "flow", ["row", "depth", "flow"])
    sheet = UserTable.from_frame(frame.assign(day=pd.date_range("2020", periods=2)), "t.csv")
    assert (sheet.x, sheet.y) == ("day", "flow")


def test_only_the_polynomial_stops_improving():
    errors = {fit["name"]: fit["errors"] for fit in ask("activations")}
    x = np.linspace(0, 1, 241)
    best_cubic = np.polyfit(x, np.sin(10 * x**2), 3, full=True)[1][0] / len(x)
    assert_allclose(errors.pop("cubic")[3:], best_cubic)
    assert all(each[-1] < each[11] / 10 < 1e-3 for each in errors.values())


def test_each_fold_doubles_the_pieces_and_quarters_the_error():
    for depth, fold in enumerate(ask("folds"), 1):
        knots = np.linspace(0, 1, 2**depth + 1)
        assert_allclose(fold["saw"]["y"], np.arange(len(knots)) % 2, atol=1e-12)
        assert_allclose([*fold["square"].values()], [knots, knots**2], atol=1e-12)
        assert fold["worst"] == pytest.approx(4.0 ** -(depth + 1))


def test_the_regions_are_flat_and_tile_the_square():
    for surface in ask("surfaces"):
        area = 0
        for x, y, z in map(np.transpose, surface["regions"]):
            area += (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
            plane = np.c_[x, y, np.ones(len(x))]
            assert_allclose(plane @ np.linalg.lstsq(plane, z)[0], z, atol=1e-4)
        assert area == pytest.approx(4, abs=1e-3)


def test_a_large_table_is_fitted_whole_and_drawn_in_part(monkeypatch):
    monkeypatch.setattr(curve_fits, "LARGE_EVERY_UP_TO", 2)
    x = np.linspace(0, 10, curve_fits.LARGE + 1)
    columns = {"x": x, "y": abs(x - 3.21)}
    (target,) = ask("target", columns, target=COLUMNS)
    assert (target["count"], len(target["x"])) == (len(x), 2 * target_curves.STRETCHES)
    best = [fit for fit in ask("solved-sweep", columns, target=COLUMNS) if fit["kind"] == "best"]
    assert [fit["width"] for fit in best] == [1, 2, 40, 64]
    assert_allclose(best[1]["x"], [0, 3.21, 10])
