"""Training one plain ReLU network of a given size, on inputs as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from relufit.network.member import Layer
from relufit.training import monotone, perceptron
from relufit.training.backends import Backend
from relufit.training.encoding import Rows
from relufit.training.losses import Loss
from relufit.training.minibatch import NoFront, Parameters, Settings, Trainer, stop_at
from relufit.training.targets import Scaling

DEEP_FROM = 5  # hidden layers; a deeper network starts near the identity
CHECKS = 20
REVIVE_UNTIL = 0.6  # share of the run
LOOKED_AT = 1000  # rows, to place kinks and to find dead units


@dataclass(frozen=True, eq=False)
class Units:
    """The scalings of the inputs and of the outputs, which end up inside the weights."""

    inputs: Scaling
    outputs: Scaling

    @classmethod
    def of(cls, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> "Units":
        return cls(Scaling.of(inputs, weights, Loss()), Scaling.of(targets, weights, Loss()))

    def raw(self, layers: Sequence[Layer]) -> list[tuple[np.ndarray, np.ndarray]]:
        pairs = [(layer.weights, layer.bias) for layer in layers]
        scale = self.inputs.scale
        W = pairs[0][0] * np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)[:, None]
        pairs[0] = W, pairs[0][1] - self.inputs.centre @ W
        W, b = pairs[-1]
        pairs[-1] = W * self.outputs.scale, b * self.outputs.scale + self.outputs.centre
        return pairs


def descend(
    rows: Rows,
    train: np.ndarray,
    hidden: Sequence[int],
    settings: Settings,
    rng: np.random.Generator,
    signs: np.ndarray | None = None,
) -> Iterator[Sequence[np.ndarray]]:
    """The `perceptron` matrices at CHECKS even points of a run. `signs` marks monotone inputs."""
    looked_at, outputs = rows.inputs[train[:LOOKED_AT]], rows.targets.shape[1]
    start, limits = Parameters(_start(looked_at, hidden, outputs, rng)), None
    if signs is not None and signs.any():
        limits = monotone.layer_limits(signs, hidden, outputs)
        start = monotone.within(start, limits)
    trainer = Trainer(Backend(), rows, NoFront(), [start], settings, rng, limits)
    stops = sorted({stop_at((check + 1) / CHECKS, settings.steps) for check in range(CHECKS)})
    for stop, average in zip(stops, trainer.run([train], stops), strict=True):
        if stop < REVIVE_UNTIL * settings.steps:
            revive([matrices[0] for matrices in trainer.parameters], looked_at, rng)
        yield trainer.members(average)[0].matrices


def _start(
    inputs: np.ndarray, hidden: Sequence[int], outputs: int, rng: np.random.Generator
) -> list[np.ndarray]:
    matrices = perceptron.random_matrices([inputs.shape[1], *hidden, outputs], rng)
    deep = len(hidden) >= DEEP_FROM
    h = inputs
    for depth, matrix in enumerate(matrices[:-1]):
        W = matrix[:-1, :-1]
        if deep and depth:
            W[...] = np.eye(*W.shape) + W * 0.5 / len(hidden)
        z = h @ W
        # A deep network must hand its inputs on, so its kinks start at the data's lower edge.
        shares = rng.uniform(0, 0.05 if deep else 0.8, z.shape[1])
        lowest = np.sort(z, axis=0)[(shares * len(z)).astype(int), np.arange(z.shape[1])]
        matrix[-1, :-1] = -lowest
        h = np.maximum(z - lowest, 0)
    return matrices


def revive(matrices: Sequence[np.ndarray], inputs: np.ndarray, rng: np.random.Generator) -> int:
    """In place, give each dead unit a new kink inside the data, without changing the function."""
    _, seen, _ = perceptron.forward(np, matrices, inputs, "relu")
    count = 0
    for (into, out_of), (before, after) in zip(pairwise(matrices), pairwise(seen), strict=True):
        dead = np.flatnonzero(~after[:, :-1].any(axis=0))
        weights = rng.standard_normal((len(into) - 1, len(dead))) / np.sqrt(len(into))
        into[:-1, dead], out_of[dead] = weights, 0
        into[-1, dead] = -np.median(before[:, :-1] @ weights, axis=0)
        count += len(dead)
    return count
