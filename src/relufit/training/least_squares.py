"""Least squares over F(L, r), as far as descent from several starts can find it."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from relufit.training import perceptron
from relufit.training.encoding import Rows
from relufit.training.jobs import thread_pools
from relufit.training.minibatch import Settings
from relufit.training.plain import DEEP_FROM, descend, start_matrices
from relufit.training.trained import latest_good

HELD_OUT = 5  # one row in this many
# Rate, weight decay, pull of the first layer towards zero, and the share of its units that start
# on one input. No one setting suits both smooth and spiky targets.
STARTS = (
    (0.05, 0.03, 0.05, 0.5),
    (0.08, 0.003, 0.01, 0.0),
    (0.03, 0.01, 0.03, 0.5),
    (0.06, 0.01, 0.03, 0.25),
    (0.08, 0.05, 0.05, 0.0),
    (0.04, 0.002, 0.02, 0.25),
)


@dataclass(frozen=True, eq=False)
class Attempt:
    """`perceptron` matrices trained on four fifths of the rows, and their mean squared errors."""

    matrices: list[np.ndarray]
    settings: Settings
    train_mse: float
    held_out_mse: float

    @property
    def score(self) -> float:
        """The training rows count too: few held-out rows may miss a spike that the fit missed."""
        return self.held_out_mse + 0.5 * self.train_mse


def attempt(rows: Rows, depth: int, width: int, number: int, seed: int) -> Attempt:
    """One start, stopped where the held-out fifth is predicted best."""
    rate, decay, sparsity, hinged = next(islice(cycle(STARTS), number, None))
    batch = int(np.clip(len(rows) // 25, min(len(rows), 32), 256))
    steps = np.clip(60 * len(rows) / batch, min(3000, 100 + 8 * len(rows)), 20_000)
    gentler = min(1, (32 / width) ** 0.5)  # a wide network needs smaller and fewer steps
    rate *= min(1, 3 / depth) * gentler
    if depth >= DEEP_FROM:  # decay would wear away the identity that carries the inputs along
        decay = 0.0
    settings = Settings(
        int(steps * gentler), batch, rate, decay, sparsity=sparsity, refresh=max(30, width // 3)
    )
    is_held = np.arange(len(rows)) % HELD_OUT == 0
    train, held = rows.take(~is_held), rows.take(is_held)
    rng = np.random.default_rng([seed, number])
    with thread_pools().limit(limits=1):
        start = start_matrices(train, [width] * depth, hinged, rng)
        checks = list(descend(train, start, settings, rng))
        losses = np.array([_losses(matrices, held) for matrices in checks])
        at = latest_good(losses, doubt=1.0)
        return Attempt(checks[at], settings, _losses(checks[at], train).mean(), losses[at].mean())


def finish(rows: Rows, best: Attempt, seed: int) -> list[np.ndarray]:
    """A short, gentle run on all rows, so that the held-out fifth counts too."""
    settings = replace(best.settings, steps=best.settings.steps // 5, rate=best.settings.rate / 5)
    with thread_pools().limit(limits=1):
        *_, matrices = descend(rows, best.matrices, settings, np.random.default_rng(seed))
    return matrices


def _losses(matrices: list[np.ndarray], rows: Rows) -> np.ndarray:
    errors = perceptron.forward(np, matrices, rows.inputs, "relu")[0] - rows.targets
    return np.nan_to_num(np.mean(errors.astype(float) ** 2, axis=1), nan=1e30) * rows.weights
