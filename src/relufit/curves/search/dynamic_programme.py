"""Dynamic programming over candidate places for each knot.

The cost of reaching a candidate with k pieces is a parabola in the value there, one for each way
of getting there. A sweep keeps the lowest. That alone can miss, so a second sweep starts from the
other end, and the two give the best path through every candidate.
The best of these paths, which lie in different valleys, are then polished exactly.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from relufit.curves.problem.constraints import Limits
from relufit.curves.problem.least_squares import Problem
from relufit.curves.problem.moments import Terms

DENSE_UP_TO = 340  # candidates; beyond, a piece starts at a near one or at a sample of the far ones
NEAR, FAR = 56, 24


class Links(NamedTuple):
    """Possible pieces as (ends, starts) arrays. `barred` is infinite where a rule forbids one.

    Column s is candidate s, or with `starts` the candidate that it names.
    """

    terms: Terms
    barred: np.ndarray
    widths: np.ndarray
    starts: np.ndarray | None = None

    def part(self, key: Any) -> "Links":
        return Links(Terms(*(t[key] for t in self.terms)), self.barred[key], self.widths[key])

    def reversed(self) -> "Links":
        aa, ab, bb, ay, by, barred, widths = (
            np.ascontiguousarray(array.swapaxes(-1, -2))
            for array in (*self.terms, self.barred, self.widths)
        )
        return Links(Terms(bb, ab, aa, by, ay), barred, -widths)


class Reached(NamedTuple):
    """Per candidate: the cost a v^2 - 2 b v + c, the candidate before it, and the last slope."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    before: np.ndarray
    slope: np.ndarray


def links_between(problem: Problem, starts: np.ndarray, ends: np.ndarray) -> Links:
    moments = problem.moments
    first, stop = moments.ranks(starts), moments.ranks(ends)
    terms = moments.terms(starts, ends, first, np.maximum(first, stop))
    allowed = problem.allows(starts, ends)
    return Links(terms, np.where(allowed, 0, np.inf), np.where(allowed, ends - starts, 1))


