"""Design studies on default models, against the true functions.

    python -m benchmarks.design_studies PART

sobol    the largest error of any index, from 40 runs per input
explore  a model's RMSE after goal="explore", over that after a Latin hypercube of as many runs
margin   how often the true limit holds at the optimum, with a 90% margin and with none
solver   CPU seconds to a proof, with and without the mixed-integer step

Each row is printed and written to results/design_studies/PART.csv as it comes.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.neural_network import MLPRegressor

from benchmarks import simulator_functions as simulators
from relufit import ReluRegressor, design, optimize, sensitivity, suggest
from relufit.deploy.optimization import strategy

RESULTS = Path(__file__).parent / "results" / "design_studies"


def fitted(X: np.ndarray, y: np.ndarray) -> ReluRegressor:
    return ReluRegressor(n_jobs=1).fit(X, y)


def sobol() -> Iterator[dict]:
    for f in simulators.borehole, simulators.wing, simulators.ishigami:
        box = [(0, 1)] * simulators.REPORTED[f]
        true = stats.sobol_indices(func=f, n=2**16, dists=[stats.uniform()] * len(box), rng=0)
        for seed in range(3):
            X = design(box, 40 * len(box), seed=seed).to_numpy()
            found = sensitivity(fitted(X, f(X.T)), box)
            misses = found.first - true.first_order, found.total - true.total_order
            yield {"function": f.__name__, "seed": seed, "largest_error": np.abs(misses).max()}


def spot(x):
    return np.sin(2 * x[0]) + x[1] + np.exp(-((x[0] - 0.35) ** 2 + (x[1] - 0.65) ** 2) / 0.015)


def gramacy(x):
    a, b = 8 * x - 2
    return a * np.exp(-(a**2) - b**2)


def explore() -> Iterator[dict]:
    """The first 20 runs are a Latin hypercube, and the other 32 come four at a time."""
    smooth = simulators.branin, simulators.franke, simulators.ishigami, simulators.otl
    for seed in range(3):
        for f in spot, gramacy, *smooth, simulators.piston:
            inputs = simulators.REPORTED.get(f, 2)
            X = stats.qmc.LatinHypercube(inputs, rng=seed).random(20)
            while len(X) < 52:
                X = np.vstack([X, suggest(X, f(X.T), [(0, 1)] * inputs, 4, "explore", seed=seed)])
            fresh = np.random.default_rng(0).random((4000, inputs))
            ours, plain = (
                np.sqrt(np.mean((fitted(runs, f(runs.T)).predict(fresh) - f(fresh.T)) ** 2))
                for runs in (X, stats.qmc.LatinHypercube(inputs, rng=seed).random(len(X)))
            )
            yield {"function": f.__name__, "seed": seed, "ratio": ours / plain}


def margin() -> Iterator[dict]:
    """Sums of random waves in 2 to 5 inputs, 15 runs per input; every second one is noisy.

    The limited output is high where the objective is low, so the limit binds.
    """
    for seed in range(50):
        rng = np.random.default_rng(seed)
        box, noise = [(0, 1)] * rng.integers(2, 6), 0.05 * (seed % 2)
        waves = rng.normal(size=(len(box), 20)) * rng.uniform(2, 4) / np.sqrt(len(box))
        phases, sizes = rng.uniform(0, 2 * np.pi, 20), rng.normal(size=(20, 2)) @ [[1, -1], [0, 1]]
        X = design(box, 15 * len(box), seed=seed).to_numpy()
        y = np.cos(X @ waves + phases) @ sizes
        model = fitted(X, y + noise * y.std(axis=0) * rng.normal(size=y.shape))
        row, limit = {"seed": seed, "inputs": len(box), "noise": noise}, np.median(y[:, 1])
        for name, options in ("margin", {"margin": 0.9}), ("none", {"time_limit": 1}):
            best = optimize(model, box, limits={1: (None, limit)}, **options)
            true = np.cos(best.x @ waves + phases) @ sizes
            row[f"room_{name}"] = (limit - true[1]) / y[:, 1].std()
        yield row


def solver() -> Iterator[dict]:
    """On 2 x 16 networks, with 5 CPU seconds each."""
    rng = np.random.default_rng(0)
    for inputs, constraints in (8, ()), (30, ()), (8, "y1 <= 0"), (8, "y1 = 0.3"):
        X = rng.uniform(-1, 1, (1000, inputs))
        y = np.c_[np.sin(X @ rng.normal(size=inputs) / 2) + X[:, 0] ** 2, X[:, 0] * X[:, 1]]
        network = MLPRegressor(hidden_layer_sizes=(16, 16), learning_rate_init=0.01, random_state=0)
        network.fit(X, y)
        for used in True, False:
            most = patch.object(strategy, "MAX_WEIGHTS", strategy.MAX_WEIGHTS * used)
            row, start = {"inputs": inputs, "constraints": constraints or ""}, time.process_time()
            with most, patch.object(time, "monotonic", time.process_time):
                try:
                    best = optimize(
                        network, [(-1, 1)] * inputs, constraints=constraints, time_limit=5
                    )
                    outcome = "proved" if best.proved else "not proved"
                except ValueError:
                    outcome = "no point"
            yield row | {"solver": used, "outcome": outcome, "seconds": time.process_time() - start}


def main() -> None:
    parts = {part.__name__: part for part in (sobol, explore, margin, solver)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    name, rows = parser.parse_args().part, []
    RESULTS.mkdir(exist_ok=True)
    for row in parts[name]():
        print(*row.values(), flush=True)
        rows.append(row)
        pd.DataFrame(rows).to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.3g")


if __name__ == "__main__":
    main()
