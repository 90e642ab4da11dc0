"""Every export is run for real, and compared with predict."""

import csv
import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from relufit import Network, Polyline, export
from relufit.columns.columns import Column, Columns
from relufit.deploy.exporting import to_keras, to_torch

pytestmark = pytest.mark.filterwarnings("ignore:Keras rounds", "ignore:__array__ implementation")
TOLERANCE = {"float32": 5e-5, "float64": 1e-12}
CURVE = Polyline([0, 1, 2.5, 4], [1, -2, 0.5, 0.25], x_name="t", y_name="level")
AROUND = np.linspace(-1, 5, 49)[:, None]


def imported(done):
    names = {}
    exec(done.path.read_text(encoding="utf-8"), names)
    return names


@pytest.fixture
def run(extra, run_c):
    """The outputs of an exported file for plain inputs, from the runtime that it is meant for."""

    def outputs(done, inputs):
        inputs = np.asarray(inputs, done.precision)
        if done.format == "c":
            return run_c(done, inputs)
        if done.format == "python":
            return imported(done)["forward"](inputs)
        if done.format == "onnx":
            extra("onnx").checker.check_model(str(done.path), full_check=True)
            return extra("onnxruntime").InferenceSession(done.path).run(None, {"x": inputs})[0]
        torch = extra("torch")
        if done.format == "torch":
            return torch.load(done.path, weights_only=False)(torch.tensor(inputs)).detach().numpy()
        return extra("keras").saving.load_model(done.path).predict(inputs, verbose=0)

    return outputs


@pytest.fixture(params=[".h", ".py", ".onnx", ".pt", ".keras"])
def path(request, tmp_path, extra):
    for package in {".onnx": ["onnx"], ".pt": ["torch"], ".keras": ["torch", "keras"]}.get(
        request.param, []
    ):
        extra(package)
    return tmp_path / f"model{request.param}"


@pytest.mark.parametrize("precision", TOLERANCE)
def test_every_format_agrees_with_predict(example, path, precision, run):
    network, X = example
    done = export(network, path, precision=precision)
    outputs, expected = run(done, network.inputs(X)), network.predict(X).reshape(len(X), -1)
    assert outputs.dtype == precision
    assert_allclose(outputs, expected, atol=TOLERANCE[precision], rtol=0)
    assert abs(outputs - expected).max() <= 3 * done.error + 1e-14


def test_float32_is_the_default_only_where_it_is_accurate(networks, path, run):
    network = networks["plain"]([2, 8, 1])
    assert export(network, path).precision == ("float64" if path.suffix == ".py" else "float32")

    (W, b), last = network.layers()
    columns = Columns(tuple(replace(c, low=1e6 - 1, high=1e6 + 1) for c in network.columns.each))
    far = Network.from_layers([(W, b - 1e6 * W.sum(axis=0)), last], columns)
    X = 1e6 + np.random.default_rng(0).uniform(-1, 1, (20, 2))
    done = export(far, path)
    assert done.precision == "float64"
    assert_allclose(run(done, X)[:, 0], far.predict(X), atol=1e-8)


def test_a_deep_sparse_network_stays_exact(networks, path, run):
    network, X = networks["sawtooth"](), np.random.default_rng(0).random((20, 1))
    assert_array_equal(run(export(network, path), X)[:, 0], network.predict(X))


@pytest.mark.parametrize("name", ["model.h", "model.py"])
def test_a_layer_with_no_units_is_a_constant(name, tmp_path, run):
    network = Network.from_layers([(np.zeros((2, 0)), []), (np.zeros((0, 1)), [7.5])])
    assert_array_equal(run(export(network, tmp_path / name), np.ones((3, 2))), 7.5)


def test_c_outgrows_short_indices_and_the_stack(networks, tmp_path, run_c):
    network, X = networks["plain"]([14, 5000, 1]), np.eye(14)
    done = export(network, tmp_path / "model.h", precision="double")
    assert "static model_real h[2][5000]" in done.path.read_text()
    assert_allclose(run_c(done, X)[:, 0], network.predict(X), atol=1e-12)


def test_forcing_float32_warns_of_its_cost(networks, tmp_path):
    with pytest.warns(UserWarning, match="off by up to"):
        assert export(networks["sawtooth"](), tmp_path / "m.h", precision="float").error > 0.1
    huge = Network.from_layers([([[1e60]], [0])])
    with pytest.raises(ValueError, match="overflows in float32"):
        export(huge, tmp_path / "huge.h", precision=np.float32)
    assert not (tmp_path / "huge.h").exists()


