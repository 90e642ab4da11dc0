import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from relufit import Network, load
from relufit.columns.columns import Column, Columns
from relufit.network.activations import RELU, PolylineUnits
from relufit.network.facts import Facts
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Knots, Layer, Lookup, Member

COLUMNS = Columns(
    (
        Column("size", low=0, high=9, fill=2.5, has_gaps=True),
        Column("unused"),
        Column("colour", "text", ("blue", "red"), has_gaps=True),
        Column("age", low=-1, high=1),
    ),
    named=True,
)
TABLE = pd.DataFrame(
    {
        "age": [0.3, -5, 1, None, 0.9, 0],
        "colour": ["red", None, "green", "blue", "red", ""],
        "size": [1e-7, np.nan, 4, 80, -3, 9],
        "unused": np.arange(6),
    }
)


def structured_network(second_knot):
    rng = np.random.default_rng(0)
    sizes = np.array([0, second_knot, 3, 9.0])
    knots = Knots((sizes, np.zeros(0), np.arange(-1.0, 2), np.array([-1.0, 1])))

    def member(read, channels, widths, bent):
        layers, n_in = [], len(read) * channels
        for width in widths:
            bends = rng.normal(size=(width, 5)) * (rng.random((width, 5)) < 0.6) if bent else None
            layers.append(
                Layer(
                    rng.normal(size=(n_in, width)),
                    rng.normal(size=width),
                    RELU if bends is None else PolylineUnits(bends),
                )
            )
            n_in = width
        values = rng.normal(size=(knots.starts[-1], channels))
        return Member(tuple(layers), Lookup(np.array(read), values))

    members = (
        member([0, 2, 3], 3, [6, 5, 4, 2], bent=True),
        member([2, 3], 1, [4, 2], bent=False),
        member([0], 2, [2], bent=False),
    )
    return Network(members, COLUMNS, PolylineInputs(knots), ("a", "b"), Facts(rows=9))


@pytest.mark.parametrize(("second_knot", "depth"), [(1.0, 4), (1e-12, 5)])
@pytest.mark.parametrize("as_sparse", [False, True])
def test_layers_reproduce_predict(plain_forward, second_knot, depth, as_sparse):
    network = structured_network(second_knot)
    layers = network.layers(sparse=as_sparse)
    expected = plain_forward(layers, network.inputs(TABLE))
    np.testing.assert_allclose(network.predict(TABLE), expected, atol=1e-10, rtol=0)
    assert network.widths == tuple(len(b) for _, b in layers[:-1])
    assert network.depth == depth
    assert network.n_dense_weights == sum(W.shape[0] * W.shape[1] + len(b) for W, b in layers)


def test_inputs_code_levels_and_gaps():
    network = structured_network(1.0)
    assert network.input_names == [
        *("size", "size is missing", "unused"),
        *("colour=blue", "colour=red", "colour is missing", "age"),
    ]
    expected = [[2.5, 1, 1, 0, 0, 1, -5], [4, 0, 2, 0, 0, 0, 1], [80, 0, 3, 1, 0, 0, 0]]
    np.testing.assert_array_equal(network.inputs(TABLE)[1:4], expected)


@pytest.mark.parametrize("rows", [0, 1, 20_000])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_plain_network_predicts_and_saves(plain_forward, tmp_path, rows, store):
    rng = np.random.default_rng(1)
    layers = [(rng.normal(size=(a, b)), rng.normal(size=b)) for a, b in [(3, 7), (7, 4), (4, 1)]]
    X = rng.normal(size=(rows, 3))
    Network.from_layers([(store(W), b) for W, b in layers]).save(tmp_path / "net.model")
    network = load(tmp_path / "net.model")
    np.testing.assert_allclose(network.predict(X), plain_forward(layers, X)[:, 0], atol=1e-12)
    for (W, b), (V, c) in zip(network.layers(), layers, strict=True):
        assert np.array_equal(W, V) and np.array_equal(b, c)


def test_structure_survives_saving(tmp_path):
    network = structured_network(1.0)
    network.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(TABLE), network.predict(TABLE))
    assert (loaded.columns, loaded.output_names) == (COLUMNS, ("a", "b"))
    assert loaded.facts == Facts(rows=9)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "at least one layer"),
        ([(np.ones((2, 3)), np.ones(2))], "needs weights"),
        ([(np.ones((2, 3)), np.ones(3)), (np.ones((2, 1)), [0])], "layer before it gives 3"),
        ([([[np.nan]], [0])], "NaN"),
    ],
)
def test_bad_layers_are_named(layers, message):
    with pytest.raises(ValueError, match=message):
        Network.from_layers(layers)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.rename(columns={"colour": "Color"}), "no column 'colour'. Did you mean 'Color'"),
        (TABLE.assign(age=np.inf), "'age' has an infinite value"),
        (TABLE.assign(size="big"), "'size' must hold numbers, but has 'big'"),
        (np.ones((2, 3)), "3 columns, but the model takes 4"),
    ],
)
def test_bad_tables_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        structured_network(1.0).predict(table)
