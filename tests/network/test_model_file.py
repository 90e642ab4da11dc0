"""A model file opens as it was saved, or gives a ModelFileError. Saving never harms the old one."""

import errno
import io
import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from relufit import Network, Polyline, load
from relufit.columns.columns import Column, Columns
from relufit.network import archive
from relufit.network.activations import PolylineUnits
from relufit.network.archive import ModelFileError
from relufit.network.facts import Facts
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Knots, Layer, Lookup, Member


def structured():
    rng = np.random.default_rng(0)
    columns = (Column("a", has_gaps=True, high=2, fill=1), Column("b", "text", ("p", "q")))
    knots = Knots((np.array([0.0, 1, 2]), np.array([-1.0, 0, 1])))
    layers = (
        Layer(rng.normal(size=(4, 3)), rng.normal(size=3), PolylineUnits(rng.normal(size=(3, 2)))),
        Layer(rng.normal(size=(3, 1)), np.zeros(1)),
    )
    member = Member(layers, Lookup(np.arange(2), rng.normal(size=(8, 2))))
    return Network(
        (member,), Columns(columns, named=True), PolylineInputs(knots), ("y",), Facts(rows=9)
    )


MODELS = {
    "structured": structured(),
    "sparse": Network.from_layers([(csr_array(np.eye(2)), [0, 1]), ([[1.0], [2.0]], [3])]),
    "polyline": Polyline([0, 1, 3], [1, 0, 2], x_name="t"),
}
JSON_VALUES = [
    None,
    True,
    -1,
    0,
    7,
    10**30,
    1.5,
    float("nan"),
    "",
    "x",
    [],
    [0],
    [[1]],
    {},
    {"a": 1},
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.npz"


@pytest.fixture(scope="module")
def saved(path):
    """Each model's bytes."""
    return {name: model.save(path) or path.read_bytes() for name, model in MODELS.items()}


def predictions(model):
    width = len(model.columns.each) if model.columns else model.n_inputs
    return model.predict(np.linspace(-1, 3, 5 * width).reshape(5, width))


def opened(path, data):
    """The model, or None after a refusal that names the file."""
    path.write_bytes(data)
    try:
        return load(path)
    except ModelFileError as error:
        assert str(path) in str(error)
        return None


def unpacked(data):
    with np.load(io.BytesIO(data)) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def packed(header, arrays):
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(file := io.BytesIO(), header=text, **arrays)
    return file.getvalue()


def slots(value):
    """Every (container, key) in nested JSON."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


@pytest.mark.parametrize("name", MODELS)
def test_truncated_files_are_refused(name, saved, path):
    assert all(opened(path, saved[name][:size]) is None for size in range(0, len(saved[name]), 23))


@settings(max_examples=300)
@given(st.sampled_from(list(MODELS)), st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(saved, path, name, place, change):
    data = bytearray(saved[name])
    data[place * 7919 % len(data)] ^= change
    if (model := opened(path, data)) is not None:
        np.testing.assert_array_equal(predictions(model), predictions(MODELS[name]))


@pytest.mark.parametrize("name", MODELS)
def test_a_wrong_header_is_refused_or_predicts(name, saved, path):
    header, arrays = unpacked(saved[name])
    for container, key in slots(header):
        right = container[key]
        for wrong in JSON_VALUES:
            container[key] = wrong
            if (model := opened(path, packed(header, arrays))) is not None:
                assert np.isfinite(predictions(model)).all()
        container[key] = right


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("name", MODELS)
def test_a_wrong_array_is_refused_or_predicts(name, saved, path):
    header, arrays = unpacked(saved[name])
    for key, array in arrays.items():
        without = {other: arrays[other] for other in arrays if other != key}
        wrongs = (array[:-1], array[None], array[..., :0], array * np.nan, -array - 9, array.sum())
        for changed in (without, *({**without, key: wrong} for wrong in wrongs)):
            if (model := opened(path, packed(header, changed))) is not None:
                assert np.isfinite(predictions(model)).all()


def test_a_newer_file_says_to_upgrade(saved, path):
    header, arrays = unpacked(saved["structured"])
    path.write_bytes(
        packed({**header, "version": archive.FORMAT_VERSION + 1, "kind": "new"}, arrays)
    )
    with pytest.raises(ModelFileError, match="Upgrade relufit"):
        load(path)


def test_other_files_are_refused(saved, path):
    header, arrays = unpacked(saved["sparse"])
    np.savez(plain := io.BytesIO(), weights=np.eye(2))
    pickled = packed(header, {**arrays, "extra": np.array([{}], object)})
    assert all(opened(path, data) is None for data in (b"x,y\n1,2\n", plain.getvalue(), pickled))


def test_sizes_are_checked_before_anything_is_unpacked(path, monkeypatch):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        claim, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("header.npy", claim.getvalue())
    with pytest.raises(ModelFileError, match="claims to be"):
        load(path)
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10_000)
    np.savez_compressed(path, header=np.zeros(10_000))
    with pytest.raises(ModelFileError, match="unpacks to"):
        load(path)


@pytest.mark.parametrize("stop", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["numpy.lib.format.write_array", "os.fsync", "os.replace"])
def test_a_failed_save_leaves_the_old_file(step, stop, saved, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise stop

    (tmp_path / "model.npz").write_bytes(saved["polyline"])
    monkeypatch.setattr(step, fail)
    with pytest.raises(type(stop)):
        MODELS["structured"].save(tmp_path / "model.npz")
    assert os.listdir(tmp_path) == ["model.npz"]
    assert (tmp_path / "model.npz").read_bytes() == saved["polyline"]
