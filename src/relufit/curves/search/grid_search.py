"""The best knots: a programme over a grid on the whole range, then over windows round each kink.

The least SSE as a function of the kinks has a valley for almost every way to share the points out
among the pieces. The dynamic programme finds the deepest valleys, and Gauss-Newton their floors.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from relufit.curves.problem.constraints import Limits
from relufit.curves.problem.least_squares import Problem, Solutions
from relufit.curves.search import dynamic_programme as programme
from relufit.curves.search.gauss_newton import best_of, descend, polish

GRID = 176
GRID_PER_PIECE = 6
EVERY_POINT_UP_TO = 256
WINDOW = np.arange(-10, 11)
STARTS = 40
STEPS = 12
SMOOTHED_KNOTS = 100
RELOCATIONS = 36
HOP_UP_TO = 24  # pieces


def search(problem: Problem, limits: Limits, known: np.ndarray | None = None) -> Solutions:
    """The best knots found, never worse than the `known` sets. If none fits, it costs inf."""
    if limits.pieces == 1:
        return problem.solve(problem.x[None, [0, -1]], limits)
    found = _from_grid(problem, candidate_grid(problem, limits), limits, known)
    best = best_of(problem, found)
    if np.isinf(best.costs[0]):
        return best
    # A grid's own error draws kinks to wrong places. The second has none where good fits bend.
    parts = max(GRID // 3 // limits.pieces, 4, min(limits.pieces // 8, 9))
    between = _places(problem, _subdivided(_ranks(problem, best.knots[0]), parts))
    others = found.knots[np.argsort(found.costs)].ravel()
    distinct = np.unique(np.round(8 * _ranks(problem, others)), return_index=True)[1]
    others = others[np.sort(distinct)[: GRID // 3]]
    grid = np.unique(np.r_[best.knots[0], between, others, _telling(problem, GRID // 4)])
    best = best_of(problem, _from_grid(problem, grid, limits, best.knots))
    if problem.rules.bind_slopes:
        best = _relocate(problem, _beside_smoothed(problem, best, limits), limits)
    return refine(problem, best, limits)


def _beside_smoothed(problem: Problem, best: Solutions, limits: Limits) -> Solutions:
    """The programme only estimates what a bound on a slope costs. So also try the knots that best
    follow a fine polyline which obeys the bounds already."""
    fine = np.unique(_places(problem, np.linspace(0, len(problem.x) - 1, SMOOTHED_KNOTS)))
    fine = np.union1d(fine, problem.rules.fixed)
    widest = [limits.slopes[:, 0].min(), limits.slopes[:, 1].max()]
    anywhere = [-np.inf, np.inf]
    loose = Limits(np.tile(widest, (len(fine) - 1, 1)), np.tile(anywhere, (len(fine) - 2, 1)))
    values = problem.raw_values(fine, problem.values_at(fine[None], loose)[0][0])
    smoothed = replace(problem.points, y=np.interp(problem.x, fine, values))
    rules = replace(problem.rules, slopes=np.array(anywhere), curvature=0, flat=())
    free = Problem(smoothed, rules, problem.counted)
    starts = _from_grid(free, candidate_grid(free, limits), limits, None).knots
    return polish(problem, np.vstack([best.knots, starts]), limits, STEPS)


def _relocate(problem: Problem, best: Solutions, limits: Limits) -> Solutions:
    """Move a kink that does little to anywhere else, while that helps. Bounds often idle one."""
    for _ in range(limits.pieces):
        ranks = _ranks(problem, best.knots[0])
        parts = max(RELOCATIONS // limits.pieces, 2)
        places = _places(problem, _subdivided(ranks, parts))
        fewer = one_kink_fewer(problem, best, 4 if limits.pieces <= HOP_UP_TO else 1)
        moved = np.column_stack([fewer.repeat(len(places), axis=0), np.tile(places, len(fewer))])
        tried = problem.solve(np.sort(moved), limits)
        costs = tried.costs.reshape(len(fewer), limits.pieces, -1)
        in_each_piece = costs.argmin(axis=2).ravel() + np.arange(0, costs.size, parts - 1)
        chosen = in_each_piece[np.argsort(tried.costs[in_each_piece])[: _starts(limits) // 2]]
        starts = np.vstack([best.knots, tried.knots[chosen]])
        last, best = best, polish(problem, starts, limits, STEPS)
        if not _gained(problem, last, best):
            break
    return best


def one_kink_fewer(problem: Problem, solution: Solutions, count: int) -> np.ndarray:
    """Up to `count` sets of knots, each without one of the kinks that matter least."""
    knots, values = solution.knots[0], solution.values[0]
    share = np.diff(knots)[:-1] / np.maximum(knots[2:] - knots[:-2], np.finfo(float).tiny)
    off_chord = values[1:-1] - values[:-2] - share * (values[2:] - values[:-2])
    ranks = problem.moments.ranks(knots)
    effects = off_chord**2 * (ranks[2:] - ranks[:-2])
    effects[np.isin(knots[1:-1], problem.rules.fixed)] = np.inf
    return np.array([np.delete(knots, kink + 1) for kink in np.argsort(effects)[:count]])


def _gained(problem: Problem, last: Solutions, best: Solutions) -> bool:
    return bool(last.costs[0] - best.costs[0] > 1e-7 * best.costs[0] + problem.resolution)


def _subdivided(ranks: np.ndarray, parts: int) -> np.ndarray:
    """The parts - 1 ranks inside each piece."""
    return (ranks[:-1, None] + np.diff(ranks)[:, None] * np.arange(1, parts) / parts).ravel()


def _starts(limits: Limits) -> int:
    """Fewer with many pieces, where one valley differs little from the next."""
    return int(np.clip(STARTS * 12 // limits.pieces, 3, STARTS))


def _from_grid(
    problem: Problem, grid: np.ndarray, limits: Limits, known: np.ndarray | None
) -> Solutions:
    links = programme.grid_links(problem, grid)
    places = np.broadcast_to(grid, (limits.pieces - 1, len(grid)))
    if links.starts is None:
        back, inner = links.reversed(), limits.pieces - 2
        forward = [links.part(np.s_[:, :1]), *[links] * inner, links.part(np.s_[-1:])]
        backward = [back.part(np.s_[:, -1:]), *[back] * inner, back.part(np.s_[:1])]
        count = _starts(limits)
        starts = programme.best_paths(problem, places, forward, backward, limits, count)
    else:
        starts = grid[programme.trace(_one_way(problem, grid, links, limits), len(grid) - 1)][None]
    return descend(problem, starts if known is None else np.vstack([known, starts]), limits, STEPS)


def _one_way(
    problem: Problem, grid: np.ndarray, links: programme.Links, limits: Limits
) -> list[programme.Reached]:
    places = np.broadcast_to(grid, (limits.pieces - 1, len(grid)))
    barred = np.zeros((limits.pieces + 1, len(grid)))
    barred[0, 1:], barred[1:-1] = np.inf, programme.barred_places(problem, places, limits)
    barred[:, -1] = 0  # every count of pieces may end there
    barred[0, -1] = np.inf
    return programme.sweep(problem, [links] * limits.pieces, limits.slopes, list(barred), places)


def each_count(problem: Problem, most: int) -> Iterator[tuple[np.ndarray, float]]:
    """Knots on the grid and their cost for 1 to `most` pieces, from one sweep."""
    limits = problem.rules.for_any_count(most)
    grid = candidate_grid(problem, limits)
    reached = _one_way(problem, grid, programme.grid_links(problem, grid), limits)
    for count, (a, b, c, _, _) in enumerate(reached, 1):
        path = programme.trace(reached[:count], len(grid) - 1)
        yield grid[path], problem.total + c[-1] - b[-1] ** 2 / a[-1]


def refine(
    problem: Problem, best: Solutions, limits: Limits, share: float = 1 / 24, rounds: int = 10
) -> Solutions:
    """Move all kinks at once within windows that shrink to single gaps.

    Candidates start apart by `share` of the shorter piece beside their kink.
    """
    if limits.pieces == 1 or np.isinf(best.costs[0]):
        return best
    for _ in range(rounds):
        ranks = _ranks(problem, best.knots[0])
        room = np.minimum(np.diff(ranks)[:-1], np.diff(ranks)[1:])
        spacing = np.maximum(share * room, 0.5)[:, None]
        centres = np.round(2 * ranks[1:-1, None]) / 2
        places = _places(problem, centres + np.round(2 * spacing * WINDOW) / 2)
        places[:, len(WINDOW) // 2] = best.knots[0, 1:-1]
        starts = [best.knots, _through_windows(problem, places, limits)]
        if spacing.max() == 0.5 and limits.pieces <= HOP_UP_TO:
            starts.append(_hops(problem, best.knots[0]))
        last, best = best, polish(problem, np.vstack(starts), limits, STEPS)
        if spacing.max() == 0.5 and not _gained(problem, last, best):
            break
        share /= 5
    return best


def _hops(problem: Problem, knots: np.ndarray) -> np.ndarray:
    """These knots with one kink moved into the next gap on its left or right."""
    ranks, kink = _ranks(problem, knots[1:-1]), np.arange(1, len(knots) - 1)
    hops = np.tile(knots, (2, len(kink), 1))
    hops[0, kink - 1, kink] = _places(problem, np.floor(ranks - 0.01) - 0.25)
    hops[1, kink - 1, kink] = _places(problem, np.ceil(ranks + 0.01) + 0.25)
    return np.sort(hops.reshape(-1, len(knots)))


def _through_windows(problem: Problem, places: np.ndarray, limits: Limits) -> np.ndarray:
    ends = np.repeat(problem.x[[0, -1], None], places.shape[1], axis=1)
    knots = np.vstack([ends[0], places, ends[1]])
    links = programme.links_between(problem, knots[:-1, None, :], knots[1:, :, None])

    def stages(links: programme.Links, order: range) -> list[programme.Links]:
        first, *inner, last = order
        middle = [links.part(k) for k in inner]
        return [links.part(np.s_[first, :, :1]), *middle, links.part(np.s_[last, :1])]

    order = range(limits.pieces)
    forward, backward = stages(links, order), stages(links.reversed(), order[::-1])
    count = _starts(limits) // 2 + 1
    return programme.best_paths(problem, places, forward, backward, limits, count)


def tidy(problem: Problem, best: Solutions, limits: Limits) -> Solutions:
    """Put a kink on a point where that costs nothing, so that no piece swings unseen in a gap."""
    inside = np.diff(problem.x.searchsorted(best.knots[0]))
    inside -= np.isin(best.knots[0, :-1], problem.x)
    ceiling = best.costs[0] + problem.resolution
    for k in np.flatnonzero(np.minimum(inside[:-1], inside[1:]) < 2) + 1:
        rank = problem.x.searchsorted(best.knots[0, k])
        if problem.x[rank] != best.knots[0, k] and best.knots[0, k] not in problem.rules.fixed:
            trials = best.knots.repeat(2, axis=0)
            trials[:, k] = problem.x[rank - 1 : rank + 1]
            moved = polish(problem, trials, limits, steps=0)
            best = moved if moved.costs[0] <= ceiling else best
    return best


def candidate_grid(problem: Problem, limits: Limits) -> np.ndarray:
    """Places for knots: spread by rank, spread across gaps, and dense where the data turn."""
    x, size = problem.x, max(GRID, GRID_PER_PIECE * limits.pieces)
    if len(x) <= max(size, EVERY_POINT_UP_TO):
        parts = int(np.clip(size // (len(x) - 1), 1, 8))
        grid = _places(problem, np.arange(parts * (len(x) - 1) + 1) / parts)
    else:
        by_rank = x[np.linspace(0, len(x) - 1, size // 3).round().astype(int)]
        grid = np.r_[by_rank, _telling(problem, size - size // 3)]
    even = np.linspace(x[0], x[-1], size // 4)[1:-1]
    gaps = np.diff(x)[x.searchsorted(even).clip(1) - 1]
    extra = [even[gaps > (x[-1] - x[0]) / size * 2], problem.rules.fixed]
    for low, high in np.unique(np.clip(limits.kinks, x[0], x[-1]), axis=0):
        if (low, high) != (x[0], x[-1]):
            sharing = np.count_nonzero((limits.kinks[:, 0] <= high) & (limits.kinks[:, 1] >= low))
            extra.append(np.linspace(low, high, 8 + 2 * sharing))
    if problem.rules.min_points:  # tight counts leave few feasible places
        equal_counts = np.linspace(0, len(problem.counted) - 1, limits.pieces + 1)
        extra.append(problem.counted[equal_counts.astype(int)])
    return np.unique(np.concatenate([grid, *extra]))


def _telling(problem: Problem, count: int) -> np.ndarray:
    """The points at which, at some scale, two lines fit far better than one."""
    n, gain = len(problem.x), problem.moments.line_gain
    halves = 2 ** np.arange(1, max((n - 1).bit_length(), 2))
    middles = [np.arange(half, n, half if half > 2 else 1) for half in halves]
    half, middle = halves.repeat([len(m) for m in middles]), np.concatenate(middles)
    first, stop = middle - half, np.minimum(middle + half, n)
    gains = gain(first, middle) + gain(middle, stop) - gain(first, stop)
    scores = np.zeros(n)
    for index in (first, middle, np.minimum(stop, n - 1)):
        np.maximum.at(scores, index, gains)
    return problem.x[np.argsort(scores)[-count:]]


def _ranks(problem: Problem, places: np.ndarray) -> np.ndarray:
    """2.5 is half way from point 2 to point 3."""
    return np.interp(places, problem.x, np.arange(len(problem.x)))


def _places(problem: Problem, ranks: np.ndarray) -> np.ndarray:
    return np.interp(ranks, np.arange(len(problem.x)), problem.x)
