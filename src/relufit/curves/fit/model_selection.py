"""Fits with every number of pieces from one sweep, and the choice among them.

The criterion is Schwarz's with a higher price, since a free break finds more in noise than its
parameters would. For k pieces and j jumps it is

    deviance + (3 k + 2 j) log(n) n / (n - 2 k - j),

where the deviance of even, independent, Gaussian noise is n log(SSE).
"""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from relufit.curves.fit.fitter import Fitter
from relufit.curves.noise.model import Noise
from relufit.curves.problem.constraints import Contradiction, Rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.least_squares import Problem
from relufit.curves.problem.points import Points
from relufit.curves.search import grid_search
from relufit.curves.search.gauss_newton import polish

ROUGH_UP_TO = 20  # pieces
FIRST_LOOK = 32  # pieces; more are tried only if the data ask for them
CLOSE_ENOUGH = 1e-6  # share of the variance, below which a smooth curve gets no further pieces
PENALTY, JUMP_PENALTY = 3, 2
SMALL_CUT, SHARE_OF_PRICE = 1.7, 0.6


class Criterion:
    """`stored` is the error that y has from the data's number types."""

    def __init__(self, fitter: Fitter, stored: float = 0.0) -> None:
        self.data, problem = fitter.data, fitter.problem
        # Below the rounding of y and of the search, a fit is exact and more pieces gain nothing.
        self.exact = self.data.w.sum() * max(self.data.rounding, stored) ** 2 + 1e-300
        self.exact += 10 * problem.resolution * problem.sse_per_cost

    def __call__(self, curve: Curve) -> float:
        return self.of(curve.pieces, self.data.sse(curve), len(curve.steps))

    def of(self, pieces: int, sse: float, jumps: int = 0) -> float:
        return len(self.data) * math.log(max(sse, self.exact)) + self._price(pieces, jumps)

    def under(self, curve: Curve, noise: Noise, w: np.ndarray) -> float:
        deviance = noise.deviance(self.data.residuals(curve), w)
        return deviance + self._price(curve.pieces, len(curve.steps))

    def barely_beats(self, richer: Curve, simpler: Curve) -> bool:
        prices = [self._price(curve.pieces, len(curve.steps)) for curve in (richer, simpler)]
        return self(simpler) - self(richer) < SHARE_OF_PRICE * (prices[0] - prices[1])

    def could_be_noise(self, simpler: Curve, richer: Curve) -> bool:
        """Whether correlated noise could be all that the richer fit has found.

        Any smooth curve passes for noise that is correlated enough. So the richer fit must cut
        the SSE by little, given the correlation that is left round it; or else it must predict each
        point little better, once the residual before it is known.
        """
        sse, deviances = [], []
        for curve in (simpler, richer):
            left = np.sqrt(self.data.w) * self.data.residuals(curve)
            sse.append(left @ left + self.exact)
            alike = max(left[1:] @ left[:-1] / sse[-1], 0)
            price = SHARE_OF_PRICE * self._price(curve.pieces, len(curve.steps))
            innovations = left[1:] - alike * left[:-1]
            deviances.append(len(left) * np.log(innovations @ innovations + self.exact) + price)
        return bool(sse[0] < (SMALL_CUT + 5 * alike) * sse[1] or deviances[0] < deviances[1])

    def _price(self, pieces: int, jumps: int) -> float:
        n, price = len(self.data), PENALTY * pieces + JUMP_PENALTY * jumps
        return price * math.log(n) * n / max(n - 2 * pieces - jumps, 0.5)


def is_close(data: Points, curve: Curve) -> bool:
    variation = data.w @ (data.y - data.w @ data.y / data.w.sum()) ** 2
    return bool(data.sse(curve) <= CLOSE_ENOUGH * variation)


def counts_up_to(most: int, least: int) -> list[int]:
    """The low counts, those just below `most`, and a few between."""
    between = np.geomspace(8, max(most, 8), 8).astype(int)
    return sorted(
        k for k in {*range(9), *between.tolist(), most - 1, most - 2} if least <= k <= most
    )


