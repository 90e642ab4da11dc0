"""fit_polyline beside R's segmented, with covariates, and beside ruptures, with jumps.

    python -m benchmarks.curves_segmented [RSCRIPT]

It needs R with the package segmented (conda-forge has r-segmented), which also supplies the data.
segmented takes the noise to be even and independent, so the comparison does too.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import ruptures
from threadpoolctl import threadpool_limits

from relufit import fit_polyline

RESULTS = Path(__file__).parent / "results"


def beside_segmented(folder: Path) -> pd.DataFrame:
    peer, rows = pd.read_csv(folder / "segmented.csv"), []
    peer.to_csv(RESULTS / "curves_segmented_peer.csv", index=False)
    for (name, pieces), theirs in peer.groupby(["data", "pieces"], sort=False):
        data = pd.read_csv(folder / f"{name}.csv")
        others = data.drop(columns=["x", "y"]) if data.shape[1] > 2 else None
        start = time.process_time()
        fit = fit_polyline(data.x, data.y, int(pieces), covariates=others, noise="independent")
        parts = fit.kinks(), fit.slopes(), fit.coefficients()
        row = {"data": name, "pieces": pieces, "sse_ratio": fit.sse / theirs.sse.iloc[0]}
        row["time_ratio"] = (time.process_time() - start) / theirs.seconds.iloc[0]
        if row["sse_ratio"] > 1 - 1e-7:  # the same optimum
            values = np.concatenate([part.value for part in parts])
            errors = np.concatenate([part.standard_error for part in parts])
            row["estimates_apart_in_errors"] = (abs(values - theirs.estimate) / theirs.error).max()
            row["errors_apart"] = abs(errors / theirs.error - 1).max()
            row["kink_on_a_point"] = bool(np.isin(fit.polyline.kinks, data.x).any())
        rows.append(row)
    return pd.DataFrame(rows)


def beside_ruptures() -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), []
    for n in (60, 200, 600):
        for pieces in (2, 4, 7):
            x = np.sort(rng.random(n))
            piece = np.sort(rng.random(pieces - 1)).searchsorted(x)
            y = (rng.normal(size=pieces)[piece] * x + piece % 2) + 0.3 * rng.normal(size=n)
            start = time.process_time()
            peer = ruptures.Dynp("linear", min_size=3, jump=1).fit(np.column_stack([y, x, x**0]))
            sse, middle = peer.cost.sum_of_costs(peer.predict(pieces - 1)), time.process_time()
            fit = fit_polyline(x, y, pieces, jumps="all", min_points=3)
            ratio = (time.process_time() - middle) / (middle - start)
            rows.append(
                {"points": n, "pieces": pieces, "sse_ratio": fit.sse / sse, "time_ratio": ratio}
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        script = Path(__file__).with_suffix(".R")
        subprocess.run([*(sys.argv[1:] or ["Rscript"]), script, folder], check=True)
        tables = {"segmented": beside_segmented(Path(folder)), "ruptures": beside_ruptures()}
    for name, table in tables.items():
        table.to_csv(RESULTS / f"curves_{name}.csv", index=False, float_format="%.9g")
        print(table.to_string())
