"""How the squared error grows as one kink is moved and everything else is fitted again.

That growth is jagged and lopsided, so a kink plus or minus two standard errors covers too seldom.
The places where it stays under the t quantile squared make a better interval.
"""

from dataclasses import dataclass

import numpy as np

from relufit.curves.problem.curve import Curve
from relufit.curves.problem.least_squares import Problem
from relufit.curves.search.jumps import moved_jump

PROFILE_UP_TO = 40  # pieces; the work grows with their square
STANDARD_ERRORS = np.linspace(-5, 5, 51)


@dataclass(frozen=True, eq=False)
class Profile:
    """For rising places of one kink: the growth in noise variances, and how each slope shifts."""

    kink: int
    places: np.ndarray
    growth: np.ndarray
    slope_shifts: np.ndarray

    def interval(self, quantile: float) -> tuple[float, float]:
        """From the first place that the data allow to the last."""
        distance = np.sqrt(np.maximum(self.growth, 0))
        allowed = np.flatnonzero(distance <= quantile)

        def edge(inside: int, outside: int) -> float:
            pair = [inside, min(max(outside, 0), len(distance) - 1)]
            return float(np.interp(quantile, distance[pair], self.places[pair]))

        return edge(allowed[0], allowed[0] - 1), edge(allowed[-1], allowed[-1] + 1)

    def slope_reach(self, piece: int, error: float, quantile: float) -> tuple[float, float]:
        """A slope's lowest and highest shift, given its standard error with this kink held."""
        room = quantile**2 - np.maximum(self.growth, 0)
        shifts, spread = self.slope_shifts[room >= 0, piece], error * np.sqrt(room[room >= 0])
        return (shifts - spread).min(), (shifts + spread).max()


def profile(
    problem: Problem, curve: Curve, kink: int, free: np.ndarray, error: float, variance: float
) -> Profile:
    """The other kinks that are `free` move to first order. `variance` is in units of the SSE."""
    limits = problem.rules.limits_at(curve.knots, curve.steps)
    before, at, after = curve.knots[kink : kink + 3]
    places = np.concatenate([at + error * STANDARD_ERRORS, np.linspace(before, after, 41), [at]])
    places = np.unique(np.clip(places, *limits.kinks[kink]))
    places = places[(before < places) & (places < after)]
    knots, loose = np.tile(curve.knots, (len(places), 1)), np.tile(free, (len(places), 1))
    knots[:, kink + 1], loose[:, kink] = places, False
    terms = problem.terms(knots, problem.moments.ranks(knots))
    a, b = problem.end_values(knots, terms, loose, limits)
    costs = terms.cost(a, b).sum(axis=1) * problem.sse_per_cost / variance
    rises = problem.raw_values(knots[:, 1:], b) - problem.raw_values(knots[:, :-1], a)
    slopes, own = rises / np.diff(knots), places.searchsorted(at)
    return Profile(int(kink), places, costs - costs[own], slopes - slopes[own])


def jump_interval(
    problem: Problem, curve: Curve, step: int, variance: float, coverage: float
) -> tuple[float, float]:
    """From the start of the first gap that the data allow for a jump to the end of the last.

    The growth is a two-sided random walk, whose least value is exponential on each side.
    """
    places, costs = moved_jump(problem, curve, step)
    growth = (costs - costs[places == curve.knots[step + 1]]) * problem.sse_per_cost
    allowed = places[~(growth > -2 * np.log(1 - np.sqrt(coverage)) * np.nan_to_num(variance))]
    first, last = problem.counted.searchsorted(allowed[[0, -1]]).clip(1, len(problem.counted) - 1)
    return problem.counted[first - 1], problem.counted[last]