def ladder(fitter: Fitter, top: Curve) -> Callable[[int], list[Curve]]:
    """A quick fit for any count up to this fit's, or none if the rules forbid that count."""
    on_grid = cache(lambda: list(_grid_knots(fitter.problem, top.pieces)))

    @cache
    def fits(pieces: int) -> list[Curve]:
        try:
            if pieces >= top.pieces:
                return [top]
            if fitter.tree or pieces == 1:
                return [fitter.free_kinks(pieces, thorough=False)]
            return [fitter.from_knots(on_grid()[pieces - 1], move=True)]
        except Contradiction:
            return []

    return fits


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


def best_count(data: Points, rules: Rules, most: int, stored: float = 0.0) -> tuple[Fitter, Curve]:
    """The best fit if the noise is even and independent, by a quick search; and its fitter."""
    look = min(most, max(FIRST_LOOK, 2 * rules.least_pieces))
    while True:
        fitter = Fitter(data, rules, look)
        allowed = _most_allowed(fitter, min(look, (len(data) - 1) // 2))
        criterion = Criterion(fitter, stored)
        if count := _rough_count(fitter, allowed, criterion):
            return fitter, _walk(fitter, count, None, allowed, criterion)
        knots = _shortlist(fitter, allowed, criterion)
        crowded = len(knots) - 1 > 0.75 * look and look < most
        if not crowded or is_close(data, fitter.from_knots(knots, True)):
            return fitter, _walk(fitter, len(knots) - 1, knots[None], allowed, criterion)
        look = min(most, 3 * look)


def _rough_count(fitter: Fitter, most: int, criterion: Criterion) -> int | None:
    """From the tree's own sweep, if that soon gets near the scatter among neighbours."""
    if not (tree := fitter.tree):
        return None
    scores, floor = [np.inf], fitter.sse(0.6 * tree.scatter())
    for pieces in range(1, min(most, ROUGH_UP_TO) + 1):
        scores.append(np.inf)
        if _least_score(fitter, pieces, criterion) < min(scores):
            scores[-1] = criterion.of(pieces, fitter.sse(tree.total + tree.rough_cost(pieces)))
        if pieces == most or criterion.of(pieces + 1, floor) > min(scores):
            return int(np.argmin(scores))
    return None


def _least_score(fitter: Fitter, pieces: int, criterion: Criterion) -> float:
    tree = fitter.tree
    return criterion.of(pieces, fitter.sse(tree.total + tree.lower_bound(pieces)) if tree else 0)


def _most_allowed(fitter: Fitter, most: int) -> int:
    by_points = (len(fitter.data) - 1) // max(fitter.rules.min_points - 1, 1)
    return max(min(most, fitter.n_distinct - 1, by_points), fitter.rules.least_pieces)


def _shortlist(fitter: Fitter, most: int, criterion: Criterion) -> np.ndarray:
    """Knots for a count near the best. A grid spends pieces on its own error, so work down."""
    problem, rules = fitter.problem, fitter.rules

    def score(pieces: int, cost: float) -> float:
        return criterion.of(pieces, fitter.sse(cost))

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


def _walk(
    fitter: Fitter, start: int, known: np.ndarray | None, most: int, criterion: Criterion
) -> Curve:
    """Full searches at this count, then at its neighbours for as long as they score better."""
    refusals = []

    def attempt(pieces: int, known: np.ndarray | None) -> tuple[float, Curve | None]:
        try:
            curve = fitter.free_kinks(pieces, known, thorough=False)
        except Contradiction as refusal:
            refusals.append(refusal)
            return np.inf, None
        return criterion(curve), curve

    best_score, best = attempt(start, known)
    fewer = range(start - 1, fitter.rules.least_pieces - 1, -1)
    # Points to pass through may need more pieces than the data alone would bear.
    needed = 0 if fitter.rules.through is None else len(fitter.rules.through) + 2
    for counts in (fewer, range(start + 1, max(most, needed) + 1)):
        for pieces in counts:
            if _least_score(fitter, pieces, criterion) > best_score:
                break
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
