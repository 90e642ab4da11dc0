"""The pinball loss, under which the prediction is a quantile of the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.training.backends import Array
from relufit.training.likelihoods.robust import RobustLikelihood


@dataclass(frozen=True)
class Quantile(RobustLikelihood):
    """For the curvature, the loss's corner is rounded over a share `corner` of Huber's delta."""

    share: float
    corner: float = 1 / 20

    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.gradient(np, raw, target) * (raw - target)

    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        return xp.sign(raw - target) / 2 + (0.5 - self.share)

    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        delta = self._delta_above_noise(raw - target, noise)
        sizes = np.maximum(abs(raw - target), delta * self.corner)
        return delta * abs(self.gradient(np, raw, target)) / sizes

    def best_shift(self, raw: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """An average of quantiles, each a little overfitted, lies too near the middle."""
        return np.quantile(target - raw, self.share, 0, weights=weights, method="inverted_cdf")
