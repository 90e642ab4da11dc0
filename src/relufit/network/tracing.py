"""Finding the kinks of a network with one input, exactly and at any depth.

Between the kinks found so far, every unit's input is a straight line, so its zero is found by
interpolation. In the first layer that is -b/a for the unit max(0, a x + b).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.network.activations import Matrix

MAX_VALUES = 2**26  # knots times units: a deep network can double its pieces in every layer
ROUNDING = 16 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Trace:
    """The knots and the values there; per hidden layer, the units that are never or always on."""

    x: np.ndarray
    y: np.ndarray
    dead: tuple[np.ndarray, ...]
    straight: tuple[np.ndarray, ...]


def trace(layers: Sequence[tuple[Matrix, np.ndarray]], ends: np.ndarray, output: int) -> Trace:
    *hidden, (last_weights, last_bias) = layers
    x = ends
    h, dead, straight = x[:, None], [], []
    for weights, bias in hidden:
        _check_size(len(x), len(bias))
        z = h @ weights + bias
        dead.append((z <= 0).all(axis=0))
        straight.append((z >= 0).all(axis=0) & ~dead[-1])
        x, z = _split_at_zeros(x, z)
        h = np.maximum(z, 0)
    y = (h @ last_weights + last_bias)[:, output]
    sizes = (h @ abs(last_weights) + abs(last_bias))[:, output]
    bent = _bends(x, y, sizes)
    return Trace(x[bent], y[bent], tuple(dead), tuple(straight))


def _check_size(knots: int, units: int) -> None:
    if knots * units > MAX_VALUES:
        raise ValueError(
            f"The network has over {knots:,} pieces here, too many to list. "
            "Read a shorter interval."
        )


def _split_at_zeros(x: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knots with every unit's zeros added, and the units' inputs z at them."""
    piece, unit = np.nonzero(np.sign(z[:-1]) * np.sign(z[1:]) < 0)
    _check_size(len(x) + len(piece), z.shape[1])
    share = z[piece, unit] / (z[piece, unit] - z[piece + 1, unit])
    zeros = x[piece] + share * (x[piece + 1] - x[piece])
    at_zeros = z[piece] + share[:, None] * (z[piece + 1] - z[piece])
    at_zeros[np.arange(len(piece)), unit] = 0
    knots, first = np.unique(np.r_[x, np.clip(zeros, x[0], x[-1])], return_index=True)
    return knots, np.vstack([z, at_zeros])[first]


def _bends(x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Indices of the ends and of the knots where the output bends by more than its rounding."""
    apart = np.diff(x) > ROUNDING * np.abs(x[[0, -1]]).max()  # else one kink, found twice
    kept = np.r_[0, np.flatnonzero(apart[:-1] & (x[1:-1] < x[-1] - ROUNDING * abs(x[-1]))) + 1, -1]
    x, y, sizes = x[kept], y[kept], sizes[kept]
    share = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    off_chord = np.abs(y[1:-1] - y[:-2] - share * (y[2:] - y[:-2]))
    rounding = ROUNDING * np.maximum.reduce([sizes[:-2], sizes[1:-1], sizes[2:]])
    return kept[np.r_[True, off_chord > rounding, True]]
