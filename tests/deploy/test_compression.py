import numpy as np
import pandas as pd
import pytest

from relufit import Network, ReluRegressor, compress, load, optimize
from relufit.columns.columns import Columns
from relufit.deploy.compression.between import rows_between
from relufit.deploy.compression.pruning import without_steady_units
from relufit.network.member import Layer


def shop_table(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.uniform(1e3, 1e3 + 1, rows), "size": rng.normal(size=rows)})
    table["shop"] = rng.choice(["a", "b", "c"], rows)
    table.loc[: rows // 10, "size"] = np.nan
    rise = (table.age - 1e3) * table.shop.map({"a": 2, "b": 1, "c": -0.3})
    return table, rise + np.sin(table["size"].fillna(2)) + 0.1 * rng.normal(size=rows)


@pytest.fixture(scope="module")
def full_and_small():
    full = ReluRegressor("fast", monotone={"age": 1}).fit(*shop_table(600, 0))
    return full, compress(full, shop_table(600, 0)[0], depth=2, width=16)


def test_it_stays_close_and_says_how_close(full_and_small):
    (full, small), (table, _), (fresh, y) = full_and_small, shop_table(600, 0), shop_table(2000, 1)
    assert small.depth <= 2 and small.width <= 16
    apart = np.sqrt(np.mean((small.predict(table) - full.predict(table)) ** 2))
    assert small.facts["compression"]["rmse_at_rows"] == pytest.approx([apart])
    anew = np.sqrt(np.mean((small.predict(fresh) - full.predict(fresh)) ** 2))
    assert 0.7 < small.facts["compression"]["rmse"][0] / anew < 1.5
    assert np.std(small.predict(fresh) - y) < 1.05 * np.std(full.predict(fresh) - y)


def test_it_keeps_monotone_limits_and_intervals(full_and_small, tmp_path):
    full_and_small[1].save(tmp_path / "small.npz")
    small, ages = load(tmp_path / "small.npz"), np.linspace(990, 1010, 4001)
    for shop in "abcd":
        for size in (-9, 0.5, np.nan):
            line = small.predict(pd.DataFrame({"age": ages, "size": size, "shop": shop}))
            assert np.diff(line).min() > -1e-9
    fresh, y = shop_table(2000, 1)
    low, high = small.predict_interval(fresh, 0.9)
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.95


def test_an_unseen_level_and_a_sentinel_are_followed():
    table, y = shop_table(400, 0)
    table.loc[-1], y.loc[-1] = (1e9, 0.0, "a"), 0.0
    full, fresh = ReluRegressor("fast").fit(table, y), shop_table(500, 1)[0]
    small = compress(full, table, depth=3, width=16)
    for rows in (fresh, fresh.assign(shop="new")):
        assert np.std(small.predict(rows) - full.predict(rows)) < 0.08
    assert small.depth <= 3 and small.width <= 16


def test_a_tolerance_finds_a_small_network():
    # Two hinges, each written thirty times over.
    W = np.tile([[1.0, 0], [1, -1]], 30)
    wasteful = Network.from_layers([(W, np.zeros(60)), (np.full((60, 1), 1 / 30), [0])])
    X = np.random.default_rng(0).normal(size=(300, 2))
    small = compress(wasteful, X, depth=1, tolerance=0.01)
    assert small.width <= 8 and np.std(small.predict(X) - wasteful.predict(X)) < 0.01
    with pytest.raises(ValueError, match="Raise the tolerance"):
        compress(wasteful, X, depth=1, width=1, tolerance=0.01)


def test_the_distance_holds_between_a_grids_levels_c27(sensor):
    model, (X, _), (fresh, _) = sensor
    small = compress(model, X, tolerance=0.1)
    errors, stated = small.predict(fresh) - model.predict(fresh), small.facts.compression
    assert stated.rmse[0] <= 0.1
    assert stated.rmse[0] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.3)


def test_a_tolerance_may_be_a_worst_error(sensor):
    model, (X, _), (fresh, _) = sensor
    small = compress(model, X, depth=1, tolerance=0.3, worst=True)
    assert abs(small.predict(fresh) - model.predict(fresh)).max() <= 0.3
    assert small.facts.compression.worst[0] <= 0.3


def test_rows_fill_a_grid_but_keep_to_a_correlation_and_a_curve():
    rng = np.random.default_rng(0)
    level, angle = rng.choice([0.0, 10, 30], 600), rng.uniform(0, 2 * np.pi, 600)
    follower, flag = 2 * level + rng.uniform(-1, 1, 600), rng.integers(2, size=600)
    rows = rows_between(np.column_stack([level, follower, flag]), Columns.bare(3), 5000, rng)
    assert np.histogram(rows[:, 0], 10, (0, 30))[0].min() > 100 and set(rows[:, 2]) == {0, 1}
    assert np.quantile(abs(rows[:, 1] - 2 * rows[:, 0]), 0.99) < 4
    ring = rows_between(np.column_stack([np.cos(angle), np.sin(angle)]), Columns.bare(2), 5000, rng)
    assert abs(np.hypot(*ring.T) - 1).max() < 0.1


def test_a_budget_too_small_gets_the_least_that_works(networks):
    network, X = networks["plain"]([2, 8, 1]), np.random.default_rng(0).uniform(-1, 1, (50, 2))
    with pytest.raises(ValueError, match="The smallest takes") as refusal:
        compress(network, X, flash=100)
    assert compress(network, X, flash=refusal.value.least).width <= 1


def test_units_that_never_switch_are_removed():
    rng = np.random.default_rng(0)
    biases = [[0, 0, -99, 99], [900] * 3, [0, 0, 9e3, 9e3, 9e3], [0]]
    sizes = [2, *map(len, biases)]

    def forward(layers, X):
        return Network.from_layers((layer.weights, layer.bias) for layer in layers).predict(X)

    layers = [Layer(rng.normal(size=sizes[k : k + 2]), np.array(b)) for k, b in enumerate(biases)]
    X = rng.normal(size=(200, 2))
    layers[2].bias[:2] = -np.median(forward(layers[:3], X), axis=0)[:2]
    pruned = without_steady_units(layers, X)
    assert [len(layer.bias) for layer in pruned] == [3, 3, 1]
    np.testing.assert_allclose(forward(pruned, X), forward(layers, X), atol=1e-8)


def test_a_true_or_false_column_is_optimised_over_its_two_values():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"on": rng.random(100) < 0.5, "x": rng.random(100)})
    columns = ReluRegressor("fast").fit(table, table.x).network_.columns
    # |on - 0.4| + x, which is least between the two values.
    layers = [([[1, -1, 0], [0, 0, 1]], [-0.4, 0.4, 0]), ([[1], [1], [1]], [0])]
    network = Network.from_layers(layers, columns)
    assert optimize(network).x[0] == 0
    assert optimize(network, {"on": (0, 1)}).x[0] == pytest.approx(0.4)


def test_a_small_copy_of_a_share_stays_between_0_and_1():
    X = np.random.default_rng(0).random((80, 2))
    full = ReluRegressor("fast").fit(X, np.clip(3 * X[:, 0] + X[:, 1] - 1.5, 0, 1))
    small = compress(full, X, depth=1, width=1)
    predicted = small.predict(np.vstack([X, 20 * X - 10]))
    assert predicted.min() == 0 and predicted.max() <= 1 + 1e-12
