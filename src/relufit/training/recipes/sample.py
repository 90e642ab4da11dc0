"""What recipes train on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from relufit.training.data.encoding import Encoding, Rows, rounded
from relufit.training.data.folds import Folds
from relufit.training.data.targets import Scaling
from relufit.training.likelihoods import Likelihood, Squared


@dataclass(frozen=True, eq=False)
class Sample:
    """Encoded rows in folds. `scaling` leads from their targets back to the user's units.

    `directions` maps a monotone column to +1 or -1. `recurring` is the number of rows, copies
    included, if new rows will repeat them, and otherwise 0.
    """

    encoding: Encoding
    rows: Rows
    folds: Folds
    scaling: Scaling
    likelihood: Likelihood = field(default_factory=Squared)
    directions: dict[int, int] = field(default_factory=dict)
    device: str = "cpu"
    recurring: int = 0
    grouped: bool = False
    cores: int = 1  # that one long job may use
    reduced: bool = False  # whether the targets are a few outputs, from which the others follow

    @property
    def independent(self) -> bool:
        """Whether a single row may be held out, as it may not if it has a group or a time."""
        return not (self.grouped or self.folds.ordered)

    @property
    def zeros(self) -> np.ndarray:
        """Per output, where 0 lies on the standardised scale."""
        return rounded(
            -self.scaling.centre / np.where(self.scaling.scale > 0, self.scaling.scale, 1)
        )

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def n_outputs(self) -> int:
        return self.rows.targets.shape[1]

    @property
    def raced_folds(self) -> tuple[int, ...]:
        return tuple(range(self.folds.raced))

    @cached_property
    def judged_rows(self) -> np.ndarray:
        """The held-out rows of the raced folds, fold after fold."""
        return np.concatenate([self.held_rows(fold) for fold in self.raced_folds])

    def held_rows(self, fold: int) -> np.ndarray:
        return self.folds.held_rows(fold)

    def train_rows(self, fold: int) -> np.ndarray:
        """In the rows' order, which is as good as random: any head is a fair subsample."""
        return self.folds.train_rows(fold)

    def row_losses(self, raw: ArrayLike, rows: np.ndarray) -> np.ndarray:
        """(candidates, rows) weighted losses, from raw predictions (candidates, rows, outputs)."""
        raw = np.nan_to_num(np.asarray(raw, float), nan=1e9)
        return self.likelihood.compare(raw, self.rows.targets[rows]) * self.rows.weights[rows]

    def best(self, raw: ArrayLike, rows: np.ndarray) -> int:
        """The candidate with the least loss on these rows."""
        return int(self.row_losses(raw, rows).mean(axis=1).argmin())
