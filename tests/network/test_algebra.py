from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from relufit import Network, load
from relufit.columns.columns import Column, Columns
from relufit.network import algebra

X = np.random.default_rng(0).normal(size=(50, 3))


def random_network(*sizes, seed=0, **extras):
    rng = np.random.default_rng([seed, *sizes])
    layers = [(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in pairwise(sizes)]
    return Network.from_layers(layers, **extras)


NETS = [random_network(3, 5, 2), random_network(3, 2), random_network(3, 4, 6, 4, 2)]
VALUES = np.array([net.predict(X) for net in NETS])


@pytest.mark.parametrize(
    ("result", "expected", "depth"),
    [
        (algebra.add(*NETS), VALUES.sum(axis=0), 3),
        (algebra.side_by_side(*NETS), np.hstack(VALUES), 3),
        (algebra.maximum(*NETS), VALUES.max(axis=0), 4),
        (algebra.minimum(*NETS), VALUES.min(axis=0), 4),
        (algebra.scale(NETS[0], [2, -3], 1), VALUES[0] * [2, -3] + 1, 1),
        (algebra.pad(NETS[0], 6, 9), VALUES[0], 6),
        (algebra.affine(np.eye(3), 1), X + 1, 0),
    ],
)
def test_operations_match_numpy(result, expected, depth, plain_forward):
    assert_allclose(result.predict(X), expected, atol=1e-12)
    assert_allclose(plain_forward(result.layers(), X), expected, atol=1e-12)
    assert result.depth == depth


def test_compose_reads_as_in_mathematics():
    outer = random_network(2, 7, 1)
    result = algebra.compose(outer, NETS[2])
    assert_allclose(result.predict(X), outer.predict(VALUES[2]), atol=1e-12)
    assert result.depth == 4


@pytest.mark.parametrize(
    ("low", "high"),
    [(-1, 2), (-2, 1), (0, np.inf), (-np.inf, 1), (-np.inf, np.inf), ([0, -1], 1), (-1e300, 1)],
)
def test_clip(low, high):
    result = algebra.clip(NETS[0], low, high)
    assert_allclose(result.predict(X), np.clip(VALUES[0], low, high), atol=1e-12)
    assert result.widths == (5, 4)


def test_pad_gives_exactly_the_class_asked_for():
    shapes = [W.shape for W, _ in algebra.pad(NETS[2], 4, 100).layers()]
    assert shapes == [(3, 100), *[(100, 100)] * 3, (100, 2)]


def test_text_columns_and_names_survive():
    columns = Columns((Column("size"), Column("kind", "text", ("a", "b"))), named=True)
    net = random_network(3, 4, 1, columns=columns, output_names=["price"])
    rows = np.array([[1.0, "a"], [2.0, "b"]], object)
    result = algebra.pad(algebra.clip(algebra.add(net, algebra.scale(net, 2)), -99, 99), 3, 8)
    assert_allclose(result.predict(rows), 3 * net.predict(rows))
    assert (result.columns, result.output_names) == (columns, ("price",))


def named(*names):
    return random_network(len(names), 1, columns=Columns(tuple(map(Column, names)), named=True))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: algebra.compose(NETS[0], NETS[1]), "gives 2 outputs"),
        (lambda: algebra.add(NETS[0], random_network(3, 1)), "same number of outputs"),
        (lambda: algebra.add(NETS[0], random_network(2, 2)), "same inputs"),
        (lambda: algebra.add(named("a", "b"), named("b", "a")), "same inputs"),
        (lambda: algebra.maximum(), "at least one"),
        (lambda: algebra.clip(NETS[0], 1, 0), "low <= high"),
        (lambda: algebra.scale(NETS[0], [1, 2, 3]), "one for each of 2"),
        (lambda: algebra.pad(NETS[2], 2, 9), "cannot shrink"),
        (lambda: algebra.pad(NETS[1], 1, 3), "width 4"),
        (lambda: algebra.pad(NETS[1], 10**9, 9), "GiB"),
    ],
)
def test_mismatches_are_explained(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_scaled_model_does_not_keep_the_old_intervals():
    fitted = load(Path(__file__).parent / "saved/network-v1.npz")
    assert fitted.calibration is not None
    assert algebra.scale(fitted, 1000).calibration is None
