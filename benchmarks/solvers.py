"""The share of one core's matrix-product rate that each solver reaches, and the gain of two cores.

python -m benchmarks.solvers FOLDER [FOLDER ...]
"""

import argparse
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.scale import composed
from benchmarks.tasks import table_tasks
from relufit import ReluRegressor
from relufit.columns.kinds import read_columns
from relufit.training.data.encoding import encode_inputs, merge_rows
from relufit.training.data.folds import NO_FOLD, Folds
from relufit.training.data.targets import Scaling
from relufit.training.policy import RECIPES
from relufit.training.recipes.base import Job
from relufit.training.recipes.sample import Sample


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def product_rate(dtype) -> float:
    matrix = np.ones((1024, 1024), dtype)
    return 2 * 1024**3 / min(timed(lambda: matrix @ (matrix + 0))[1] for _ in range(5))


def rates(rows: int) -> None:
    """Only the products that the method needs are counted as work."""
    X, y, _ = composed(rows, 12, 0, 1, seed=0)
    encoding, positions = encode_inputs(read_columns(X, slice(None)), True, np.ones(rows))
    table, _ = merge_rows(positions, y[:, None].astype(np.float32), np.ones(rows), None)
    sample = Sample(encoding, table, Folds(np.zeros(rows, int)), Scaling(np.zeros(1), np.ones(1)))
    recipes = {recipe.name: recipe for recipe in RECIPES}
    for name in ("noisy", "sharp", "smooth"):
        recipe = recipes[name].sized(sample, 12)
        folds, settings = (NO_FOLD,) * (3 if rows < recipe.together_below else 1), recipe.settings
        job = Job(recipe, folds, encoding.useful)
        _, seconds = timed(lambda: recipe.train(sample, job, 0))  # noqa: B023
        sizes = [n + 1 for n in (12 * recipe.shape.channels, *recipe.hidden)]
        # Three products a layer, four rotations, and two covariances at every fourth step.
        step = sum(a * b * (6 * settings.batch + 4.5 * (a + b)) for a, b in pairwise(sizes))
        share = step * settings.steps * len(folds) / seconds / product_rate(np.float32)
        print(f"| Minibatch, {recipe.name} | {rows:,} | {share:.0%} |")
    newton = replace(recipes["newton"], steps=10, work=1e12)
    (trained,), seconds = timed(
        lambda: newton.train(sample, Job(newton, (NO_FOLD,), encoding.useful), 0)
    )
    weights = sum(block.size for block in trained.notes.state.blocks)
    # J'J and its factor at every step; another factor and its inverse at every second one.
    work = trained.notes.state.steps * (rows * weights**2 + 2 * weights**3 / 3)
    print(f"| Gauss-Newton | {rows:,} | {work / seconds / product_rate(np.float32):.0%} |")


def two_cores(folders: list[Path]) -> None:
    tasks = [task for task in table_tasks(folders) if len(task.y) >= 5000]
    ReluRegressor("fast", n_jobs=2).fit(tasks[0].X[:100], tasks[0].y[:100])  # starts the workers
    print(
        "\n| Table | One core, s | Two cores, s | Gain | Same predictions |\n|---|--:|--:|--:|---|"
    )
    totals = np.zeros(2)
    for task in tasks:
        fits = [timed(lambda: ReluRegressor(n_jobs=n).fit(task.X, task.y)) for n in (1, 2)]  # noqa: B023
        (one, alone), (two, shared) = fits
        same = np.array_equal(one.predict(task.X_test), two.predict(task.X_test))
        totals += alone, shared
        print(f"| {task.name} | {alone:.1f} | {shared:.1f} | {alone / shared:.2f} | {same} |")
    print(f"| All | {totals[0]:.1f} | {totals[1]:.1f} | {totals[0] / totals[1]:.2f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    options = parser.parse_args()
    with threadpool_limits(1):
        print(f"One core multiplies at {product_rate(np.float32) / 1e9:.0f} GFLOP/s in float32.\n")
        print("| Solver | Rows | Share of that rate |\n|---|--:|--:|")
        for rows in (1000, 30_000):
            rates(rows)
    if options.folders:
        two_cores(options.folders)


if __name__ == "__main__":
    main()
