"""Many points condensed into a few thousand, so that the search does not depend on their number.

A block of neighbours is replaced by two weighted points with the same least-squares terms. That
changes nothing for a polyline with no knot inside the block, so blocks are split around the knots.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from relufit.curves.problem.points import Points

WHOLE_BELOW = 4000  # points that are searched as they are
BLOCKS = 768
BLOCKS_PER_PIECE = 12
CHUNK = 2**15  # points summed at once, so that the work stays in the cache
NEAR_KNOT = np.array([0, 1, 2, 3, 4, 6, *2 ** np.arange(3, 40)])


@dataclass(frozen=True, eq=False)
class Blocks:
    """Block i is data[cuts[i]:cuts[i + 1]]. Its row holds two x, two y, two w and its own SSE."""

    data: Points
    cuts: np.ndarray
    rows: np.ndarray

    @property
    def points(self) -> Points:
        if len(self.cuts) > len(self.data):
            return self.data
        pairs = Points(*(self.rows[:, column : column + 2].ravel() for column in (0, 2, 4)))
        return pairs[pairs.w > 0].merged()

    def split(self, at: np.ndarray) -> "Blocks":
        """With more cuts; this very object if there is no new one."""
        cuts = np.union1d(self.cuts, np.clip(at, 0, len(self.data)))
        if len(cuts) == len(self.cuts):
            return self
        parent = np.searchsorted(self.cuts, cuts[:-1], side="right") - 1
        rows, sizes = self.rows[parent], np.diff(cuts)
        new = sizes != np.diff(self.cuts)[parent]
        new_cuts = np.r_[0, np.cumsum(sizes[new])]
        index = np.arange(new_cuts[-1]) + np.repeat(cuts[:-1][new] - new_cuts[:-1], sizes[new])
        rows[new] = _rows(self.data[index], new_cuts)
        return Blocks(self.data, cuts, rows)

    def around(self, knots: np.ndarray) -> "Blocks":
        """With single points beside each knot, and blocks that grow away from it."""
        if len(self.cuts) > len(self.data):
            return self
        reach = NEAR_KNOT[np.diff(self.cuts).max() > NEAR_KNOT]
        ranks = np.searchsorted(self.data.x, knots)
        alone = np.isin(np.clip(ranks[:, None] + [-1, 0, 1], 0, len(self.data)), self.cuts)
        return self.split(ranks[~alone.all(axis=1), None] + np.r_[-reach, reach])


def condense(data: Points, pieces: int) -> Blocks:
    """Blocks of distinct points, fine enough to search for this many pieces."""
    n, count = len(data), max(BLOCKS, BLOCKS_PER_PIECE * pieces)
    if n < max(WHOLE_BELOW, 3 * count):
        zeros = np.zeros(n)
        rows = np.column_stack([data.x, data.x, data.y, data.y, data.w, zeros, zeros])
        return Blocks(data, np.arange(n + 1), rows)
    by_rank = np.linspace(0, n, count + 1).astype(int)
    across_gaps = np.searchsorted(data.x, np.linspace(data.x[0], data.x[-1], count // 4))
    cuts = np.unique(np.r_[by_rank, across_gaps, 1, n - 1])
    blocks = Blocks(data, cuts, _rows(data, cuts))
    while True:  # a jump or a spike would hide inside its block, so open the worst blocks
        hidden, sizes = blocks.rows[:, -1], np.diff(blocks.cuts)
        worst = np.argsort(hidden)[-max(16, pieces) :]
        worst = worst[hidden[worst] > 1.5 * np.median(blocks.rows[: len(cuts), -1])]
        parts = blocks.cuts[worst, None] + sizes[worst, None] * np.arange(1, 8) // 8
        if not worst.size or len(blocks.cuts) > 1.7 * count:
            return blocks
        finer = blocks.split(parts)
        if finer is blocks:
            return blocks
        blocks = finer


def _rows(data: Points, cuts: np.ndarray) -> np.ndarray:
    groups = np.unique(np.r_[np.searchsorted(cuts, np.arange(0, cuts[-1], CHUNK)), len(cuts) - 1])
    low, high, level = data.x[cuts[:-1]], data.x[cuts[1:] - 1], data.y[cuts[:-1]]
    span = data.x[-1] - data.x[0] or 1.0
    sums = np.empty((6, len(low)))
    for first, last in pairwise(groups):
        part, sizes = data[cuts[first] : cuts[last]], np.diff(cuts[first : last + 1])
        dx = part.x - low[first:last].repeat(sizes)
        dx /= span
        dy = part.y - level[first:last].repeat(sizes)
        wx, wy = part.w * dx, part.w * dy
        for row, terms in zip(sums, (part.w, wx, wy, wx * dx, wx * dy, wy * dy), strict=True):
            row[first:last] = np.add.reduceat(terms, cuts[first:last] - cuts[first])

    w = sums[0]
    x, y, xx, xy, yy = sums[1:] / w
    variance, covariance = xx - x * x, xy - x * y
    left, right = x, (high - low) / span - x
    spread = (variance > 0) & (right > 0) & (left > 0)
    slope = np.divide(covariance, variance, out=np.zeros(len(w)), where=spread)
    # Both points lie towards the block's ends, as far out as gives its variance.
    reach = np.sqrt(np.divide(variance, left * right, out=np.zeros(len(w)), where=spread))
    steps = np.minimum(reach, 1) * np.array([-left, right])
    share = np.divide(left, left + right, out=np.zeros(len(w)), where=spread)
    own_sse = w * (yy - y * y - slope * covariance) * (np.diff(cuts) > 2)
    at = np.clip(low + span * (x + steps), low, high)
    return np.vstack([at, level + y + slope * steps, w * (1 - share), w * share, own_sse]).T
