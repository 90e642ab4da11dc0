"""Uneven cells for a function of one variable that bends sharply somewhere, as sqrt does at 0.

The range is cut into *patches*, each of equal cells. On a cell of length h, linear interpolation
misses by at most h^2 max|f''| / 8, and by no more than f varies there.
"""

import math
from dataclasses import dataclass

import numpy as np

from relufit.construction.circuits.signals import ROUNDOFF
from relufit.formula.intervals import Interval
from relufit.formula.taylor import derivatives
from relufit.formula.tree import Tree

PATCH_PRICE = 24  # in cells: a patch costs about as many weights as these
MAX_PIECES = 20_000
MAX_HALVINGS = 400
_FIRST_PIECES = 16
_PROBES = np.array([[0.11], [0.37], [0.62], [0.9]])


@dataclass(frozen=True)
class Patches:
    """Patch j runs from edges[j] to edges[j + 1], in counts[j] cells."""

    edges: np.ndarray
    counts: np.ndarray

    @property
    def cell_lengths(self) -> np.ndarray:
        return np.repeat(np.diff(self.edges) / self.counts, self.counts.astype(int))

    def knots(self) -> Interval:
        """Intervals around the true knots, which float64 may not hold."""
        parts = []
        for low, high, count in zip(self.edges, self.edges[1:], self.counts, strict=False):
            at = np.linspace(low, high, int(count) + 1)[:-1]
            slip = 2 * ROUNDOFF * (abs(at) + 2 * (at - low)) * (at > low)
            parts.append([np.maximum(at - slip, low), np.minimum(at + slip, high)])
        knots = np.hstack([*parts, [self.edges[-1:]] * 2])
        knots[1, 0] += 1e-300  # an end at 0 stands for the limit from inside, as in exp(-1/x)
        knots[0, -1] -= 1e-300
        return Interval(*knots)


class TooSteepError(ValueError):
    """No cell that float64 can hold is short enough near `place`."""

    def __init__(self, place: float) -> None:
        self.place = place


def grade(tree: Tree, variable: str, over: Interval, error: float) -> Patches:
    """Patches on which linear interpolation provably stays within `error`."""
    edges = np.unique(np.linspace(over.low, over.high, _FIRST_PIECES + 1))
    low, high = edges[:-1], edges[1:]
    pieces: list[list[float]] = []
    for halvings in range(MAX_HALVINGS + 1):
        probes = low + _PROBES * (high - low)
        at = Interval(np.vstack([low, probes]), np.vstack([high, probes]))
        value, _, bend = derivatives(tree, variable, at, 2)
        with np.errstate(all="ignore"):
            densities = np.sqrt(bend.magnitude[0] / (8 * error)) * (1 + 1e-9)
            needed = np.where(value.width[0] <= error, 1.0, (high - low) * densities)
            ideal = (high - low) * np.sqrt(abs(bend).low[1:] / (8 * error)).mean(axis=0)
        middle = low / 2 + high / 2
        stuck = (middle <= low) | (middle >= high)
        stuck |= halvings == MAX_HALVINGS or len(low) + len(pieces) > MAX_PIECES
        if (hopeless := stuck & np.isinf(needed)).any():
            raise TooSteepError(float(middle[hopeless][0]))
        done = stuck | np.isfinite(needed) & (needed <= 1.5 * ideal + PATCH_PRICE / 2)
        pieces += np.column_stack([low, high, densities, needed])[done].tolist()
        if done.all():
            break
        low, middle, high = low[~done], middle[~done], high[~done]
        low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
    return _merged(sorted(pieces))


def _merged(pieces: list[list[float]]) -> Patches:
    """Join neighbours while that costs fewer cells than a patch does."""
    patches = pieces[:1]
    for piece in pieces[1:]:
        (start, _, density, count), (_, end, next_density, next_count) = patches[-1], piece
        density = max(density, next_density)
        if (end - start) * density <= count + next_count + PATCH_PRICE:
            patches[-1] = [start, end, density, (end - start) * density]
        else:
            patches.append(piece)
    edges = [patches[0][0], *(end for _, end, _, _ in patches)]
    counts = [max(math.ceil(count), 2) for *_, count in patches]
    return Patches(np.array(edges), np.array(counts, float))
