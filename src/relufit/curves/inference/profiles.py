"""How the squared error grows as one kink is moved and everything else is fitted again.

That growth is jagged and lopsided, so a kink plus or minus two standard errors covers too seldom.
The places where it stays under the t quantile squared make a better interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from relufit.curves.fit.fitter import Fitter
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.points import Points
from relufit.network.polyline import Polyline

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


def profiles(
    line: Polyline, data: Points, rules: Rules, errors: np.ndarray, sigma: float
) -> Iterator[Profile]:
    """One for each kink that has a standard error. The other kinks move to first order."""
    free = (errors > 0) & np.isfinite(errors)
    if line.pieces > PROFILE_UP_TO or not free.any():
        return
    problem, limits = Fitter(data, rules, line.pieces).exact_at(line.x), rules.limits(line.pieces)
    variance = sigma**2 / problem.sse_per_cost
    if variance < 100 * problem.resolution:  # the fit is exact
        return
    for kink in np.flatnonzero(free):
        before, at, after = line.x[kink : kink + 3]
        places = np.r_[at + errors[kink] * STANDARD_ERRORS, np.linspace(before, after, 41), at]
        places = np.unique(np.clip(places, *limits.kinks[kink]))
        places = places[(before < places) & (places < after)]
        knots, loose = np.tile(line.x, (len(places), 1)), np.tile(free, (len(places), 1))
        knots[:, kink + 1], loose[:, kink] = places, False
        terms = problem.terms(knots, problem.moments.ranks(knots))
        a, b = problem.end_values(knots, terms, loose, limits)
        costs = terms.cost(a, b).sum(axis=1)
        rises = problem.raw_values(knots[:, 1:], b) - problem.raw_values(knots[:, :-1], a)
        slopes, own = rises / np.diff(knots), places.searchsorted(at)
        yield Profile(int(kink), places, (costs - costs[own]) / variance, slopes - slopes[own])
