"""Multiplying a network's structure out into one chain of plain ReLU layers.

A polyline with the value v at its first knot, and whose slope changes by d[k] at the knot t[k], is

    v + sum over k of d[k] * relu(x - t[k]).

So the input polylines become one hidden layer that all members share, and a polyline unit becomes
one ReLU per kink, which the next layer sums again. The members then stand side by side.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from relufit.columns.columns import Column, Columns
from relufit.network import chains
from relufit.network.chains import Chain
from relufit.network.input_stage import InputStage, PlainInputs, input_units
from relufit.network.member import Knots, Lookup, Member


def expand(members: Sequence[Member], columns: Columns, stage: InputStage) -> Chain:
    if isinstance(stage, PlainInputs):
        return chains.add([_member_chain(member) for member in members])
    knots, ramps = stage.knots, stage.needs_ramps(members)
    behind = [
        chains.compose(_channels_from_units(m.lookup, columns, knots, ramps), _member_chain(m))
        for m in members
    ]
    return _input_layers(columns, knots, ramps) + chains.add(behind)


def _member_chain(member: Member) -> Chain:
    chain: Chain = []
    W = sparse.csr_array(member.layers[0].weights)
    for layer, following in pairwise(member.layers):
        W, b, V = layer.activation.as_relus(W, layer.bias, sparse.csr_array(following.weights))
        chain.append((W, b))
        W = V.tocsr()
    return [*chain, (W, member.layers[-1].bias)]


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
