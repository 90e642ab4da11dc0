"""Multiplying a network's structure out into one chain of plain ReLU layers."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relufit.columns.columns import Column, Columns
from relufit.network import chains
from relufit.network.chains import Chain
from relufit.network.member import Knots, Lookup, Member
from relufit.network.sizes import input_units, needs_ramps


def expand(members: Sequence[Member], columns: Columns | None, knots: Knots | None) -> Chain:
    if knots is None or columns is None:
        return chains.add([_member_chain(member) for member in members])
    ramps = needs_ramps(members, knots)
    behind = []
    for member in members:
        assert member.lookup is not None
        channels = _channels_from_units(member.lookup, columns, knots, ramps)
        behind.append(chains.compose(channels, _member_chain(member)))
    return _input_layers(columns, knots, ramps) + chains.add(behind)


def _member_chain(member: Member) -> Chain:
    """A polyline unit becomes one ReLU per kink, summed again by the next layer."""
    chain: Chain = []
    summing = None
    for layer in member.layers:
        W, b = sparse.csr_array(layer.weights), layer.bias
        if summing is not None:
            W, summing = summing @ W, None
        if layer.bends is not None and layer is not member.layers[-1]:
            unit, kink = np.nonzero(layer.bends)
            entries = (layer.bends[unit, kink], (np.arange(len(unit)), unit))
            summing = sparse.csr_array(entries, shape=(len(unit), len(b)))
            W, b = W[:, unit], b[unit] - kink
        chain.append((W, b))
    return chain


def _input_layers(columns: Columns, knots: Knots, ramps: bool) -> Chain:
    """The hidden layers that all members share. Indicators pass through unchanged.

    A number x gets the unit relu(x - t) per knot t. With `ramps` it gets, per piece from s to t,
    relu(t - s - relu(t - x)), which is exactly constant outside the piece.
    """
    first, second = [], []  # per column: its block of weights, and its biases
    for column, at in zip(columns.each, knots.each, strict=True):
        hinges, indicators = input_units(column, len(at), ramps)
        sign = -1.0 if ramps else 1.0
        signs = np.concatenate([np.full(hinges, sign), np.ones(indicators)])
        sources = np.concatenate([np.zeros(hinges), np.arange(-indicators, 0) + column.n_inputs])
        entries = (signs, (sources.astype(int), np.arange(len(signs))))
        block = sparse.csr_array(entries, shape=(column.n_inputs, len(signs)))
        zeros = np.zeros(indicators)
        first.append((block, np.concatenate([-sign * at[len(at) - hinges :], zeros])))
        second.append((signs, np.concatenate([np.diff(at)[:hinges], zeros])))
    blocks, biases = zip(*first, strict=True)
    chain = [(sparse.csr_array(sparse.block_diag(blocks)), np.concatenate(biases))]
    if ramps:
        signs, widths = map(np.concatenate, zip(*second, strict=True))
        chain.append((sparse.diags_array(signs, format="csr"), widths))
    return chain


def _channels_from_units(lookup: Lookup, columns: Columns, knots: Knots, ramps: bool) -> Chain:
    """The affine map from the shared units to one member's channels."""
    read = set(lookup.columns.tolist())
    blocks, constants = [], [np.zeros(0)]
    for j, (column, at) in enumerate(zip(columns.each, knots.each, strict=True)):
        if j in read:
            values = lookup.values[knots.starts[j] : knots.starts[j + 1]]
            blocks.append(_column_weights(column, at, values, ramps))
            constants.append(values[0])
        else:
            blocks.append(np.zeros((sum(input_units(column, len(at), ramps)), 0)))
    return [(sparse.csr_array(sparse.block_diag(blocks)), np.concatenate(constants))]


def _column_weights(column: Column, at: np.ndarray, values: np.ndarray, ramps: bool) -> np.ndarray:
    at_knots, at_gap = values[:-1], values[-1]
    if column.kind == "text":
        weights, filled = at_knots[1:] - at_knots[0], at_knots[0]
    else:
        slopes = np.diff(at_knots, axis=0) / np.diff(at)[:, None]
        weights = slopes if ramps else np.diff(np.pad(slopes, ((1, 1), (0, 0))), axis=0)
        filled = np.array([np.interp(column.fill, at, channel) for channel in at_knots.T])
    return np.vstack([weights, at_gap - filled]) if column.has_gaps else weights
