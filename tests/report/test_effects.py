"""Effects and importances against the saved model's own predictions on all rows."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from relufit import Network, ReluRegressor, report


def effect(model, column, X):
    return report.plot_effect(model, column, X, ax=Figure().add_subplot()).lines[-1].get_data()


def fitted(shared_data, name):
    X = pd.read_csv(shared_data / "tables" / name)
    y = X.pop(X.columns[-1])
    return ReluRegressor("fast", n_jobs=1).fit(X, y), X, y


def test_correlated_inputs_are_not_tried_where_no_row_lies():
    # x0 + x1 near the diagonal; off it, a steep fall that no row shows.
    hidden = [[1, 1, -1], [1, -1, 1]], [9, -0.3, -0.3]
    network = Network.from_layers([hidden, ([[1], [-20], [0]], [0])])
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 3, (2000, 1)) + rng.uniform(-0.05, 0.05, (2000, 2))
    x, y = effect(network, 0, X)
    np.testing.assert_allclose(np.diff(y) / np.diff(x), 1)
    assert np.interp(X[:, 0], x, y).mean() == pytest.approx(network.predict(X).mean())
    bars = report.plot_importance(network, X, ax=Figure().add_subplot())
    assert [tick.get_text()[2:] for tick in bars.get_yticklabels()] == [" + 1 correlated"]


def test_an_effect_is_that_of_all_rows_in_any_order(shared_data):  # C28
    model, X, y = fitted(shared_data, "bike.csv")
    off, on = (model.predict(X.assign(workingday=value)).mean() for value in (0, 1))
    drawn = [effect(model, "workingday", rows)[1] for rows in (X, X.sort_values("hr"))]
    np.testing.assert_allclose(drawn[0], drawn[1])
    assert np.diff(drawn[0])[0] == pytest.approx(on - off, abs=0.01 * y.std())


def test_importance_is_that_of_the_saved_model(shared_data):  # C29
    model, X, _ = fitted(shared_data, "abalone.csv")
    rng, base = np.random.default_rng(0), model.predict(X)
    changes = [
        np.mean((model.predict(X.assign(**{name: rng.permutation(X[name])})) - base) ** 2)
        for name in X
    ]
    shuffled = pytest.approx(dict(zip(X, changes / np.sum(changes), strict=True)), abs=0.02)
    assert report.importance(model, X) == shuffled
    assert report.importance(model, X[::-1]) == report.importance(model, X)


def test_a_larger_engine_does_not_save_fuel(shared_data):
    model, X, _ = fitted(shared_data, "auto-mpg.csv")
    for name in ("displacement", "horsepower", "weight"):
        x, mpg = effect(model, name, X)
        small, middle, large = np.interp(X[name].quantile([0.1, 0.5, 0.9]), x, mpg)
        assert small > middle and small > large
