"""relufit on TabArena's regression tables, beside the published methods, as Markdown.

    python -m benchmarks.arena FOLDER [--methods relufit "relufit best"] [--again relufit]

FOLDER holds the tables, `index.json`, `splits/` with the first fold's test rows, and
`published.csv`. The tables are for reporting: nothing may be tuned on them. Fits are kept in a CSV
per method, so that CatBoost, which is here for its time, runs once.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.accuracy import run
from benchmarks.methods import METHODS
from benchmarks.tasks import Task

RESULTS = Path(__file__).parent / "results" / "arena"
YARDSTICK = "CAT (tuned + ensemble)"
# The other six are versions of tables on which relufit was developed.
UNSEEN = [
    "Another-Dataset-on-used-Fiat-500",
    "Food_Delivery_Time",
    "QSAR_fish_toxicity",
    "healthcare_insurance_expenses",
    "miami_housing",
]


def regression_tasks(folder: Path) -> list[Task]:
    tasks = []
    for name, about in json.loads((folder / "index.json").read_text()).items():
        if about["task"] == "regression":
            table = pd.read_csv(folder / f"{name}.csv.gz")
            table = table.astype(dict.fromkeys(about.get("categorical", []), "str"))
            test = np.ravel(json.loads((folder / "splits" / f"{name}.json").read_text()))
            train = np.setdiff1d(np.arange(len(table)), test)
            X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
            tasks.append(Task("table", name, 0, X.iloc[train], y[train], X.iloc[test], y[test]))
    return tasks


def report(fits: pd.DataFrame, published: pd.DataFrame) -> str:
    own = fits.pivot(index="name", columns="method", values="error").dropna(axis=1)
    others = published.pivot(index="dataset", columns="method", values="value").loc[own.index]
    own, others = (t.dropna(axis=1).div(others[YARDSTICK], axis=0) for t in (own, others))
    seconds, scores = fits.groupby("method").fit_seconds.sum(), gmean(others)
    lines = [
        "RMSE over that of CatBoost, tuned and ensembled.\n",
        "| Table | " + " | ".join(own) + " | Best published |",
        "|---" * (own.shape[1] + 2) + "|",
    ]
    rows = {name: [*row, others.loc[name].min()] for name, row in own.iterrows()}
    rows["Geometric mean"] = [*gmean(own), scores.min()]
    rows["The five unseen"] = [*gmean(own.loc[UNSEEN]), gmean(others.loc[UNSEEN]).min()]
    lines += [f"| {k} | " + " | ".join(f"{v:.3f}" for v in row) + " |" for k, row in rows.items()]
    places = (f"{1 + np.sum(scores < score)}" for score in gmean(own))
    lines.append(f"| Place beside {len(scores)} published | " + " | ".join(places) + " | 1 |")
    lines.append("| CPU seconds | " + " | ".join(f"{seconds[m]:.0f}" for m in own) + " | |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["CatBoost", "relufit"])
    parser.add_argument("--again", nargs="*", choices=METHODS, default=[], help="drop kept fits")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where fits are kept")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    options.results.mkdir(parents=True, exist_ok=True)
    tasks = regression_tasks(options.folder)
    for method in options.methods:
        run(method, tasks, options.results, again=method in options.again)
    fits = pd.concat(map(pd.read_csv, sorted(options.results.glob("*.csv"))))
    print(report(fits, pd.read_csv(options.folder / "published.csv")))


if __name__ == "__main__":
    main()
