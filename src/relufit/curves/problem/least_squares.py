"""One least-squares problem in working units, and its best values for any given knots.

With knots t and values v there, piece k costs a quadratic in v[k] and v[k + 1] alone. So the normal
equations of the sum are tridiagonal, and many sets of knots, laid end to end, are one banded solve.
Knots have the shape (sets, pieces + 1), and whatever belongs to a piece (sets, pieces).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from relufit.curves.problem.constraints import Limits, Rules
from relufit.curves.problem.least_distance import obey
from relufit.curves.problem.moments import RIDGE, Moments, Terms
from relufit.curves.problem.points import Points

RESOLUTION = 1e-13  # of the sum of w y^2: costs closer than this are equal
CONSTRAINED_FLOOR = 1e-11  # the constrained step needs a better conditioned cost


class Solutions(NamedTuple):
    """Sets of knots with their best values and costs. Knots that break a rule cost infinity."""

    knots: np.ndarray
    values: np.ndarray
    costs: np.ndarray

    def pick(self, index: np.ndarray | slice) -> "Solutions":
        return Solutions(self.knots[index], self.values[index], self.costs[index])


class Problem:
    """Distinct points with their best line taken out and scaled, which keeps small errors visible.

    `counted` is every x of the data, repeats included, for `rules.min_points`.
    """

    def __init__(self, points: Points, rules: Rules, counted: np.ndarray) -> None:
        self.rules, self.counted, self.x = rules, counted, points.x
        w, span = points.w / points.w.sum(), points.x[-1] - points.x[0]
        self._centre = points.x[0] + w @ (points.x - points.x[0])
        self._level = points.y[0] + w @ (points.y - points.y[0])
        u = (points.x - self._centre) / span
        self._trend = (w * u) @ (points.y - self._level) / (w @ u**2) / span
        y = points.y - self._line(points.x)
        self._scale = np.abs(y).max() or 1.0
        self.points = Points(points.x, y / self._scale, w)
        self.moments = Moments(self.points, CONSTRAINED_FLOOR if rules.bind_slopes else RIDGE)
        self.total = float(w @ self.points.y**2)
        self.resolution = RESOLUTION * self.total
        self.sse_per_cost = float(points.w.sum() * self._scale**2)

    def _line(self, x: np.ndarray) -> np.ndarray:
        return self._level + self._trend * (x - self._centre)

    def raw_values(self, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self._line(knots) + self._scale * values

    def working_slopes(self, slopes: np.ndarray) -> np.ndarray:
        return (slopes - self._trend) / self._scale

    def allows(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether a piece may run from a to b."""
        allowed, fixed = a < b, self.rules.fixed
        if fixed.size:
            allowed &= fixed.searchsorted(a, "right") >= fixed.searchsorted(b)
        if self.rules.min_points:
            inside = self.counted.searchsorted(b, "right") - self.counted.searchsorted(a)
            allowed &= inside >= self.rules.min_points
        return allowed

    def kink_ranges(self, kinks: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest place that each of these kinks may move to."""
        low, high = limits.kinks.T
        if not self.rules.fixed.size:
            return low, high
        fixed = np.isin(kinks, self.rules.fixed)
        return np.where(fixed, kinks, low), np.where(fixed, kinks, high)

    def terms(self, knots: np.ndarray, ranks: np.ndarray) -> Terms:
        return self.moments.terms(knots[:, :-1], knots[:, 1:], ranks[:, :-1], ranks[:, 1:])

    def solve(self, knots: np.ndarray, limits: Limits) -> Solutions:
        kinks = knots[:, 1:-1]
        low, high = self.kink_ranges(kinks, limits)
        allowed = self.allows(knots[:, :-1], knots[:, 1:])
        for step in limits.steps:
            allowed[:, step] = True
        valid = allowed.all(axis=1)
        valid &= ((low <= kinks) & (kinks <= high)).all(axis=1)
        values, costs = np.zeros(knots.shape), np.full(len(knots), np.inf)
        if valid.any():
            values[valid], costs[valid] = self.values_at(knots[valid], limits)
        return Solutions(knots, values, costs)

    def values_at(self, knots: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
        """The best values and their costs, whether or not the knots themselves are allowed."""
        terms = self.terms(knots, self.moments.ranks(knots))
        a, b = self.end_values(knots, terms, np.zeros_like(knots[:, 1:-1], bool), limits)
        values = np.hstack([a, b[:, -1:]])
        if self.rules.bind_slopes:
            values = self._made_feasible(knots, values, limits)
        return values, self.total + terms.cost(values[:, :-1], values[:, 1:]).sum(axis=1)

    def _made_feasible(self, knots: np.ndarray, values: np.ndarray, limits: Limits) -> np.ndarray:
        """Or a search would favour knots so close that a broken rule hides in their rounding."""
        widths, curvature = np.diff(knots), self.rules.curvature
        slopes = allowed = np.diff(values) / widths
        if curvature:
            allowed = curvature * np.maximum.accumulate(curvature * slopes, axis=1)
        allowed = np.clip(allowed, *self.working_slopes(limits.slopes).T)
        values[:, 1:] += np.cumsum((allowed - slopes) * widths, axis=1)
        return values

    def end_values(
        self, knots: np.ndarray, terms: Terms, loose: np.ndarray, limits: Limits
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every piece's best values at its two ends. Pieces need not meet at `loose` kinks."""
        unknowns = np.full(terms.aa.shape, 2)
        unknowns[:, 1:] = 1 + loose
        right = unknowns.cumsum() - 1
        left, size = right - 1, right[-1] + 1
        band, target = np.zeros((2, size), order="F"), np.zeros(size)
        band[0, left], band[1, left], target[left] = (terms[k].ravel() for k in (0, 1, 3))
        band[0, right] += terms.bb.ravel()
        target[right] += terms.by.ravel()
        diagonal, below, values, _ = lapack.dptsv(band[0], band[1, :-1], target)
        left = left.reshape(unknowns.shape)
        if self.rules.bind_slopes:
            band[0] = np.sqrt(diagonal)
            band[1, :-1] = below * band[0, :-1]
            bounds = self.working_slopes(limits.slopes)
            obey(values, band, left, np.diff(knots), bounds, self.rules.curvature)
        return values[left], values[left + 1]
