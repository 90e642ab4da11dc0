"""The parts that a Network is stored in, and how each is evaluated.

Weights are (n_in, n_out), a bias is (n_out,), and an activation follows every layer but the last.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Matrix = Any  # a NumPy array, or a SciPy sparse array
BLOCK_VALUES = 2**15  # per layer and block of rows, so that a block's work stays in the cache


@dataclass(frozen=True, eq=False)
class Layer:
    """An affine map and its activation: ReLU, or one polyline per unit.

    With `bends` (n_out, G), unit u gives the sum over g of bends[u, g] * relu(z - g). Kinks sit
    on whole numbers, so that floor(z) finds the piece without a search.
    """

    weights: Matrix
    bias: np.ndarray
    bends: np.ndarray | None = None

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Slope and intercept of every unit's every cell, flat, and each unit's first cell."""
        assert self.bends is not None
        units, cells = self.bends.shape
        return *straight_pieces(self.bends), np.arange(units) * cells

    def affine(self, h: np.ndarray) -> np.ndarray:
        z = h @ self.weights
        z += self.bias
        return z

    def activate(self, z: np.ndarray) -> np.ndarray:
        """The activation, in place."""
        z.clip(0.0, np.inf, out=z)  # over twice as quick as np.maximum with a scalar
        if self.bends is not None:
            slopes, intercepts, first_cells = self._pieces
            cell = z.clip(0.0, self.bends.shape[1] - 1.0).astype(np.intp)
            cell += first_cells
            z *= slopes.take(cell, mode="clip")
            z += intercepts.take(cell, mode="clip")
        return z


@dataclass(frozen=True, eq=False)
class Knots:
    """Where the input polylines bend: per column, rising knots, with the value held outside them.

    A text column's knots are its codes from UNSEEN up. A column that no member reads has none.
    Values are kept in *slots*: one per knot, then one for a gap, column after column.
    """

    each: tuple[np.ndarray, ...]

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(knots) + 1 for knots in self.each)])

    def positions(self, column: int, values: np.ndarray) -> np.ndarray:
        """Each cell's place in its column's slots; 2.5 is half way from knot 2 to knot 3."""
        knots = self.each[column]
        if len(knots) == 0:
            return np.zeros(len(values))
        places = np.interp(values, knots, np.arange(len(knots), dtype=float))
        places[np.isnan(values)] = len(knots)
        return places

    def locate(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's slot and its share of the way to the next, both (rows, columns).

        All cells are bisected in step, which has none of the mispredicted branches of `positions`.
        """
        at, widths, strides = self._bisection
        first, gap = self.starts[:-1, None], self.starts[1:, None] - 1
        x = np.array(cells.T, float, order="C")
        x.clip(at[first], at[np.maximum(gap - 1, first)], out=x)
        slots = first.repeat(len(cells), axis=1)
        for stride in strides:
            slots += stride * (at.take(slots + stride, mode="wrap") <= x)
        x -= at.take(slots, mode="wrap")
        x /= widths.take(slots, mode="wrap")
        if (gaps := np.isnan(x)).any():
            slots, x[gaps] = np.where(gaps, gap, slots), 0
        return slots.T, x.T

    @cached_property
    def _bisection(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Per slot its knot and the distance to the next, and per round each column's stride."""
        at, widths = np.zeros(self.starts[-1]), np.full(self.starts[-1], np.inf)
        for knots, start in zip(self.each, self.starts, strict=False):
            at[start:][: len(knots)] = knots
            widths[start:][: len(knots[1:])] = np.diff(knots)
        left, strides = np.diff(self.starts)[:, None] - 1, []
        while left.max() > 1:
            strides.append(left // 2)
            left = left - strides[-1]
        return at, widths, strides


@dataclass(frozen=True, eq=False)
class Lookup:
    """A few polylines on each of `columns`: `values` (slots, channels) at the network's knots."""

    columns: np.ndarray
    values: np.ndarray

    @cached_property
    def _rises(self) -> np.ndarray:
        return np.diff(self.values, axis=0, append=self.values[-1:])

    def __call__(self, slots: np.ndarray, shares: np.ndarray) -> np.ndarray:
        if len(self.columns) < slots.shape[1]:
            slots, shares = slots[:, self.columns], shares[:, self.columns]
        h = self._rises.take(slots, axis=0, mode="clip").reshape(len(slots), -1)
        h *= shares.repeat(self.values.shape[1], axis=1)
        h += self.values.take(slots, axis=0, mode="clip").reshape(h.shape)
        return h


@dataclass(frozen=True, eq=False)
class Member:
    """One chain of layers. It reads its lookup's channels, or else the plain inputs."""

    layers: tuple[Layer, ...]
    lookup: Lookup | None = None

    def __call__(self, h: np.ndarray) -> np.ndarray:
        for layer in self.layers[:-1]:
            h = layer.activate(layer.affine(h))
        return self.layers[-1].affine(h)


def straight_pieces(bends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope and the intercept in each cell of polyline units, unit after unit."""
    intercepts = -np.cumsum(bends * np.arange(bends.shape[1]), axis=1)
    return np.cumsum(bends, axis=1).ravel(), intercepts.ravel()


def stored_numbers(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def check_layers(layers: Sequence[Layer]) -> None:
    if not layers:
        raise ValueError("A network needs at least one layer.")
    for number, layer in enumerate(layers):
        shape = layer.weights.shape
        if len(shape) != 2 or layer.bias.shape != shape[1:]:
            raise ValueError(
                f"Layer {number} needs weights (n_in, n_out) and a bias (n_out,); "
                f"got {shape} and {layer.bias.shape}."
            )
        if number and shape[0] != len(layers[number - 1].bias):
            raise ValueError(
                f"Layer {number} takes {shape[0]} values, "
                f"but the layer before it gives {len(layers[number - 1].bias)}."
            )
        parts = [stored_numbers(layer.weights), layer.bias]
        if layer.bends is not None:
            if layer.bends.shape[:-1] != shape[1:] or layer.bends.shape[1] == 0:
                raise ValueError(f"Layer {number} needs one row of bends per unit.")
            parts.append(layer.bends)
        if not all(np.isfinite(part).all() for part in parts):
            raise ValueError(f"Layer {number} holds a NaN or an infinite weight.")
