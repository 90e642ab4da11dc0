"""Half the squared error, under which the prediction is the mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.training.backends import Array
from relufit.training.likelihoods.base import LocationLikelihood


@dataclass(frozen=True)
class Squared(LocationLikelihood):
    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return (raw - target) ** 2 / 2

    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        return raw - target

    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        return np.ones_like(raw)
