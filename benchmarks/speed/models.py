"""Fitting a table, and predicting from the model."""

from collections.abc import Iterator

import numpy as np
from sklearn.neural_network import MLPRegressor

from benchmarks.methods import fit_catboost, fit_realmlp, fit_relufit
from benchmarks.speed import inputs
from benchmarks.speed.inputs import LARGE, MILLION, SMALL, Shape, compressed, fitted
from benchmarks.speed.timing import Row, command_row, peak_megabytes, seconds
from relufit import LeastSquaresNet, load
from relufit._util.wording import counted

# Rows fitted to, and rows predicted. The time per row does not change past a few blocks.
PREDICTED = {
    SMALL: MILLION,
    LARGE: 100_000,
    Shape(1000, 30, text=True): 100_000,
    Shape(20_000, 30): 100_000,
    Shape(1000, 100): 100_000,
}


def fit() -> Iterator[Row]:
    for shape in (SMALL, LARGE):
        X, y = shape.table()
        catboost, default = seconds(fit_catboost, X, y), fitted(shape)[1]
        yield Row(f"Fit {shape}", default, "CatBoost", catboost)
        fast = seconds(fit_relufit, X, y, "fast")
        yield Row(f'Fit {shape}, `effort="fast"`', fast, "CatBoost", catboost)
        arguments = f"fit {inputs.training_file(shape)} -t y -j 1 -o fitted.npz"
        yield command_row(arguments, str(shape), "pandas, sklearn.base", default)
    X, y = SMALL.table()
    ours, theirs = (
        LeastSquaresNet(depth=3, width=20),
        MLPRegressor(hidden_layer_sizes=(20,) * 3, random_state=0),
    )
    task = f"Fit {SMALL}, `LeastSquaresNet` 3 x 20"
    yield Row(task, seconds(ours.fit, X, y), "`MLPRegressor`", seconds(theirs.fit, X, y))


def predict() -> Iterator[Row]:
    for shape, count in PREDICTED.items():
        X, y = shape.table()
        model, rows = fitted(shape)[0], shape.new_rows(count)
        peer = fit_realmlp(X[:200], y[:200])  # its size is fixed by the columns alone
        members = counted(len(model.network_.members), "member")
        for part in (rows[:1], rows):
            task = f"Predict {_rows(len(part))}, {members} fitted to {shape}"
            yield Row(task, seconds(model.predict, part), "RealMLP", seconds(peer, part))
    for shape, count in ((SMALL, 1), (LARGE, 200_000)):
        model, rows = fitted(shape)[0], shape.new_rows(count)
        arguments = f"predict {inputs.model_file(model)} {inputs.csv_file(rows)}"
        yield command_row(arguments, _rows(count), "pandas", seconds(model.predict, rows))


def predict_compressed() -> Iterator[Row]:
    X, y = SMALL.table()
    small, rows = compressed(SMALL, 3, 64)[0], SMALL.new_rows(MILLION).to_numpy()
    # Compressing drops units that never switch, so the peer gets only as many as are left.
    peer = MLPRegressor(hidden_layer_sizes=small.widths, max_iter=20, random_state=0)
    peer.fit(X.to_numpy(), y)
    beside = f"`MLPRegressor` of its widths, {small.widths}"
    for part in (rows[:1], rows):
        task = f"Predict {_rows(len(part))}, compressed to 3 x 64"
        yield Row(task, seconds(small.predict, part), beside, seconds(peer.predict, part))
    ours, theirs = (peak_megabytes(model.predict, rows) for model in (small, peer))
    task = f"Peak memory to predict {_rows(MILLION)}, compressed to 3 x 64"
    yield Row(task, ours, beside, theirs, "MB")


def memory() -> Iterator[Row]:
    fitted(LARGE)[0].predict(LARGE.new_rows(1))  # which lays the model out, once
    for count in (100_000, MILLION):
        rows = LARGE.new_rows(count)
        peak = peak_megabytes(fitted(LARGE)[0].predict, rows)
        task = f"Peak memory to predict {_rows(count)}, fitted to {LARGE}"
        yield Row(task, peak, "the predictions themselves", 8e-6 * count, "MB")


def intervals() -> Iterator[Row]:
    model = fitted(LARGE)[0]
    for rows in map(LARGE.new_rows, (1, 100_000)):
        ours, floor = seconds(model.predict_interval, rows), seconds(model.predict, rows)
        yield Row(f"Intervals of {_rows(len(rows))}", ours, "`predict`", floor)
        arguments = f"predict {inputs.model_file(model)} {inputs.csv_file(rows)} --interval 0.9"
        yield command_row(arguments, f"intervals of {_rows(len(rows))}", "pandas", ours)


def loading() -> Iterator[Row]:
    def arrays(path: str) -> dict[str, np.ndarray]:
        with np.load(path) as archive:
            return dict(archive)

    models = {"a 3 x 64 model": compressed(SMALL, 3, 64), "a default model": fitted(LARGE)}
    for name, (model, _) in models.items():
        path = inputs.model_file(model)
        yield Row(f"Load {name}", seconds(load, path), "`np.load`", seconds(arrays, path))


def _rows(count: int) -> str:
    return counted(count, "row")
