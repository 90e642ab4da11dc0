"""From a table's columns to the coordinates in which a kernel measures distance.

A number is scaled to u in [0, 1]. A text column becomes one 0/1 feature per level, and a column
with gaps gains a 0/1 feature that marks them. A number's coordinate is then a monotone polyline,

    z(u) = integral of exp(sum_k c_k b_k(t)) dt from 0 to u,

so that c = 0 leaves it as it is. The b_k are smooth, and sized so that c is standard normal.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

PIECES = 256
TERMS = 4
_MIDDLES = (np.arange(PIECES) + 0.5) / PIECES
_BASIS = np.polynomial.legendre.legvander(2 * _MIDDLES - 1, TERMS)[:, 1:]
_BASIS *= 0.6 / np.arange(1, TERMS + 1) ** 1.5


@dataclass(frozen=True, eq=False)
class Space:
    """`levels` (columns,) is 0 for a number. `gappy` lists the numbers that have gaps."""

    low: np.ndarray
    span: np.ndarray
    levels: np.ndarray
    gappy: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, levels: np.ndarray, box: np.ndarray | None) -> "Space":
        low, high = (np.fmin.reduce(X), np.fmax.reduce(X)) if box is None else box.T
        gappy = np.flatnonzero(np.isnan(X).any(axis=0) & (levels == 0))
        return cls(np.nan_to_num(low), np.where(high > low, high - low, 1.0), levels, gappy)

    @property
    def numbers(self) -> np.ndarray:
        return np.flatnonzero(self.levels == 0)

    @property
    def owners(self) -> np.ndarray:
        """(features,) which scale each feature has: the levels of a column share theirs."""
        sizes = np.r_[np.ones(len(self.numbers) + len(self.gappy), int), self.levels]
        return np.repeat(np.arange(np.count_nonzero(sizes)), sizes[sizes > 0])

    def features(self, X: np.ndarray) -> np.ndarray:
        """(features, rows): the numbers, then the marks of their gaps, then the levels."""
        unit = np.nan_to_num(((X - self.low) / self.span).T[self.numbers], nan=0.5)
        levels = [
            X[:, j] == np.arange(self.levels[j])[:, None] for j in np.flatnonzero(self.levels)
        ]
        return np.vstack([unit, np.isnan(X.T[self.gappy]), *levels])


class Warps:
    """The polylines at fixed points `unit` (numbers, rows), which go on straight outside [0, 1]."""

    def __init__(self, unit: np.ndarray) -> None:
        piece = np.clip(unit * PIECES, 0, PIECES - 1).astype(np.intp)
        self.unit = unit
        self.along = unit * PIECES - piece
        self.piece = piece + PIECES * np.arange(len(unit))[:, None]

    def __call__(self, terms: np.ndarray) -> np.ndarray:
        """(numbers, rows) from c (numbers, TERMS)."""
        rises = np.exp(terms @ _BASIS.T) / PIECES
        return rises.cumsum(axis=1).take(self.piece) + (self.along - 1) * rises.take(self.piece)

    @cached_property
    def free(self) -> np.ndarray:
        """(numbers, TERMS): each term needs two more values, since a grid cannot support many."""
        distinct = np.count_nonzero(np.diff(np.sort(self.unit)), axis=1) + 1
        return 2 * np.arange(TERMS) + 5 <= distinct[:, None]

    def pull_back(self, terms: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The gradient in c, from that in the polylines' values."""
        whole, part = (
            np.bincount(self.piece.ravel(), g.ravel(), len(terms) * PIECES).reshape(-1, PIECES)
            for g in (gradient, gradient * self.along)
        )
        later = whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1)
        return ((later + part) * np.exp(terms @ _BASIS.T) / PIECES) @ _BASIS
