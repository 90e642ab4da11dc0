"""What follows a hidden layer's affine map: ReLU, or a polyline of its own for each unit.

A polyline unit gives f(z) = sum over g of bends[g] * relu(z - g). Its kinks sit on whole numbers,
so floor(z) finds the piece without a search. On piece g, the slope is the sum of bends[:g + 1],
and the intercept is minus the sum of k * bends[k] over the same k.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Matrix = Any  # a NumPy array, or a SciPy sparse array


@dataclass(frozen=True)
class Relu:
    def __call__(self, z: np.ndarray) -> np.ndarray:
        """In place, on z (rows, units)."""
        return z.clip(0.0, np.inf, out=z)  # over twice as quick as np.maximum with a scalar

    def slopes(self, z: np.ndarray, rising: np.ndarray) -> np.ndarray:
        """At a kink, the slope to its right where `rising`, and else the slope to its left."""
        return np.where(rising, z >= 0, z > 0)

    def relu_count(self, units: int) -> int:
        return units

    def as_relus(self, W: Matrix, b: np.ndarray, V: Matrix) -> tuple[Matrix, np.ndarray, Matrix]:
        """(W', b', V') such that relu(h @ W' + b') @ V' equals self(h @ W + b) @ V."""
        return W, b, V

    def arrays(self) -> dict[str, np.ndarray]:
        """What a model file keeps, each with one row per unit."""
        return {}


@dataclass(frozen=True, eq=False)
class PolylineUnits:
    """The same methods as `Relu`. `bends` is (units, kinks)."""

    bends: np.ndarray

    def __call__(self, z: np.ndarray) -> np.ndarray:
        units, cells = self.bends.shape
        slopes, intercepts = self.pieces
        z.clip(0.0, np.inf, out=z)
        cell = z.clip(0.0, cells - 1.0).astype(np.intp) + np.arange(units) * cells
        z *= slopes.take(cell, mode="clip")
        z += intercepts.take(cell, mode="clip")
        return z

    @cached_property
    def pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """The slope and the intercept to the right of each kink, both (units, kinks)."""
        moments = self.bends * np.arange(self.bends.shape[1])
        return self.bends.cumsum(axis=1), -moments.cumsum(axis=1)

    def slopes(self, z: np.ndarray, rising: np.ndarray) -> np.ndarray:
        units, cells = self.bends.shape
        slopes = np.pad(self.pieces[0], ((0, 0), (1, 0)))
        right, left = (
            slopes[np.arange(units), passed.clip(0, cells).astype(int)]
            for passed in (np.floor(z) + 1, np.ceil(z))
        )
        return np.where(rising, right, left)

    def relu_count(self, units: int) -> int:
        return int(np.count_nonzero(self.bends))

    def as_relus(self, W: Matrix, b: np.ndarray, V: Matrix) -> tuple[Matrix, np.ndarray, Matrix]:
        unit, kink = np.nonzero(self.bends)
        return W[:, unit], b[unit] - kink, V[unit] * self.bends[unit, kink][:, None]

    def arrays(self) -> dict[str, np.ndarray]:
        return {"bends": self.bends}


Activation = Relu | PolylineUnits
RELU = Relu()
