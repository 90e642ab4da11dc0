"""The estimator's contract, and the tables that it takes."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from relufit import ReluRegressor, load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@parametrize_with_checks([ReluRegressor("fast")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def mixed_table(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.15, np.nan, rng.uniform(1, 3, rows)),
            "colour": rng.choice(["red", "green", "blue", None], rows),
            "new": rng.random(rows) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D"),
            "same": 7,
        }
    )
    by_colour = table.colour.map({"red": 1, "green": 0, "blue": -1}).fillna(2)
    days = (table.day - pd.Timestamp("2020-01-01")).dt.days
    return table, table["size"].fillna(5) * by_colour + table.new + days / 200


@pytest.fixture(scope="module")
def mixed():
    table, y = mixed_table(300, 0)
    return ReluRegressor("fast").fit(table, y.rename("price"))


def test_text_gaps_booleans_and_dates_are_learned(mixed):
    assert mixed.score(*mixed_table(200, 1)) > 0.999
    assert mixed.held_out_r2_ > 0.99 and mixed.network_.output_names == ("price",)
    assert sum(recipe["weight"] for recipe in mixed.recipes_) == pytest.approx(1)
    assert mixed.feature_importances_.argmax() == 1 and mixed.feature_importances_[4] == 0


@pytest.mark.parametrize(
    "respell",
    [
        lambda table: table.convert_dtypes(),
        lambda table: table.astype({"colour": "category"}),
        lambda table: table.astype(object).where(table.notna(), None),
        lambda table: table.fillna({"colour": ""}),
        lambda table: table.assign(day=table.day.dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-3")),
        lambda table: table.to_numpy(),
        lambda table: table.assign(day=table.day.dt.strftime("%Y-%m-%d")),
        lambda table: pl.DataFrame(
            {name: [None if pd.isna(v) else v for v in table[name]] for name in table}
        ),
    ],
)
def test_every_spelling_of_a_table_gives_the_same_model(mixed, respell):
    table, y = mixed_table(300, 0)
    model = ReluRegressor("fast").fit(respell(table), y.to_numpy())
    np.testing.assert_array_equal(model.predict(respell(table)), mixed.predict(table))


def test_layers_and_the_saved_file_reproduce_predict(mixed, plain_forward, tmp_path):
    table, y = mixed_table(100, 2)
    table.loc[:5, "colour"], table.loc[3:9, "size"] = "violet", 1e3
    expected, network = mixed.predict(table), mixed.network_
    plain = plain_forward(network.layers(), network.inputs(table))[:, 0]
    assert abs(plain - expected).max() < 1e-9 * y.std()
    mixed.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(table[table.columns[::-1]]), expected)
    np.testing.assert_array_equal(loaded.predict_interval(table), mixed.predict_interval(table))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(mixed)).predict(table), expected)
    assert mixed.outside_range(table)[:10].all() and mixed.outside_range(table)[10:].mean() < 0.1


def test_a_saved_model_predicts_without_the_heavy_libraries(mixed, tmp_path):
    mixed.save(tmp_path / "model.npz")
    code = (
        "import sys, relufit;"
        "relufit.load(sys.argv[1]).predict([[2, 'red', True, '2020-03-01', 7]]);"
        "sys.exit(', '.join({'sklearn', 'scipy', 'pandas'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "model.npz"], check=True)


def test_predictions_stay_sensible_far_outside_the_data(mixed):
    table, y = mixed_table(300, 0)
    far, farther = (mixed.predict(table.assign(size=size)) for size in (1e3, 1e200))
    np.testing.assert_array_equal(far, farther)
    assert abs(far - y.mean()).max() < 2 * np.ptp(y)
    unseen = mixed.predict(table.assign(colour="violet"))
    assert y.min() < unseen.min() and unseen.max() < y.max()


def test_frames_must_keep_their_columns(mixed):
    table, _ = mixed_table(10, 0)
    with pytest.raises(ValueError, match="same order"):
        mixed.predict(table[table.columns[::-1]])
    assert "price" in mixed.network_._repr_html_() and "Held-out" in mixed._repr_html_()


def test_each_of_many_levels_gets_its_own_effect():
    rng = np.random.default_rng(0)
    effects, codes, x = rng.normal(size=300), rng.integers(300, size=4000), rng.random(4000)
    table, y = pd.DataFrame({"shop": [f"s{c}" for c in codes], "x": x}), effects[codes] * (1 + x)
    model = ReluRegressor("fast", n_jobs=1).fit(table[:3500], y[:3500])
    assert model.score(table[3500:], y[3500:]) > 0.98


def test_weights_decide_between_rows_that_disagree():
    x = np.tile(np.linspace(0, 1, 60), 2)[:, None]
    y, weights = np.repeat([0.0, 1.0], 60) + x[:, 0], np.repeat([1.0, 9.0], 60)
    model = ReluRegressor("fast").fit(x, y, sample_weight=weights)
    assert model.predict([[0.5]])[0] == pytest.approx(1.4, abs=0.05)


def test_it_works_in_a_search_over_a_pipeline():
    X = np.random.default_rng(0).normal(size=(60, 2))
    pipeline = make_pipeline(StandardScaler(), ReluRegressor("fast"))
    search = GridSearchCV(pipeline, {"reluregressor__loss": ["squared", "huber"]}, cv=2)
    assert search.fit(X, X[:, 0] ** 2 + X[:, 1]).best_score_ > 0.9


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize(
    "X",
    [
        np.arange(10.0).reshape(5, 2),
        np.ones((5, 2)),
        np.full((5, 1), np.nan),
        [[0], [0], [0], [0], [1]],
        [[1], [1], [np.nan], [1], [np.nan]],
        [["a"], ["b"], ["c"], ["d"], ["e"]],
        [[0.3], [0.1 + 0.2], [0.3], [1e-300], [1e100]],
    ],
)
def test_five_awkward_rows_are_enough(X, effort, plain_forward):
    model = ReluRegressor(effort).fit(X, [1, 2, 3, 4, 5])
    predictions, network = model.predict(X), model.network_
    assert abs(predictions - 3).max() < 2.5
    plain = plain_forward(network.layers(), network.inputs(X))[:, 0]
    np.testing.assert_allclose(plain, predictions, atol=1e-9)
    assert np.less(*model.predict_interval(X)).all()


GOOD_X, GOOD_Y = pd.DataFrame({"a": np.arange(30.0), "t": list("xyz") * 10}), np.arange(30.0)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"effort": "slow"}, {}, 'effort must be "fast"'),
        ({"loss": 1.5}, {}, "loss must be"),
        ({"device": "gpu"}, {}, 'device must be "cpu"'),
        ({"n_jobs": 0}, {}, "n_jobs must be"),
        ({"monotone": {"A": 1}}, {}, "Did you mean 'a'"),
        ({"monotone": {"a": 2}}, {}, r"\+1 \(rising\)"),
        ({"monotone": {"t": 1}}, {}, "is text"),
        ({}, {"X": GOOD_X[:4], "y": GOOD_Y[:4]}, "at least 5 rows"),
        ({}, {"X": GOOD_X.assign(a=np.inf)}, "'a' has an infinite value"),
        ({}, {"X": GOOD_X.assign(a=[*map(str, range(29)), "x"])}, "holds numbers, but has 'x'"),
        ({}, {"X": np.zeros((30, 20_001))}, "the limit is 20,000"),
        ({}, {"y": GOOD_X.t}, "target must be finite numbers"),
        ({}, {"y": np.where(GOOD_Y == 7, np.nan, 1)}, "gap .* at row index 7"),
        ({}, {"y": GOOD_Y[:-1]}, "30 rows, but y has 29"),
        ({}, {"sample_weight": -GOOD_Y}, "not negative"),
        ({}, {"sample_weight": GOOD_Y.max() == GOOD_Y}, "5 rows with a weight; got 1"),
        ({}, {"groups": [1] * 30}, "one group"),
    ],
)
def test_bad_input_is_named(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        ReluRegressor(**options).fit(**{"X": GOOD_X, "y": GOOD_Y, **arguments})
