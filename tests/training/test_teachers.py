import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

from relufit import ReluRegressor
from relufit.study.functions import FUNCTIONS
from relufit.training.fit import Options, fit_network
from relufit.training.policy import Policy

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def rmse(predictions, truth):
    return np.sqrt(np.mean((predictions - truth) ** 2, axis=0))


def fitted_by(name, X, y, weights=None, groups=None):
    """With only this recipe beside the linear one."""
    recipes = tuple(own for own in Policy().recipes if own.name in ("linear", name))
    options = Options(policy=Policy(recipes), n_jobs=1)
    return fit_network(X, y, weights, groups, options, lambda done: None).network


def branin(X):
    a, b = 15 * X[:, 0] - 5, 15 * X[:, 1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def test_c37_exact_runs_are_not_smoothed():
    X, fresh = (
        qmc.LatinHypercube(2, seed=0).random(40),
        np.random.default_rng(9).random((999, 2)),
    )
    model = ReluRegressor().fit(X, branin(X))
    assert rmse(model.predict(fresh), branin(fresh)) <= 0.2
    low, high = model.predict_interval(fresh, 0.9)
    assert np.mean((low <= branin(fresh)) & (branin(fresh) <= high)) > 0.8


def test_text_gaps_weights_and_two_outputs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(400), "b": rng.random(400)})
    X["metal"] = rng.choice(["steel", "brass", "zinc"], 400)
    stiffness = X.metal.map({"steel": 2.0, "brass": 1.0, "zinc": 0.7})
    Y = np.column_stack([stiffness * np.exp(X.a + X.b**2), np.sin(3 * X.a) - X.b])
    seen, targets, weights = X[:90].copy(), Y[:90].copy(), np.ones(90)
    seen.loc[:3, "b"] = np.nan
    targets[4:8] += 0.1
    weights[4:8] = 1e-6
    network = fitted_by("kriging", seen, targets, weights)
    assert (rmse(network.predict(X[90:]), Y[90:]) < 0.01 * Y.std(axis=0)).all()


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(1)
    groups = np.arange(12).repeat(5)
    X = rng.random((12, 2))[groups] + 0.01 * rng.normal(size=(60, 2))
    y = X[:, 0] + rng.normal(size=12)[groups]
    raced = {own.name: own for own in fitted_by("kriging", X, y, groups=groups).facts.recipes}
    assert raced["kriging"].held_out_rmse[0] > 0.5 * y.std()


def test_the_metric_kernel_is_delivered_as_a_network_without_its_rows(tmp_path):
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.random((1600, 2)), columns=["east", "north"])
    X["kind"] = rng.choice(["flat", "house"], 1600)
    truth = np.sin(12 * X.east + 5 * X.north) * np.cos(9 * X.north) + (X.kind == "house")
    y = truth.to_numpy() + 0.1 * rng.normal(size=1600)
    X.loc[:9, "east"] = np.nan
    network = fitted_by("metric kernel", X[:1000], y[:1000])
    error = rmse(np.ravel(network.predict(X[1000:])), y[1000:])
    assert error < 0.14
    assert 0.9 * error < network.facts.held_out.rmse[0] < 1.6 * error
    network.save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as stored:
        numbers = [own.ravel() for own in stored.values() if own.dtype.kind == "f"]
    # Only each column's quantiles are values of the data.
    assert np.isin(X.north[:1000], np.concatenate(numbers)).sum() < 120
    assert not np.isin(y, np.concatenate(numbers)).any()


def test_c38_more_effort_is_not_worse():
    X, y, fresh, truth = FUNCTIONS["m1"].sample(1000, noise=0.05, seed=0)
    default, best = (
        rmse(ReluRegressor(effort=effort).fit(X, y).predict(fresh), truth) ** 2
        for effort in ("default", "best")
    )
    assert best <= 1.2 * default
