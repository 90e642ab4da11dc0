"""The forward pass of a network: h <- activation(W h + b), laid out for speed.

Members of one shape form a *stack*, and are evaluated together. Values are (members, units, rows),
so that a lookup reads one small table along a long row. Each layer's input gains a unit that is
always 1, and so the layer becomes one product, with no second pass for the bias:

    [W h + b]   [W  b] [h]
    [   1   ] = [0  1] [1]
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from relufit.columns.columns import Columns
from relufit.network.activations import Matrix, PolylineUnits
from relufit.network.input_stage import InputStage, PolylineInputs
from relufit.network.member import Layer, Member

BLOCK_VALUES = 2**15  # per layer and block of rows, so that a block's work stays in the cache
Block = Sequence[np.ndarray]  # what all members read from some rows; each array ends in the rows


class Evaluator:
    """Turns cells that are known to be valid into outputs, one block of rows at a time."""

    def __init__(self, members: Sequence[Member], columns: Columns, stage: InputStage) -> None:
        widest = max(max(*layer.weights.shape, 1) for m in members for layer in m.layers)
        self._read: Callable[[np.ndarray], Block]
        source: type[_Inputs | _Channels]
        if isinstance(stage, PolylineInputs):
            self._read, source = lambda cells: [a.T for a in stage.knots.locate(cells)], _Channels
            # Each member's tables must come back into the cache for each block: so, longer blocks.
            self._rows = max(3 * BLOCK_VALUES // max(widest, len(columns.each)), 256)
        else:
            self._read, source = lambda cells: [columns.inputs(cells).T], _Inputs
            self._rows = max(BLOCK_VALUES // widest, 256)
        runs = (list(run) for _, run in groupby(members, _shape))
        self._stacks = [_Stack(run, source(run)) for run in runs]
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
        block = self._read(cells)
        return [part for stack in self._stacks for part in stack(block)]

    def _total(self, cells: np.ndarray) -> np.ndarray:
        total, *others = self.member_outputs(cells)
        for other in others:
            total += other
        return total


class _Inputs:
    """Gives a stack the plain inputs, which its members share."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.order = slice(None)

    def __call__(self, block: Block, members: slice, room: np.ndarray) -> np.ndarray:
        (inputs,) = block
        h = _shaped(room[0], inputs.shape[1], len(inputs) + 1).T  # in the order of a table's rows
        h[:-1], h[-1] = inputs, 1
        return h


class _Channels:
    """Gives a stack its members' channels. `values` and `rises` are (members, channels, slots)."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.columns = members[0].lookup.columns
        self.values = np.array([member.lookup.values.T for member in members], float, order="C")
        self.rises = np.diff(self.values, append=self.values[..., -1:])
        # A member's first layer reads column after column, and a stack's channel after channel.
        shape = len(self.columns), self.values.shape[1]
        self.order = np.arange(np.prod(shape)).reshape(shape).T.ravel()

    def __call__(self, block: Block, members: slice, room: np.ndarray) -> np.ndarray:
        slots, shares = block
        if len(self.columns) < len(slots):
            slots, shares = slots[self.columns], shares[self.columns]
        (count, channels, _), (columns, rows) = self.values[members].shape, slots.shape
        h = _shaped(room[0], count, channels * columns + 1, rows)
        values, rises = (_shaped(flat, count, channels, columns, rows) for flat in room[1:])
        self.values[members].take(slots, axis=2, mode="wrap", out=values)
        self.rises[members].take(slots, axis=2, mode="wrap", out=rises)
        rises *= shares
        np.add(values, rises, out=h[:, :-1].reshape(rises.shape))
        h[:, -1] = 1
        return h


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


@dataclass(frozen=True, eq=False)
class _Step:
    """One layer of a stack: `weights` are (members, n_out, n_in), or one member's sparse matrix."""

    weights: Matrix
    units: _Units | None  # None for ReLU


class _Stack:
    def __init__(self, members: Sequence[Member], source: _Inputs | _Channels) -> None:
        self.source, self.count = source, len(members)
        self.steps, depth = [], len(members[0].layers)
        for k, layers in enumerate(zip(*(member.layers for member in members), strict=True)):
            self.steps.append(_step(layers, source.order if k == 0 else slice(None), k < depth - 1))
        self.widest = max(max(step.weights.shape[-2:]) for step in self.steps)

    def __call__(self, block: Block) -> list[np.ndarray]:
        rows = block[0].shape[1]
        together = min(max(BLOCK_VALUES // (self.widest * rows), 1), self.count)
        # One allocation for all layers. Large temporaries can double the time, in page faults.
        room, parts = np.empty((3, together * self.widest * rows)), []
        for start in range(0, self.count, together):
            members = slice(start, min(start + together, self.count))
            parts.extend(self._run(self.source(block, members, room), members, room))
        return parts

    def _run(self, h: np.ndarray, members: slice, room: np.ndarray) -> np.ndarray:
        (used, free, other), last = room, self.steps[-1]
        for step in self.steps:
            W = step.weights
            shape = members.stop - members.start, W.shape[-2], h.shape[-1]
            if W.ndim == 2:
                h = (W @ h.reshape(h.shape[-2:]))[None]
            else:
                h = np.matmul(W[members], h, out=None if step is last else _shaped(free, *shape))
            used, free = free, used
            if step.units is not None:
                cells = _shaped(other.view(np.intp), *shape)
                step.units.apply(h, members, _shaped(free, *shape), cells)
            elif step is not last:
                h.clip(0.0, np.inf, out=h)
        return h.swapaxes(1, 2)


def _shaped(flat: np.ndarray, *shape: int) -> np.ndarray:
    return np.ndarray(shape, flat.dtype, flat)


def _shape(member: Member) -> object:
    """Equal for members that can share a stack. One with sparse weights stands alone."""
    if not all(isinstance(layer.weights, np.ndarray) for layer in member.layers):
        return object()
    layers = [(layer.weights.shape, type(layer.activation)) for layer in member.layers]
    return member.lookup.columns.tolist(), member.lookup.values.shape, layers


def _step(layers: Sequence[Layer], order: np.ndarray | slice, hidden: bool) -> _Step:
    bent = [a for layer in layers if hidden and isinstance(a := layer.activation, PolylineUnits)]
    biases = np.array([np.append(layer.bias, [1.0] * hidden) for layer in layers]) + bool(bent)
    W, units = layers[0].weights, _Units(bent) if bent else None
    shape = biases.shape[1], W.shape[0] + 1
    if isinstance(W, np.ndarray):
        weights = np.zeros((len(layers), *shape))
        weights[:, : W.shape[1], :-1] = [layer.weights[order].T for layer in layers]
        weights[..., -1] = biases
        return _Step(weights, units)
    from scipy.sparse import csc_array  # slow to import, and only constructions are sparse

    W, filled = (W if isinstance(order, slice) else W[order]).tocsr(), np.flatnonzero(biases)
    data, rows = np.append(W.data, biases[0, filled]), np.append(W.indices, filled)
    return _Step(csc_array((data, rows, np.append(W.indptr, len(data))), shape), units)
