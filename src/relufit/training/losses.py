"""What a fit minimises, as a function of the errors (prediction minus target)."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from relufit.training.backends import Array

HUBER_BEND = 1.345  # in standard deviations of normal noise, where it is 95% efficient
MAD_TO_DEVIATION = 1.4826
TIED_BEND = 0.1  # on standardised targets
FAR = 2.0  # on standardised targets
TAMED, WILD = 1.5, 6.0  # in bends


@dataclass(frozen=True)
class Loss:
    kind: Literal["squared", "huber", "quantile"] = "squared"
    quantile: float = 0.5
    least_bend: float = 1e-6

    @classmethod
    def named(cls, name: Any) -> "Loss":
        if isinstance(name, Real) and 0 < float(name) < 1:
            return cls("quantile", float(name))
        if isinstance(name, str) and name in _NAMED:
            return _NAMED[name]
        raise ValueError(
            'loss must be "squared", "huber", "absolute", or a quantile between 0 and 1; '
            f"got {name!r}."
        )

    def bend(self, xp: Any, errors: Array) -> Array | None:
        """Where Huber's loss turns linear: (..., 1, outputs) from (..., rows, outputs)."""
        return self._bend(xp, errors) if self.kind == "huber" else None

    def _bend(self, xp: Any, errors: Array) -> Array:
        middle = errors.shape[-2] // 2
        median = xp.sort(abs(errors), axis=-2)[..., middle : middle + 1, :]
        return HUBER_BEND * MAD_TO_DEVIATION * median + self.least_bend

    def for_targets(self, targets: np.ndarray) -> "Loss":
        """Where many targets tie, as at 0, the median error says nothing about the others."""
        if self.kind == "squared":
            return self
        ties = max(np.unique(own, return_counts=True)[1].max() for own in targets.T)
        return replace(self, least_bend=TIED_BEND) if ties > 0.3 * len(targets) else self

    def values(self, xp: Any, errors: Array, bend: Array | None) -> Array:
        slopes = self.slopes(xp, errors, bend)
        return slopes * (errors if self.kind == "quantile" else errors - slopes / 2)

    def slopes(self, xp: Any, errors: Array, bend: Array | None) -> Array:
        if self.kind == "quantile":
            return xp.sign(errors) / 2 + (0.5 - self.quantile)
        return errors if bend is None else xp.minimum(xp.maximum(errors, -bend), bend)

    def reweighting(self, errors: np.ndarray, noise: np.ndarray | float = 0.0) -> np.ndarray:
        """Weights under which squared errors pull as this loss does (iterated reweighting).

        `noise` is a variance that keeps the bend from shrinking with the errors of an overfit.
        """
        if self.kind == "squared":
            return np.ones_like(errors)
        bend = np.maximum(self._bend(np, errors), HUBER_BEND * np.sqrt(noise))
        if self.kind == "huber":
            return bend / np.maximum(abs(errors), bend)
        return bend * abs(self.slopes(np, errors, None)) / np.maximum(abs(errors), bend / 20)

    def kept(self, errors: Array, bend: Array, far: Array) -> Array:
        """Whether each target still counts under Huber's loss, once the fit has had a start.

        A wild value pulls only gently but for ever, and a flexible network would give way to it.
        """
        return (abs(errors) < far) | (abs(errors) < WILD * bend)

    def best_constant(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Per output, the quantile; 0 under other losses, whose targets are centred already."""
        if self.kind != "quantile":
            return np.zeros(targets.shape[1])
        return np.quantile(targets, self.quantile, 0, weights=weights, method="inverted_cdf")

    def tamed(self, errors: np.ndarray) -> np.ndarray:
        """The errors, with Huber's wild ones cut back, so that they do not pass for noise."""
        bend = self.bend(np, errors)
        return errors if bend is None else errors.clip(-TAMED * bend, TAMED * bend)

    def wild(self, errors: np.ndarray) -> np.ndarray:
        """Under Huber's loss, the targets that all candidates (the first axis) miss by far."""
        bends = self.bend(np, errors)
        return abs(errors).min(axis=0) > (np.inf if bends is None else WILD * bends.min(axis=0))

    def compare(self, errors: np.ndarray) -> np.ndarray:
        """Each row's loss from errors (candidates, rows, outputs), on one scale for all.

        Wild targets do not count, since they would drown the differences between the candidates.
        """
        bends = self.bend(np, errors)
        if bends is None:
            return self.values(np, errors, None).mean(axis=-1)
        return (self.values(np, errors, bends.min(axis=0)) * ~self.wild(errors)).mean(axis=-1)


_NAMED = {"squared": Loss(), "huber": Loss("huber"), "absolute": Loss("quantile")}
