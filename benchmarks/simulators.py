"""relufit beside kriging and SMT on simulators without noise, as Markdown.

    python -m benchmarks.simulators [--practice] [--again relufit]

Runs are Latin hypercubes: three of 10 runs per input, and one of 30. The error is the RMSE on
3,000 uniform points over their standard deviation. Fits are kept in a CSV, so that the peers run
once; SMT must be installed only to repeat its fits.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, qmc
from threadpoolctl import threadpool_limits

from benchmarks.methods import fit_relufit
from benchmarks.simulator_functions import PRACTICE, REPORTED
from relufit.kriging import Search, fit_teacher
from relufit.kriging.kernels import gaussian, matern52
from relufit.kriging.likelihood import Form

RESULTS = Path(__file__).parent / "results" / "simulators.csv"
DESIGNS = (10, 0), (10, 1), (10, 2), (30, 0)  # runs per input, seed
EXACT = 3e-4  # errors below it count as equal


def fit_kriging(X, y):
    """The likelier of a Gaussian and a Matern 5/2 kernel, with a length per input."""
    plain = Search((Form(gaussian), Form(matern52)), False, 200, powers=False, occam=0.0)
    return fit_teacher(X, y, search=plain).processes[0].predict


def fit_smt(X, y):
    from smt.surrogate_models import KRG

    model = KRG(print_global=False)
    model.set_training_values(X, y)
    model.train()
    return model.predict_values


METHODS = {"kriging": fit_kriging, "SMT": fit_smt, "relufit": fit_relufit}


def measure(method, function, inputs, per_input, seed):
    X = qmc.LatinHypercube(inputs, seed=seed).random(per_input * inputs)
    fresh = np.random.default_rng(99).random((3000, inputs))
    truth, start = function(fresh.T), time.process_time()
    predict = METHODS[method](X, function(X.T))
    seconds = time.process_time() - start
    error = np.sqrt(np.mean((np.ravel(predict(fresh)) - truth) ** 2)) / truth.std()
    return float(f"{error:.4g}"), round(seconds, 2)


def report(fits):
    table = fits.pivot_table("error", ["name", "per_input"], "method", gmean, sort=False)
    counted = table.clip(lower=EXACT)
    table["ratio"] = ratio = counted.relufit / counted[["kriging", "SMT"]].min(axis=1)
    lines = ["| Simulator | Runs per input | " + " | ".join(table) + " |", "|---" * 6 + "|"]
    for (name, per_input), row in table.iterrows():
        lines.append(f"| {name} | {per_input} | " + " | ".join(f"{v:.2g}" for v in row) + " |")
    seconds = ", ".join(f"{k} {v:.0f}" for k, v in fits.groupby("method").seconds.sum().items())
    lines.append(f"\nOver the better peer: {gmean(ratio):.3f}, and at most {ratio.max():.2f}.")
    return "\n".join([*lines, f"CPU seconds in all: {seconds}."])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--practice", action="store_true", help="the simulators for tuning")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--again", nargs="*", choices=METHODS, default=[], help="drop kept fits")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where fits are kept")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    functions = PRACTICE if options.practice else REPORTED
    names = {function.__name__ for function in functions}
    kept = pd.read_csv(options.results).values.tolist() if options.results.exists() else []
    kept = [row for row in kept if not (row[0] in options.again and row[1] in names)]
    columns = ["method", "name", "per_input", "seed", "error", "seconds"]
    for method in options.methods:
        for function, inputs in functions.items():
            for design in DESIGNS:
                if (key := [method, function.__name__, *design]) not in [row[:4] for row in kept]:
                    with threadpool_limits(1):
                        kept.append([*key, *measure(method, function, inputs, *design)])
                    pd.DataFrame(kept, columns=columns).to_csv(options.results, index=False)
    fits = pd.DataFrame([row for row in kept if row[1] in names], columns=columns)
    if fits.method.nunique() == len(METHODS):
        print(report(fits))


if __name__ == "__main__":
    main()
