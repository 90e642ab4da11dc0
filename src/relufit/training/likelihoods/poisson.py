"""Half the Poisson deviance, m - y + y log(y / m), under which the raw prediction is log m.

Targets are divided by their mean. The variance is only taken to be proportional to the mean m
(quasi-Poisson), so rates and overdispersed counts fit as well.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlogy

from relufit.training.backends import Array
from relufit.training.data.targets import Scaling
from relufit.training.likelihoods.base import LONGEST_STEP, Likelihood, Link

LARGEST_LOG = 15.0  # of a mean over the targets' mean; its square still fits a float32


def _mean(raw: Array, xp: Any = np) -> Array:
    return xp.exp(raw.clip(-2 * LARGEST_LOG, LARGEST_LOG))


LOG = Link(lambda mean: np.log(np.maximum(mean, 1e-12)), _mean)


@dataclass(frozen=True)
class Poisson(Likelihood):
    link: ClassVar[Link] = LOG

    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return _mean(raw) - target + xlogy(target, target) - target * np.minimum(raw, LARGEST_LOG)

    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        return _mean(raw, xp) - target

    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        return np.maximum(_mean(raw), target / LONGEST_STEP)

    def errors(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Pearson's residuals."""
        return (_mean(raw) - target) / np.sqrt(self.curvature(raw, target))

    def scaling(self, targets: np.ndarray, weights: np.ndarray) -> Scaling:
        if targets.min() < 0:
            raise ValueError(
                f'loss="poisson" is for counts and rates, but the target has {targets.min():g}. '
                "Use the default loss for values that can be negative."
            )
        return Scaling(np.zeros(targets.shape[1]), np.average(targets, 0, weights))
