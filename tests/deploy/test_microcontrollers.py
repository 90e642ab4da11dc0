"""Integer C is compiled and run: on the host, on a simulated ATmega328P and on a Cortex-M0."""

import re
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from relufit import Network, Polyline, compress, export, tabulate
from relufit.columns.columns import Column, Columns

THERMISTOR = "1 / (1 / 298.15 + log(x / (4096 - x)) / 3950) - 273.15"
COUNTS = np.arange(200, 3901)
CELSIUS = 1 / (1 / 298.15 + np.log(COUNTS / (4096 - COUNTS)) / 3950) - 273.15
SHARES = np.linspace(0, 1, 17)


def trials(done, count=24):
    """Corners of the box, points just and far beyond it, and points inside."""
    inputs, rng = done.emulate.inputs, np.random.default_rng(0)
    limits = np.iinfo(inputs.kind)
    far = np.full((2, len(inputs.low)), [[limits.min], [limits.max]])
    edges = np.vstack([inputs.low, inputs.high, inputs.low - 1, inputs.high + 1, far])
    mixed = np.take_along_axis(edges, rng.integers(6, size=(count, edges.shape[1])), axis=0)
    inside = rng.integers(inputs.low, inputs.high + 1, mixed.shape)
    return np.vstack([edges, mixed, inside]).clip(limits.min, limits.max).astype(inputs.kind)


def values(done, X):
    return done.emulate(np.rint(X * done.input_scales)) / done.output_scales


def check_footprint(boards, done, x, kind, stack):
    flash, static = boards.avr_size(done.path, x, kind)
    constants = int(re.search(r"\(([\d,]+) are constants", done.description)[1].replace(",", ""))
    assert static == 0 and stack <= done.ram <= stack + 100
    assert flash <= done.flash <= flash + max(0.6 * (flash - constants), 150)
    return flash


def far_from_zero(networks):
    (W, b), (V, c) = networks["plain"]([2, 5, 2]).layers()
    columns = Columns((Column("a", low=999.5, high=1001), Column("b", low=0, high=2**24)))
    W = W / [[1], [2**23]]
    return Network.from_layers([(W, b - 1000 * W[0]), (V, c + 500)], columns)


MODELS = {
    "dense": ("int16", lambda n: n["plain"]([3, 9, 7, 1])),
    "text and gaps": ("int8", lambda n: n["mixed"]()),
    "32 bits": ("int16", far_from_zero),
    "linear": ("int16", lambda n: n["plain"]([2, 1])),
    "uneven": ("int16", lambda _: Polyline(4000 * SHARES**3 - 900, np.sin(9 * SHARES))),
    "falling": ("int16", lambda _: Polyline(65535 * SHARES**2 - 32768, -SHARES)),
    "even": ("int8", lambda _: Polyline(1000 * SHARES, np.cos(5 * SHARES), "hold")),
    "shifted": ("int16", lambda _: Polyline(4096 * SHARES, np.cos(5 * SHARES))),
    "24-bit counts": ("int16", lambda _: Polyline(3e5 * SHARES + 8e6, SHARES**2 + 99)),
}


@pytest.mark.filterwarnings("ignore:In int8")
@pytest.mark.parametrize("name", MODELS)
def test_the_c_equals_the_emulation_and_fits_as_stated(name, networks, boards, tmp_path):
    precision, make = MODELS[name]
    done = export(make(networks), tmp_path / "model.h", precision=precision)
    x, kind = trials(done), done.emulate.outputs.kind
    expected = done.emulate(x)
    assert_array_equal(boards.on_host(done.path, x, kind), expected)
    assert_array_equal(boards.on_cortex_m0(done.path, x, kind, expected.shape[1]), expected)
    run = boards.on_avr(done.path, x, kind)
    assert_array_equal(run.outputs, expected)
    check_footprint(boards, done, x, kind, run.stack)
    for compiler in ("g++", "avr-g++ -mmcu=atmega328p"):
        options = f"-x c++ -fsyntax-only {boards.STRICT} -".split()
        subprocess.run(
            [*compiler.split(), *options], input=b'#include "model.h"\n', cwd=tmp_path, check=True
        )


