"""The best knots: a programme over a grid on the whole range, then over windows round each kink."""

from collections.abc import Iterator

import numpy as np

from relufit.curves import programme
from relufit.curves.polish import best_of, descend, polish
from relufit.curves.problem import Problem, Solutions
from relufit.curves.rules import Limits

GRID = 176
GRID_PER_PIECE = 6
EVERY_POINT_UP_TO = 256
WINDOW = np.arange(-10, 11)
STARTS = 40
STEPS = 12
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
    ranks = _ranks(problem, best.knots[0])
    parts = max(GRID // 3 // limits.pieces, 4)
    between = np.interp(np.arange(parts * limits.pieces) / parts, range(len(ranks)), ranks)
    between = _places(problem, np.delete(between, np.s_[::parts]))
    others = found.knots[np.argsort(found.costs)].ravel()
    distinct = np.unique(np.round(8 * _ranks(problem, others)), return_index=True)[1]
    others = others[np.sort(distinct)[: GRID // 3]]
    grid = np.unique(np.r_[best.knots[0], between, others, _telling(problem, GRID // 4)])
    best = best_of(problem, _from_grid(problem, grid, limits, best.knots))
    return refine(problem, best, limits)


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
    """Knots on the grid and their cost for 1 to `most` pieces, from one sweep.

    Flat pieces depend on the count, so they are left to the polishing.
    """
    rules = problem.rules
    limits = Limits(np.tile(rules.slopes, (most, 1)), np.tile(rules.kinks, (most - 1, 1)))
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
        gained = last.costs[0] - best.costs[0] > 1e-7 * best.costs[0] + problem.resolution
        if spacing.max() == 0.5 and not gained:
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
