"""The best knots of a small problem without rules, by branching on one kink after another.

At the optimum each kink lies on a point, or in a gap where its two pieces cross when they are
fitted apart (Hudson, 1966). So there are finitely many candidates, and a *path* is the beginning of
one. Its cost is a parabola in the value at its last point, held as a least cost, a mean and a
variance. Joining a piece to it is then the update of a Kalman filter, which also tracks whether the
pieces beside the path's last gap still cross there.

Pieces that need not meet cost less, which bounds the rest of any path from below. A first pass
keeps only a beam of the paths that promise most. Its answer is proved if no dropped path has a
lower bound. If few have, or many fits are nearly as good, wider beams follow, from either end.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from relufit.curves.problem.least_squares import Problem
from relufit.curves.problem.points import Points

MOST_POINTS = 256
BEAM, WIDE_BEAM = 24, 128  # paths
CLEAR_GAIN = 24  # noise variances, by which a piece that the data really have lowers the SSE
FREE = 1e60  # the variance of a value that nothing holds


class Lines(NamedTuple):
    """The best line through a run of points: its values at both ends, and at the points beside.

    `cost` leaves out the sum of w y^2. Each covariance is with the value at the last point.
    """

    cost: Any
    before: Any
    first: Any
    before_variance: Any
    last: Any
    after: Any
    last_variance: Any
    before_covariance: Any


class Paths(NamedTuple):
    """`apart` (2, paths) is how far the pieces beside the last gap differ at its two ends.

    `covariance` is that of `apart` with `value`. `next_value` is the last piece's, one point on.
    """

    stop: np.ndarray
    cost: np.ndarray
    value: np.ndarray
    variance: np.ndarray
    next_value: np.ndarray
    apart: np.ndarray
    covariance: np.ndarray
    parent: np.ndarray
    in_gap: np.ndarray


class Tree:
    """Searches for any number of pieces on one set of distinct points, which share their tables."""

    def __init__(self, points: Points, resolution: float) -> None:
        self.points, self.x, self.resolution = points, points.x, resolution
        self.total = float(points.w @ points.y**2)
        self.span = self.x[-1] - self.x[0]
        self.gaps = np.diff(self.x, prepend=self.x[0], append=self.x[-1]) / self.span
        self.table = _all_lines(points, self.gaps)
        # By the number of pieces left and the first point left: a bound on the cost, and a guess.
        rest = Lines(*self.table[:, :, -1])
        self.bounds = [np.append(rest.cost, np.inf)]
        self.guesses = [np.array([rest.cost, rest.before, rest.first, rest.before_variance])]

    @cached_property
    def _mirrored(self) -> "Tree":
        return Tree(replace(self.points[::-1], x=-self.x[::-1]), self.resolution)

    def best_knots(self, pieces: int, thorough: bool = True) -> tuple[np.ndarray | None, bool]:
        """The knots, and whether they are proved to be the best."""
        fewer, n = self.rough_cost(pieces - 1), len(self.x)
        knots, cost, doubts = self._descend(pieces, BEAM, np.inf)
        if doubts and thorough:
            # A piece that only chases noise could go almost anywhere, and the guesses are poor.
            close = pieces > 8 or n * (fewer - cost) < CLEAR_GAIN * (cost + self.total)
            if close or doubts < WIDE_BEAM:
                better, cost, doubts = self._descend(pieces, WIDE_BEAM, cost)
                knots = knots if better is None else better
            if close and doubts:
                better, cost, doubts = self._mirrored._descend(pieces, WIDE_BEAM, cost)
                knots = knots if better is None else -better[::-1]
        return knots, not doubts

    def lower_bound(self, pieces: int) -> float:
        """The least cost with this many pieces that need not meet."""
        while len(self.bounds) < pieces:
            costs = Lines(*self.table).cost + self.bounds[-1][1:]
            self.bounds.append(np.append(costs.min(axis=1), np.inf))
        return float(self.bounds[pieces - 1][0])

    def rough_cost(self, pieces: int) -> float:
        """About the least cost with this many pieces, from a sweep that starts at the far end."""
        lines, rows = Lines(*self.table[:, :, :-1]), np.arange(len(self.x))
        before = np.maximum(rows - 1, 0)
        while len(self.guesses) < pieces:
            ahead, value, next_value, spread = self.guesses[-1][:, 1:]
            miss = _nearest_zero(lines.last - value, lines.after - next_value)
            cost = miss / (lines.last_variance + spread)
            cost *= miss
            cost += lines.cost
            cost += ahead
            # The point before has a say, or a piece could start at any value however far off.
            np.fill_diagonal(cost, np.inf)
            end = np.maximum(cost.argmin(axis=1)[before], np.minimum(rows, len(rows) - 2))
            line, miss = Lines(*self.table[:, rows, end]), miss[rows, end]
            total = line.last_variance + spread[end]
            start = line.before - miss / total * line.before_covariance
            rise = line.last - miss / total * line.last_variance - start
            next_value = start + rise * self.gaps[:-1] / self._width(rows, end)
            spread = np.abs(line.before_variance - line.before_covariance**2 / total)
            least = line.cost + ahead[end] + miss * miss / total
            self.guesses.append(np.array([least, start, next_value, spread]))
        return float(self.guesses[pieces - 1][0, 0])

    def scatter(self) -> float:
        """About the cost of the noise alone, from the lines through each three neighbours."""
        squares = np.convolve(self.points.w * self.points.y**2, np.ones(3), "valid")
        costs = Lines(*self.table).cost.diagonal(2) + squares
        return float(np.median(costs)) / 0.455 * len(self.x)  # the median of a chi-square

    def _width(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """From the point before `first`, as a share of the span, and never quite zero."""
        return (self.x[last] - self.x[np.maximum(first - 1, 0)]) / self.span + 1 / FREE

    def _descend(self, pieces: int, beam: int, beat: float) -> tuple[np.ndarray | None, float, int]:
        """Any knots that beat this cost, their cost, and how many dropped paths might beat that."""
        self.rough_cost(pieces - 1)
        self.lower_bound(pieces - 1)
        one, none, n = np.zeros(1), np.zeros((2, 1)), len(self.x)
        stages, dropped, ceiling = [], [one + np.inf], beat - self.resolution
        paths = Paths(np.zeros(1, int), one, one, one + FREE, one, none, none, one, one)
        paths = self._joined(paths, np.zeros(n - 2, int), np.arange(1, n - 1), gap=False)

        def keep(bound: np.ndarray, guess: np.ndarray, count: int) -> np.ndarray:
            kept = _most_promising(bound, guess, count, ceiling)
            bound[kept] = np.inf
            dropped.append(bound)
            return kept

        for left in range(pieces - 1, 1, -1):
            bound, guess = self._prospects(paths, left)
            kept = keep(bound, _spread_out(guess, paths.stop), beam)
            if not kept.size:
                break
            stages.append(paths := Paths(*(part[..., kept] for part in paths)))
            bound, guess = self._prospects_of_pairs(paths, left - 1)
            for_each_end = guess.reshape(-1, n - 1).argmin(axis=0) * (n - 1) + np.arange(n - 1)
            guess[for_each_end[guess[for_each_end].argsort()[: 2 * beam]]] = -np.inf
            paths = self._joined(paths, *np.divmod(keep(bound, guess, 4 * beam), n - 1))
        knots, count = None, len(paths.cost)
        if count and len(stages) == pieces - 2:
            whole = self._joined(paths, np.arange(count), np.full(count, n - 1))
            costs = np.where(_cross(whole.apart), whole.cost, np.inf)
            if costs.min() <= ceiling:
                knots, beat = self._trace([*stages, paths, whole], costs.argmin()), costs.min()
        return knots, beat, max(int((each < beat - self.resolution).sum()) for each in dropped)

    def _prospects(self, paths: Paths, left: int) -> tuple[np.ndarray, np.ndarray]:
        """A lower bound on each path's final cost, and a guess at it."""
        ahead, value, next_value, spread = self.guesses[left - 1][:, paths.stop]
        miss = _nearest_zero(value - paths.value, next_value - paths.next_value)
        pull = miss / (paths.variance + spread)
        # If the pieces beside the last gap do not cross there, the value must move until they do.
        shift = _nearest_zero(*paths.apart) / (np.abs(paths.covariance).max(axis=0) + 1e-100)
        bound = paths.cost + shift**2 * paths.variance + self.bounds[left - 1][paths.stop]
        crossing = _cross(paths.apart + pull * paths.covariance)
        return bound, np.where(crossing, paths.cost + ahead + pull * miss, np.inf)

    def _prospects_of_pairs(self, paths: Paths, left: int) -> tuple[np.ndarray, np.ndarray]:
        """The same for each path with each next piece, whichever way the two meet."""
        line = Lines(*self.table[:, paths.stop, :-1])
        value, variance = paths.value[:, None], paths.variance[:, None]
        crossing = np.where(_cross(paths.apart), paths.next_value, np.nan)
        miss = _nearest_zero(line.before - value, line.first - crossing[:, None])
        total = line.before_variance + variance
        gain = line.before_covariance / total
        cost = miss * miss / total + line.cost + paths.cost[:, None]
        ahead, wanted, next_wanted, spread = self.guesses[left - 1][:, 1:]
        shift = gain * miss
        guess = _nearest_zero(line.last - shift - wanted, line.after - shift - next_wanted) ** 2
        guess /= line.last_variance - gain * line.before_covariance + spread
        guess += cost + ahead
        return (cost + self.bounds[left - 1][1:-1]).ravel(), guess.ravel()

    def _joined(
        self, paths: Paths, parent: np.ndarray, last: np.ndarray, gap: bool = True
    ) -> Paths:
        """Each parent with a piece up to `last`, joined on its point or also in the `gap` after."""
        in_gap = np.zeros(len(parent), bool)
        if gap:
            may = _cross(paths.apart)[parent] & (last > paths.stop[parent])
            parent, last = np.concatenate([parent, parent[may]]), np.concatenate([last, last[may]])
            in_gap = np.arange(len(parent)) >= len(may)
        first, value = paths.stop[parent], paths.value[parent]
        line = Lines(*self.table[:, first, last])
        share = ~in_gap / (paths.variance[parent] + line.before_variance)
        miss = line.before - value
        pull, gain = share * miss, share * line.before_covariance
        end = line.last - pull * line.before_covariance
        variance = line.last_variance - gain * line.before_covariance
        width = self._width(first, last)
        rise = end - line.before + pull * line.before_variance
        along = self.gaps[first] / width * (line.last_variance - line.before_covariance)
        covariance = paths.covariance[:, parent]
        return Paths(
            last + 1,
            paths.cost[parent] + line.cost + pull * miss,
            end,
            variance,
            end + rise * self.gaps[last + 1] / width,
            np.where(
                in_gap,
                [miss, line.first - paths.next_value[parent]],
                paths.apart[:, parent] + pull * covariance,
            ),
            np.where(
                in_gap, [line.before_covariance, line.before_covariance + along], gain * covariance
            ),
            parent,
            in_gap,
        )

    def _trace(self, stages: list[Paths], index: Any) -> np.ndarray:
        knots, (near, far) = [self.x[-1]], stages[-1].apart[:, index]
        for paths, earlier in zip(stages[:0:-1], stages[-2::-1], strict=True):
            in_gap, index = paths.in_gap[index], paths.parent[index]
            low, high = self.x[earlier.stop[index] - 1 :][:2]
            share = near / (near - far) if in_gap and near * far < 0 else abs(near) > abs(far)
            knots.append(low + (high - low) * share * in_gap)
            if in_gap:
                near, far = earlier.apart[:, index]
        return np.array([self.x[0], *knots[::-1]])


