"""What each special rule of the policy gains: test error without it, over that with it.

    python -m benchmarks.ablation PRACTICE_FOLDER [--rules "even blend" ...]

Jobs that a change does not touch are run once, so each comparison is paired and cheap.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy_report import geometric_mean, markdown
from relufit.study.functions import FUNCTIONS
from relufit.training.ensemble import workers
from relufit.training.fit import Options, fit_network
from relufit.training.policy import Policy

RESULTS = Path(__file__).parent / "results" / "ablation.csv"
# Each rule: the tasks on which it can act, and the change that switches it off.
RULES = {
    "even blend": ("plain", {"blending.evenness": 0}),
    "least share": ("plain", {"blending.least_share": 1e-9}),
    "longer refits": ("plain", {"*.longer": 1}),
    "one-standard-error rule": ("plain", {"*.doubt": 0}),
    "noise weights": ("plain", {"reweighting.rounds": 0}),
    "cautious noise estimate": ("plain", {"newton.settings.evidence.free_rows_power": 1}),
    "pull to zero on wide tables": ("wide", {"*.wide_sparsity": 0}),
    "Gauss-Newton on few columns": ("wide", {"newton.screening.few": 10**6, "screening.few": 40}),
    "wide first delta": ("wild", {"newton.wide_delta": False}),
}
TABLES = {
    "plain": {
        "boston": 380,
        "cars": 600,
        "stock": 150,
        "qsar_aquatic_toxicity": 60,
        "socmob": 800,
        "space_ga": 2200,
        "sulfur": 3000,
        "bank8FM": 4000,
        "kings_county": 3000,
        "analcatdata_supreme": 2500,
    },
    "wide": {"us_crime": 500, "puma32H": 1000, "ailerons": 1000},
}


def tasks(practice: Path) -> Iterator[tuple[str, str, tuple]]:
    for kind, tables in TABLES.items():
        for name, rows in tables.items():
            table = pd.read_csv(practice / f"{name}.csv.gz").sample(frac=1, random_state=0)
            X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
            yield kind, name, (X[:rows], y[:rows], X[rows:][:5000], y[rows:][:5000])
    rng = np.random.default_rng(0)
    for name, rows in (("m1", 200), ("m2", 400), ("m3", 200), ("m5", 100), ("m1", 4000)):
        yield "plain", f"{name}:{rows}", FUNCTIONS[name].sample(rows, 0.05, 7, 5000)
    for name, idle in (("m1", 50), ("m4", 320)):
        X, y, fresh, truth = FUNCTIONS[name].sample(500, 0.05, 7, 3000)
        X, fresh = (np.hstack([own, rng.random((len(own), idle))]) for own in (X, fresh))
        yield "wide", f"{name}+{idle}", (X, y, fresh, truth)
    for name in ("m1", "m2", "m3"):
        X, y, fresh, truth = FUNCTIONS[name].sample(600, 0.05, 7, 5000)
        wild = y.mean() + y.std() * rng.uniform(-20, 100, len(y))
        yield (
            "wild",
            f"{name} spoiled",
            (X, np.where(rng.random(600) < 0.05, wild, y), fresh, truth),
        )


def error(kind: str, task: tuple, policy: Policy) -> float:
    X, y, fresh, truth = task
    options = Options(loss="huber" if kind == "wild" else "squared", n_jobs=1, policy=policy)
    network = fit_network(X, y, None, None, options, lambda share: None).network
    return float(np.sqrt(np.mean((network.predict(fresh) - truth) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("--rules", nargs="*", choices=RULES, default=list(RULES))
    parser.add_argument("--results", type=Path, default=RESULTS)
    options, train, done, rows = parser.parse_args(), workers._train, {}, []

    def train_once(sample, job, seed):
        key = repr(job.recipe), job.folds, job.columns, job.brief, id(job.start), seed
        key += (sample.rows.weights.tobytes(),)
        return done.get(key) or done.setdefault(key, train(sample, job, seed))

    workers._train = train_once
    # Kriging would hide the rules of the recipes that it beats on small samples.
    policy = Policy().varied({"rehearsing.blocking.least_rows": math.inf, "kriging": None})
    for kind, name, task in tasks(options.practice):
        done.clear()
        rules = [rule for rule in options.rules if RULES[rule][0] == kind]
        usual = error(kind, task, policy) if rules else math.nan
        for rule in rules:
            rows.append((rule, name, error(kind, task, policy.varied(RULES[rule][1])) / usual))
            found = pd.DataFrame(rows, columns=["rule", "task", "ratio"])
            found.to_csv(options.results, index=False, float_format="%.3f")
    ratios = found.groupby("rule", sort=False).ratio.agg([geometric_mean, "min", "max"])
    print(markdown(ratios.round(3), "RMSE without the rule / with it"))


if __name__ == "__main__":
    main()
