"""A fit in progress, on the axes on which its pieces are straight."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Curve:
    """Values at knots, to which the covariates add their `effects`.

    `steps` index the very short pieces that stand for jumps. Each makes one break with its two
    knots, and is not counted among the `pieces`. `proved` says that no other knots do better.
    """

    knots: np.ndarray
    values: np.ndarray
    proved: bool = False
    steps: tuple[int, ...] = ()
    effects: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.knots, self.values)

    @property
    def pieces(self) -> int:
        return len(self.knots) - 1 - len(self.steps)

    @property
    def slopes(self) -> np.ndarray:
        return np.diff(self.values) / np.diff(self.knots)

    @property
    def long_pieces(self) -> np.ndarray:
        """The indices of the pieces that are no steps."""
        return np.delete(np.arange(len(self.knots) - 1), self.steps)

    @property
    def breaks(self) -> np.ndarray:
        return self.knots[self.long_pieces[1:]]

    @property
    def is_jump(self) -> np.ndarray:
        """For each break."""
        return np.diff(self.long_pieces) > 1
