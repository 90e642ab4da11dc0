"""Contributions against known terms, and against Shapley values by brute force."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from relufit import Network, Polyline, ReluRegressor, explain
from relufit.network.survey import surveyed

RNG = np.random.default_rng(0)


def shapley(network, row, background):
    orders, total = list(permutations(range(len(row)))), 0
    for order in orders:
        mixed, credits = background.copy(), {}
        for j in order:
            before = network.predict(mixed).mean(axis=0)
            mixed[:, j] = row[j]
            credits[j] = network.predict(mixed).mean(axis=0) - before
        total += np.array([credits[j] for j in range(len(row))])
    return total / len(orders)


def random_network(reads):
    first = RNG.normal(size=reads.shape) * reads, RNG.normal(size=reads.shape[1])
    return Network.from_layers([first, (RNG.normal(size=(reads.shape[1], 2)), [1, 2])])


@pytest.mark.parametrize(("columns_per_unit", "share"), [(2, 1e-12), (4, 0.05)])
def test_contributions_are_shapley_values(columns_per_unit, share):
    reads = RNG.permuted(np.tile(np.arange(4)[:, None] < columns_per_unit, 12), axis=0)
    network, X, background = random_network(reads), *RNG.normal(size=(2, 30, 4))
    found = explain(network, X[:3], background)
    exact = np.array([shapley(network, row, background) for row in X[:3]])
    np.testing.assert_allclose(found.contributions, exact, atol=share * abs(exact).max())
    np.testing.assert_allclose(found.base + found.contributions.sum(1), network.predict(X[:3]))


def test_an_additive_fit_gives_its_true_terms_whatever_else_is_explained():
    X = pd.DataFrame(RNG.uniform(-2, 2, (800, 3)), columns=["a", "b", "idle"])
    X["kind"] = RNG.choice(["low", "high"], 800)
    terms = np.c_[np.sin(2 * X["a"]), abs(X["b"]), 0 * X["idle"], X["kind"] == "high"]
    network = ReluRegressor("fast").fit(X, terms.sum(axis=1)).network_
    network = surveyed(network, network.cells(X), terms.sum(axis=1)[:, None])
    found = explain(network, X[:100])
    assert found.names == list(X)
    assert (found.contributions - (terms - terms.mean(axis=0))[:100]).std(axis=0).max() < 0.03
    np.testing.assert_allclose(found.contributions, (terms - terms.mean(axis=0))[:100], atol=0.15)
    np.testing.assert_allclose(explain(network, X[7:8]).contributions[0], found.contributions[7])


def test_waterfall_runs_from_the_base_to_the_prediction():
    network = Network.from_layers([(np.arange(1.0, 6)[:, None], [10])])
    found = explain(network, [[1, -1, 1, 1, -1]], background=np.zeros((1, 5)))
    ax = found.plot(count=2, ax=Figure().add_subplot())
    assert [(bar.get_x(), bar.get_width()) for bar in ax.patches] == [(10, -5), (5, 4), (9, 2)]
    labels = [tick.get_text() for tick in ax.get_yticklabels()]
    assert labels == ["base: 10", "x4 = -1", "x3 = 1", "3 more", "prediction: 11"]


def test_one_column_takes_all_the_credit():
    found = explain(Polyline([0, 1, 2], [0, 1, 0]), [1.0, 2.0], background=[0.0, 1.0])
    assert found.contributions.tolist() == [[0.5], [-0.5]]


def test_a_lone_row_needs_something_to_compare_with():
    with pytest.raises(ValueError, match="background"):
        explain(Network.from_layers([([[1.0]], [0])]), [[1.0]])