def test_without_ranges_float32_cannot_be_vouched_for(networks, tmp_path):
    layers = networks["plain"]([2, 4, 1]).layers()
    assert export(layers, tmp_path / "m.h").precision == "float64"
    assert export(layers, tmp_path / "m.h", box=[(-1, 1)] * 2).precision == "float32"


def test_the_python_file_needs_only_numpy(example, tmp_path):
    network, X = example
    export(network, tmp_path / "model.py")
    script = (
        "import json, sys; sys.path.insert(0, '.')\n"
        "sys.modules.update(relufit=None, scipy=None, pandas=None)\n"
        "import model; print(model.predict(json.load(sys.stdin)).tolist())"
    )
    rows = json.dumps(X.tolist())
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=rows, cwd=tmp_path, text=True
    )
    assert_allclose(json.loads(printed), network.predict(X), atol=1e-12)


def test_the_python_file_reads_frames_by_name(networks, tmp_path):
    columns = Columns(
        (Column("day", "date", (), True, 0, 2e9, 1e9), Column("n", "text", ("1", "2"))), True
    )
    network = Network.from_layers([([[1e-9], [2], [3], [5]], [0])], columns)
    frame = pd.DataFrame(
        {"n": [2.0, 1, 7], "day": pd.to_datetime(["2020-03-01", None, "1999-01-01"])}
    )
    predict = imported(export(network, tmp_path / "model.py"))["predict"]
    assert_allclose(predict(frame), network.predict(frame))
    assert predict(frame[:0]).shape == (0,)


def test_names_stay_text(path, run):
    names = ["*/ #error /* ??/", '"""\nraise SystemExit #\\', "${p} {x} é \u202e\r\0"]
    columns = Columns(
        (*(Column(n, low=0, high=1) for n in names), Column("t", "text", tuple(names)))
    )
    network = Network.from_layers([(np.ones((6, 1)), [0.5])], columns, [names[0]])
    done = export(network, path)
    assert run(done, np.ones((1, 6))) == 6.5
    assert all(repr(name) in done.description for name in names)


def test_each_file_states_its_inputs(networks, path, extra):
    done = export(networks["mixed"](), path)
    text = zipfile.ZipFile(path).read("README.txt") if done.format == "keras" else path.read_bytes()
    for line in (
        "x[2]  1 if 'kind' is 'b b'",
        "give 0.25",
        "x[6]  1 if 'load' is missing",
        "distance",
    ):
        assert line.encode() in text


def test_live_sequentials(networks, extra):
    torch, keras = extra("torch"), extra("keras")
    network, x = networks["plain"]([2, 4, 1]), np.array([[0.5, -0.25]], np.float32)
    module, sequential = to_torch(network), to_keras(network)
    assert isinstance(module, torch.nn.Sequential) and isinstance(sequential, keras.Sequential)
    assert_allclose(module(torch.tensor(x)).item(), network.predict(x), atol=1e-6)
    assert_allclose(sequential.predict(x, verbose=0)[0], network.predict(x), atol=1e-6)
    assert "x[1]" in module.description and "x[1]" in sequential.description


def test_keras_is_switched_to_float64_with_notice(networks, extra):
    keras = extra("keras")
    keras.config.set_x64_mode("off")
    with pytest.warns(UserWarning, match="set_x64_mode"):
        assert "set_x64_mode" in to_keras(networks["sawtooth"](30)).description
    assert keras.layers.Dense(1).dtype == "float32"


def test_onnx_is_one_chain_with_bounds(networks, tmp_path, extra):
    onnx = extra("onnx")
    export(networks["mixed"](), tmp_path / "m.onnx", box={"size": (11, 12), "kind": ["a", "c"]})
    nodes = onnx.load(tmp_path / "m.onnx").graph.node
    assert [node.op_type for node in nodes] == ["Gemm", "Relu", "Gemm", "Relu", "Gemm"]
    bounds = json.loads((tmp_path / "m.onnx.bounds.json").read_text())
    assert [entry["lower_bound"] for entry in bounds] == [11, 0, 0, 0, 0, -1, 0]
    assert [entry["upper_bound"] for entry in bounds] == [12, 1, 0, 1, 0, 1, 0]


