"""Exact operations on *chains*: lists of sparse (W, b), with ReLU after all but the last.

They rest on two facts. Affine maps in a row are one: (h W + b) V + c = h (W V) + (b V + c). And
t = relu(t) - relu(-t), so a value can pass any layer in two units.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

Chain = list[tuple[sparse.csr_array, np.ndarray]]


def compose(inner: Chain, outer: Chain) -> Chain:
    """outer(inner(x)). The two affine maps that meet become one, so the depths add."""
    (W, b), (V, c) = inner[-1], outer[0]
    return [*inner[:-1], (sparse.csr_array(W @ V), b @ V + c), *outer[1:]]


def deepen(chain: Chain, depth: int) -> Chain:
    """The same function with `depth` hidden layers: each output t passes as relu(t) - relu(-t)."""
    extra = depth - (len(chain) - 1)
    if extra <= 0:
        return chain
    W, b = chain[-1]
    eye = sparse.eye_array(len(b))
    split = (sparse.hstack([W, -W], format="csr"), np.concatenate([b, -b]))
    carry = (sparse.eye_array(2 * len(b), format="csr"), np.zeros(2 * len(b)))
    join = (sparse.vstack([eye, -eye], format="csr"), np.zeros(len(b)))
    return [*chain[:-1], split, *[carry] * (extra - 1), join]


def side_by_side(chains: Sequence[Chain]) -> Chain:
    """All chains on the same inputs, their outputs one after another. Widths add."""
    depth = max(map(len, chains)) - 1
    joined: Chain = []
    for level in zip(*(deepen(chain, depth) for chain in chains), strict=True):
        arrange = sparse.block_diag if joined else sparse.hstack
        weights, biases = zip(*level, strict=True)
        joined.append((sparse.csr_array(arrange(weights, format="csr")), np.concatenate(biases)))
    return joined


def add(chains: Sequence[Chain]) -> Chain:
    """The sum of chains that have the same inputs and the same number of outputs."""
    outputs = len(chains[0][-1][1])
    total = sparse.vstack([sparse.eye_array(outputs)] * len(chains), format="csr")
    return compose(side_by_side(chains), [(total, np.zeros(outputs))])
