"""How often 95% intervals hold the truth, and how often the test for a kink cries wolf.

python -m benchmarks.curves_intervals
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from relufit import Polyline, fit_polyline


@dataclass(frozen=True)
class Case:
    kink: float = 4.05
    points: int = 101
    noise: float = 0.2
    correlation: float = 0.0
    outliers: bool = False
    runs: int = 500


CASES = {
    "well separated": Case(runs=2000),
    "1,000 points": Case(points=1000),
    "15 points": Case(points=15),
    "5% outliers, Huber": Case(outliers=True, runs=300),
    "kink 5 points from the end": Case(kink=0.45),
    "noise 8 times as large": Case(noise=1.6),
    "autocorrelated noise (0.5)": Case(correlation=0.5),
}


def coverage(case: Case, rng: np.random.Generator) -> dict[str, float]:
    truth = Polyline(np.array([0, case.kink, 10]), np.array([0, case.kink, case.kink]) / 2)
    x, hits = np.linspace(0, 10, case.points), []
    for _ in range(case.runs):
        noise = lfilter([1], [1, -case.correlation], rng.normal(0, case.noise, len(x)))
        noise *= np.where(case.outliers & (rng.random(len(x)) < 0.05), 20, 1)
        fit = fit_polyline(x, truth(x) + noise, 2, loss="huber" if case.outliers else "squared")
        kinks, slopes, changes = fit.kinks(), fit.slopes(), fit.slope_changes()
        checks = {
            "kink": (kinks.low[0], kinks.high[0], case.kink),
            "slope": (slopes.low[0], slopes.high[0], 0.5),
            "change": (changes.low[0], changes.high[0], -0.5),
            "curve at 2": (*fit.confidence_band(2.0), truth(2.0)),
            "new point": (*fit.prediction_band(2.0), truth(2.0) + rng.normal(0, case.noise)),
        }
        hits.append({name: low <= true <= high for name, (low, high, true) in checks.items()})
    return {"runs": case.runs, **(100 * pd.DataFrame(hits).mean()).round(1)}


def false_alarms(points: int, runs: int, rng: np.random.Generator) -> None:
    x = np.linspace(0, 10, points)
    fits = [fit_polyline(x, x + rng.normal(size=points), max_pieces=4) for _ in range(runs)]
    print(
        f"A noisy straight line of {points} points, {runs} runs: p < 0.05 in "
        f"{np.mean([fit.kink_p_value < 0.05 for fit in fits]):.1%}, "
        f"more than one piece chosen in {np.mean([fit.pieces > 1 for fit in fits]):.1%}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        rng = np.random.default_rng(0)
        table = pd.DataFrame({name: coverage(case, rng) for name, case in CASES.items()})
        print(table.T.to_string(), flush=True)
        for points in (20, 100):
            false_alarms(points, 600, rng)
