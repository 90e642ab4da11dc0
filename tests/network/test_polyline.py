import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from relufit import Network, Polyline, load
from relufit.network.archive import ModelFileError, write_archive
from relufit.network.polyline_reading import read_network

X, Y = [0, 1, 3], [1, 3, 2]
PROBES = np.array([-1, 0, 0.5, 2, 3, 5])
EXPECTED = {"extend": [-1, 1, 2, 2.5, 2, 1], "hold": [1, 1, 2, 2.5, 2, 2]}


@pytest.mark.parametrize("outside", EXPECTED)
def test_values_inside_and_outside_equal_the_plain_network(outside, plain_forward):
    line = Polyline(X, Y, outside)
    assert_allclose(line(PROBES), EXPECTED[outside])
    assert_allclose(line.predict(PROBES[:, None]), EXPECTED[outside])
    layers = line.to_network().layers()
    assert len(layers) == 2
    assert_allclose(plain_forward(layers, PROBES[:, None])[:, 0], EXPECTED[outside])


def test_a_call_keeps_the_shape_and_the_gaps():
    line = Polyline(X, Y)
    assert line(-1) == -1
    assert line(np.zeros((2, 3))).shape == (2, 3)
    assert line([]).shape == (0,)
    assert_array_equal(line([np.nan, -1, 5]), [np.nan, -1, 1])
    assert_array_equal(line.predict([[np.nan], [1.0]]), [np.nan, 3])


def test_pieces_and_inverse():
    table = Polyline(X, Y).piece_table()
    assert_allclose(table["slope"], [2, -0.5])
    assert_allclose(table["intercept"], [1, 3.5])
    falling = Polyline(X, [5, 1, 0])
    assert_allclose(falling.inverse()(falling(PROBES)), PROBES, atol=1e-14)
    with pytest.raises(ValueError, match="turns back from x = 1"):
        Polyline(X, Y).inverse()
    with pytest.raises(ValueError, match="is flat"):
        Polyline(X, [0, 1, 1]).inverse()


def test_dates_and_names_reach_the_network_and_the_file(tmp_path):
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-11"], utc=True))
    Polyline(days, [0, 10], x_name="day", y_name="level").save(tmp_path / "line.npz")
    line = load(tmp_path / "line.npz")
    assert line(datetime.date(2020, 1, 4)) == line("2020-01-04") == pytest.approx(3)
    frame = pd.DataFrame({"other": [7], "day": pd.to_datetime(["2020-01-06"])})
    assert_allclose([line.predict(frame), line.to_network().predict(frame)], 5)
    assert Polyline.from_network(line).dates


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0], [0]), "two or more"),
        (([0, 1], [0, 1, 2]), "shapes"),
        (([0, 1, 1], Y), "must rise"),
        ((X, [0, np.nan, 1]), "finite"),
        ((X, Y, "wrap"), "outside"),
    ],
)
def test_bad_polylines_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Polyline(*arguments)


def test_a_file_of_format_version_1_loads():
    line = load(Path(__file__).parent / "saved" / "polyline-v1.npz")
    assert_allclose(line(PROBES), EXPECTED["hold"])
    assert (line.x_name, line.y_name) == ("time", "level")


def test_a_damaged_file_is_refused(tmp_path):
    write_archive(tmp_path / "bad.npz", "polyline", {}, {"x": np.zeros(2)})
    with pytest.raises(ModelFileError, match="damaged"):
        load(tmp_path / "bad.npz")


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_polyline_to_network_and_back(offset):
    rng = np.random.default_rng(0)
    line = Polyline(offset + np.cumsum(rng.uniform(1, 9, 30)), rng.normal(size=30))
    back = Polyline.from_network(line.to_network())
    assert_allclose(back.x, line.x, rtol=1e-14)
    assert_allclose(back.y, line.y, atol=1e-12)


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_reading_equals_the_forward_pass_at_any_depth(depth, plain_forward):
    rng = np.random.default_rng(depth)
    sizes = [1, *[8] * depth, 2]
    layers = [
        (rng.normal(size=sizes[k : k + 2]), rng.normal(size=sizes[k + 1])) for k in range(depth + 1)
    ]
    x = np.linspace(-2, 2, 5001)
    line = read_network(Network.from_layers(layers), (-2, 2), output=1).polyline
    assert_allclose(line(x), plain_forward(layers, x[:, None])[:, 1], atol=1e-10)
    assert np.abs(np.diff(line.slopes)).min() > 1e-9


def test_reading_names_the_units_that_add_no_kink():
    first = ([[2, 1, 1, 0]], [-1, -5, 5, -1])
    reading = read_network(Network.from_layers([first, (np.ones((4, 1)), [0])]), (0, 1))
    assert_allclose(reading.polyline.x, [0, 0.5, 1])
    assert reading.dead[0].tolist() == [False, True, False, True]
    assert reading.straight[0].tolist() == [False, False, True, False]


def test_folding_doubles_the_pieces():
    fold = ([[2, 2], [-4, -4]], [0, -0.5])
    network = Network.from_layers([([[1, 1]], [0, -0.5]), *[fold] * 5, ([[2], [-4]], [0])])
    assert_allclose(Polyline.from_network(network, (0, 1)).x, np.linspace(0, 1, 65))
    with pytest.raises(ValueError, match="Give interval"):
        Polyline.from_network(network)


def test_a_flat_end_piece_stays_flat_to_infinity():
    assert_array_equal(Polyline(X, [0, 1, 1])([-np.inf, np.inf]), [-np.inf, 1])
