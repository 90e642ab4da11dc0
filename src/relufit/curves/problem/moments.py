"""The least-squares terms of any piece in O(1).

Differences of running sums lose every digit on clustered x. A disjoint sparse table does not: any
range of points is the sum of two stored parts, both measured from a point inside that range.
"""

from typing import NamedTuple

import numpy as np

from relufit.curves.problem.points import Points

RIDGE = 1e-14  # keeps a piece with too few points solvable


class Terms(NamedTuple):
    """A piece with the end values a and b costs, up to the constant sum of w y^2,

    aa a^2 + 2 ab a b + bb b^2 - 2 ay a - 2 by b.
    """

    aa: np.ndarray
    ab: np.ndarray
    bb: np.ndarray
    ay: np.ndarray
    by: np.ndarray

    def cost(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a * (self.aa * a + 2 * (self.ab * b - self.ay)) + b * (self.bb * b - 2 * self.by)

    def drawn_to(self, rise: np.ndarray, strength: np.ndarray) -> "Terms":
        """With strength * (b - a - rise)^2 added."""
        pull = strength * rise
        aa, ab, bb, ay, by = self
        return Terms(aa + strength, ab - strength, bb + strength, ay - pull, by + pull)


class Moments:
    """Sums of w, w x, w x^2, w y and w x y over ranges of distinct points.

    `floor`, a share of a point's weight, draws the two ends of an empty piece together.
    """

    def __init__(self, points: Points, floor: float) -> None:
        self.x = points.x
        self._span = points.x[-1] - points.x[0]
        self._floor = floor * float(np.median(points.w))
        levels = len(points).bit_length()
        size, spare = 2**levels, 2**levels - len(points)
        x = np.r_[points.x, np.full(spare, points.x[-1])]
        w, wy = np.r_[points.w, np.zeros(spare)], np.r_[points.w * points.y, np.zeros(spare)]
        sums, pivots = np.zeros((5, levels + 1, size)), np.zeros((levels + 1, size))
        pivots[0], parts = x, np.empty((5, size))
        parts[0], parts[3] = w, wy
        for level in range(1, levels + 1):
            half = 2 ** (level - 1)
            pivots[level] = x[half - 1 :: 2 * half].repeat(2 * half)
            dx = (x - pivots[level]) / self._span
            parts[1], parts[4] = w * dx, wy * dx
            parts[2] = parts[1] * dx
            halves, out = parts.reshape(5, -1, 2, half), sums[:, level].reshape(5, -1, 2, half)
            np.cumsum(halves[:, :, 0, ::-1], axis=-1, out=out[:, :, 0, ::-1])
            np.cumsum(halves[:, :, 1, :-1], axis=-1, out=out[:, :, 1, 1:])
        self._sums, self._pivots = sums.reshape(5, -1), pivots.ravel()
        self._level_start = np.frexp(np.arange(size))[1].astype(np.intp) * size

    def ranks(self, knots: np.ndarray) -> np.ndarray:
        """How many points lie before each knot. The last point lies before the last knot."""
        return self.x.searchsorted(knots) + (knots == self.x[-1])

    def _between(self, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start = self._level_start.take(first ^ stop)
        left = start + first
        sums = self._sums.take(left, axis=1)
        sums += self._sums.take(start + stop, axis=1)
        return sums, self._pivots.take(left)

    def terms(self, a: np.ndarray, b: np.ndarray, first: np.ndarray, stop: np.ndarray) -> Terms:
        """For pieces from the knots a to b, over the points from first up to stop."""
        (n, sx, sxx, sy, sxy), pivot = self._between(first, stop)
        width = np.where(b > a, b - a, self._span)
        # The pivot's share of the way, taken from each end so that neither is a small difference.
        past, short, scale = (pivot - a) / width, (b - pivot) / width, self._span / width
        sx *= scale
        sxy *= scale
        sxx *= scale
        sxx *= scale
        from_a, to_b = n * past + sx, n * short - sx
        aa = (short * (to_b - sx) + sxx) * (1 + RIDGE) + self._floor
        bb = (past * (from_a + sx) + sxx) * (1 + RIDGE) + self._floor
        ab = past * to_b + short * sx - sxx - self._floor * (1 - 1e-3)
        return Terms(aa, ab, bb, short * sy - sxy, past * sy + sxy)

    def line_gain(self, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """What its own best line takes off the sum of w y^2 of each range, none of them empty."""
        (n, sx, sxx, sy, sxy), _ = self._between(first, stop)
        spread = sxx * (1 + RIDGE) - sx * sx / n + np.finfo(float).tiny
        return sy * sy / n + (sxy - sx * sy / n) ** 2 / spread
