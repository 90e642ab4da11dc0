"""Training one plain ReLU network of a given size, on inputs as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from relufit.network.member import Layer
from relufit.training.backends import Backend
from relufit.training.data.encoding import Rows
from relufit.training.data.targets import Scaling
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import relu
from relufit.training.solvers.minibatch import monotone
from relufit.training.solvers.minibatch.trainer import (
    NoFront,
    Parameters,
    Settings,
    Trainer,
    stop_at,
)

DEEP_FROM = 5  # hidden layers; a deeper network starts near the identity
MAX_DEPTH, MAX_WIDTH = 256, 2048
CHECKS = 20
HINGE_INPUTS, HINGE_ROWS = 30, 5.5
HINGE_QUANTILES = (0, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.985, 0.993)
REVIVE_UNTIL = 0.6  # share of the run
LOOKED_AT = 1000  # rows, to place kinks and to find dead units


@dataclass(frozen=True, eq=False)
class Units:
    """The scalings of the inputs and of the outputs, which end up inside the weights."""

    inputs: Scaling
    outputs: Scaling

    @classmethod
    def of(cls, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> "Units":
        return cls(Scaling.of(inputs, weights), Scaling.of(targets, weights))

    def raw(self, layers: Sequence[Layer]) -> list[tuple[np.ndarray, np.ndarray]]:
        pairs = [(layer.weights, layer.bias) for layer in layers]
        scale = self.inputs.scale
        W = pairs[0][0] * np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)[:, None]
        pairs[0] = W, pairs[0][1] - self.inputs.centre @ W
        W, b = pairs[-1]
        pairs[-1] = W * self.outputs.scale, b * self.outputs.scale + self.outputs.centre
        return pairs


def check_size(depth: int, width: int) -> None:
    for name, size, most in (("depth", depth, MAX_DEPTH), ("width", width, MAX_WIDTH)):
        if not (isinstance(size, int | np.integer) and 1 <= size <= most):
            raise ValueError(f"{name} must be a whole number from 1 to {most}; got {size!r}.")


def descend(
    rows: Rows,
    matrices: Sequence[np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
    signs: np.ndarray | None = None,
) -> Iterator[list[np.ndarray]]:
    """The `mlp` matrices at CHECKS even points of a run. `signs` marks monotone inputs."""
    start, limits = Parameters(matrices), None
    if signs is not None and signs.any():
        hidden = [len(matrix) - 1 for matrix in matrices[1:]]
        limits = monotone.layer_limits(signs, hidden, rows.targets.shape[1])
        start = monotone.within(start, limits)
    trainer = Trainer(Backend(), rows, NoFront(), [start], settings, rng, limits)
    stops = sorted({stop_at((check + 1) / CHECKS, settings.steps) for check in range(CHECKS)})
    looked_at = rows.inputs[: 2 * LOOKED_AT]
    for stop, average in zip(stops, trainer.run([np.arange(len(rows))], stops), strict=True):
        if stop < REVIVE_UNTIL * settings.steps:
            revive([matrices[0] for matrices in trainer.parameters], looked_at, rng)
        yield list(trainer.members(average)[0].matrices)


def start_matrices(
    rows: Rows, hidden: Sequence[int], hinged: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Every kink starts inside the data. A share `hinged` of the first layer reads one input."""
    rows = rows.take(slice(2 * LOOKED_AT))
    sizes = [rows.inputs.shape[1], *hidden, rows.targets.shape[1]]
    matrices = mlp.random_matrices(sizes, rng)
    deep = len(hidden) >= DEEP_FROM
    h = rows.inputs
    for depth, matrix in enumerate(matrices[:-1]):
        W = matrix[:-1, :-1]
        if deep and depth:
            W[...] = np.eye(*W.shape) + W * 0.5 / len(hidden)
        z = h @ W
        # A deep network must hand its inputs on, so its kinks start at the data's lower edge.
        shares = rng.uniform(0, 0.05 if deep else 0.8, z.shape[1])
        lowest = np.sort(z, axis=0)[(shares * len(z)).astype(int), np.arange(z.shape[1])]
        matrix[-1, :-1] = -lowest
        if depth == 0:
            hinges = _best_hinges(rows, int(len(lowest) * hinged))
            matrix[:, : hinges.shape[1]] = hinges
        h = np.maximum(h @ W + matrix[-1, :-1], 0)
    return matrices


def _best_hinges(rows: Rows, count: int) -> np.ndarray:
    """(inputs + 1, at most count): units on one input each, picked greedily for an additive fit.

    Descent hardly ever finds a sharp bend near the edge of an input's range by itself. Each unit is
    scaled to a spread of 1, so that a steep one is not shaken loose by the first steps.
    """
    n, d = rows.inputs.shape
    # A hinge that rests on fewer rows would be too steep just beyond them.
    shares = [share for share in HINGE_QUANTILES if not share or (1 - share) * n >= HINGE_ROWS]
    telling = np.argsort(-abs(rows.inputs.T @ rows.targets).sum(axis=1))[:HINGE_INPUTS]
    sources = np.tile(telling, 2 * len(shares))
    signs = np.repeat([1.0, -1.0], len(sources) // 2)
    signed = rows.inputs[:, sources] * signs
    kinks = np.concatenate(
        [np.quantile(s * rows.inputs[:, telling], shares, axis=0) for s in (1, -1)],
        axis=None,
    )
    units = np.maximum(signed - kinks, 0)
    units -= units.mean(axis=0)
    spreads = np.sqrt(np.mean(units**2, axis=0))
    units /= np.maximum(spreads, 1e-6)
    chosen = []
    for _ in range(count):
        sizes = np.einsum("ij,ij->j", units, units)
        gains = ((rows.targets.T @ units) ** 2).sum(axis=0) / np.maximum(sizes, 1e-4 * n)
        best = int(gains.argmax())
        if gains[best] < 1e-4 * n or spreads[best] < 1e-6:
            break
        chosen.append(best)
        units -= np.outer(units[:, best], units[:, best] @ units / sizes[best])
    hinges = np.zeros((d + 1, len(chosen)))
    hinges[sources[chosen], np.arange(len(chosen))], hinges[-1] = signs[chosen], -kinks[chosen]
    return hinges / spreads[chosen]


def revive(matrices: Sequence[np.ndarray], inputs: np.ndarray, rng: np.random.Generator) -> None:
    """In place, give each dead unit a new kink inside the data, without changing the function."""
    _, seen, _ = mlp.forward(np, matrices, inputs, relu)
    for (into, out_of), (before, after) in zip(pairwise(matrices), pairwise(seen), strict=True):
        dead = np.flatnonzero(~after[:, :-1].any(axis=0))
        weights = rng.standard_normal((len(into) - 1, len(dead))) / np.sqrt(len(into))
        into[:-1, dead], out_of[dead] = weights, 0
        into[-1, dead] = -np.median(before[:, :-1] @ weights, axis=0)
