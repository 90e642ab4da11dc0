import numpy as np
import pytest

from relufit import Network
from relufit.network.survey import surveyed

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
SUM = X.sum(axis=1)


def facts(cells, y, weights=None):
    network = Network.from_layers([(np.ones((cells.shape[1], 1)), [0])])
    return surveyed(network, cells, np.c_[y], weights).facts


@pytest.mark.parametrize(
    ("column", "y", "leaks"),
    [
        (np.exp(SUM), SUM, True),
        (SUM.round(1), SUM, True),
        (np.digitize(SUM, [-1, 0, 1]) * 3 % 4, np.digitize(SUM, [-1, 0, 1]), True),
        (SUM, SUM > 2, True),
        (SUM + 0.5 * RNG.normal(size=400), SUM, False),
        (np.arange(400), SUM, False),
        (np.zeros(400), np.zeros(400), False),
    ],
)
def test_leaks(column, y, leaks):
    assert facts(np.c_[X, column], y).leaks == ["x3"] * leaks


def test_facts_follow_the_weights_and_not_the_order_of_the_rows():
    cells, order = np.c_[X, -np.exp(X[:, 1])], RNG.permutation(400)
    weights = 1.0 * (X[:, 0] > 0)
    found = facts(cells, SUM, weights)
    assert found == facts(cells[order], SUM[order], weights[order])
    assert found.correlated == [{"x1": 1, "x3": -1}] and min(found.quantiles[0]) > 0
