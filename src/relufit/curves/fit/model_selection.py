"""Fits with every number of pieces from one sweep, and the choice among them."""

from collections.abc import Callable, Iterator

import numpy as np

from relufit.curves.fit.fitter import Curve, Fitter
from relufit.curves.problem.constraints import Contradiction, Rules
from relufit.curves.problem.least_squares import Problem
from relufit.curves.problem.points import Points
from relufit.curves.search import grid_search
from relufit.curves.search.gauss_newton import polish

FIRST_LOOK = 32  # pieces; more are tried only if the data ask for them
CLOSE_ENOUGH = 1e-6  # share of the variance, below which a smooth curve gets no further pieces
PENALTY = 3  # per piece and log n: a free kink finds more in noise than its two parameters would

Criterion = Callable[[int, float], float]


def every_count(fitter: Fitter, most: int) -> Iterator[Curve]:
    """Fits with rising counts up to `most`, leaving out those that the rules forbid."""
    problem, last = fitter.problem, None
    for knots in _grid_knots(problem, _most_allowed(fitter, most)):
        starts = knots[None]
        if last is not None and len(last) == len(knots) - 1:  # so that the error never rises
            widest = np.diff(last).argmax()
            starts = np.array([knots, np.sort(np.r_[last, last[widest : widest + 2].mean()])])
        try:
            limits = fitter.rules.limits(len(knots) - 1)
            best = grid_search.refine(
                problem, polish(problem, starts, limits, grid_search.STEPS), limits
            )
            curve = fitter.from_knots(best.knots[0], move=True)
        except Contradiction:
            continue
        last = curve.knots
        yield curve


def _grid_knots(problem: Problem, most: int) -> Iterator[np.ndarray]:
    """The low counts come sooner, and better, from a grid of their own."""
    yield from (knots for knots, _ in grid_search.each_count(problem, min(most, FIRST_LOOK)))
    if most > FIRST_LOOK:
        yield from (k for k, _ in grid_search.each_count(problem, most) if len(k) > FIRST_LOOK + 1)


def best_count(data: Points, rules: Rules, most: int, stored: float = 0.0) -> Curve:
    """The fit with the least n log(SSE) + 3 pieces log(n) n / (n - 2 pieces).

    `stored` is the error that y has from the data's number types.
    """
    look = min(most, max(FIRST_LOOK, 2 * rules.least_pieces))
    while True:
        fitter = Fitter(data, rules, look)
        allowed = _most_allowed(fitter, min(look, (len(data) - 1) // 2))
        criterion = _criterion(fitter, stored)
        knots = _shortlist(fitter, allowed, criterion)
        variance = data.w @ (data.y - np.average(data.y, weights=data.w)) ** 2
        crowded = len(knots) - 1 > 0.75 * look and look < most
        if not crowded or data.sse(fitter.from_knots(knots, True)) < CLOSE_ENOUGH * variance:
            return _walk(fitter, knots, allowed, criterion)
        look = min(most, 3 * look)


def _most_allowed(fitter: Fitter, most: int) -> int:
    by_points = (len(fitter.data) - 1) // max(fitter.rules.min_points - 1, 1)
    return max(min(most, fitter.n_distinct - 1, by_points), fitter.rules.least_pieces)


def _criterion(fitter: Fitter, stored: float) -> Criterion:
    data, problem = fitter.data, fitter.problem
    n = len(data)
    # Below the rounding of y and of the search, a fit is exact and more pieces gain nothing.
    rounding = max(16 * np.finfo(float).eps * np.abs(data.y).max(), stored)
    exact = data.w.sum() * rounding**2 + 10 * problem.resolution * problem.sse_per_cost

    def criterion(pieces: int, sse: float) -> float:
        penalty = PENALTY * pieces * np.log(n) * n / max(n - 2 * pieces, 0.5)
        return float(n * np.log(max(sse, exact, np.finfo(float).tiny)) + penalty)

    return criterion


def _shortlist(fitter: Fitter, most: int, criterion: Criterion) -> np.ndarray:
    """Knots for a count near the best. A grid spends pieces on its own error, so work down."""
    problem, rules = fitter.problem, fitter.rules
    merged = fitter.blocks.data
    ties = 0.0 if merged is fitter.data else fitter.data.sse(Curve(merged.x, merged.y))
    unseen = ties + fitter.blocks.rows[:, -1].sum()

    def score(pieces: int, cost: float) -> float:
        return criterion(pieces, unseen + cost * problem.sse_per_cost)

    on_grid = dict(enumerate(grid_search.each_count(problem, most), 1))
    top = min(on_grid, key=lambda pieces: score(pieces, on_grid[pieces][1]))
    top = min(max(top + 2, rules.least_pieces), most)
    best, best_score, above = on_grid[rules.least_pieces][0], np.inf, None
    for pieces in range(top, rules.least_pieces - 1, -1):
        starts = on_grid[pieces][0][None]
        if above is not None:
            starts = np.vstack([starts, grid_search.one_kink_fewer(problem, above, 4)])
        try:
            above = polish(problem, starts, rules.limits(pieces), grid_search.STEPS)
        except Contradiction:
            break
        if (this := score(pieces, above.costs[0])) < best_score:
            best, best_score = above.knots[0], this
        elif np.isfinite(best_score) and pieces < len(best) - 4:
            break
    return best


def _walk(fitter: Fitter, knots: np.ndarray, most: int, criterion: Criterion) -> Curve:
    """Full searches at this count, then at its neighbours for as long as they score better."""
    refusals = []

    def attempt(pieces: int, known: np.ndarray | None) -> tuple[float, Curve | None]:
        try:
            curve = fitter.free_kinks(pieces, known)
        except Contradiction as refusal:
            refusals.append(refusal)
            return np.inf, None
        return criterion(pieces, fitter.data.sse(curve)), curve

    start = len(knots) - 1
    best_score, best = attempt(start, knots[None])
    fewer = range(start - 1, fitter.rules.least_pieces - 1, -1)
    # Points to pass through may need more pieces than the data alone would bear.
    needed = 0 if fitter.rules.through is None else len(fitter.rules.through) + 2
    for counts in (fewer, range(start + 1, max(most, needed) + 1)):
        for pieces in counts:
            score, curve = attempt(pieces, None)
            if score < best_score:
                best_score, best = score, curve
            elif best is not None or pieces > start + needed:
                break
        if best is not None and len(best.knots) - 1 < start:
            break
    if best is None:
        raise refusals[0]
    return best
