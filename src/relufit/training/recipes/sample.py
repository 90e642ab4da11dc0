"""What recipes train on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from relufit.training.data.encoding import Encoding, Rows
from relufit.training.likelihoods import Likelihood, Squared


@dataclass(frozen=True, eq=False)
class Sample:
    """Encoded rows with each one's fold. The first `raced` folds judge the race.

    `directions` maps a monotone column to +1 or -1.
    """

    encoding: Encoding
    rows: Rows
    folds: np.ndarray
    raced: int = 1
    likelihood: Likelihood = field(default_factory=Squared)
    directions: dict[int, int] = field(default_factory=dict)
    device: str = "cpu"
    repeats: bool = False
    n_folds: int = 5

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def n_outputs(self) -> int:
        return self.rows.targets.shape[1]

    @property
    def raced_folds(self) -> tuple[int, ...]:
        return tuple(range(self.raced))

    @cached_property
    def judged_rows(self) -> np.ndarray:
        """The held-out rows of the raced folds, fold after fold."""
        return np.concatenate([self.held_rows(fold) for fold in self.raced_folds])

    def held_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.folds == fold)

    def train_rows(self, fold: int) -> np.ndarray:
        """In the rows' order, which is as good as random: any head is a fair subsample."""
        return np.flatnonzero(self.folds != fold)

    def row_losses(self, raw: ArrayLike, rows: np.ndarray) -> np.ndarray:
        """(candidates, rows) weighted losses, from raw predictions (candidates, rows, outputs)."""
        raw = np.nan_to_num(np.asarray(raw, float), nan=1e9)
        return self.likelihood.compare(raw, self.rows.targets[rows]) * self.rows.weights[rows]

    def best(self, raw: ArrayLike, rows: np.ndarray) -> int:
        """The candidate with the least loss on these rows."""
        return int(self.row_losses(raw, rows).mean(axis=1).argmin())
