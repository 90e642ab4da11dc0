"""Intervals, monotone limits and Huber's loss, beside boosted trees.

python -m benchmarks.trust FOLDER [FOLDER ...] [--only intervals monotone huber]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy_report import geometric_mean, markdown
from benchmarks.methods import fit_catboost
from benchmarks.tasks import Task, function_tasks, table_tasks
from relufit import ReluRegressor

COVERAGE = 0.9
WILD_SHARE = 0.05
PEER = Path(__file__).parent / "results" / "catboost_intervals.csv"


def interval_score(low: np.ndarray, high: np.ndarray, y: np.ndarray) -> float:
    """The width, plus a penalty for each miss by its distance (Gneiting and Raftery)."""
    misses = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return float(np.mean(high - low + 2 / (1 - COVERAGE) * misses))


def split_conformal(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """CatBoost on four fifths of the rows, with the width from the other fifth."""
    held = np.random.default_rng(0).permutation(len(task.y)) % 5 == 0
    predict = fit_catboost(task.X[~held], task.y[~held])
    misses = np.sort(abs(predict(task.X[held]) - task.y[held]))
    half = misses[int(np.ceil(COVERAGE * (len(misses) + 1))) - 1]
    return predict(task.X_test) - half, predict(task.X_test) + half


def peer_scores(tables: list[Task]) -> pd.Series:
    """By table and split. They are kept in a file, so that CatBoost runs once."""
    kept = pd.read_csv(PEER).to_numpy().tolist() if PEER.exists() else []
    for task in tables:
        if [task.name, task.split] not in (row[:2] for row in kept):
            kept.append(
                [task.name, task.split, interval_score(*split_conformal(task), task.y_test)]
            )
            pd.DataFrame(kept, columns=["name", "split", "score"]).to_csv(PEER, index=False)
    return pd.read_csv(PEER, index_col=["name", "split"]).score


def intervals(tables: list[Task]) -> str:
    rows, peer = [], peer_scores(tables)
    for task in tables:
        model = ReluRegressor(n_jobs=1).fit(task.X, task.y)
        low, high = model.predict_interval(task.X_test, COVERAGE)
        covered = np.mean((low <= task.y_test) & (task.y_test <= high))
        scores = interval_score(low, high, task.y_test), peer[task.name, task.split]
        rows.append((task.name, 100 * covered, *scores))
    means = pd.DataFrame(rows).groupby(0).mean()
    table = pd.DataFrame(
        {"Covered, %": means[1], "Interval score / CatBoost's": means[2] / means[3]}
    )
    table.loc["Mean (geometric for the score)"] = means[1].mean(), geometric_mean(table.iloc[:, 1])
    return markdown(table.round({"Covered, %": 1, "Interval score / CatBoost's": 2}), "Table")


def monotone() -> str:
    from lightgbm import LGBMRegressor

    rows, rng = [], np.random.default_rng(0)
    for task in function_tasks():
        if task.name[:2] not in ("m4", "m5"):
            continue
        rising = [1] * task.X.shape[1]
        model = ReluRegressor(monotone=dict(enumerate(rising))).fit(task.X, task.y)
        peers = (
            fit_catboost(task.X, task.y, monotone_constraints=rising),
            LGBMRegressor(monotone_constraints=rising, verbose=-1).fit(task.X, task.y).predict,
        )
        falls = 0
        for column in range(len(rising)):
            lines = np.repeat(rng.uniform(-0.5, 1.5, (10, len(rising))), 200, axis=0)
            lines[:, column] = np.tile(np.linspace(-0.5, 1.5, 200), 10)
            falls += (np.diff(model.network_.predict(lines).reshape(10, 200)) < -1e-9).sum()
        errors = (task.error(predict(task.X_test)) for predict in (model.predict, *peers))
        rows.append((task.name, *errors, falls))
    names = ["relufit", "CatBoost", "LightGBM"]
    fits = pd.DataFrame(rows, columns=["task", *names, "falls"]).groupby("task", sort=False)
    table = fits[names].agg(geometric_mean).map("{:.2g}".format)
    return markdown(table.assign(**{"Steps down": fits.falls.sum()}), "MSE / variance")


def huber(tables: list[Task]) -> str:
    rows = {}
    for task in (*tables, *function_tasks([1000])):
        if task.split or len(task.y) > 10_000:
            continue
        rng = np.random.default_rng(0)
        wild = task.y.mean() + task.y.std() * rng.uniform(-20, 100, len(task.y))
        spoiled = np.where(rng.random(len(task.y)) < WILD_SHARE, wild, task.y)
        clean, *others = (
            np.mean(
                (ReluRegressor(loss=loss).fit(task.X, y).predict(task.X_test) - task.y_test) ** 2
            )
            for loss, y in (("squared", task.y), ("huber", spoiled))
        )
        rows[task.name] = np.sqrt(np.array(others) / clean)
    table = pd.DataFrame(rows, ["Huber's RMSE on spoiled targets / the clean fit's"]).T
    return markdown(table.round(2), "Task")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parts = ("intervals", "monotone", "huber")
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    options = parser.parse_args()
    if "intervals" in options.only:
        print(intervals(list(table_tasks(options.folders))), flush=True)
    if "monotone" in options.only:
        print(monotone(), flush=True)
    if "huber" in options.only:
        print(huber(list(table_tasks(options.folders))))


if __name__ == "__main__":
    main()
