"""The log loss of classes, under which the raw predictions are log-odds.

Two classes have one output r, and P(second) = 1 / (1 + exp(-r)). More have one output each, and
P = softmax(r); their targets are one-hot. In both cases the gradient is P - target. The curvature
is the Hessian's diagonal, P (1 - P), raised where a step of Newton's method would be wild.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from relufit.training.backends import Array
from relufit.training.data.targets import Scaling
from relufit.training.likelihoods.base import LONGEST_STEP, Likelihood, Link


def _probabilities(raw: Array, xp: Any = np) -> Array:
    if raw.shape[-1] == 1:
        return (xp.tanh(raw / 2) + 1) / 2
    odds = xp.exp(raw - xp.max(raw, axis=-1, keepdims=True))
    return odds / xp.sum(odds, axis=-1, keepdims=True)


def _log_odds(shares: np.ndarray) -> np.ndarray:
    shares = shares.clip(1e-6, 1 - 1e-6)
    if shares.shape[-1] == 1:
        return np.log(shares / (1 - shares))
    return np.log(shares) - np.log(shares).mean(axis=-1, keepdims=True)


LOG_ODDS = Link(_log_odds, _probabilities)


@dataclass(frozen=True)
class Classes(Likelihood):
    """`doubt` is the precision of a prior on the logarithm of the temperature."""

    doubt: float = 25.0
    link: ClassVar[Link] = LOG_ODDS
    has_noise: ClassVar[bool] = False
    couples_outputs: ClassVar[bool] = True

    def __str__(self) -> str:
        return "log loss"

    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        if raw.shape[-1] == 1:
            return np.logaddexp(0, raw) - target * raw
        return target * (logsumexp(raw, axis=-1, keepdims=True) - raw)

    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        return _probabilities(raw, xp) - target

    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        shares = _probabilities(raw)
        return np.maximum(shares * (1 - shares), abs(shares - target) / LONGEST_STEP) + 1e-6

    def scaling(self, targets: np.ndarray, weights: np.ndarray) -> Scaling:
        return Scaling(np.zeros(targets.shape[1]), np.ones(targets.shape[1]))

    def best_gain(self, raw: np.ndarray, target: np.ndarray, weights: np.ndarray) -> float:
        """Temperature scaling (Guo and others, 2017), held near 1 where the rows say little."""

        def cost(log_gain: float) -> float:
            losses = self.value(np.exp(log_gain) * raw, target).sum(axis=1)
            return weights @ losses + self.doubt * log_gain**2 / 2

        return float(np.exp(minimize_scalar(cost, bounds=(-1, 1)).x))
