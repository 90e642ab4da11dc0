"""Least squares over F(L, r): minibatch descent, then Gauss-Newton where that is affordable."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from relufit.network.member import Layer
from relufit.training import perceptron
from relufit.training.encoding import Rows
from relufit.training.minibatch import Settings
from relufit.training.plain import DEEP_FROM, descend
from relufit.training.plans import K
from relufit.training.trained import latest_good

HELD_OUT = 5  # one row in this many, as in the sample splitting of the paper's replications


@dataclass(frozen=True, eq=False)
class Fit:
    layers: tuple[Layer, ...]
    held_out_mse: float
    stop: int


def fit_size(rows: Rows, depth: int, width: int, seed: int, stop: int | None = None) -> Fit:
    """Without `stop`, a fifth of the rows is held out to find the check at which to stop."""
    everything = np.arange(len(rows))
    held = everything[:0] if stop is not None else everything[::HELD_OUT]
    train = np.setdiff1d(everything, held)
    batch = int(np.clip(len(rows) // 4, 4, K("BS", 128) if len(rows) < 20_000 else 512))
    steps = int(
        K("ST", 1) * np.clip(40 * len(rows) / batch, min(2000, 100 + 6 * len(rows)), 20_000)
    )
    deep = depth >= DEEP_FROM
    settings = Settings(
        steps,
        batch,
        K("LR", 0.02) * min(1, (4 / depth) ** K("PL", 1)),
        0.0 if deep else K("WD", 0.1),
    )
    run = descend(rows, train, [width] * depth, settings, np.random.default_rng(seed))
    checks = list(run if stop is None else islice(run, stop + 1))
    if stop is not None:
        return Fit(perceptron.to_layers(checks[-1]), np.nan, stop)
    held_rows = rows.take(held)
    outputs = np.array([perceptron.forward(np, m, held_rows.inputs, "relu")[0] for m in checks])
    losses = ((outputs - held_rows.targets) ** 2).mean(axis=2) * held_rows.weights
    at = latest_good(losses, 1.0)
    return Fit(perceptron.to_layers(checks[at]), float(losses[at].mean()), at)
