"""Least squares over F(L, r), as far as descent from several starts can find it."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from relufit._util.threads import one_thread
from relufit.training.data.encoding import Rows
from relufit.training.dense.descent import DEEP_FROM, descend, start_matrices
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import relu
from relufit.training.solvers.minibatch.trainer import Settings
from relufit.training.solvers.result import one_standard_error_rule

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
    """`mlp` matrices trained on four fifths of the rows, and their mean squared errors."""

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
    with one_thread():
        start = start_matrices(train, [width] * depth, hinged, rng)
        checks = list(descend(train, start, settings, rng))
        losses = np.array([_losses(matrices, held) for matrices in checks])
        at = one_standard_error_rule(losses, errors=1.0)
        return Attempt(checks[at], settings, _losses(checks[at], train).mean(), losses[at].mean())


def finish(rows: Rows, best: Attempt, seed: int) -> list[np.ndarray]:
    """A short, gentle run on all rows, so that the held-out fifth counts too."""
    settings = replace(best.settings, steps=best.settings.steps // 5, rate=best.settings.rate / 5)
    with one_thread():
        *_, matrices = descend(rows, best.matrices, settings, np.random.default_rng(seed))
    return matrices


def _losses(matrices: list[np.ndarray], rows: Rows) -> np.ndarray:
    errors = mlp.forward(np, matrices, rows.inputs, relu)[0] - rows.targets
    return np.nan_to_num(np.mean(errors.astype(float) ** 2, axis=1), nan=1e30) * rows.weights
