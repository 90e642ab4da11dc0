"""Large and wide tables: error, CPU time and peak memory beside CatBoost, each in a new process.

python -m benchmarks.scale [--only NAME ...] [--methods relufit CatBoost]
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

from benchmarks.methods import METHODS

TEST_ROWS = 10_000
# name: rows, columns, levels of an added text column, outputs
SHAPES = {
    "100,000 x 50": (100_000, 50, 0, 1),
    "1,000,000 x 50": (1_000_000, 50, 0, 1),
    "500 x 2,000": (500, 2000, 0, 1),
    "20,000 x 1,000": (20_000, 1000, 0, 1),
    "10,000 levels": (100_000, 8, 10_000, 1),
    "50 outputs": (5000, 10, 0, 50),
    **{f"{rows:,} x 8": (rows, 8, 0, 1) for rows in (250, 500, 1000, 2000, 4000, 8000, 16_000)},
}


def composed(rows: int, columns: int, levels: int, outputs: int, seed: int):
    """A composed function of eight inputs, of which each output reads its own choice."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    X = pd.DataFrame(rng.random((rows, columns)), copy=False).rename(columns="x{}".format)
    truths = []
    for _ in range(outputs):
        a, b, c, d, e, f, g, h = (X.iloc[:, j] for j in fixed.permutation(8))
        truths.append(np.sin(3 * (a * b + c)) * np.exp(d - e**2) + abs(f + g - h - 0.5))
    truth = np.column_stack(truths)
    if levels:
        codes = rng.integers(levels, size=rows)
        X["shop"] = pd.Categorical.from_codes(codes, [f"s{code}" for code in range(levels)])
        truth = truth + 0.5 * fixed.normal(size=levels)[codes, None]
    return X, (truth + 0.1 * rng.normal(size=truth.shape)).squeeze(), truth.squeeze()


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(method: str, rows: int, columns: int, levels: int, outputs: int) -> str:
    options = {"loss_function": "MultiRMSE"} if method == "CatBoost" and outputs > 1 else {}
    METHODS[method](*composed(50, 8, 0, outputs, seed=1)[:2], **options)  # imports are not counted
    idle = peak_bytes()
    X, y, _ = composed(rows, columns, levels, outputs, seed=1)
    start = time.process_time()
    predict = METHODS[method](X, y, **options)
    seconds, peak = time.process_time() - start, peak_bytes() - idle
    fresh, _, truth = composed(TEST_ROWS, columns, levels, outputs, seed=2)
    rmse = np.sqrt(np.mean((predict(fresh) - truth) ** 2))
    return f"{rmse:.4f} | {seconds:.1f} | {peak / 1e6:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["relufit", "CatBoost"])
    options = parser.parse_args()
    print("| Table | Input, MB |", *(f"{name}: RMSE | s | MB |" for name in options.methods))
    print("|---|--:|" + "--:|--:|--:|" * len(options.methods))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in options.only:
            rows, columns, *_ = shape = SHAPES[name]
            cells = [pool.submit(measure, method, *shape).result() for method in options.methods]
            print(f"| {name} | {8 * rows * columns / 1e6:.1f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
