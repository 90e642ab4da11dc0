"""Fits whose breaks may be jumps: starts from the dynamic programme, then one change at a time."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from relufit.curves.fit.fitter import Fitter
from relufit.curves.fit.model_selection import JUMP_PENALTY, Criterion
from relufit.curves.problem.constraints import Contradiction
from relufit.curves.problem.curve import Curve
from relufit.curves.search import jumps


class JumpFitter:
    """Fits with up to `most` pieces, or if `given` with just that many. With `every`, no kinks."""

    def __init__(self, fitter: Fitter, most: int, given: bool, every: bool) -> None:
        self.fitter, self.given, self.every = fitter, given, every
        rules, n = fitter.rules, len(fitter.data)
        limits = rules.limits(most) if given else rules.for_any_count(most)
        self.sweeps = [jumps.each_count(fitter.problem, limits, 0.0)]
        if not every:  # the price of a jump, in noise variances, is what the criterion asks for it
            variance = fitter.sse(self._best(self.sweeps[0])[1]) / n / fitter.problem.sse_per_cost
            price = JUMP_PENALTY * np.log(n) * max(variance, fitter.problem.resolution)
            self.sweeps += [jumps.each_count(fitter.problem, limits, min(price, 1.0))]
        self.with_count = cache(self._with_count)

    def _best(self, sweep: list[tuple[jumps.Breaks, float]]) -> tuple[jumps.Breaks, float]:
        criterion = Criterion(self.fitter)

        def score(found: tuple[jumps.Breaks, float]) -> float:
            kinds, cost = found[0][1], found[1]
            return criterion.of(len(kinds) + 1, self.fitter.sse(cost), int(kinds.sum()))

        return (
            sweep[-1] if self.given else min(sweep[self.fitter.rules.least_pieces - 1 :], key=score)
        )

    def starts(self) -> list[Curve]:
        return [curve for sweep in self.sweeps for curve in self._fitted(self._best(sweep)[0])]

    def _with_count(self, pieces: int) -> list[Curve]:
        return [
            curve
            for each in self.sweeps
            if pieces <= len(each)
            for curve in self._fitted(each[pieces - 1][0])
        ]

    def is_least(self, curve: Curve) -> bool:
        """Whether no fit with as many pieces, and any jumps, can have a lower SSE."""
        fitter, sweep = self.fitter, self.sweeps[0]
        if (
            fitter.n_distinct > len(fitter.problem.x)
            or fitter.rules.any
            or curve.pieces > len(sweep)
        ):
            return False
        least = fitter.sse(sweep[curve.pieces - 1][1] + 10 * fitter.problem.resolution)
        return fitter.data.sse(curve) <= least * (1 + 1e-9) < np.inf

    def improved(self, curve: Curve, score: Callable[[Curve], float]) -> Curve:
        """While the score falls, a break is moved, changed in kind, or dropped."""
        best, changed = score(curve), True
        while changed:
            changed = False
            for index in range(curve.pieces - 2, -1, -1):
                for other in list(self._changed(curve, index)):
                    if (found := score(other)) < best - 1e-6:
                        curve, best, changed = other, found, True
        return curve

    def _changed(self, curve: Curve, index: int) -> Iterator[Curve]:
        places, kinds = curve.breaks, curve.is_jump
        if not self.given:
            yield from self._fitted((np.delete(places, index), np.delete(kinds, index)))
        versions = [curve]
        if not self.every:
            versions += self._fitted((places, kinds ^ (np.arange(len(kinds)) == index)))
        for version in versions:
            yield version
            if version.is_jump[index]:
                step, places = int(version.long_pieces[index]) + 1, version.breaks
                tried, costs = jumps.moved_jump(self.fitter.exact_at(version.knots), version, step)
                if places[index] != tried[costs.argmin()]:
                    places[index] = tried[costs.argmin()]
                    yield from self._fitted((places, version.is_jump))

    def _fitted(self, breaks: jumps.Breaks) -> list[Curve]:
        """The fit from these breaks, or nothing if the rules forbid it."""
        knots, steps = jumps.knots_of(breaks, self.fitter.problem)
        if not (np.diff(knots) > 0).all():
            return []
        try:
            return [self.fitter.from_knots(knots, not breaks[1].all(), steps)]
        except Contradiction:
            return []
