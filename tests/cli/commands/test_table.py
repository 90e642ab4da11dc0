from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relufit import load


def test_a_formula_becomes_a_table_within_the_tolerance(relufit):
    options = ["--tolerance", "1e-4", "-o", "t.csv", "--plot", "t.png"]
    done = relufit("table", "sin(x)", "--range", "-1", "pi/2", *options)
    knots = pd.read_csv("t.csv").to_numpy().T
    assert f"{knots.shape[1] - 1} pieces: worst error" in done.out
    x = np.linspace(-1, np.pi / 2, 100_000)
    assert np.abs(np.interp(x, *knots) - np.sin(x)).max() <= 1e-4
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_a_file_of_points_keeps_its_names(relufit):
    volts = np.linspace(1, 4, 50)
    pd.DataFrame({"volts": volts, "degrees": volts**2}).to_csv("sensor.csv", index=False)
    done = relufit("table", "sensor.csv", "--pieces", 6, "--even", "--relative", "-o", "t.npz")
    assert "6 pieces of width 0.5: worst relative error" in done.out
    assert (load("t.npz").x_name, load("t.npz").y_name) == ("volts", "degrees")
    assert "also an input" in relufit("table", "sensor.csv", "--pieces", 2, "-o", "sensor.csv").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("exp(x) --range 0 1", "--tolerance"),
        ("exp(x) --pieces 3", "--range"),
        ("absent.csv --pieces 3", "absent.csv"),
        ("open('made','w') --range 0 1 --pieces 3", "formula"),
    ],
)
def test_bad_input_gets_one_line(relufit, arguments, cause):
    done = relufit("table", *arguments.split())
    assert (done.code, done.out) == (1, "")
    assert cause in done.err
    assert not Path("made").exists()


def test_the_range_of_dated_points_is_given_in_dates(relufit):
    days = pd.date_range("2020-01-01", periods=20)
    pd.DataFrame({"day": days, "y": np.arange(20) ** 2}).to_csv("d.csv", index=False)
    relufit("table", "d.csv", "--pieces", 2, "--range", "2020-01-02", "2020-01-11", "-o", "t.npz")
    assert load("t.npz").x[[0, -1]].tolist() == [days[1].timestamp(), days[10].timestamp()]
