"""What recipes produce: functions from encoded rows to raw, standardised predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.network.member import Knots, Lookup
from relufit.training.likelihoods.poisson import LOG
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import Activation


class Model(ABC):
    """Anything that the race can judge. Only an `Mlp` can go into the delivered network."""

    @property
    @abstractmethod
    def columns(self) -> tuple[int, ...]:
        """The columns that it reads."""

    @abstractmethod
    def predict(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        """(rows, outputs) from positions (rows, all columns)."""

    def shuffled_changes(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        """Per column, the mean squared change of the output when that column is shuffled.

        The rows must come in a random order, so that moving a column by one row shuffles it.
        """
        outputs, changes = self.predict(knots, positions), np.zeros(positions.shape[1])
        for column in self.columns:
            moved = positions.copy()
            moved[:, column] = np.roll(positions[:, column], 1)
            changes[column] = np.mean((self.predict(knots, moved) - outputs) ** 2)
        return changes


@dataclass(frozen=True, eq=False)
class Mlp(Model):
    """Polylines on the columns, then dense `matrices` in the layout of `solvers.mlp`.

    With `zero`, the standardised value of a target of 0, they give log(target / mean target).
    """

    lookup: Lookup
    matrices: Sequence[np.ndarray]
    activation: Activation
    zero: np.ndarray | None = None

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(self.lookup.columns.tolist())

    def channels(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        """(rows, channels): what the first matrix reads."""
        whole = positions.astype(np.intp)
        return self.lookup(whole + knots.starts[:-1], positions - whole)

    def predict(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        channels = self.channels(knots, positions)
        return self.linked(mlp.forward(np, self.matrices, channels, self.activation)[0])

    def linked(self, outputs: np.ndarray) -> np.ndarray:
        return outputs if self.zero is None else self.zero * (1 - LOG.inverse(outputs))

    def shuffled_changes(self, knots: Knots, positions: np.ndarray) -> np.ndarray:
        """Quicker, since a column changes only its own share of the first product."""
        channels = self.channels(knots, positions).astype(np.float32)
        first, *later = (matrix.astype(np.float32) for matrix in self.matrices)
        z = channels @ first[:-1] + first[-1]
        outputs = mlp.finish(np, z.copy(), later, self.activation)[0]
        moves, width = np.roll(channels, 1, axis=0) - channels, self.lookup.values.shape[1]
        changes = np.zeros(positions.shape[1])
        for place, column in enumerate(self.columns):
            own = slice(place * width, (place + 1) * width)
            moved = mlp.finish(np, z + moves[:, own] @ first[own], later, self.activation)[0]
            changes[column] = np.mean((moved - outputs) ** 2)
        return changes
