"""Replacing smooth units by polylines, so that a trained member is a ReLU network.

A piece of width h misses a curve by h^4 f''^2 / 720 in mean square. Weighted by how often a unit's
input falls there and how much the output feels it, the fewest kinks for a given error have a
density proportional to (weight f''^2)^(1/5), with one constant for all units of all members.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import uniform_filter1d

from relufit.network.activations import PolylineUnits
from relufit.network.member import Knots, Layer, Member
from relufit.training.recipes.models import Mlp
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import Activation, relu

WIDEST = 4096  # kinks in one layer, over all members: more would make `layers()` unwieldy
BINS = 128
MARGIN = 0.25  # of the range of a unit's inputs, on each side
TAIL_WEIGHT = 1e-3  # of the mean weight, so that new rows beyond the seen ones are served too


@dataclass(frozen=True, eq=False)
class _Demand:
    """One layer's units: their ranges, and per bin the weight and the kinks per unit of effort."""

    activation: Activation
    low: np.ndarray
    span: np.ndarray
    weights: np.ndarray
    kinks: np.ndarray


def compile_members(
    members: Sequence[Mlp],
    shares: Sequence[np.ndarray],
    knots: Knots,
    positions: np.ndarray,
    tolerance: np.ndarray,
) -> list[Member]:
    """Members whose sum, weighted by `shares`, moves by about `tolerance` in mean square.

    Shares and tolerance are per output. `positions` is a sample of the rows.
    """
    demands = [
        _demands(member, member.channels(knots, positions), share / np.sqrt(tolerance))
        for member, share in zip(members, shares, strict=True)
    ]
    by_depth = np.zeros(max(map(len, demands)) + 1)
    for own in demands:
        by_depth[: len(own)] += [demand.kinks.sum() for demand in own]
    effort = min((by_depth.sum() / 720) ** 0.25, WIDEST / max(by_depth.max(), 1e-9))
    return [_compiled(m, own, effort) for m, own in zip(members, demands, strict=True)]


def _values(activation: Activation, z: np.ndarray) -> np.ndarray:
    values = z.copy()
    activation(np, values)
    return values


def _demands(member: Mlp, channels: np.ndarray, scales: np.ndarray) -> list[_Demand]:
    if member.activation is relu:
        return []
    matrices = member.matrices
    _, seen, slopes = mlp.forward(np, matrices, channels, member.activation)
    # One random sign per row and output gives every unit's summed squared effect in one pass.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(channels), len(scales)))
    behind = mlp.backward(np, matrices, slopes, signs * scales)[2:]
    layers = zip(seen, matrices, behind, matrices[1:], strict=False)
    return [
        _demand(member.activation, h @ W[:, :-1], (gradient @ V[:-1].T) ** 2)
        for h, W, gradient, V in layers
    ]


def _demand(activation: Activation, z: np.ndarray, effects: np.ndarray) -> _Demand:
    rows, units = z.shape
    seen = np.maximum(np.ptp(z, axis=0), 1e-6)
    low, span = z.min(axis=0) - MARGIN * seen, (1 + 2 * MARGIN) * seen
    bins = ((z - low) / span * BINS).astype(int) + BINS * np.arange(units)
    weights = np.bincount(bins.ravel(), effects.ravel() / rows, units * BINS).reshape(units, BINS)
    weights = uniform_filter1d(weights, BINS // 16, axis=1).clip(0)
    weights += TAIL_WEIGHT * weights.mean(axis=1, keepdims=True) + 1e-100
    width = span[:, None] / BINS
    edges = low[:, None] + width * (np.arange(BINS + 2) - 0.5)
    bending = np.diff(_values(activation, edges), 2, axis=1)  # f'' times the squared width
    return _Demand(activation, low, span, weights, (weights * bending**2) ** 0.2)


def _compiled(member: Mlp, demands: Sequence[_Demand], effort: float) -> Member:
    layers = list(mlp.to_layers(member.matrices))
    for depth, demand in enumerate(demands):
        pieces = np.ceil(effort * demand.kinks.sum(axis=1) + 1e-9).astype(int)
        cells = int(np.clip(2 ** np.ceil(np.log2(4 * pieces.max())), 64, 2048))
        fits = [_polyline(demand, unit, count, cells) for unit, count in enumerate(pieces)]
        starts, bends = map(np.array, zip(*fits, strict=True))
        layer, following, scale = layers[depth], layers[depth + 1], cells / demand.span
        layers[depth] = Layer(
            layer.weights * scale, (layer.bias - demand.low) * scale, PolylineUnits(bends)
        )
        layers[depth + 1] = replace(following, bias=following.bias + starts @ following.weights)
    return Member(tuple(layers), member.lookup)


def _polyline(demand: _Demand, unit: int, pieces: int, cells: int) -> tuple[float, np.ndarray]:
    """The weighted least-squares polyline: its value at cell 0, and its bend at each cell."""
    reached = np.append(0, np.cumsum(demand.kinks[unit] + 1e-30))
    wanted = np.linspace(0, reached[-1], pieces + 1)[1:-1]
    kinks = np.rint(np.interp(wanted, reached, np.linspace(0, cells, BINS + 1)))
    knots = np.unique(np.concatenate([[0, cells], kinks]).astype(int))
    points = (np.arange(4 * cells) + 0.5) / 4
    values = _values(demand.activation, demand.low[unit] + demand.span[unit] * points / cells)
    weights = demand.weights[unit].repeat(4 * cells // BINS) / demand.weights[unit].max()
    place = np.interp(points, knots, np.arange(len(knots)))
    piece = place.astype(int)
    up = place - piece

    def summed(terms: np.ndarray, shift: int) -> np.ndarray:
        return np.bincount(piece + shift, weights * terms, len(knots))

    bands = [summed(up * (1 - up), 1), summed((1 - up) ** 2, 0) + summed(up**2, 1)]
    at_knots = solveh_banded(bands, summed((1 - up) * values, 0) + summed(up * values, 1))
    bends = np.zeros(cells)
    bends[knots[:-1]] = np.diff(np.diff(at_knots) / np.diff(knots), prepend=0)
    return at_knots[0], bends
