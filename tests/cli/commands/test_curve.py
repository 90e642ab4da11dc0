from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from relufit import fit_polyline, load

TANK = Path(__file__).parents[3] / "examples" / "tank.csv"


def test_a_curve_is_printed_drawn_saved_and_predicted_from(relufit):
    done = relufit("curve", TANK, "--x", "time", "--y", "level", "--plot", "t.svg", "-o", "t.npz")
    assert done.code == 0
    assert "4 pieces on 121 points" in done.out and "kink 3" in done.out
    assert "<svg" in Path("t.svg").read_text()
    Path("new.csv").write_text("note,time\na,20\n")
    predicted = relufit("predict", "t.npz", "new.csv").out.split(",")[-1]
    assert float(predicted) == load("t.npz")(20) == pytest.approx(1.7, abs=0.03)


def test_every_constraint_reaches_the_fit(relufit):
    options = "--pieces 4 --through 0,0 --shape increasing --flat last --slope-range ..0.12"
    more = "--fixed-kinks 12 --kink-range 30.. --min-points 4 --hold -o knots.csv"
    assert relufit("curve", TANK, *options.split(), *more.split()).code == 0
    tank = pd.read_csv(TANK)
    rules = {"flat": [-1], "slope_bounds": (0, 0.12), "fixed_kinks": [12], "min_points": 4}
    line = fit_polyline(
        tank.time, tank.level, 4, through=[(0, 0)], kink_bounds=(30, None), **rules
    ).polyline
    assert_allclose(pd.read_csv("knots.csv").T, [line.x, line.y])


def test_dates_weights_and_gaps(relufit):
    days, sales = pd.date_range("2020-01-01", periods=30), 3.0 * np.abs(np.arange(30) - 10)
    frame = pd.DataFrame({"day": days, "sales": sales, "w": 1.0})
    frame.loc[3, "sales"], frame.loc[20, ["sales", "w"]] = np.nan, (999, 0)
    frame.to_csv("sales.csv", index=False)
    done = relufit("curve", "sales.csv", "--weights", "w", "--kink-range", "2020-01-05..")
    assert "left out 1 row with a gap (first: line 5)" in done.err
    assert "2020-01-11" in done.out and "per day" in done.out
    relufit("curve", "sales.csv", "--weights", "w", "--slope-range", "..1", "-o", "s.npz")
    assert load("s.npz").slopes.max() * 86400 == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--x tim", "Did you mean 'time'"),
        ("--x time --y time", "different columns"),
        ("--through 1", "X,Y"),
        ("--knots 1,two", "numbers"),
        ("--slope-range 3", "LOW..HIGH"),
        ("--flat 0", "from 1"),
        ("--pieces 500", "distinct x"),
        ("--plot picture.doc", ".png"),
        ("-o model.doc", ".npz"),
    ],
)
def test_bad_input_gets_one_line(relufit, options, cause):
    done = relufit("curve", TANK, *options.split())
    assert (done.code, done.out) == (1, "")
    assert cause in done.err.splitlines()[-1]


def test_columns_must_be_named_in_a_wider_table(relufit):
    pumps = TANK.with_name("pumps.csv")
    assert "--x and --y" in relufit("curve", pumps).err
    assert "holds text" in relufit("curve", pumps, "--x", "casing", "--y", "efficiency").err


def test_covariates_jumps_log_axes_and_groups(relufit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"t": rng.uniform(1, 9, 160), "lot": ["=a", "b"] * 80})
    level = np.minimum(frame.t, 4) + (frame.t > 7) + 0.5 * (frame.lot == "b")
    frame.assign(size=np.exp(level + rng.normal(0, 0.05, 160))).to_csv("g.csv", index=False)
    done = relufit("curve", "g.csv", "--covariate", "lot", "--log", "y", "--jumps", "-o", "g.npz")
    assert all(word in done.out for word in ("lot=b", "jump 2 size", "ln y against x", "Noise:"))
    assert_allclose(load("g.npz").predict(frame), np.exp(level), rtol=0.1)
    options = "--by lot --log y --jumps --plot g.png -o groups.csv"
    assert "2 groups share kink 1" in relufit("curve", "g.csv", *options.split()).out
    table = pd.read_csv("groups.csv").query("term == 'kink 1'")
    assert table.group.tolist() == ["'=a", "b"] and table.estimate.between(3.9, 4.1).all()
    assert ".csv" in relufit("curve", "g.csv", "--by", "lot", "-o", "g.h").err
    assert "Worst residual" in relufit("curve", TANK, "--minimax", "--pieces", 4).out