@pytest.mark.parametrize("name", ["plain", "bag", "sawtooth", "even", "uneven"])
def test_float_keeps_its_constants_in_flash(name, networks, boards, tmp_path):
    model = {
        "plain": networks["plain"]([6, 32, 32, 1]),
        "bag": networks["bag"](),
        "sawtooth": networks["sawtooth"](3),
        "even": tabulate("sin(x)", (0, 6), pieces=600, even=True),
        "uneven": tabulate("sin(x)", (0, 6), tolerance=0.01, outside="hold"),
    }[name]
    done = export(model, tmp_path / "model.h", precision="float32")
    x = np.random.default_rng(0).random((4, len(done.inputs)), np.float32)
    run = boards.on_avr(done.path, x, np.float32)
    assert_allclose(run.outputs, boards.on_host(done.path, x, np.float32, "g++"), atol=1e-5)
    check_footprint(boards, done, x, np.float32, run.stack)


def test_a_2_by_32_network_is_small_close_and_quick(networks, boards, tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 6))
    small = compress(networks["plain"]([6, 60, 60, 1]), X)
    done = export(small, tmp_path / "model.h", precision="int16")
    assert small.widths == (32, 32)
    assert (
        np.sqrt(np.mean((values(done, X)[:, 0] - small.predict(X)) ** 2))
        < 1e-3 * small.predict(X).std()
    )
    x = np.rint(X[:4] * done.input_scales).astype(np.int16)
    run = boards.on_avr(done.path, x, np.int16)
    assert done.flash + 200 < 4096 and run.stack <= done.ram < 256
    export(small, done.path, precision="float32")
    in_float = boards.on_avr(done.path, X[:4].astype(np.float32), np.float32)
    assert (4 * run.cycles < in_float.cycles).all()


def test_a_thermistor_takes_400_bytes_and_250_cycles(boards, tmp_path):
    done = export(tabulate(THERMISTOR, (200, 3900), 0.05), tmp_path / "model.h", precision="int16")
    x = COUNTS[:, None].astype(np.int16)
    found = boards.on_host(done.path, x, np.int16)[:, 0] / done.output_scales
    assert abs(found - CELSIUS).max() == pytest.approx(done.guarantee) and done.guarantee <= 0.05
    assert (np.diff(found) <= 0).all() and "all 3,701 integer inputs" in done.description
    assert boards.avr_size(done.path, x, np.int16)[0] <= done.flash < 400
    assert boards.on_avr(done.path, x[::37], np.int16).cycles.max() < 250


def test_a_sensor_in_2_kb_beats_a_cubic_c27(sensor, boards, tmp_path):
    model, (X, p), (fresh, true) = sensor
    done = export(compress(model, X, flash=2048), tmp_path / "model.h")
    x = np.rint(fresh * done.input_scales).astype(np.int16)
    assert done.precision == "int16" and boards.avr_size(done.path, x, np.int16)[0] <= 2048
    found = boards.on_host(done.path, x, np.int16)[:, 0] / done.output_scales
    cubic = make_pipeline(StandardScaler(), PolynomialFeatures(3), LinearRegression()).fit(X, p)
    assert abs(found - true).max() < abs(cubic.predict(fresh) - true).max()


def test_the_stated_error_is_that_of_every_input(networks, tmp_path):
    (W, b), *rest = networks["mixed"]().layers()
    first, *others = networks["mixed"]().columns.each
    columns = Columns((replace(first, low=0, high=300), *others), named=True)
    network = Network.from_layers([(W / ([[15]] + [[1]] * 6), b), *rest], columns)
    done = export(network, tmp_path / "m.h", precision="int16", scales={"load": 20})
    loads = [*np.arange(-20, 21) / 20, np.nan]
    rows = np.array(list(product(range(301), ["a", "b b", "c", "new", None], loads)), object)
    assert f"all {len(rows):,} integer inputs" in done.description
    assert list(done.input_scales) == [1, 1, 1, 1, 1, 20, 1]
    errors = abs(values(done, network.inputs(rows)) - network.predict(rows))
    assert errors.max() == pytest.approx(done.error) and done.error < 2e-3


