"""Whether a default fit's reported errors and its 90% intervals hold on fresh rows.

    python -m benchmarks.honesty PRACTICE_FOLDER [--seeds 0 1] [--kinds time grid]

Each table's reported error is the one that matches its fresh rows: that on later rows, on new
subjects or between a grid's levels, and otherwise the held-out one.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy_report import markdown
from benchmarks.honesty_tables import Case, cases
from relufit import ReluRegressor

MATCHING = {"time": "later", "subjects": "subjects", "grid": "between"}
RESULTS = Path(__file__).parent / "results" / "honesty.csv"


def parts(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, pd.Series | None]:
    inputs = table.iloc[:, :-1].drop(columns="weight", errors="ignore")
    return inputs, table.iloc[:, -1].to_numpy(float), table.get("weight")


def measure(case: Case) -> dict:
    start = time.process_time()
    model = ReluRegressor(n_jobs=1).fit(*parts(case.train))
    seconds, (X, y, weights) = time.process_time() - start, parts(case.test)
    unlike = {own["kind"]: own["rmse"][0] for own in model.network_.facts.get("unlike", ())}
    true = np.sqrt(np.average((model.predict(X) - y) ** 2, weights=weights))
    low, high = model.predict_interval(X, 0.9)
    return {
        "kind": case.kind,
        "name": case.name,
        "rows": len(case.train),
        "held_out": model.held_out_rmse_,
        "reported": unlike.get(MATCHING.get(case.kind), model.held_out_rmse_),
        "true": true,
        "covered": 100 * np.mean((low <= y) & (y <= high)),
        "half_width": np.median(high - low) / 2,
        "measured": " ".join(unlike),
        "seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0])
    parser.add_argument("--kinds", nargs="*")
    parser.add_argument("--results", type=Path, default=RESULTS)
    options, rows = parser.parse_args(), []
    for seed in options.seeds:
        for case in cases(options.practice, seed):
            if case.kind in (options.kinds or [case.kind]):
                rows.append({"seed": seed, **measure(case)})
                pd.DataFrame(rows).to_csv(options.results, index=False, float_format="%.4g")
    fits = pd.DataFrame(rows).eval("ratio = reported / true")
    kinds = fits.groupby("kind", sort=False)
    table = {
        "Tables": kinds.name.nunique(),
        "Reported / true error: median": kinds.ratio.median().round(2),
        "Least": kinds.ratio.min().round(2),
        "Covered, %": kinds.covered.mean().round(1),
    }
    print(markdown(pd.DataFrame(table), "Kind"))


if __name__ == "__main__":
    main()
