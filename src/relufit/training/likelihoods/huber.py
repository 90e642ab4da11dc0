"""Huber's loss: half the squared error up to delta, and linear beyond. Delta follows the errors.

A wild target then pulls only gently but for ever, and a flexible network would give way to it.
So a target that is missed by very far stops counting.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from relufit.training.backends import Array
from relufit.training.likelihoods.robust import RobustLikelihood


@dataclass(frozen=True)
class Huber(RobustLikelihood):
    """A target is wild if it is missed by `wild` deltas, and by `far` on the standardised scale.

    Errors are winsorised at `winsorised` deltas, so that wild ones do not pass for noise.
    """

    wild: float = 6.0
    far: float = 2.0
    winsorised: float = 1.5
    drops_wild_targets: ClassVar[bool] = True

    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return huber_loss(raw - target, self.delta(np, raw - target))

    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        errors = raw - target
        delta = self.delta(xp, errors)
        return xp.minimum(xp.maximum(errors, -delta), delta)

    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        delta = self._delta_above_noise(raw - target, noise)
        return delta / np.maximum(abs(raw - target), delta)

    def errors(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        limit = self.winsorised * self.delta(np, raw - target)
        return (raw - target).clip(-limit, limit)

    def kept(self, xp: Any, raw: Array, target: Array, noise: Any = 0.0) -> Array:
        sizes = abs(raw - target)
        near = sizes < self.wild * self.delta(xp, sizes)
        return near | (sizes < self.far) | (sizes < self.wild * noise**0.5)

    def judged(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Targets that all candidates miss by far would drown the differences between them."""
        sizes = abs(raw - target)
        return sizes.min(axis=0) <= self.wild * self.delta(np, sizes).min(axis=0)

    def compare(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        losses = huber_loss(raw - target, self.delta(np, raw - target).min(axis=0))
        return (losses * self.judged(raw, target)).mean(axis=-1)


def huber_loss(errors: np.ndarray, delta: np.ndarray) -> np.ndarray:
    slopes = errors.clip(-delta, delta)
    return slopes * (errors - slopes / 2)
