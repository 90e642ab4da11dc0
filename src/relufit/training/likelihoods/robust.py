"""What the robust losses share: scales that wild targets cannot move.

Huber's delta is 1.345 standard deviations, at which his loss is 95% efficient under normal noise.
The standard deviation is estimated as 1.4826 times the median absolute error.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from relufit.training.backends import Array
from relufit.training.data.encoding import Rows
from relufit.training.data.targets import Scaling
from relufit.training.likelihoods.base import LocationLikelihood

HUBER_DELTA = 1.345
MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, kw_only=True)
class RobustLikelihood(LocationLikelihood):
    """If a share `many_ties` of the targets are equal, as at 0, the median error says nothing
    about the others. Delta is then at least `tied_delta`, on standardised targets."""

    least_delta: float = field(default=1e-6, repr=False)
    many_ties: float = 0.3
    tied_delta: float = 0.1

    def scaling(self, targets: np.ndarray, weights: np.ndarray) -> Scaling:
        return Scaling.robust(targets, weights)

    def for_rows(self, rows: Rows) -> Self:
        ties = max(np.unique(own, return_counts=True)[1].max() for own in rows.targets.T)
        tied = ties > self.many_ties * len(rows)
        return replace(self, least_delta=self.tied_delta) if tied else self

    def delta(self, xp: Any, errors: Array) -> Array:
        """(..., 1, outputs) from (..., rows, outputs)."""
        middle = errors.shape[-2] // 2
        median = xp.sort(abs(errors), axis=-2)[..., middle : middle + 1, :]
        return HUBER_DELTA * MAD_TO_DEVIATION * median + self.least_delta

    def _delta_above_noise(self, errors: np.ndarray, noise: Any) -> np.ndarray:
        """The known noise keeps delta from shrinking with the errors of an overfit."""
        return np.maximum(self.delta(np, errors), HUBER_DELTA * np.sqrt(noise))
