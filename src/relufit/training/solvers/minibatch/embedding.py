"""The minibatch solver's first stage: learned polylines on numbers, a learned vector per level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.network.member import Lookup
from relufit.training.backends import Array, Backend, Interpolation
from relufit.training.data import bases
from relufit.training.data.encoding import Axis, Encoding
from relufit.training.solvers.minibatch.soap import towards_zero

TREND, GAP, FIRST_RAMP = 0, 1, 2  # the order of a number's shapes


@dataclass(frozen=True)
class EmbeddingShape:
    """`pieces` per polyline and `channels` per column, and how fast the polylines learn.

    `sparsity` pulls ramps and levels to zero, so that only those with a steady gradient grow.
    `roughness` is the size of the random polylines at the start. A level with `rare_level` rows
    learns at half the rate.
    """

    pieces: int
    channels: int
    rate: float
    sparsity: float = 0.0
    roughness: float = 0.5
    rare_level: float = 20
    level_spread: float = 0.1  # of the levels' random vectors at the start


class Embedding:
    """Parameters: (members, numbers, shapes, channels) and (members, level slots, channels).

    Each step turns them into a table of values per slot, which the batch's cells read. So the
    cost per cell does not depend on the number of knots.
    """

    def __init__(
        self,
        backend: Backend,
        encoding: Encoding,
        columns: Sequence[int],
        shape: EmbeddingShape,
        n_rows: int,
    ) -> None:
        self.backend, self.encoding, self.shape = backend, encoding, shape
        self.columns = list(columns)
        self.width = len(columns) * shape.channels
        axes = [encoding.axes[j] for j in columns]
        self.is_number = np.array([axis.places is not None for axis in axes])
        self._basis = _padded([_shapes(a, shape) for a in axes if a.places is not None])
        counts = [axis.masses * n_rows for axis in axes if axis.places is None]
        rows = np.concatenate([*counts, [0]])  # a spare last slot, only read with a share of 0
        # A rare level learns slowly, since Adam would otherwise fit its few rows exactly.
        self._level_rates = (rows / (rows + shape.rare_level)).astype(np.float32)[:, None]
        numbers, slots, _ = self._basis.shape
        self.number_slots, self.n_slots = numbers * slots, numbers * slots + len(rows)
        self.starts = np.zeros(len(axes), np.int32)
        self.starts[self.is_number] = np.arange(numbers) * slots
        self.starts[~self.is_number] = self.number_slots + np.cumsum([0, *map(len, counts)])[:-1]
        self.basis, self.level_rates = backend.array(self._basis), backend.array(self._level_rates)
        self._readers: dict[tuple[int, ...], tuple[Interpolation, Array]] = {}

    def start(self, rng: np.random.Generator) -> list[np.ndarray]:
        """One member's parameters: channel 0 is the trend, the others are random walks."""
        numbers, _, count = self._basis.shape
        shape = self.shape
        polylines = rng.standard_normal((numbers, count, shape.channels))
        polylines *= shape.roughness / np.sqrt(shape.pieces)
        polylines[:, TREND] = polylines[:, :, 0] = 0
        polylines[:, TREND, 0] = 1 / shape.rate
        levels = rng.standard_normal((len(self._level_rates), shape.channels))
        return [polylines, shape.level_spread * levels]

    def forward(self, parameters: Sequence[Array], positions: Array) -> Array:
        """(members, rows, width) from positions (members, rows, columns)."""
        members, rows, columns = size = tuple(positions.shape)
        if size not in self._readers:
            cells, slots = members * rows * columns, members * self.n_slots
            offsets = self.starts + self.n_slots * np.arange(members, dtype=np.int32)[:, None, None]
            self._readers[size] = (
                self.backend.interpolation(cells, slots, parameters[0].dtype),
                self.backend.array(np.repeat(offsets, rows, axis=1)),
            )
        self._reader, offsets = self._readers[size]
        self._reader.aim(positions, offsets)
        polylines, levels = parameters
        numbers = (self.basis @ polylines).reshape(members, self.number_slots, self.shape.channels)
        table = self.backend.xp.concat([numbers, levels * self.level_rates], axis=1)
        return self._reader.gather(table.reshape(members * self.n_slots, -1)).reshape(
            members, rows, -1
        )

    def backward(self, gradient: Array, out: Sequence[Array]) -> None:
        """Write the parameters' gradients, given that of the last `forward`'s result."""
        xp, members, channels = self.backend.xp, len(gradient), self.shape.channels
        table = self._reader.scatter(gradient.reshape(-1, channels)).reshape(members, -1, channels)
        numbers = table[:, : self.number_slots].reshape(members, *self.basis.shape[:2], channels)
        xp.matmul(self.basis.mT, numbers, out=out[0])
        xp.multiply(table[:, self.number_slots :], self.level_rates, out=out[1])

    def sparsify(self, parameters: Sequence[Array], rate: Array) -> None:
        if self.shape.sparsity:
            xp, pull = self.backend.xp, rate * self.shape.sparsity
            for values in (parameters[0][:, :, FIRST_RAMP:], parameters[1]):
                towards_zero(xp, values, pull)

    def lookup(self, parameters: Sequence[np.ndarray]) -> Lookup:
        """One member's polylines at the encoding's knots, in float64."""
        polylines, levels = (part.astype(float) for part in parameters)
        numbers = (self._basis @ polylines).reshape(-1, self.shape.channels)
        table = np.concatenate([numbers, levels * self._level_rates])
        parts = {
            j: table[start : start + len(self.encoding.axes[j].masses)]
            for j, start in zip(self.columns, self.starts, strict=True)
        }
        return bases.lookup_from(self.encoding, parts)


def _shapes(axis: Axis, shape: EmbeddingShape) -> np.ndarray:
    ramps, ranks = bases.ramps(axis, np.linspace(0, 1, shape.pieces + 1))
    ramps = ramps * (shape.pieces * np.diff(ranks)) ** 0.25  # a ramp across more rows learns faster
    return shape.rate * np.column_stack([bases.trend(axis), bases.gap_indicator(axis), ramps])


def _padded(matrices: Sequence[np.ndarray]) -> np.ndarray:
    size = np.max([matrix.shape for matrix in matrices] + [(1, FIRST_RAMP)], axis=0)
    padded = np.zeros((len(matrices), *size), np.float32)
    for room, matrix in zip(padded, matrices, strict=True):
        room[: matrix.shape[0], : matrix.shape[1]] = matrix
    return padded
