import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from relufit import PolylineRegressor, fit_polyline, load

X = np.linspace(0, 10, 60)
Y = np.abs(X - 3.3) + np.random.default_rng(0).normal(0, 0.1, 60)


def test_a_search_in_a_pipeline_finds_the_count():
    frame = pd.DataFrame({"other": Y[::-1], "x": X})
    steps = make_pipeline(make_column_transformer((StandardScaler(), ["x"])), PolylineRegressor())
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(steps, {"polylineregressor__pieces": [1, 2]}, cv=folds).fit(frame, Y)
    assert search.best_estimator_[-1].pieces_ == 2
    assert search.score(frame, Y) > 0.99


def test_it_takes_every_option_of_fit_polyline_and_gives_the_same_fit(tmp_path):
    options = set(inspect.signature(fit_polyline).parameters) - {"x", "y", "weights"}
    assert set(PolylineRegressor().get_params()) == options
    model = clone(PolylineRegressor(3, shape="increasing")).fit(X[:, None], Y, sample_weight=X)
    expected = fit_polyline(X, Y, 3, weights=X, shape="increasing")(X)
    model.save(tmp_path / "model.npz")
    for each in (pickle.loads(pickle.dumps(model)), model.network_, load(tmp_path / "model.npz")):
        assert_allclose(each.predict(X[:, None]), expected)
    assert_allclose(model.predict(X), expected)


def test_names_and_dates_are_kept():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)})
    model = PolylineRegressor().fit(frame, Y)
    assert model.feature_names_in_.tolist() == ["day"]
    assert model.score(frame, Y) > 0.99
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.rename(columns={"day": "hour"}))


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        PolylineRegressor().predict(X)
    with pytest.raises(ValueError, match="one input column"):
        PolylineRegressor().fit(np.column_stack([X, X]), Y)


def test_further_columns_may_be_covariates():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": rng.random(40), "lot": ["a", "b"] * 20})
    y = abs(X.t - 0.4) + 2 * (X.lot == "b")
    model = PolylineRegressor(covariates=True).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-8)
    np.testing.assert_allclose([*model.coef_, *model.polyline_.kinks], [2, 0.4])