def test_a_model_too_big_for_the_format_points_to_compress(path):
    n = 7_000_000 if path.suffix == ".py" else 1_500_000
    eye = sparse.eye_array(n, format="csr")
    ends = sparse.csr_array((1, n)), sparse.csr_array((n, 1))
    network = Network.from_layers([(ends[0], np.zeros(n)), (eye, np.zeros(n)), (ends[1], [0])])
    with pytest.raises(ValueError, match="compress"):
        export(network, path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("outside", ["extend", "hold"])
@pytest.mark.parametrize("knots", [CURVE.x, [0, 4], np.linspace(0, 4, 12)], ids=len)
def test_a_polyline_is_a_table_in_c(knots, outside, tmp_path, run_c):
    line = Polyline(knots, np.sin(knots), outside)
    done = export(line, tmp_path / "model.h", precision="double")
    assert "model_lookup" in done.path.read_text() and "relu(" not in done.path.read_text()
    assert_allclose(run_c(done, AROUND), line(AROUND), atol=1e-14)


def test_a_polyline_in_every_format(path, run):
    assert_allclose(run(export(CURVE, path), AROUND), CURVE(AROUND), atol=1e-5)


def test_csv_holds_the_knots_and_no_formula(tmp_path):
    done = export(replace(CURVE, x_name="=1+1", y_name="a;b"), tmp_path / "t.csv")
    header, *rows = csv.reader(io.StringIO(done.path.read_text()))
    assert header == ["'=1+1", "a;b"]
    assert_array_equal(np.array(rows, float).T, [CURVE.x, CURVE.y])
    assert done.error == 0


@pytest.mark.parametrize("outside", ["extend", "hold"])
@pytest.mark.parametrize("dates", [False, True])
def test_the_formula_computes_the_polyline(outside, dates, tmp_path):
    unit, first_day = (86400, 25569) if dates else (1, 0)
    line = Polyline((CURVE.x - 1) * unit, CURVE.y, outside, dates)
    formula = export(line, tmp_path / "t.txt").path.read_text().removeprefix("=")
    cells = [eval(formula, {"MAX": max, "A2": x + first_day}) for x in AROUND[:, 0]]
    assert_allclose(cells, line(AROUND[:, 0] * unit), atol=1e-12)


def test_a_network_of_one_input_becomes_csv(networks, tmp_path):
    network = networks["plain"]([1, 6, 6, 1])
    table = np.loadtxt(export(network, tmp_path / "t.csv").path, delimiter=",", skiprows=1)
    x = np.linspace(-1, 1, 101)
    assert_allclose(np.interp(x, *table.T), network.predict(x), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.c", {}, r"suffix picks the format.*\.h"),
        ("m.csv", {}, "one input and one output"),
        ("m.h", {"precision": "half"}, "float32 or float64"),
        ("m.h", {"format": "rust"}, "must be one of"),
    ],
)
def test_bad_requests_are_refused(networks, tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        export(networks["mixed"](), tmp_path / name, **options)


def test_a_formula_too_long_for_a_cell_is_refused(tmp_path):
    x = np.linspace(0.1, 1, 1000)
    with pytest.raises(ValueError, match=r"\.csv"):
        export(Polyline(x, np.log(x)), tmp_path / "t.txt")


def test_a_missing_package_names_its_extra(networks, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"relufit\[onnx\]"):
        export(networks["mixed"](), tmp_path / "m.onnx")


def test_python_finds_gaps_in_plain_lists_and_names_in_one_row(networks, tmp_path):
    network = networks["mixed"]()
    predict = imported(export(network, tmp_path / "model.py"))["predict"]
    cells = dict(zip(network.columns.names, ([12, 15], ["B b", np.nan], [0.5, 0.1]), strict=True))
    frame = pd.DataFrame(cells)
    assert_allclose(predict(cells), network.predict(frame))
    assert_allclose(predict(frame.iloc[0, ::-1]), network.predict(frame[:1]))


def test_python_keeps_a_gap_in_a_polyline_a_gap(tmp_path):
    predict = imported(export(CURVE, tmp_path / "model.py"))["predict"]
    assert_allclose(predict([np.nan, 1, None]), [np.nan, -2, np.nan])


def test_python_reads_the_spellings_of_a_level_as_predict_does(tmp_path):
    levels = ("00120", "2", "Aa", "Cast iron", "None", "aa")
    columns = Columns((Column("kind", "text", levels, has_gaps=True),), True)
    network = Network.from_layers([(np.arange(1.0, 8)[:, None], [0])], columns)
    predict = imported(export(network, tmp_path / "model.py"))["predict"]
    expected = {120: 1, "02": 2, "2,0": 2, "Aa": 3, "AA": 0, "CAST  IRON.": 4, b"cast iron": 4}
    expected |= {"none": 5, "aa": 6, "N/A": 7, "-": 7, None: 7, "brass": 0}
    frame = pd.DataFrame({"kind": pd.Series(list(expected), dtype=object)})
    assert predict(frame).tolist() == network.predict(frame).tolist() == list(expected.values())
