"""compress and LeastSquaresNet beside scikit-learn's MLPRegressor of the same size.

python -m benchmarks.small_networks FOLDER [FOLDER ...] [--only compress least-squares]
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.accuracy_report import geometric_mean, markdown
from benchmarks.methods import fit_mlp
from benchmarks.tasks import Task, function_tasks, table_tasks
from relufit import LeastSquaresNet, ReluRegressor, compress

SIZES = ((2, 32), (3, 20), (8, 8))


def with_mean(table: pd.DataFrame, corner: str) -> str:
    table.loc["Geometric mean"] = table.apply(geometric_mean)
    return markdown(table.map("{:.3f}".format), corner)


def compressed(tasks: list[Task]) -> str:
    rows = []
    for task in tasks:
        full = ReluRegressor().fit(task.X, task.y)
        large, small = (compress(full, task.X, *size) for size in ((3, 64), (2, 32)))
        peer = fit_mlp(task.X, task.y, hidden_layer_sizes=(32, 32), max_iter=1000)
        found = [
            predict(task.X_test) for predict in (full.predict, large.predict, small.predict, peer)
        ]
        apart = ((found[2] - found[0]) ** 2).mean() ** 0.5
        rows.append((task.name, *map(task.error, found), small.facts.compression.rmse[0] / apart))
    errors = pd.DataFrame(rows).groupby(0).mean()
    ratios = {
        "3 x 64 / full": errors[2] / errors[1],
        "2 x 32 / full": errors[3] / errors[1],
        "2 x 32 / MLPRegressor": errors[3] / errors[4],
        "Stated distance / that on the test rows": errors[5],
    }
    return with_mean(pd.DataFrame(ratios), "Test RMSE")


def least_squares() -> str:
    rows = []
    for task in function_tasks([1000]):
        for depth, width in SIZES:
            own = LeastSquaresNet(depth, width).fit(task.X, task.y).predict
            peers = (
                fit_mlp(task.X, task.y, hidden_layer_sizes=(width,) * depth, solver=solver)
                for solver in ("adam", "lbfgs")
            )
            best = min(task.error(predict(task.X_test)) for predict in peers)
            rows.append((task.name, f"{depth} x {width}", task.error(own(task.X_test)) / best))
    table = pd.DataFrame(rows).pivot_table(2, 0, 1, aggfunc=geometric_mean)
    return with_mean(table, "MSE / MLPRegressor's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tables", nargs="*", default=["concrete", "airfoil", "kin8nm", "power"])
    parts = ("compress", "least-squares")
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "compress" in options.only:
        tasks = [task for task in table_tasks(options.folders) if task.name in options.tables]
        firsts = {task.name: task for task in reversed(tasks)}
        print(compressed(list(firsts.values())), flush=True)
    if "least-squares" in options.only:
        print(least_squares())


if __name__ == "__main__":
    main()