def test_no_sum_can_overflow_and_depth_costs_few_digits(networks, tmp_path):
    network = networks["plain"]([4, *[24] * 8, 1], seed=3)
    done = export(network, tmp_path / "m.h", precision="int16")
    tops = np.full(4, 16384.0)  # the 32,768 steps of each input, halved to fit 15 bits
    for layer in done.emulate.layers:
        up, down = tops @ layer.weights.clip(min=0), tops @ layer.weights.clip(max=0)
        assert abs(np.array([up, down]) + layer.biases).max() < 2**31
        tops = np.floor((up + layer.biases) / 2**layer.shifts).clip(0, 32767)
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 4))
    assert np.std(values(done, X)[:, 0] - network.predict(X)) < 5e-3 * network.predict(X).std()


def test_a_monotone_limit_survives_rounding(networks, tmp_path):
    plain = networks["plain"]([2, 12, 12, 1])
    rising = Network.from_layers([(abs(W), b) for W, b in plain.layers()], plain.columns)
    done = export(replace(rising, monotone={"x0": 1}), tmp_path / "m.h", precision="int8")
    x = np.column_stack([np.arange(-16384, 16385), np.full(32769, -5000)])
    assert np.diff(done.emulate(x)[:, 0]).min() >= 0


def test_an_even_table_stores_only_its_values(tmp_path):
    table = tabulate("sqrt(x + 500)", (0, 4096), pieces=32, even=True)
    for precision, size in {"int8": 33, "int16": 66, "float32": 132}.items():
        done = export(table, tmp_path / "m.h", precision=precision)
        assert f"({size} are constants)" in done.description
        assert ("place = u;" in done.path.read_text()) == (precision != "float32")


@pytest.mark.parametrize("options", [{}, {"even": True}, {"relative": True}], ids=str)
@pytest.mark.parametrize(("tolerance", "precision"), [(1e-3, "int16"), (3e-5, None), (1e-7, None)])
def test_a_tolerance_holds_after_rounding(tolerance, precision, options, tmp_path, run_c):
    table = tabulate("exp(x)", (0, 1), tolerance, **options)
    done, x = export(table, tmp_path / "model.h", precision=precision), np.linspace(0, 1, 99_991)
    found = values(done, x[:, None]) if precision else run_c(done, x[:, None])
    errors = abs(found[:, 0] - np.exp(x)) / (np.exp(x) if table.relative else 1)
    assert errors.max() <= done.guarantee <= tolerance
    assert done.precision == (precision or ("float32" if tolerance > 1e-6 else "float64"))


def test_a_tolerance_lost_in_rounding_gets_one_that_is_not(tmp_path):
    with pytest.raises(ValueError, match="nearest that can be met") as refusal:
        export(tabulate(THERMISTOR, (200, 3900), 1e-3), tmp_path / "m.h", precision="int16")
    nearest = float(re.search(r"about ([\d.]+);", str(refusal.value))[1])
    done = export(tabulate(THERMISTOR, (200, 3900), nearest), tmp_path / "m.h", precision="int16")
    assert done.guarantee <= nearest < 0.01


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.py", {"precision": "int16"}, "Only a C header"),
        ("m.h", {"scales": {"size": 10}}, "Scales are for integers"),
        ("m.h", {"precision": "int16", "scales": {"sise": 10}}, "Did you mean 'size'"),
        ("m.h", {"precision": "int16", "scales": {"size": 0}}, "positive"),
        ("m.h", {"precision": "int16", "scales": {"cost": 1e6}}, "a scale under"),
    ],
)
def test_bad_requests_are_refused(networks, tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        export(networks["mixed"](), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_integers_need_ranges(tmp_path):
    with pytest.raises(ValueError, match="Give export a box"):
        export([(np.ones((2, 1)), [0])], tmp_path / "m.h", precision="int16")


def test_detail_lost_beside_an_outlier_is_noticed(tmp_path):
    columns = Columns((Column("a", low=0, high=10**9, fill=40), Column("b", low=0, high=1)))
    tent = [([[1, 1, 1], [0, 0, 0]], [0, -40, -80]), ([[1], [-2], [1]], [0])]
    network = Network.from_layers(tent, columns)
    with pytest.raises(ValueError, match="narrow the box"):
        export(network, tmp_path / "m.h", precision="int16")
    assert export(network, tmp_path / "m.h", precision="int16", box={"a": (0, 300)}).error < 0.04
