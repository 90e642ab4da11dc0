"""Hold a restructuring to the predictions of a dozen seeded fits.

    python -m benchmarks.recorded_fits FILE.npz

The first run writes the file, and later runs compare with it. Rounding differs between machines,
so record on the machine that compares.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from relufit import LeastSquaresNet, ReluRegressor


def fits() -> Iterator[tuple[str, object, object, np.ndarray, dict]]:
    rng = np.random.default_rng(0)
    X, noise = rng.random((2200, 45)), 0.1 * rng.normal(size=2200)
    y = np.sin(4 * X[:, 0]) * X[:, 1] + X[:, 2] + noise
    few, short = X[:150, :4], y[:150]
    mixed = pd.DataFrame(few).add_prefix("x").assign(text=rng.choice(["a", "b", None], 150))
    mixed.loc[::7, "x1"] = np.nan
    levels = rng.integers(0, 4, (400, 2))
    wild = np.where(rng.random(150) < 0.05, 50, short)
    fast = ReluRegressor("fast")
    yield "default", ReluRegressor(), few, short, {}
    yield "best", ReluRegressor("best"), few[:40], short[:40], {}
    yield "large", ReluRegressor(n_jobs=1), X[:, :5], y, {}
    yield "wide", fast, X[:400], y[:400], {}
    yield "text and gaps", fast, mixed, short, {}
    yield "outputs", fast, few, np.column_stack([short, few[:, 0] ** 2]), {}
    yield "weights", fast, few, short, {"sample_weight": rng.uniform(0.2, 3, 150)}
    yield "groups", fast, few, short, {"groups": np.arange(150) // 5}
    yield "discrete", fast, levels, levels.sum(axis=1) % 3.0, {}
    yield "huber", ReluRegressor("fast", loss="huber"), few, wild, {}
    yield "quantile", ReluRegressor("fast", loss=0.8), few, short, {}
    yield "monotone", ReluRegressor("fast", monotone={2: 1}), few, short, {}
    yield "dense", LeastSquaresNet(2, 8), few[:60], short[:60], {}


def main(path: Path) -> None:
    found = {}
    for name, model, X, y, arguments in fits():
        model.fit(X, y, **arguments)
        ends = model.predict_interval(X) if isinstance(model, ReluRegressor) else ()
        found[name] = np.array([model.predict(X), *ends])
    if not path.exists():
        np.savez(path, **found)
        return
    moved = {name: abs(found[name] - old).max() for name, old in np.load(path).items()}
    print(*(f"{name}: moved by {size:.1e}" for name, size in moved.items()), sep="\n")
    sys.exit(int(max(moved.values()) > 1e-9))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