def grid_links(problem: Problem, grid: np.ndarray) -> Links:
    if len(grid) <= DENSE_UP_TO:
        return links_between(problem, grid[None, :], grid[:, None])
    ends = np.arange(len(grid))[:, None]
    starts = np.hstack([ends * np.arange(FAR) // FAR, np.maximum(ends - np.arange(NEAR, 0, -1), 0)])
    return links_between(problem, grid[starts], grid[ends])._replace(starts=starts)


def sweep(
    problem: Problem,
    stages: Sequence[Links],
    slopes: np.ndarray,
    barred: Sequence[np.ndarray],
    places: np.ndarray | None,
    direction: int = 1,
) -> list[Reached]:
    """One Reached per piece. barred[k] is infinite at the candidates that knot k may not take.

    A point on a kink belongs to the piece on its right. Going right, `places` (kinks, candidates)
    lets it already weigh in the choice of the piece on its left.
    """
    own_points: list[tuple[np.ndarray, np.ndarray] | None] = [None] * len(stages)
    if places is not None:
        nearest = problem.points[problem.x.searchsorted(places)]
        weights = nearest.w * (nearest.x == places)
        own_points[:-1] = zip(weights[..., None], (weights * nearest.y)[..., None], strict=True)
    zeros = np.zeros(len(barred[0]))
    curvature = problem.rules.curvature * direction
    unbound = np.full(len(zeros), -np.inf if curvature > 0 else np.inf)
    reached = [Reached(zeros, zeros, barred[0], zeros, unbound)]
    bounds = problem.working_slopes(slopes) if problem.rules.bind_slopes else None
    for k, (links, own) in enumerate(zip(stages, own_points, strict=True)):
        step = extend(reached[-1], links, own, None if bounds is None else bounds[k], curvature)
        reached.append(step._replace(c=step.c + barred[k + 1]))
    return reached[1:]


def extend(
    last: Reached,
    links: Links,
    own_point: tuple[np.ndarray, np.ndarray] | None,
    bounds: np.ndarray | None,
    curvature: int,
) -> Reached:
    aa, ab, bb, ay, by = links.terms
    starts = slice(None) if links.starts is None else links.starts
    stiffness, pull, before = last.a[starts] + aa, last.b[starts] + ay, last.c[starts]
    coupling, rest = ab / stiffness, pull / stiffness
    a, b, c = bb - ab * coupling, by - ab * rest, links.barred - pull * rest
    c += before

    def with_own_point() -> tuple[np.ndarray, np.ndarray]:
        return (a, b) if own_point is None else (a + own_point[0], b + own_point[1])

    slope = a
    if bounds is not None:  # a piece that would break a bound is held at it
        whole_a, whole_b = with_own_point()
        free = (whole_b / whole_a * (1 + coupling) - rest) / links.widths
        slope = free
        if curvature:
            slope = (np.maximum if curvature > 0 else np.minimum)(free, last.slope[starts])
        slope = np.clip(slope, *bounds)
        held = slope != free
        rise = slope * links.widths
        a = np.where(held, stiffness + 2 * ab + bb, a)
        b = np.where(held, pull + by + (stiffness + ab) * rise, b)
        c = np.where(held, before + links.barred + rise * (stiffness * rise + 2 * pull), c)

    whole_a, whole_b = with_own_point()
    lowest = whole_b * whole_b
    lowest /= whole_a
    best = np.subtract(c, lowest, out=lowest).argmin(axis=1)
    chosen = np.arange(len(best)), best
    origin = best if links.starts is None else links.starts[chosen]
    return Reached(a[chosen], b[chosen], c[chosen], origin, slope[chosen])


def trace(reached: Sequence[Reached], end: int) -> np.ndarray:
    """The candidate of every knot on the path to this one."""
    path = [end]
    for step in reversed(reached):
        path.append(step.before[path[-1]])
    return np.array(path[::-1])


def barred_places(problem: Problem, places: np.ndarray, limits: Limits) -> np.ndarray:
    """For candidates of shape (kinks, candidates): zero where the kink may be, else infinity."""
    low, high = problem.kink_ranges(places.T, limits)
    return np.where((low <= places.T) & (high >= places.T), 0, np.inf).T


def best_paths(
    problem: Problem,
    places: np.ndarray,
    forward: Sequence[Links],
    backward: Sequence[Links],
    limits: Limits,
    count: int,
) -> np.ndarray:
    """Up to `count` sets of knots out of `places` (kinks, candidates), the most promising first.

    The first and last links must start and end at the ends of the data alone.
    """
    barred = [np.zeros(1), *barred_places(problem, places, limits), np.zeros(1)]
    left = sweep(problem, forward, limits.slopes, barred, places)
    curvature = problem.rules.curvature
    right = sweep(problem, backward, limits.slopes[::-1], barred[::-1], None, direction=-1)
    one, other = (Reached(*map(np.array, zip(*s, strict=True))) for s in (left[:-1], right[-2::-1]))
    costs = one.c + other.c - (one.b + other.b) ** 2 / (one.a + other.a)
    if curvature:
        costs[curvature * (other.slope - one.slope) < 0] = np.inf

    # The floors of valleys come first: their neighbours would mostly polish to the same knots.
    padded = np.pad(costs, ((0, 0), (1, 1)), constant_values=np.inf)
    floor = (costs <= padded[:, :-2]) & (costs <= padded[:, 2:])
    above = costs - min(costs.min(), np.finfo(float).max)
    order = np.argsort(np.where(floor, above, 4 * above), axis=None)[: 6 * count + len(places)]
    kink, candidate = np.divmod(order[np.isfinite(costs.ravel()[order])], costs.shape[1])
    paths = np.zeros((len(kink), len(places)), int)
    paths[np.arange(len(kink)), kink] = candidate
    for k in range(len(places) - 1, 0, -1):
        paths[:, k - 1] = np.where(k <= kink, one.before[k, paths[:, k]], paths[:, k - 1])
    for k in range(len(places) - 1):
        paths[:, k + 1] = np.where(k >= kink, other.before[k, paths[:, k]], paths[:, k + 1])
    paths = np.vstack([trace(left, 0)[1:-1], trace(right, 0)[-2:0:-1], paths])
    distinct = np.array(list({path.tobytes(): path for path in paths}.values())[:count])
    knots = np.empty((len(distinct), len(places) + 2))
    knots[:, 0], knots[:, -1] = problem.x[[0, -1]]
    knots[:, 1:-1] = places[np.arange(len(places)), distinct]
    return knots
