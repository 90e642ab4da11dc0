"""Limits on the weights' signs that make a ReLU network monotone in chosen inputs, everywhere.

Every unit is rising (+1), falling (-1) or blind (0) in the monotone inputs, taken each in its own
direction. A weight from a unit of sign s to one of sign t has the sign s t, and a blind unit reads
only blind ones. Rising units give convex pieces and falling ones concave, so no shape is lost.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from relufit.training.solvers.minibatch.embedding import GAP, Embedding
from relufit.training.solvers.minibatch.trainer import Parameters

Limits = tuple[Parameters, Parameters]


def layer_limits(input_signs: np.ndarray, hidden: Sequence[int], outputs: int) -> Limits:
    """For `mlp` matrices on inputs that rise (+1), fall (-1) or are free (0)."""
    signs = [input_signs, *(np.resize([1, -1, 1, -1, 0], n) for n in hidden), np.ones(outputs)]
    lows, highs = [], []
    for depth, (before, after) in enumerate(pairwise(signs)):
        before, after = np.append(before, 0), np.append(after, [0] * (depth < len(hidden)))
        product, free = np.outer(before, after), (before == 0)[:, None]
        lows.append(np.where(free | (product < 0), -np.inf, 0))
        highs.append(np.where(free | (product > 0), np.inf, 0))
    return Parameters(lows), Parameters(highs)


def embedded_limits(
    embedding: Embedding,
    start: Parameters,
    directions: Mapping[int, int],
    hidden: Sequence[int],
    outputs: int,
) -> Limits:
    """As `layer_limits`, with every polyline on a monotone column rising."""
    signs = np.array([directions.get(j, 0) for j in embedding.columns])
    low, high = layer_limits(np.repeat(signs, embedding.shape.channels), hidden, outputs)
    polylines, levels = (np.full(part.shape, np.inf) for part in start.front)
    least = -polylines
    least[signs[embedding.is_number] != 0] = 0
    least[:, GAP] = -np.inf
    return Parameters(low.matrices, [least, -levels]), Parameters(
        high.matrices, [polylines, levels]
    )


def within(start: Parameters, limits: Limits) -> Parameters:
    """A random start turned to the allowed signs, and shrunk, since same-signed weights add up."""
    arrays = []
    for values, low, high in zip(start.arrays, limits[0].arrays, limits[1].arrays, strict=True):
        signs = np.sign(np.sign(low) + np.sign(high))
        arrays.append(np.where((low < 0) & (high > 0), values, 0.5 * signs * abs(values)))
    return Parameters(arrays[: len(start.matrices)], arrays[len(start.matrices) :])
