"""Least squares on one set of weighted points: condense, search, then settle on the full data."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from relufit.curves.problem.blocks import Blocks, condense
from relufit.curves.problem.constraints import Contradiction, Limits, Rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.least_squares import Problem
from relufit.curves.problem.points import Points
from relufit.curves.search import branch_and_bound, grid_search
from relufit.curves.search.gauss_newton import polish

# A point to pass through is one more point, this much heavier than all the data. Its y is then
# shifted until the fit meets the true one: the method of multipliers.
ANCHOR_WEIGHTS = (1e4, 1e7, 1e10)
MOVING_ROUNDS = 4
ROUNDS = 40
BRANCH_ALONE_UP_TO, BRANCH_UP_TO = 8, 24  # pieces; between the two, both searches run


class Fitter:
    """Fits to `data`, which it prepares once for up to about this many pieces."""

    def __init__(self, data: Points, rules: Rules, pieces: int) -> None:
        self.data, self.rules = data, rules
        distinct = data.merged()
        extra = () if rules.through is None else np.setdiff1d(rules.through.x, distinct.x)
        self.n_distinct = len(distinct) + len(extra)
        self._need_distinct(1)
        self.blocks = condense(distinct, pieces)
        self.problem = self._pose(self.blocks, self._anchors(ANCHOR_WEIGHTS[0]))
        low, high = self.problem.x[[0, -1]]
        if (stray := rules.fixed[(rules.fixed <= low) | (rules.fixed >= high)]).size:
            raise Contradiction(
                f"A fixed kink must lie inside the data, between {low:g} and {high:g}; "
                f"got {stray[0]:g}. Move or drop it."
            )

    @cached_property
    def tree(self) -> branch_and_bound.Tree | None:
        small = 3 < self.n_distinct <= branch_and_bound.MOST_POINTS
        if small and not self.rules.any:
            return branch_and_bound.Tree(self.problem.points, self.problem.resolution)
        return None

    def free_kinks(
        self, pieces: int, known: np.ndarray | None = None, thorough: bool = True
    ) -> Curve:
        """The best fit with this many pieces, and no worse than with the `known` sets of knots."""
        limits, whole = self._limits(pieces), len(self.problem.x) == self.n_distinct
        knots, proved = None, whole
        if pieces == 1:
            return replace(self.from_knots(self.problem.x[[0, -1]], move=False), proved=True)
        if pieces == 2 and whole and not self.rules.any:
            knots = branch_and_bound.best_single_kink(self.problem)
        elif pieces <= BRANCH_UP_TO and self.tree:
            knots, proved = self.tree.best_knots(pieces, thorough)
        if knots is not None:
            known = knots[None] if known is None or proved else np.vstack([knots, known])
            if proved or pieces <= BRANCH_ALONE_UP_TO or not thorough:
                best = grid_search.tidy(
                    self.problem, polish(self.problem, known, limits, 0), limits
                )
                return Curve(best.knots[0], self.problem.raw_values(*best[:2])[0], proved)
        for weight in ANCHOR_WEIGHTS:
            anchors = self._anchors(weight)
            problem = self._posed_with(weight)
            knots = grid_search.search(problem, limits, known).knots[0]
            if curve := self._settle(problem, anchors, knots, limits, move=True):
                return curve
        raise _misses_anchors(pieces)

    def from_knots(self, knots: np.ndarray, move: bool, steps: tuple[int, ...] = ()) -> Curve:
        """The best values at these knots, or with `move` the best fit in their valley."""
        self._need_distinct(len(knots) - 1 - len(steps))
        limits = self.rules.limits_at(knots, steps)
        for weight in ANCHOR_WEIGHTS:
            anchors = self._anchors(weight)
            if curve := self._settle(self._posed_with(weight), anchors, knots, limits, move):
                return curve
        raise _misses_anchors(limits.pieces)

    def exact_at(self, knots: np.ndarray) -> Problem:
        """The problem with its blocks opened round these knots."""
        if (blocks := self.blocks.around(knots)) is self.blocks:
            return self.problem
        return self._pose(blocks, self._anchors(ANCHOR_WEIGHTS[0]))

    def sse(self, cost: float) -> float:
        """On all the data, for a cost in the problem."""
        return self._unseen + cost * self.problem.sse_per_cost

    @cached_property
    def _unseen(self) -> float:
        merged = self.blocks.data
        ties = 0.0 if merged is self.data else self.data.sse(Curve(merged.x, merged.y))
        return ties + float(self.blocks.rows[:, -1].sum())

    def _limits(self, pieces: int) -> Limits:
        self._need_distinct(pieces)
        return self.rules.limits(pieces)

    def _need_distinct(self, pieces: int) -> None:
        if self.n_distinct <= pieces:
            raise Contradiction(
                f"{pieces + 1} knots ({pieces} piece{'s' * (pieces > 1)}) need as many distinct x "
                f"values; found {self.n_distinct}. "
                + ("Use fewer pieces, or add points." if pieces > 1 else "Add points.")
            )

    def _anchors(self, weight: float) -> Points | None:
        through = self.rules.through
        return through and Points(through.x, through.y, through.w * weight * self.data.w.sum())

    def _posed_with(self, weight: float) -> Problem:
        first = weight == ANCHOR_WEIGHTS[0]
        return self.problem if first else self._pose(self.blocks, self._anchors(weight))

    def _pose(self, blocks: Blocks, anchors: Points | None) -> Problem:
        points = blocks.points if anchors is None else blocks.points.joined(anchors)
        return Problem(points, self.rules, self.data.x)

    def _settle(
        self,
        problem: Problem,
        anchors: Points | None,
        knots: np.ndarray,
        limits: Limits,
        move: bool,
    ) -> Curve | None:
        """Open the blocks at the knots and shift the anchors until neither changes the fit.

        None if the fit does not reach the points that it must pass through.
        """
        blocks, through, last_miss = self.blocks, self.rules.through, np.inf
        for turn in range(ROUNDS):
            finer = blocks.around(knots)
            if finer is not blocks or turn:
                problem = self._pose(finer, anchors)
            moving = move and (turn < MOVING_ROUNDS or through is not None)
            best = polish(problem, knots[None], limits, grid_search.STEPS * moving)
            if np.isinf(best.costs[0]):
                raise _no_room(self.rules, limits.pieces)
            if moving and turn == 0 and finer is not blocks:
                best = grid_search.refine(problem, best, limits, share=0, rounds=2)
            if moving:
                best = grid_search.tidy(problem, best, limits)
            blocks, knots = finer, best.knots[0]
            values = _obeying(knots, problem.raw_values(knots, best.values[0]), limits)
            curve = Curve(knots, values, steps=limits.steps)
            if through is not None and anchors is not None:
                misses = through.y - curve(through.x)
                miss = np.abs(misses).max() / (np.abs(curve.values).max() or 1.0)
                if 1e-15 < miss < last_miss / 2:
                    anchors, last_miss = Points(anchors.x, anchors.y + misses, anchors.w), miss
                    continue
                rounding = np.abs(np.diff(curve.values) / np.diff(knots)).max() * np.spacing(knots)
                allowed = 1e-9 * np.ptp(curve.values) + 4 * np.abs(rounding).max()
                if miss > 1e-13 and np.abs(misses).max() > allowed:
                    return None
            if blocks.around(knots) is blocks:
                break
        return curve


def _obeying(knots: np.ndarray, values: np.ndarray, limits: Limits) -> np.ndarray:
    """Without the rounding that would leave a flat or rising piece with a slope of -1e-17."""
    if np.isinf(limits.slopes).all():
        return values
    low, high = limits.slopes.T * np.diff(knots)
    rises = np.clip(np.diff(values), low, high)
    rises[((low == 0) | (high == 0)) & (np.abs(rises) < 1e-13 * np.ptp(values))] = 0
    return np.cumsum(np.r_[values[0], rises])


def _no_room(rules: Rules, pieces: int) -> Contradiction:
    given = {
        f"min_points={rules.min_points}": rules.min_points,
        "kink_bounds": np.isfinite(rules.kinks).any(),
        "fixed_kinks": rules.fixed.size,
    }
    causes = " and ".join(name for name, used in given.items() if used)
    return Contradiction(
        f"There is no room for {pieces} pieces on this data with {causes}. "
        "Use fewer pieces, or loosen that."
    )


def _misses_anchors(pieces: int) -> Contradiction:
    return Contradiction(
        f"The points of `through` contradict the other constraints: no polyline of {pieces} "
        f"piece{'s' * (pieces > 1)} that meets those passes through them all. "
        "Allow more pieces, or drop a point or a constraint."
    )
