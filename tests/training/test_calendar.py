import runpy

import numpy as np
import pandas as pd
import pytest

from relufit import ReluRegressor, explain, export, load, optimize
from relufit.columns.calendar import CYCLES, in_cycle
from relufit.training.data.observations import read_observations

DAYS = pd.Series(pd.date_range("2021-01-01", periods=790))
HOURS = pd.Series(pd.date_range("2021-01-01", periods=790, freq="h"))
NOISE = np.random.default_rng(0).normal(size=790)
WEEKEND = 1.0 * (DAYS.dt.day_of_week >= 5)


def test_cycles_are_the_calendars():
    seconds = np.random.default_rng(0).integers(-(10**9), 10**9, 2000) // 60 * 60.0
    seconds[0] = np.nan
    times = pd.to_datetime(seconds, unit="s")
    expected = times.hour + times.minute / 60, times.day_of_week, times.day_of_year
    for cycle, own in zip(CYCLES, expected, strict=True):
        np.testing.assert_allclose(in_cycle(cycle, seconds), own)


@pytest.mark.parametrize(
    ("X", "y", "cycles"),
    [
        ({"date": DAYS}, np.arange(790) / 10, []),
        ({"date": DAYS}, WEEKEND + 2 * np.sin(np.arange(790) / 58.1), ["weekday", "day of year"]),
        ({"date": DAYS, "weekend": WEEKEND}, 5 * WEEKEND, []),
        ({"date": HOURS}, 3.0 * (HOURS.dt.hour == 8), ["hour"]),
    ],
)
def test_only_cycles_that_help_are_offered(X, y, cycles):
    columns = read_observations(pd.DataFrame(X), y + NOISE).columns
    assert [column.cycle for column, _ in columns[len(X) :]] == cycles


def test_a_weekend_is_seen_in_a_date(tmp_path):  # C41
    X, y = DAYS.to_frame("date"), 100 + 40 * WEEKEND + 3 * NOISE
    model = ReluRegressor().fit(X[:730], y[:730])
    model.save(tmp_path / "model.npz")
    predicted = load(tmp_path / "model.npz").predict(X[730:])
    assert np.sqrt(np.mean((predicted - y[730:]) ** 2)) <= 4
    assert model.feature_importances_ == pytest.approx([1])
    found = explain(model, X[730:])
    np.testing.assert_allclose(found.base + found.contributions[:, 0], predicted)
    assert optimize(model, fixed={"date": "2021-06-07"}).point["date (weekday)"] == "Mon"


def test_the_python_export_works_the_calendar_out(tmp_path):
    hours = np.random.default_rng(1).integers(0, 24 * 1000, 790)
    dates = pd.Timestamp("2021-01-01") + pd.Series(pd.to_timedelta(hours, "h"))
    y = np.sin(hours / 24 * 2 * np.pi) + (dates.dt.day_of_week > 4) + np.sin(hours / 1395)
    X = dates.where(NOISE < 2).to_frame("when")
    model = ReluRegressor("fast").fit(X, y)
    export(model, tmp_path / "model.py")
    exported = runpy.run_path(str(tmp_path / "model.py"))
    np.testing.assert_allclose(exported["predict"](X), model.predict(X), atol=1e-4)
    text = (tmp_path / "model.py").read_text()
    assert all(f"'when ({cycle})'" in text.split("import")[0] for cycle in CYCLES)


def test_a_monotone_date_gets_no_cycle():
    seen = read_observations(DAYS.to_frame("date"), 5 * WEEKEND + NOISE, monotone={"date": 1})
    assert len(seen.columns) == 1
