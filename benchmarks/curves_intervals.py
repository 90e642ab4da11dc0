"""Under many kinds of noise: invented kinks, missed kinks, and how often 95% intervals cover.

    python -m benchmarks.curves_intervals [RUNS] [CASE ...]

The curve is 0.5 min(x, 4.05) + 1 on [0, 10], and the line is 0.3 x + 1. The noise has the standard
deviation 0.2 on average. All figures are percentages.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from relufit import fit_polyline

RESULTS = Path(__file__).parent / "results" / "curves_intervals.csv"


@dataclass(frozen=True)
class Case:
    """`spread` gives the noise's relative size from x and the level; `ar` and `ma` filter it."""

    points: int = 101
    spread: Callable = lambda x, level: x**0
    ar: tuple[float, ...] = ()
    ma: tuple[float, ...] = ()
    tails: float = 1e6
    size: float = 0.2
    kink: float = 4.05
    places: str = "even"
    loss: str = "squared"

    def x(self, rng: np.random.Generator) -> np.ndarray:
        if self.places == "repeated":
            return np.linspace(0, 10, self.points // 4).repeat(4)
        uneven = np.sort(10 * rng.random(self.points) ** 1.5)
        return uneven if self.places == "uneven" else np.linspace(0, 10, self.points)

    def noisy(self, x: np.ndarray, level: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        poles, zeros = [1, *-np.array(self.ar)], [1, *self.ma]
        noise = lfilter(zeros, poles, rng.standard_t(self.tails, len(x) + 500))[500:]
        noise /= np.linalg.norm(lfilter(zeros, poles, np.eye(1, 500)[0]))
        spread = self.spread(x, level)
        return level + self.size * noise * spread / np.sqrt(np.mean(spread**2))


CASES = {
    "even": Case(),
    "even, 1,000 points": Case(points=1000),
    "even, 15 points": Case(points=15),
    "even, kink 5 points from the end": Case(kink=0.45),
    "even, 8 times as large": Case(size=1.6),
    "even, repeated x": Case(places="repeated"),
    "proportional": Case(spread=lambda x, level: level),
    "proportional to the level above 0.95": Case(spread=lambda x, level: level - 0.95),
    "growing, 30 points": Case(points=30, spread=lambda x, level: 1 + x),
    "falling 20-fold": Case(spread=lambda x, level: np.exp(-0.3 * x)),
    "bulging 6-fold": Case(spread=lambda x, level: 0.2 + np.exp(-((x - 6) ** 2) / 2)),
    "heavy tails, t(3)": Case(tails=3),
    "heavy tails, t(2), Huber": Case(tails=2, loss="huber"),
    "AR(0.5)": Case(ar=(0.5,)),
    "AR(0.8)": Case(ar=(0.8,)),
    "AR(0.8), 40 points": Case(ar=(0.8,), points=40),
    "AR(0.8), uneven x": Case(ar=(0.8,), places="uneven"),
    "AR(0.8), repeated x": Case(ar=(0.8,), places="repeated"),
    "AR(0.8), growing": Case(ar=(0.8,), spread=lambda x, level: 2 + x),
    "AR(0.95), 1,000 points": Case(ar=(0.95,), points=1000),
    "AR(0.5, 0.3)": Case(ar=(0.5, 0.3)),
    "AR(1.2, -0.5)": Case(ar=(1.2, -0.5)),
    "AR(0.9) plus white": Case(ar=(0.9,), ma=(-0.6,), points=200),
    "AR(-0.6)": Case(ar=(-0.6,)),
}


def one_run(case: Case, rng: np.random.Generator) -> dict[str, bool]:
    x = case.x(rng)
    line = fit_polyline(x, case.noisy(x, 0.3 * x + 1, rng), loss=case.loss)
    truth = 0.5 * np.minimum(x, case.kink) + 1
    y = case.noisy(x, truth, rng)
    chosen, fit = (fit_polyline(x, y, pieces, loss=case.loss) for pieces in (None, 2))
    kinks, slopes, at = fit.kinks(), fit.slopes(), rng.integers(len(x))
    intervals = {
        "kink": (kinks.low[0], kinks.high[0], case.kink),
        "slope": (slopes.low[0], slopes.high[0], 0.5),
        "curve": (*fit.confidence_band(x[at]), truth[at]),
        "new point": (*fit.prediction_band(x[at]), case.noisy(x, truth, rng)[at]),
    }
    return {
        "line gets kinks": line.pieces > 1,
        "line has p < 0.05": line.kink_p_value < 0.05,
        "kink found": chosen.pieces > 1,
        "just one": chosen.pieces == 2,
        **{name: low <= true <= high for name, (low, high, true) in intervals.items()},
    }


def main(runs: int, names: list[str]) -> None:
    kept = pd.read_csv(RESULTS, index_col=0).to_dict("index") if RESULTS.exists() else {}
    for name in names or CASES:
        case, rng = CASES[name], np.random.default_rng([runs, *name.encode()])
        count = runs // 3 if case.points > 256 or case.loss == "huber" else runs
        shares = pd.DataFrame([one_run(case, rng) for _ in range(count)]).mean()
        kept[name] = {"runs": count, **(100 * shares).round(1)}
        pd.DataFrame.from_dict(kept, orient="index").to_csv(RESULTS, index_label="noise")
    print(pd.read_csv(RESULTS, index_col=0).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 180, sys.argv[2:])
