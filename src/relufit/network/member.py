"""The parts that a Network is stored in.

Weights are (n_in, n_out), a bias is (n_out,), and an activation follows every layer but the last.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relufit.columns.columns import Columns
from relufit.network.activations import RELU, Activation, Matrix


@dataclass(frozen=True, eq=False)
class Layer:
    """An affine map and its activation. That of a member's last layer is not used."""

    weights: Matrix
    bias: np.ndarray
    activation: Activation = RELU

    def affine(self, h: np.ndarray) -> np.ndarray:
        z = h @ self.weights
        z += self.bias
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

    def check(self, columns: Columns) -> None:
        if len(columns.each) != len(self.each):
            raise ValueError("Input polylines need one list of knots per column.")
        for column, at in zip(columns.each, self.each, strict=True):
            rising = at.ndim == 1 and np.isfinite(at).all() and (np.diff(at) > 0).all()
            if not rising or (column.kind == "text" and len(at) not in (0, len(column.levels) + 1)):
                raise ValueError(f"The knots of column {column.name!r} are not valid.")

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
        width = slots.shape[1] * self.values.shape[1]
        h = self._rises.take(slots, axis=0, mode="clip").reshape(len(slots), width)
        h *= shares.repeat(self.values.shape[1], axis=1)
        h += self.values.take(slots, axis=0, mode="clip").reshape(h.shape)
        return h


NO_LOOKUP = Lookup(np.zeros(0, int), np.zeros((0, 0)))


@dataclass(frozen=True, eq=False)
class Member:
    """One chain of layers. It reads its lookup's channels, or else the plain inputs."""

    layers: tuple[Layer, ...]
    lookup: Lookup = NO_LOOKUP

    def relu_widths(self, depth: int) -> list[int]:
        """Its hidden layers as ReLUs. Up to `depth`, each output passes on in two more."""
        *hidden, last = self.layers
        widths = [layer.activation.relu_count(len(layer.bias)) for layer in hidden]
        return widths + [2 * len(last.bias)] * (depth - len(hidden))

    @property
    def n_stored_weights(self) -> int:
        bends = (table for layer in self.layers for table in layer.activation.arrays().values())
        affine = sum(stored_numbers(layer.weights).size + layer.bias.size for layer in self.layers)
        return (
            affine + sum(int(np.count_nonzero(table)) for table in bends) + self.lookup.values.size
        )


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
        for name, table in layer.activation.arrays().items():
            if table.shape[:-1] != shape[1:] or table.shape[1] == 0:
                raise ValueError(f"Layer {number} needs one row of {name} per unit.")
            parts.append(table)
        if not all(np.isfinite(part).all() for part in parts):
            raise ValueError(f"Layer {number} holds a NaN or an infinite weight.")