def best_single_kink(problem: Problem) -> np.ndarray:
    """The best knots for two pieces, out of all the candidates."""
    x, limits = problem.x, problem.rules.limits(2)

    def knots_at(kinks: np.ndarray) -> np.ndarray:
        return np.column_stack([np.full(len(kinks), x[0]), kinks, np.full(len(kinks), x[-1])])

    kinks = x[1:-1]
    if len(x) > 3:
        knots = knots_at(x[2:-1])
        terms = problem.terms(knots, problem.moments.ranks(knots))
        a, b = problem.end_values(knots, terms, np.ones((len(knots), 1), bool), limits)
        bends = np.diff((b - a) / np.diff(knots))[:, 0]
        crossings = x[2:-1] + (b[:, 0] - a[:, 1]) / np.where(bends == 0, np.inf, bends)
        kinks = np.concatenate([kinks, crossings[(x[1:-2] < crossings) & (crossings < x[2:-1])]])
    return knots_at(kinks)[problem.values_at(knots_at(kinks), limits)[1].argmin()]


def _all_lines(points: Points, gaps: np.ndarray) -> np.ndarray:
    """Lines as (field, first point, last point). Sums start at each first point, to keep digits."""
    x, n, fields = points.x, len(points), len(Lines._fields)
    # One block and no copies: the fresh pages for those would cost more than the arithmetic.
    block, later = np.empty((fields + 7, n, n)), np.tri(n, dtype=bool).T
    out, (w, sx, sxx, sy, sxy, dx, spare) = Lines(*block[:fields]), block[fields:]
    np.maximum(np.subtract(x, x[:, None], out=dx), 0, out=dx)
    dx /= x[-1] - x[0]
    np.multiply(np.multiply(later, points.w, out=w), points.y, out=sy)
    np.multiply(np.multiply(w, dx, out=sx), dx, out=sxx)
    np.multiply(sy, dx, out=sxy)
    np.cumsum(block[fields:-2], axis=2, out=block[fields:-2])
    inverse = np.reciprocal(np.maximum(w, 1 / FREE, out=w), out=w)
    mean_x, mean_y = np.multiply(sx, inverse, out=out.after), np.multiply(sy, inverse, out=spare)
    sxx *= 1 + 1e-15
    sxx -= sx * mean_x
    stiffness = np.reciprocal(np.maximum(sxx, 1 / FREE, out=sxx), out=sxx)
    sxy -= sx * mean_y
    slope, on = np.multiply(sxy, stiffness, out=sx), np.subtract(dx, mean_x, out=dx)
    np.subtract(-sy * mean_y, slope * sxy, out=out.cost)
    out.cost[~later] = np.inf
    back = np.add(mean_x, gaps[:-1, None], out=sy)
    np.subtract(mean_y, slope * back, out=out.before)
    np.subtract(mean_y, slope * mean_x, out=out.first)
    np.add(mean_y, slope * on, out=out.last)
    np.add(out.last, slope * gaps[1:], out=out.after)
    np.add(inverse, on * on * stiffness, out=out.last_variance)
    stiffness *= back
    np.add(inverse, back * stiffness, out=out.before_variance)
    np.subtract(inverse, on * stiffness, out=out.before_covariance)
    return block[:fields]


def _cross(apart: np.ndarray) -> np.ndarray:
    return apart[0] * apart[1] <= 0


def _nearest_zero(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The number between the two that is nearest zero; `one`, where `other` is NaN."""
    return np.minimum(np.maximum(np.fmin(one, other), 0), np.fmax(one, other))


def _spread_out(guess: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Guesses that rank the second and third path to a point lower, as they are near copies."""
    order, ranks = np.lexsort((guess, stop)), np.empty(len(stop))
    ranks[order] = np.arange(len(stop)) - stop[order].searchsorted(stop[order])
    return (guess - guess.min(initial=0)) * (1 + ranks) ** 2


def _most_promising(bound: np.ndarray, guess: np.ndarray, beam: int, ceiling: float) -> np.ndarray:
    """The guesses lead well among noise, and the bounds where the data are nearly exact."""
    open_ = np.flatnonzero(bound < ceiling)
    if len(open_) <= beam:
        return open_
    guess = guess[open_]
    guess[bound[open_].argpartition(beam // 8)[: beam // 8]] = -np.inf
    return open_[guess.argpartition(beam)[:beam]]
