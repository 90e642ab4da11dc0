"""Breaks that may be jumps.

A jump frees the value after it, so in the dynamic programme it replaces the parabola by its least
cost plus a price. The candidates include the best cuts into separate lines, which Bellman's method
finds exactly, so with the price 0 the answer is exact. In a curve, a jump is a very short piece in
the middle of its gap.
"""

from dataclasses import replace

import numpy as np

from relufit.curves.problem.constraints import Limits
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.least_squares import Problem
from relufit.curves.search import dynamic_programme as programme
from relufit.curves.search.grid_search import candidate_grid

CHUNK = 2**15  # pieces costed at once
SHORT = 2e-3  # of the way back to the point before

Breaks = tuple[np.ndarray, np.ndarray]  # their places, and which of them are jumps


def each_count(problem: Problem, limits: Limits, price: float) -> list[tuple[Breaks, float]]:
    """The best breaks on a grid with their cost, for 1 up to `limits.pieces` pieces."""
    x, bounds = problem.x, limits.kinks[np.isfinite(limits.kinks)]
    after = np.union1d(
        x.searchsorted(candidate_grid(problem, limits)).clip(1), _best_cuts(problem, limits.pieces)
    )
    exact = np.clip(np.r_[x[0], problem.rules.fixed, bounds, x[-1]], x[0], x[-1])
    grid = np.union1d((x[after - 1] + x[after]) / 2, exact)
    links = programme.links_between(problem, grid[None, :], grid[:, None])
    ranks = problem.moments.ranks(grid)
    links.barred[ranks[:, None] - ranks < 2] = np.inf
    barred = programme.barred_places(problem, np.tile(grid, (limits.pieces - 1, 1)), limits)
    slopes = problem.working_slopes(limits.slopes)
    zeros = np.zeros(len(grid))
    last = programme.Reached(zeros, zeros, np.where(grid == x[0], 0, np.inf), zeros, zeros)
    least, reached, jumped, found = last.c, [], [], []
    for k in range(limits.pieces):
        held = slopes[k] if problem.rules.bind_slopes else None
        freed = last._replace(a=zeros, b=zeros, c=least + price)
        options = np.array([programme.extend(each, links, None, held, 0) for each in (last, freed)])
        costs = options[:, 2] - options[:, 1] ** 2 / options[:, 0]
        jumped.append(costs[1] <= costs[0] + problem.resolution * (price == 0))
        last = programme.Reached(*np.where(jumped[-1], options[1], options[0]))
        reached.append(last._replace(before=last.before.astype(int)))
        path, least = programme.trace(reached, len(grid) - 1), costs.min(axis=0)
        kinds = np.array([jumped[j][path[j + 1]] for j in range(1, k + 1)], bool)
        found.append(((grid[path[1:-1]], kinds), problem.total + least[-1] - price * kinds.sum()))
        if k < len(barred):
            last, least = last._replace(c=last.c + barred[k]), least + barred[k]
    return found


def _best_cuts(problem: Problem, most: int) -> np.ndarray:
    """Every point that starts a line, in the best fits by 2 up to `most` separate lines."""
    x, n = problem.x, len(problem.x)
    places = np.r_[x[0], (x[1:] + x[:-1]) / 2, x[-1]]
    costs, cuts = np.full((most + 1, n + 1), np.inf), np.zeros((most + 1, n + 1), int)
    costs[0, 0], found = 0, []
    for stops in np.array_split(np.arange(2, n + 1), n * n // CHUNK + 1):
        first, stop = np.arange(stops[-1] - 1), stops[:, None]
        allowed = (first < stop - 1) & problem.allows(places[first], places[stop])
        own = np.where(
            allowed, -problem.moments.line_gain(np.minimum(first, stop - 1), stop), np.inf
        )
        for k in range(most):
            total = own + costs[k, : len(first)]
            cuts[k + 1, stops] = total.argmin(axis=1)
            costs[k + 1, stops] = total[np.arange(len(stops)), cuts[k + 1, stops]]
    ends = np.full(most + 1, n)
    for back in range(most - 1):
        ends = cuts[np.arange(most + 1 - back), ends][1:]
        found.append(ends[ends > 0])
    return np.concatenate([[1], *found])


def knots_of(breaks: Breaks, problem: Problem) -> tuple[np.ndarray, tuple[int, ...]]:
    """The knots, and the indices of the steps. A jump that is free goes to its gap's middle."""
    (places, is_jump), x = breaks, problem.counted
    after = x.searchsorted(places).clip(1, len(x) - 1)
    stays = ~is_jump | np.isin(places, np.append(problem.rules.fixed, problem.rules.kinks))
    places = np.where(stays, places, (x[after - 1] + x[after]) / 2)
    steps = np.flatnonzero(is_jump) + np.arange(1, is_jump.sum() + 1)
    knots = np.r_[problem.x[0], places, _just_before(places[is_jump], x), problem.x[-1]]
    return np.sort(knots), tuple(steps.tolist())


def moved_jump(problem: Problem, curve: Curve, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The places that a step could take between its neighbours, and the cost at each."""
    x, (before, _, at, after) = problem.x, curve.knots[step - 1 : step + 3]
    inside = x[(before <= x) & (x <= after)]
    places = (inside[1:-2] + inside[2:-1]) / 2
    if at in problem.rules.fixed:
        places = places[:0]
    places = np.union1d(places[x.searchsorted(places) != x.searchsorted(at)], [at])
    knots = np.tile(curve.knots, (len(places), 1))
    knots[:, step], knots[:, step + 1] = _just_before(places, x), places
    limits = problem.rules.limits_at(curve.knots, curve.steps)
    kinks, own = limits.kinks.copy(), step - 1 - curve.steps.index(step)
    kinks[step - 1 : step + 1] = [-np.inf, np.inf], problem.rules.limits(curve.pieces).kinks[own]
    return places, problem.solve(knots, replace(limits, kinks=kinks)).costs


def _just_before(places: np.ndarray, x: np.ndarray) -> np.ndarray:
    room = places - x[(x.searchsorted(places) - 1).clip(0)]
    return np.minimum(places - SHORT * room, np.nextafter(places, -np.inf))
