"""Gauss-Newton steps that move kinks off the candidates, for many starts at once.

While no kink passes a point, the best kinks are where the pieces cross when each is fitted on its
own (Hudson, 1966). A kink on a point stays there, joined, unless the error falls to one side.
"""

import numpy as np

from relufit.curves.problem.constraints import Limits
from relufit.curves.problem.least_squares import Problem, Solutions

DAMPING = 1e-10  # a piece with one point keeps its slope
STRIDES = np.array([1.0, 0.35, 2.5])[:, None, None]
SETTLED = 1e-9  # relative gain of a step


def polish(problem: Problem, starts: np.ndarray, limits: Limits, steps: int) -> Solutions:
    """The best of the starts after at most `steps` steps downhill, as one solution."""
    return best_of(problem, descend(problem, starts, limits, steps))


def best_of(problem: Problem, solutions: Solutions) -> Solutions:
    """The cheapest, and among equals the one that swings least between the points."""
    equal = solutions.costs <= solutions.costs.min() + problem.resolution
    swings = np.where(equal, np.abs(np.diff(solutions.values)).sum(axis=1), np.inf)
    return solutions.pick(swings.argmin(axis=0, keepdims=True))


def descend(problem: Problem, starts: np.ndarray, limits: Limits, steps: int) -> Solutions:
    """Every start moved downhill, for as long as it may yet become the best."""
    state = problem.solve(starts.copy(), limits)
    moving = np.flatnonzero(np.isfinite(state.costs) & (limits.pieces > 1))
    for step in range(steps):
        if not moving.size:
            break
        now = state.pick(moving)
        trials = problem.solve(_trials(problem, now, limits).reshape(-1, limits.pieces + 1), limits)
        costs = trials.costs.reshape(-1, len(moving))
        # The full step wins a tie: it still gains digits when the cost no longer shows it.
        choice = (costs <= costs.min(axis=0) + problem.resolution).argmax(axis=0)
        best = trials.pick(choice * len(moving) + np.arange(len(moving)))
        gains = now.costs - best.costs
        taken = gains >= -problem.resolution
        for whole, new in zip(state, best, strict=True):
            whole[moving[taken]] = new[taken]
        hopeful = best.costs - 6 * gains <= state.costs.min() if step else True
        moving = moving[hopeful & (gains > SETTLED * best.costs + problem.resolution)]
    return state


def _trials(problem: Problem, now: Solutions, limits: Limits) -> np.ndarray:
    """(trials, sets, knots): steps of several lengths, and two that stop at the next point."""
    knots, kinks = now.knots, now.knots[:, 1:-1]
    low, high = problem.kink_ranges(kinks, limits)
    ranks, loose = _sides(problem, now, low, high)
    widths = np.diff(knots)
    terms = problem.terms(knots, ranks)
    terms = terms.drawn_to(np.diff(now.values), DAMPING * (terms.aa + terms.bb))
    a, b = problem.end_values(knots, terms, loose, limits)
    bends = np.diff((b - a) / widths)
    step = np.divide(b[:, :-1] - a[:, 1:], bends, out=np.zeros(bends.shape), where=bends != 0)

    gap_low = np.maximum(problem.x.take(ranks[:, 1:-1] - 1, mode="clip"), low)
    gap_high = np.minimum(problem.x.take(ranks[:, 1:-1], mode="clip"), high)
    within = np.clip(kinks + step, gap_low, gap_high)
    shares = np.divide(within - kinks, step, out=np.ones(step.shape), where=within != kinks)
    first_stop = shares.min(axis=1, keepdims=True)
    until_stop = np.where(shares == first_stop, within, kinks + first_stop * step)
    until_stop = np.clip(until_stop, gap_low, gap_high)
    strides = kinks + np.clip(STRIDES * step, -0.49 * widths[:, :-1], 0.49 * widths[:, 1:])

    trials = np.repeat(knots[None], len(STRIDES) + 2, axis=0)
    trials[:-2, :, 1:-1] = np.clip(strides, low, high)
    trials[-2, :, 1:-1], trials[-1, :, 1:-1] = within, until_stop
    return trials


def _sides(
    problem: Problem, now: Solutions, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The knots' ranks once each kink has left the point it is on, and which kinks may move."""
    knots, values, points = now.knots, now.values, problem.points
    kinks, ranks = knots[:, 1:-1], problem.moments.ranks(knots)
    aa, ab, bb, ay, by = problem.terms(knots, ranks)
    residuals = ay + by - (aa + ab) * values[:, :-1] - (ab + bb) * values[:, 1:]
    from_kink = residuals[:, :0:-1].cumsum(axis=1)[:, ::-1]
    nearest = points[ranks[:, 1:-1]]
    on_point = nearest.x == kinks
    past_kink = from_kink - on_point * nearest.w * (nearest.y - values[:, 1:-1])

    # Moving a kink right by d, with all slopes kept, lowers everything past it by bend * d.
    signs = np.sign(np.diff(np.diff(values) / np.diff(knots)))
    gain_left, gain_right = signs * from_kink * (kinks > low), -signs * past_kink * (kinks < high)
    if problem.rules.min_points:
        gain_left *= problem.allows(knots[:, :-2], np.nextafter(kinks, -np.inf))
        gain_right *= problem.allows(np.nextafter(kinks, np.inf), knots[:, 2:])
    loose = (np.maximum(gain_left, gain_right) > 0) | (~on_point & (low < kinks) & (kinks < high))
    ranks[:, 1:-1] += on_point & loose & (gain_right > gain_left)
    occupied = np.diff(ranks) > 0
    return ranks, loose & occupied[:, :-1] & occupied[:, 1:]
