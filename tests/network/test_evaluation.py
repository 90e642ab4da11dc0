import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from relufit import Network
from relufit.columns import frames
from relufit.columns.columns import Column, Columns
from relufit.network import network
from relufit.network.activations import RELU, PolylineUnits
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Knots, Layer, Lookup, Member

COLUMNS = Columns(
    (Column("a", has_gaps=True), Column("b"), Column("kind", "text", ("u", "v"))), named=True
)
KNOTS = Knots((np.linspace(-1, 1, 7), np.array([-0.5, 0.1]), np.array([-1.0, 0, 1])))


def member(rng, columns, channels, cells):
    """Hidden layers of polyline units with this many cells each, or of ReLUs for 0."""
    layers, n_in = [], len(columns) * channels
    for count in cells:
        units = PolylineUnits(rng.normal(size=(4, count))) if count else RELU
        layers.append(Layer(rng.normal(size=(n_in, 4)), rng.normal(size=4), units))
        n_in = 4
    layers.append(Layer(rng.normal(size=(n_in, 2)), rng.normal(size=2)))
    values = rng.normal(size=(KNOTS.starts[-1], channels))
    return Member(tuple(layers), Lookup(np.array(columns, int), values))


@pytest.fixture
def bag():
    rng = np.random.default_rng(0)
    alike = [([0, 1, 2], 3, cells) for cells in ((5, 0), (2, 0), (1, 0))]
    others = [([0, 2], 3, (5, 0)), ([1, 2], 3, (5, 0)), ([1], 2, ()), ([], 1, (3,)), alike[0]]
    return Network(
        tuple(member(rng, *shape) for shape in alike + others), COLUMNS, PolylineInputs(KNOTS)
    )


def forward(member, h):
    for layer in member.layers[:-1]:
        z = h @ layer.weights + layer.bias
        bends = getattr(layer.activation, "bends", np.ones((len(layer.bias), 1)))
        h = (bends * np.maximum(z[..., None] - np.arange(bends.shape[1]), 0)).sum(axis=2)
    return h @ member.layers[-1].weights + member.layers[-1].bias


def table(rows):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), rng.random(rows), ["a", "b"])
    frame.iloc[1::5, 0] = np.nan
    return frame.assign(kind=pd.Categorical(rng.choice(["u", "v", "new"], rows)))


@pytest.mark.parametrize("rows", [1, 30, 9000])
def test_members_evaluated_together_give_what_each_gives_alone(bag, rows):
    cells = bag.cells(table(rows))
    alone = [
        forward(m, m.lookup(*KNOTS.locate(cells))) for m in bag.members[:-2] + bag.members[-1:]
    ]
    together = bag.evaluate.member_outputs(cells)
    constant = together.pop(-2)
    assert_allclose(together, alone, atol=1e-11)
    assert_allclose(constant, forward(bag.members[-2], np.empty((rows, 0))), atol=1e-11)


def test_bisection_finds_the_places_that_interpolation_does():
    rng = np.random.default_rng(2)
    knots = Knots(tuple(np.sort(rng.normal(size=n)) for n in (0, 1, 2, 3, 64, 0, 65, 1000, 0)))
    special = np.concatenate([*knots.each, [np.nan, -1e308, 1e308]])
    cells = np.column_stack([np.append(rng.normal(size=500), special) for _ in knots.each])
    slots, shares = knots.locate(cells)
    for j, column in enumerate(cells.T):
        places = knots.positions(j, column)
        assert_array_equal(slots[:, j] - knots.starts[j], places.astype(int))
        assert_allclose(shares[:, j], places % 1, atol=1e-12)


@pytest.mark.parametrize("form", [lambda X: X, pd.DataFrame.to_numpy])
def test_a_table_cut_into_blocks_gives_the_same_answers_and_row_numbers(bag, form, monkeypatch):
    X = table(50)
    predicted, outside = bag.predict(X), bag.outside_range(X)
    monkeypatch.setattr(network, "BLOCK_CELLS", 21)
    monkeypatch.setattr(frames, "LEAST_BLOCK_ROWS", 1)
    assert_allclose(bag.predict(form(X)), predicted, atol=1e-11)
    assert_array_equal(bag.outside_range(form(X)), outside)
    for bad in (np.inf, "word"):
        with pytest.raises(ValueError, match="row index 45"):
            bag.predict(form(X.assign(b=[0] * 45 + [bad] * 5)))


def test_a_frame_is_not_copied_whole():
    X = pd.DataFrame(np.ones((200_000, 40), np.float32)).add_prefix("x")
    columns = Columns(tuple(map(Column, X.columns)), named=True)
    model = Network.from_layers([(np.ones((40, 1)), [0])], columns)
    tracemalloc.start()
    predicted = model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (predicted == 40).all()
    assert peak < 8 * X.size / 5


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("rows", [1, 700])
def test_sparse_weights_and_polyline_units_work_behind_either_stage(bag, form, rows):
    rng = np.random.default_rng(3)
    members = [member(rng, [0, 1, 2], 2, cells) for cells in ((3, 0), (2, 0), (0, 4), ())]
    stored = [
        replace(m, layers=tuple(replace(one, weights=form(one.weights)) for one in m.layers))
        for m in members
    ]
    cells = bag.cells(table(rows))
    expected = sum(forward(m, m.lookup(*KNOTS.locate(cells))) for m in members)
    assert_allclose(replace(bag, members=tuple(stored)).evaluate(cells), expected, atol=1e-11)
    plain, X = Network(tuple(Member(m.layers) for m in stored), Columns.bare(6)), cells[:, [1] * 6]
    assert_allclose(plain.predict(X), sum(forward(m, X) for m in members), atol=1e-11)


def test_a_network_that_has_predicted_can_be_pickled(bag):
    predicted = bag.predict(table(3))
    assert_array_equal(pickle.loads(pickle.dumps(bag)).predict(table(3)), predicted)
