"""The forward pass of a network: h <- activation(W h + b), laid out for speed.

Members of one shape form a *stack*, and are evaluated together. Values are (members, units, rows),
so that a lookup reads one small table along a long row. Each layer's input gains a unit that is
always 1, and so the layer becomes one product, with no second pass for the bias:

    [W h + b]   [W  b] [h]
    [   1   ] = [0  1] [1]
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from relufit.columns.columns import Columns
from relufit.network.activations import Matrix, PolylineUnits
from relufit.network.input_stage import InputStage, PolylineInputs
from relufit.network.member import Member

BLOCK_VALUES = 2**15  # per layer and block of rows, so that a block's work stays in the cache
FEW_VALUES = 512  # up to here, the time that a NumPy call takes to start matters most
ZERO, INFINITY = np.array(0.0), np.array(np.inf)  # as arrays, they need no conversion in each call
Room = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # flat scratch arrays, which the layers take turns in
Block = Sequence[np.ndarray]  # what all members read from some rows; each array ends in the rows


class Evaluator:
    """Turns cells that are known to be valid into outputs, one block of rows at a time."""

    def __init__(self, members: Sequence[Member], columns: Columns, stage: InputStage) -> None:
        widest = max(max(*layer.weights.shape, 1) for m in members for layer in m.layers)
        self._read: Callable[[np.ndarray], Block]
        first: type[_OnInputs | _OnChannels]
        if isinstance(stage, PolylineInputs):
            self._read, first = lambda cells: [a.T for a in stage.knots.locate(cells)], _OnChannels
            # Each member's tables must come back into the cache for each block: so, longer blocks.
            self._rows = max(3 * BLOCK_VALUES // max(widest, len(columns.each)), 256)
        else:
            self._read, first = lambda cells: [columns.inputs(cells).T], _OnInputs
            self._rows = max(BLOCK_VALUES // widest, 256)
        runs = (list(run) for _, run in groupby(members, _shape))
        self._stacks = [_Stack(run, first) for run in runs]
        self._n_outputs = len(members[0].layers[-1].bias)

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        """(rows, outputs)."""
        if 0 < len(cells) <= self._rows:
            return self._total(cells)
        outputs = np.empty((len(cells), self._n_outputs))
        for rows in self.blocks(len(cells)):
            outputs[rows] = self._total(cells[rows])
        return outputs

    def blocks(self, n_rows: int) -> Iterator[slice]:
        return (slice(start, start + self._rows) for start in range(0, n_rows, self._rows))

    def member_outputs(self, cells: np.ndarray) -> list[np.ndarray]:
        """Each member's share (rows, outputs), for one block of cells."""
        parts: list[np.ndarray] = []
        block = self._read(cells)
        for stack in self._stacks:
            parts += stack(block)
        return parts

    def _total(self, cells: np.ndarray) -> np.ndarray:
        total, *others = self.member_outputs(cells)
        for other in others:
            total += other
        return total


class _OnInputs:
    """A stack's first layer, on the plain inputs. It adds its bias apart, to copy no input."""

    def __init__(self, members: Sequence[Member]) -> None:
        weights = _weights(members, 0)
        self.weights, bias = weights[..., :-1].copy(), weights[..., [-1]]
        self.bias = bias if isinstance(bias, np.ndarray) else bias.toarray()[None]

    def __call__(self, block: Block, members: slice, room: Room) -> np.ndarray:
        z = _product(self.weights, members, block[0], room[0])
        z += self.bias[members]
        return z


