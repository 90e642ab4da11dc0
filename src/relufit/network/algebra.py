"""Exact operations on networks. Each takes any relufit model and gives a plain Network.

The results are the same functions in real arithmetic; in float64 they differ by rounding alone.
Each predicts from (rows, inputs) to (rows,), or to (rows, outputs) if there are several.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from relufit.network import chains
from relufit.network.chains import Chain
from relufit.network.facts import Facts
from relufit.network.member import Member
from relufit.network.network import MAX_DENSE_BYTES, Network, as_network

SMALL_MATRIX = 4096  # entries; up to here, or above this share of non-zeros, dense is faster
DENSE_SHARE = 0.1


def affine(weights: ArrayLike, bias: ArrayLike = 0.0) -> Network:
    """x @ weights + bias, with no hidden layer. A vector of weights gives one output.

    >>> affine([2, -1], 5).predict([[1, 3]])  # weights are (inputs,) or (inputs, outputs)
    array([4.])
    """
    W = np.asarray(weights, float)
    W = W.reshape(-1, 1) if W.ndim < 2 else W
    return Network.from_layers([(W, _per_output(bias, W.shape[1], "bias"))])


def compose(outer: Any, inner: Any) -> Network:
    """outer(inner(x)). Depths add.

    >>> compose(affine(2), affine([1, 1])).predict([[1, 3]])
    array([8.])
    """
    outer, inner = as_network(outer), as_network(inner)
    if inner.n_outputs != outer.n_inputs:
        raise ValueError(
            f"The inner network gives {inner.n_outputs} outputs, but the outer one takes "
            f"{outer.n_inputs} inputs. compose(f, g) is f(g(x))."
        )
    return _network(chains.compose(_chain(inner), _chain(outer)), inner, outer.output_names)


def side_by_side(*networks: Any) -> Network:
    """All networks on the same inputs, their outputs one after another. Widths add.

    >>> side_by_side(affine(2), affine(-1)).predict([3])
    array([[ 6., -3.]])
    """
    parts, reader = _on_same_inputs(networks)
    names = [name for part in parts for name in part.output_names]
    named = all(part.output_names for part in parts) and len(set(names)) == len(names)
    return _network(chains.side_by_side([*map(_chain, parts)]), reader, names if named else ())


def add(*networks: Any) -> Network:
    """The sum, output by output. Widths add.

    >>> add(affine(2), affine(-1)).predict([3])
    array([3.])
    """
    parts, reader = _on_same_inputs(networks)
    names = _common_outputs(parts)
    return _network(chains.add([*map(_chain, parts)]), reader, names)


def scale(network: Any, factor: ArrayLike, offset: ArrayLike = 0.0) -> Network:
    """factor * network + offset, each a number or one per output. The size stays the same.

    >>> scale(affine(2), 10, offset=1).predict([3])
    array([61.])
    """
    network = as_network(network)
    factors = _per_output(factor, network.n_outputs, "factor")
    offsets = _per_output(offset, network.n_outputs, "offset")
    members: list[Member] = []
    for member in network.members:
        *hidden, last = member.layers
        weights = last.weights @ np.diag(factors)
        bias = last.bias * factors + (0.0 if members else offsets)
        members.append(replace(member, layers=(*hidden, replace(last, weights=weights, bias=bias))))
    return replace(
        network, members=tuple(members), facts=Facts(), calibration=None, monotone={}, classes=()
    )


def maximum(*networks: Any) -> Network:
    """The largest of n networks, output by output, in ceil(log2 n) more layers.

    >>> maximum(affine(1), affine(-1)).predict([-2, 3])
    array([2., 3.])
    """
    parts, reader = _on_same_inputs(networks)
    names = _common_outputs(parts)
    eye = sparse.eye_array(parts[0].n_outputs)
    zeros = np.zeros(eye.shape[0])
    larger = [  # max(a, b) = relu(a - b) + relu(b) - relu(-b)
        (sparse.kron([[1, 0, 0], [-1, 1, -1]], eye, "csr"), np.tile(zeros, 3)),
        (sparse.kron([[1], [1], [-1]], eye, "csr"), zeros),
    ]
    rivals = [*map(_chain, parts)]
    while len(rivals) > 1:
        first, second, *rivals = rivals
        rivals.append(chains.compose(chains.side_by_side([first, second]), larger))
    return _network(rivals[0], reader, names)


def minimum(*networks: Any) -> Network:
    """The smallest of n networks, output by output. It is as large as `maximum`.

    >>> minimum(affine(1), affine(-1)).predict([-2, 3])
    array([-2., -3.])
    """
    return scale(maximum(*(scale(network, -1.0) for network in networks)), -1.0)


def clip(network: Any, low: ArrayLike, high: ArrayLike) -> Network:
    """The outputs held between low and high, by one more layer of two units per output.

    Each limit is a number or one per output, and may be infinite.

    >>> clip(affine(1), 0, 1).predict([-2, 0.5, 3])
    array([0. , 0.5, 1. ])
    """
    network = as_network(network)
    lows = _per_output(low, network.n_outputs, "low")
    highs = _per_output(high, network.n_outputs, "high")
    if not ((lows <= highs) & (lows < np.inf) & (highs > -np.inf)).all():
        raise ValueError(f"clip needs low <= high, with a number between; got {lows}, {highs}.")
    W1, b1, W2, b2 = zip(*map(_clip_units, lows, highs), strict=True)
    limiter = [
        (sparse.csr_array(sparse.block_diag([np.array([w], float) for w in W1])), np.ravel(b1)),
        (sparse.csr_array(sparse.block_diag([np.array([w], float).T for w in W2])), np.array(b2)),
    ]
    return _network(chains.compose(_chain(network), limiter), network, network.output_names)


def _clip_units(low: float, high: float) -> tuple[list[int], list[float], list[int], float]:
    """Weights and biases into two units, then out of them."""
    if np.isinf(low) and np.isinf(high):
        return [1, -1], [0.0, 0.0], [1, -1], 0.0
    if abs(low) <= abs(high):  # measuring from the nearer limit keeps more digits
        capped = int(np.isfinite(high))
        return [1, capped], [-low, -high if capped else 0.0], [1, -capped], low
    capped = int(np.isfinite(low))
    return [-1, -capped], [high, low if capped else 0.0], [-1, capped], high


def pad(network: Any, depth: int, width: int) -> Network:
    """The same function with exactly `depth` hidden layers of `width` units: F(depth, width).

    >>> pad(affine(2), depth=3, width=4).widths
    (4, 4, 4)
    """
    network, depth, width = as_network(network), operator.index(depth), operator.index(width)
    needed = max(network.width, 2 * network.n_outputs * (depth > network.depth))
    if depth < network.depth or width < needed:
        raise ValueError(
            f"Padding cannot shrink: this network needs depth {network.depth} and width {needed} "
            f"or more; got {depth} and {width}."
        )
    if depth * (16 * width + 2048) > MAX_DENSE_BYTES // 8:  # biases, row pointers and objects
        raise ValueError(f"{depth:,} layers of {width:,} units would take more than 1 GiB.")
    sizes = pairwise([network.n_inputs, *[width] * depth, network.n_outputs])
    padded = []
    for (W, b), shape in zip(chains.deepen(_chain(network), depth), sizes, strict=True):
        grown = W.copy()
        grown.resize(shape)
        padded.append((grown, np.pad(b, (0, shape[1] - len(b)))))
    return _network(padded, network, network.output_names)


def _chain(network: Network) -> Chain:
    return network.layers(sparse=True)


def _network(chain: Chain, reader: Network, output_names: Sequence[str]) -> Network:
    """A Network that reads tables as `reader` does."""
    layers = [
        (W.toarray() if np.prod(W.shape) <= max(SMALL_MATRIX, W.nnz / DENSE_SHARE) else W, b)
        for W, b in chain
    ]
    return Network.from_layers(layers, reader.columns, output_names)


def _per_output(value: ArrayLike, count: int, name: str) -> np.ndarray:
    values = np.asarray(value, float)
    if values.shape not in ((), (1,), (count,)):
        raise ValueError(f"{name} must be one number, or one for each of {count} outputs.")
    return np.broadcast_to(values, count)


def _on_same_inputs(models: Sequence[Any]) -> tuple[list[Network], Network]:
    """The networks, and the one among them that says most about the columns."""
    if not models:
        raise ValueError("Give at least one network.")
    parts = [as_network(model) for model in models]
    reader = max(parts, key=lambda p: (p.columns.named, not p.columns.are_bare))
    for part in parts:
        if not _reads_alike(part, reader):
            raise ValueError(
                f"The networks must take the same inputs, with gaps filled alike; one takes "
                f"{part.input_names} and another {reader.input_names}."
            )
    return parts, reader


def _reads_alike(part: Network, reader: Network) -> bool:
    if part.n_inputs != reader.n_inputs:
        return False
    if part.columns.are_bare and not part.columns.named:
        return True
    if part.columns.named and part.columns.names != reader.columns.names:
        return False
    ours, theirs = (
        [(c.kind, c.levels, c.fill if c.has_gaps else None) for c in columns.each]
        for columns in (part.columns, reader.columns)
    )
    return ours == theirs


def _common_outputs(parts: Sequence[Network]) -> tuple[str, ...]:
    """The output names, if the networks agree on them."""
    counts = sorted({part.n_outputs for part in parts})
    if len(counts) > 1:
        raise ValueError(f"The networks must have the same number of outputs; got {counts}.")
    names = {part.output_names for part in parts} - {()}
    return names.pop() if len(names) == 1 else ()
