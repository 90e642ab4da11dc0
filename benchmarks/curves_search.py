"""The default search beside a far heavier one, on 195 fits.

    python -m benchmarks.curves_search FOLDER

FOLDER holds curves as CSV files with the columns x and y. The heavy search is the best of the
grid search and beams of 2,000 paths from each end. Its answers are kept in benchmarks/results/.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.curves_folder import folder_argument, read_curves
from relufit import fit_polyline
from relufit.curves.fit.fitter import Fitter
from relufit.curves.problem.constraints import read_rules
from relufit.curves.problem.points import read_points
from relufit.curves.search import grid_search

RESULTS = Path(__file__).parent / "results" / "curves_search.csv"
PIECES = range(2, 15)


def simulated() -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(195)
    shapes = {
        "chirp": lambda x: np.sin(12 * x * x),
        "root": np.sqrt,
        "zigzag": lambda x: np.interp(x, [0, 0.13, 0.4, 0.47, 0.8, 1], [0, 1, 0.2, 0.7, 0.6, 0]),
    }
    for name, shape in shapes.items():
        for n, noise in ((50, 0.1), (120, 0.5), (200, 0.02)):
            x = rng.random(n)
            yield f"{name} {n}", np.array([x, shape(x) + noise * rng.normal(size=n)])


def heavy_sse(x: np.ndarray, y: np.ndarray, pieces: int) -> float:
    fitter = Fitter(read_points(x, y), read_rules(dates=False), pieces)
    found = [grid_search.search(fitter.problem, fitter.rules.limits(pieces)).knots[0]]
    found.append(fitter.tree._descend(pieces, 2000, np.inf)[0])
    found.append(-fitter.tree._mirrored._descend(pieces, 2000, np.inf)[0][::-1])
    return min(fitter.data.sse(fitter.from_knots(knots, move=True)) for knots in found)


def main(curves: dict[str, np.ndarray]) -> None:
    curves = {name: xy for name, xy in curves.items() if xy.shape[1] <= 256} | dict(simulated())
    cases = [(name, pieces) for name in curves for pieces in PIECES]
    if not RESULTS.exists():
        rows = [(name, k, heavy_sse(*curves[name], k)) for name, k in cases]
        pd.DataFrame(rows, columns=["curve", "pieces", "sse"]).to_csv(RESULTS, index=False)
    table = pd.read_csv(RESULTS)
    for row in table.itertuples():
        start = time.process_time()
        fit = fit_polyline(*curves[row.curve], row.pieces)
        found = 1e3 * (time.process_time() - start), fit.sse / row.sse - 1, float(fit.proved)
        table.loc[row.Index, ["ms", "excess", "proved"]] = found
    beaten = table[table.excess > 1e-7]
    print(f"{len(beaten)} of {len(table)} fits are beaten, and {table.proved.sum():.0f} are proved")
    print(beaten.to_string() if len(beaten) else "")
    print(table.groupby("pieces").proved.mean().round(2).to_dict())
    print("Milliseconds on 200 points:")
    on_200 = table[table.curve.str.endswith("200")]
    print(on_200.pivot(index="curve", columns="pieces", values="ms").round(1).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(read_curves(folder_argument(__doc__)))
