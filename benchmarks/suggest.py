"""Regret and time of `suggest` beside BoTorch, on functions with a known minimum.

    python -m benchmarks.suggest botorch     # needs the botorch package
    python -m benchmarks.suggest relufit
    python -m benchmarks.suggest batches     # four runs at a time, and 1.5 times as many
    python -m benchmarks.suggest report

A search in d inputs starts from 2 d + 2 runs on a Latin hypercube, the same for each method, and
goes on one run at a time to 10 + 8 d. Its regret is the best value found less the true minimum.
BoTorch runs SingleTaskGP with LogExpectedImprovement. Each search is appended to
results/suggest/METHOD.csv, and one that is already there is not run again.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, qmc

from benchmarks.search_problems import PROBLEMS, SearchProblem
from relufit import suggest

RESULTS = Path(__file__).parent / "results" / "suggest"


def botorch_step(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.set_num_threads(1)
    torch.manual_seed(1000 * seed + len(X))
    model = SingleTaskGP(torch.tensor(X), -torch.tensor(y)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    cube = torch.tensor([[0.0], [1.0]], dtype=torch.double).repeat(1, X.shape[1])
    improvement = LogExpectedImprovement(model, best_f=-y.min())
    return optimize_acqf(improvement, cube, q=1, num_restarts=8, raw_samples=512)[0].numpy()


def relufit_step(X: np.ndarray, y: np.ndarray, seed: int, count: int = 1) -> np.ndarray:
    return suggest(X, y, [(0, 1)] * X.shape[1], count, seed=seed).to_numpy()


# Each method's step, and its runs as a multiple of 10 + 8 d.
METHODS = {
    "botorch": (botorch_step, 1),
    "relufit": (relufit_step, 1),
    "batches": (partial(relufit_step, count=4), 1.5),
}


def search(step, problem: SearchProblem, seed: int, length: float = 1) -> dict:
    inputs = len(problem.box)
    X = qmc.LatinHypercube(inputs, seed=seed).random(first := 2 * inputs + 2)
    runs, start = int(length * (10 + 8 * inputs)), time.process_time()
    while len(X) < runs:
        X = np.vstack([X, step(X, problem(X), seed)])
    seconds = (time.process_time() - start) / (len(X) - first)
    return {"regret": problem(X[:runs]).min() - problem.minimum, "seconds": round(seconds, 4)}


def run(method: str, seeds: int) -> None:
    (step, length), path = METHODS[method], RESULTS / f"{method}.csv"
    RESULTS.mkdir(exist_ok=True)
    done = pd.read_csv(path)[["problem", "seed"]].to_numpy().tolist() if path.exists() else []
    step(np.linspace(0, 1, 4)[:, None], np.array([2.0, 0, 1, 3]), 0)  # so that no import is timed
    for seed in range(seeds):
        for name, problem in PROBLEMS.items():
            if [name, seed] not in done:
                row = pd.DataFrame(
                    [{"problem": name, "seed": seed} | search(step, problem, seed, length)]
                )
                row.to_csv(path, mode="a", header=not path.exists(), index=False)


def report() -> None:
    found = {path.stem: pd.read_csv(path) for path in sorted(RESULTS.glob("*.csv"))}
    medians = pd.concat(found, names=["method"]).groupby(["method", "problem"]).median()
    for measure in ("regret", "seconds"):
        table = medians[measure].unstack("method").reindex(list(PROBLEMS))
        print(f"\nMedian {measure}\n{table.to_string(float_format='{:.3g}'.format)}")
        for ours, peer in ("relufit", "botorch"), ("batches", "relufit"):
            if ours in table and peer in table:
                ratios = table[ours] / table[peer]
                print(f"{ours} / {peer}: {gmean(ratios):.3g}, above 1 on {sum(ratios > 1)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("method", choices=[*METHODS, "report"])
    parser.add_argument("--seeds", type=int, default=15)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.method != "report":
        run(arguments.method, arguments.seeds)
    report()


if __name__ == "__main__":
    main()
