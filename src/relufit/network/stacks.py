"""Members with lookups, laid out for speed: those of one shape are evaluated together.

Values are (members, units, rows), so that a lookup reads one small table along a long row. Each
hidden layer gains a unit that is always 1 and carries the next bias, which spares a pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from relufit.network.member import BLOCK_VALUES, Layer, Lookup, Member, straight_pieces


@dataclass(frozen=True, eq=False)
class _Units:
    """Polyline units as one flat table. A unit's cell 0 is its flat piece, below 1."""

    slopes: np.ndarray
    intercepts: np.ndarray
    first: np.ndarray
    last: np.ndarray

    def apply(self, z: np.ndarray, members: slice, spare: np.ndarray, cells: np.ndarray) -> None:
        """In place. `spare` and `cells` are room for floats and for integers, shaped as z."""
        cells[...] = z.clip(0.0, self.last[members], out=spare)
        cells += self.first[members]
        z *= self.slopes.take(cells, mode="clip", out=spare)
        z += self.intercepts.take(cells, mode="clip", out=spare)


@dataclass(frozen=True, eq=False)
class Stack:
    """`values` and `rises` are (members, channels, slots), `weights` (members, n_out, n_in + 1)."""

    columns: np.ndarray
    values: np.ndarray
    rises: np.ndarray
    weights: tuple[np.ndarray, ...]
    units: tuple[_Units | None, ...]

    def __call__(self, slots: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
        """Each member's (rows, outputs), from slots and shares that are (columns, rows)."""
        if len(self.columns) < len(slots):
            slots, shares = slots[self.columns], shares[self.columns]
        size = max(max(W.shape[1:]) for W in self.weights) * slots.shape[1]
        step = min(max(BLOCK_VALUES // size, 1), len(self.values))
        # One allocation for all steps. Large temporaries can double the time, in page faults.
        room = np.empty((3, step * size))
        groups = (slice(start, start + step) for start in range(0, len(self.values), step))
        return [part.T for members in groups for part in self._run(members, slots, shares, room)]

    def _run(
        self, members: slice, slots: np.ndarray, shares: np.ndarray, room: np.ndarray
    ) -> np.ndarray:
        count, channels, _ = self.values[members].shape
        (columns, rows), (used, free, other) = slots.shape, room
        h = _shaped(used, count, channels * columns + 1, rows)
        values, rises = (_shaped(flat, count, channels, columns, rows) for flat in (free, other))
        self.values[members].take(slots, axis=2, mode="wrap", out=values)
        self.rises[members].take(slots, axis=2, mode="wrap", out=rises)
        rises *= shares
        np.add(values, rises, out=h[:, :-1].reshape(rises.shape))
        h[:, -1] = 1
        for W, units in zip(self.weights, self.units, strict=False):
            shape = count, W.shape[1], rows
            h = np.matmul(W[members], h, out=_shaped(free, *shape))
            used, free = free, used
            if units is None:
                h.clip(0.0, np.inf, out=h)
            else:
                units.apply(h, members, _shaped(free, *shape), _shaped(other.view(np.intp), *shape))
        return self.weights[-1][members] @ h


def _shaped(flat: np.ndarray, *shape: int) -> np.ndarray:
    return np.ndarray(shape, flat.dtype, flat)


def stacked(members: Sequence[Member]) -> list[Stack]:
    """Runs of members that have the same shape, in their order."""
    return [_stack(list(run)) for _, run in groupby(members, _shape)]


def _lookup(member: Member) -> Lookup:
    assert member.lookup is not None
    return member.lookup


def _shape(member: Member) -> tuple[object, ...]:
    layers = [(layer.weights.shape, layer.bends is None) for layer in member.layers]
    return _lookup(member).columns.tolist(), _lookup(member).values.shape, layers


def _stack(members: Sequence[Member]) -> Stack:
    columns = _lookup(members[0]).columns
    values = np.array([_lookup(member).values.T for member in members], float, order="C")
    *hidden, last = zip(*(member.layers for member in members), strict=True)
    weights = [np.array([_hidden_matrix(layer) for layer in layers]) for layers in hidden]
    weights.append(np.array([_matrix(layer) for layer in last]))
    # A member's first layer reads column after column, and a stack's channel after channel.
    order = np.arange(len(columns) * values.shape[1]).reshape(len(columns), values.shape[1]).T
    weights[0] = weights[0].take(np.append(order, -1), axis=2)
    rises = np.diff(values, append=values[..., -1:])
    return Stack(columns, values, rises, tuple(weights), tuple(map(_units, hidden)))


def _matrix(layer: Layer) -> np.ndarray:
    W = layer.weights if isinstance(layer.weights, np.ndarray) else layer.weights.toarray()
    return np.column_stack([W.T, layer.bias]).astype(float)


def _hidden_matrix(layer: Layer) -> np.ndarray:
    matrix = _matrix(layer)
    matrix = np.vstack([matrix, np.zeros(matrix.shape[1])])
    matrix[-1, -1] = 1
    if layer.bends is not None:
        matrix[:, -1] += 1  # makes room for cell 0
    return matrix


def _units(layers: Sequence[Layer]) -> _Units | None:
    slopes, intercepts = [], []
    for layer in layers:
        if layer.bends is None:
            return None
        bends = np.zeros(np.add(layer.bends.shape, 1))
        bends[:-1, 1:], bends[-1, 1] = layer.bends, 1
        slope, intercept = straight_pieces(bends)
        slopes.append(slope)
        intercepts.append(intercept)
    units = len(layers[0].bias) + 1
    cells = np.array([len(table) // units for table in slopes])
    first = (np.cumsum(sizes := cells.repeat(units)) - sizes).reshape(-1, units, 1)
    last = cells.reshape(-1, 1, 1) - 1.0
    return _Units(np.concatenate(slopes), np.concatenate(intercepts), first, last)
