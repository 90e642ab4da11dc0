"""Branch and bound on the inputs: halve boxes, and discard those that cannot hold a better point.

This is quick where the inputs are few, whatever the network's size, and leaves the solver a small
box in which most units never switch.
"""

import time

import numpy as np

from relufit.deploy.optimization.linear_bounds import Encloser
from relufit.deploy.optimization.problem import Problem

MAX_VALUES = 2**23  # coordinates of open boxes: 64 MB for each end
HUGE = 1e300  # stands in for infinity, where that would give NaN


class Frontier:
    """The boxes that may still hold a point below the cutoff, each with a lower bound."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        mix = np.column_stack([problem.objective, problem.rules.on_outputs])
        self.enclosed = mix.any(axis=0)
        self.scales = np.append(problem.scale, problem.rule_scales)
        scales = self.scales[self.enclosed]
        self.enclose = Encloser(problem.network, problem.domain, mix[:, self.enclosed], scales)
        self.visited = 0
        low, high = problem.domain.low[None], problem.domain.high[None]
        self.low, self.high, self.bounds, self.cuts = self._examine(low, high, np.array([-np.inf]))

    @property
    def bound(self) -> float:
        return float(self.bounds.min(initial=self.problem.cutoff))

    @property
    def can_split(self) -> bool:
        return bool((self.bounds < self.problem.cutoff).any()) and self.low.size < MAX_VALUES

    def hull(self) -> tuple[np.ndarray, np.ndarray]:
        return self.low.min(axis=0), self.high.max(axis=0)

    def kinks(self, low: np.ndarray, high: np.ndarray) -> int:
        """At most how many units switch inside one box."""
        return int(self.enclose(low[None], high[None], tune=False).kinks[0])

    def split(self, deadline: float) -> None:
        """Halve the boxes with the lowest bounds."""
        size = max(self.enclose.batch // 2, 1)
        order = np.argsort(self.bounds)[: np.count_nonzero(self.bounds < self.problem.cutoff)]
        parts, done = [], 0
        while done < len(order) / 4 and (not done or time.monotonic() < deadline):
            chosen = order[done : (done := done + size)]
            parts.append(self._examine(*self._halves(chosen), np.tile(self.bounds[chosen], 2)))
        rest = order[done:]
        parts.append((self.low[rest], self.high[rest], self.bounds[rest], self.cuts[rest]))
        self.low, self.high, self.bounds, self.cuts = map(np.concatenate, zip(*parts, strict=True))

    def _halves(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high, cuts = self.low[chosen], self.high[chosen], self.cuts[chosen]
        at = np.arange(len(chosen)), cuts
        middle = np.minimum((low[at] + high[at]) / 2, np.nextafter(high[at], low[at]))
        upper_low, lower_high = low.copy(), high.copy()
        lower_high[at], upper_low[at] = middle, np.nextafter(middle, high[at])
        return self.problem.domain.inward(
            np.vstack([low, upper_low]), np.vstack([lower_high, high])
        )

    def _examine(
        self, low: np.ndarray, high: np.ndarray, inherited: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What is left of some boxes, with their bounds and the column to cut each along."""
        problem, middle, radius = self.problem, (low + high) / 2, (high - low) / 2
        self.visited += len(low)
        enclosure = self.enclose(low, high)

        # The objective, then each rule's breach, is at least floors + t . slopes for t in [-1, 1].
        floors = np.pad(middle @ problem.rules.on_points - problem.limits, ((0, 0), (1, 0)))
        slopes = np.pad(radius[:, :, None] * problem.rules.on_points, ((0, 0), (0, 0), (1, 0)))
        floors[:, self.enclosed] += np.maximum(enclosure.floors.T, -HUGE)
        slopes[:, :, self.enclosed] += enclosure.slopes.transpose(1, 2, 0)
        _price_in_rules(floors, slopes)
        lowest = floors - abs(slopes).sum(axis=1)
        linear = np.where(lowest[:, 0] > -HUGE, lowest[:, 0], -np.inf)
        bounds = np.maximum(np.maximum(linear, enclosure.least[0]), inherited)

        best = np.argsort(bounds)[: len(low) // 8 + 2]
        corners = middle[best] - np.sign(slopes[best, :, 0]) * radius[best]
        problem.offer(problem.repair(np.vstack([corners, middle[best]])))

        lowest[:, 0] -= min(problem.cutoff, HUGE)
        low, high = problem.domain.inward(*_shrink(low, high, -lowest, slopes))
        alive = (bounds < problem.cutoff) & (lowest <= 0).all(axis=1) & (low <= high).all(axis=1)
        single = alive & (low == high).all(axis=1)
        problem.offer(low[single])
        alive &= ~single

        # Where the network is straight, what is left to settle is between the objective and rules.
        blame = enclosure.blame + 1e-3 * abs(slopes) @ (1 / self.scales) + 1e-200
        cuts = np.argmax(blame * ((high - low) / np.where(radius > 0, radius, 1)), axis=1)
        return low[alive], high[alive], bounds[alive], problem.domain.leaders[cuts[alive]]


def _price_in_rules(floors: np.ndarray, slopes: np.ndarray) -> None:
    """Add to the objective the multiple of each rule that lifts its bound most (weak duality)."""
    boxes = np.arange(len(floors))
    for k in range(1, floors.shape[1]):
        own, rule = slopes[:, :, 0], slopes[:, :, k]
        with np.errstate(all="ignore"):
            turns = np.where(own * rule < 0, -own / rule, 0)  # prices at which a slope changes sign
        order = np.argsort(turns, axis=1)
        falls = np.take_along_axis(2 * abs(rule) * (turns > 0), order, axis=1)
        rate = floors[:, k] - abs(rule).sum(axis=1) + falls.sum(axis=1)
        peak = (falls.cumsum(axis=1) >= rate[:, None]).argmax(axis=1)
        price = np.where(rate > 0, np.minimum(turns[boxes, order[boxes, peak]], 1e100), 0)
        floors[:, 0] += price * floors[:, k]
        own += price[:, None] * rule


def _shrink(
    low: np.ndarray, high: np.ndarray, room: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Cut off each side on which one coordinate alone would use up a linear bound's `room`."""
    with np.errstate(all="ignore"):
        shares = np.clip(room[:, None] / (2 * abs(slopes)), 0, 1)
    rising = np.where(slopes > 0, shares, 1).min(axis=2)
    falling = np.where(slopes < 0, shares, 1).min(axis=2)
    width = (high - low) * (1 + 1e-9)
    return np.fmax(low, high - falling * width), np.fmin(high, low + rising * width)
