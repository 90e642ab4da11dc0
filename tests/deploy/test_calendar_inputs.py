"""Calendar inputs follow their date wherever points are made up. The answers are by brute force."""

import numpy as np
import pandas as pd
import pytest

from relufit import Network, gradient, optimize, output_range, pareto, sensitivity
from relufit.columns.calendar import WEEKDAYS
from relufit.columns.columns import Column, Columns

HOURS = pd.date_range("2021-01-04", "2021-02-14 23:00", freq="h")
SECONDS = (HOURS - pd.Timestamp(0)).total_seconds().to_numpy()
OPEN = (HOURS.hour >= 8) & (HOURS.hour <= 17)
COLUMNS = Columns(
    (
        Column("when", "date", low=SECONDS[OPEN][0], high=SECONDS[OPEN][-1]),
        Column("x", low=0, high=1),
        Column("when (hour)", low=8, high=17, date="when", cycle="hour"),
        Column("when (weekday)", "text", WEEKDAYS, date="when", cycle="weekday"),
        Column("when (day of year)", low=4, high=45, date="when", cycle="day of year"),
    )
)
GRID = np.column_stack([SECONDS[OPEN].repeat(201), np.resize(np.linspace(0, 1, 201), 420 * 201)])


def random_network(width):
    rng, inputs = np.random.default_rng(width), COLUMNS.inputs(COLUMNS.cells(GRID))
    W = rng.normal(size=(inputs.shape[1], width)) / inputs.std(axis=0)[:, None]
    layers = [(W, -inputs.mean(axis=0) @ W), (rng.normal(size=(width, 2)), [0, 0])]
    return Network.from_layers(layers, COLUMNS)


@pytest.mark.parametrize("width", [5, 40])  # the solver proves one, and splitting the other
@pytest.mark.parametrize("days", [WEEKDAYS, ("Tue", "Sat")])
def test_the_optimum_is_that_of_real_dates(width, days):
    network, box = random_network(width), {"when (weekday)": days}
    on_days = pd.to_datetime(GRID[:, 0], unit="s").day_of_week.isin(map(WEEKDAYS.index, days))
    least = network.predict(GRID[on_days])[:, 0].min()
    best = optimize(network, box, time_limit=None)
    assert best.proved and best.value == pytest.approx(least, abs=0.02)
    assert network.predict([best.x])[0, 0] == pytest.approx(best.value)
    assert best.point["when (weekday)"] == pd.Timestamp(best.x[0], unit="s").strftime("%a")
    assert least - 0.1 < output_range(network, box)[0][0] <= best.value + 1e-9


def test_a_box_that_contradicts_the_calendar():
    with pytest.raises(ValueError, match="No 'when' in the box fits"):
        optimize(random_network(5), fixed={"when": "2021-01-04", "when (weekday)": "Tue"})


def test_a_trade_off_has_real_dates():
    network = random_network(5)
    front = pareto(network, {"y0": "min", "y1": "min"}, [None, (0, 0.5)], count=5).frame
    np.testing.assert_allclose(network.predict(front[["when", "x"]]), front[["y0", "y1"]])


def test_sensitivity_counts_the_calendar_with_its_date():
    network = random_network(5)
    values = network.predict(GRID)[:, 0].reshape(420, 201)
    first = [values.mean(axis=axis).var() / values.var() for axis in (1, 0)]
    assert sensitivity(network).first.tolist() == pytest.approx(first, abs=0.01)


def test_a_dates_slope_includes_its_hour():
    network, x = random_network(5), np.array([SECONDS[34] + 600, 0.5])
    steps = np.diag([1, 1e-6])
    expected = (network.predict(x + steps) - network.predict([x])).T / steps.diagonal()
    np.testing.assert_allclose(gradient(network, x), expected, rtol=1e-4)