class _OnChannels:
    """A stack's first layer, on polylines. `values` and `rises` are (members, channels, slots)."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.columns = members[0].lookup.columns
        self.values = np.array([member.lookup.values.T for member in members], float, order="C")
        self.rises = np.diff(self.values, append=self.values[..., -1:])
        # A member's first layer reads column after column, and a stack's channel after channel.
        shape = len(self.columns), self.values.shape[1]
        self.weights = _weights(members, 0, np.arange(np.prod(shape)).reshape(shape).T.ravel())

    def __call__(self, block: Block, members: slice, room: Room) -> np.ndarray:
        slots, shares = block
        if len(self.columns) < len(slots):
            slots, shares = slots[self.columns], shares[self.columns]
        (count, channels, _), (columns, rows) = self.values[members].shape, slots.shape
        h = _shaped(room[2], count, channels * columns + 1, rows)
        values, rises = (_shaped(flat, count, channels, columns, rows) for flat in room[:2])
        self.values[members].take(slots, axis=2, mode="wrap", out=values)
        self.rises[members].take(slots, axis=2, mode="wrap", out=rises)
        rises *= shares
        np.add(values, rises, out=h[:, :-1].reshape(rises.shape))
        h[:, -1] = 1
        return _product(self.weights, members, h, room[0])


class _Units:
    """The polyline units of one layer of a stack, as one flat table of straight pieces.

    Every unit's input is moved up by 1, so that its cell 0 is the flat piece below the first kink.
    """

    def __init__(self, each: Sequence[PolylineUnits]) -> None:
        pieces = []
        for units in each:
            bends = np.zeros(np.add(units.bends.shape, 1))
            bends[:-1, 1:], bends[-1, 1] = units.bends, 1  # the last unit is the constant one
            pieces.append(PolylineUnits(bends).pieces)
        self.slopes, self.intercepts = np.hstack([np.reshape(own, (2, -1)) for own in pieces])
        count, cells = len(bends), np.array([slopes.shape[1] for slopes, _ in pieces])
        self.first = (np.cumsum(sizes := cells.repeat(count)) - sizes).reshape(-1, count, 1)
        self.last = cells.reshape(-1, 1, 1) - 1.0

    def apply(self, z: np.ndarray, members: slice, spare: np.ndarray, cells: np.ndarray) -> None:
        """In place. `spare` and `cells` are room for floats and for integers, shaped as z."""
        cells[...] = z.clip(0.0, self.last[members], out=spare)
        cells += self.first[members]
        z *= self.slopes.take(cells, mode="clip", out=spare)
        z += self.intercepts.take(cells, mode="clip", out=spare)


class _Stack:
    def __init__(self, members: Sequence[Member], first: type[_OnInputs | _OnChannels]) -> None:
        layers = members[0].layers
        self.first, self.count = first(members), len(members)
        self.later = [(_units(members, k - 1), _weights(members, k)) for k in range(1, len(layers))]
        self.widest = 1 + max(max(layer.weights.shape) for layer in layers)

    def __call__(self, block: Block) -> list[np.ndarray]:
        size, parts = self.widest * block[0].shape[1], []
        together = min(BLOCK_VALUES // size, self.count) or 1
        # One allocation for all layers. Large temporaries can double the time, in page faults.
        room = np.empty((3, together * size))
        used, free, other = room[0], room[1], room[2]
        for start in range(0, self.count, together):
            members = slice(start, start + together)
            h = self.first(block, members, (used, free, other))
            for units, weights in self.later:
                if units is not None:
                    cells = _shaped(other.view(np.intp), *h.shape)
                    units.apply(h, members, _shaped(free, *h.shape), cells)
                elif size <= FEW_VALUES:
                    np.maximum(h, ZERO, out=h)
                else:
                    h.clip(ZERO, INFINITY, out=h)  # over twice as quick on long arrays
                h, used, free = _product(weights, members, h, free), free, used
            for m in range(len(h)):
                parts.append(h[m].T.copy())
        return parts


def _product(weights: Matrix, members: slice, h: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """(members, n_out, rows), kept in `flat` unless the weights are sparse."""
    if weights.ndim == 2:
        return (weights @ h.reshape(h.shape[-2:]))[None]
    own = weights[members]
    return np.matmul(own, h, np.ndarray((*own.shape[:2], h.shape[-1]), float, flat))


def _shaped(flat: np.ndarray, *shape: int) -> np.ndarray:
    return np.ndarray(shape, flat.dtype, flat)


def _shape(member: Member) -> object:
    """Equal for members that can share a stack. One with sparse weights stands alone."""
    if not all(isinstance(layer.weights, np.ndarray) for layer in member.layers):
        return object()
    layers = [(layer.weights.shape, type(layer.activation)) for layer in member.layers]
    return member.lookup.columns.tolist(), member.lookup.values.shape, layers


def _units(members: Sequence[Member], k: int) -> _Units | None:
    """The activation of layer k, or None for ReLU."""
    bent = [a for m in members if isinstance(a := m.layers[k].activation, PolylineUnits)]
    return _Units(bent) if bent else None


def _weights(members: Sequence[Member], k: int, order: np.ndarray | None = None) -> Matrix:
    """Layer k with its bias: (members, n_out, n_in + 1), or one member's sparse matrix.

    A hidden layer gains the constant unit. `order` sorts the layer's inputs.
    """
    layers, hidden = [m.layers[k] for m in members], k < len(members[0].layers) - 1
    bent = hidden and isinstance(layers[0].activation, PolylineUnits)
    biases = np.array([np.append(layer.bias, [1.0] * hidden) for layer in layers]) + bent
    each = [layer.weights if order is None else layer.weights[order] for layer in layers]
    W = each[0]
    shape = biases.shape[1], W.shape[0] + 1
    if isinstance(W, np.ndarray):
        weights = np.zeros((len(layers), *shape))
        weights[:, : W.shape[1], :-1] = [own.T for own in each]
        weights[..., -1] = biases
        return weights
    from scipy.sparse import csc_array  # slow to import, and only constructions are sparse

    W, filled = W.tocsr(), np.flatnonzero(biases)
    data, rows = np.append(W.data, biases[0, filled]), np.append(W.indices, filled)
    return csc_array((data, rows, np.append(W.indptr, len(data))), shape)
