"""Tables with evenly spaced knots, whose piece is found by one division.

With the knots given, the error at each x is linear in the two values beside it. So the least worst
error is a linear programme, to which half of each chord's own error is usually the answer.
"""

import numpy as np

from relufit.curves.lookup.target import Grid, Target
from relufit.network.polyline import Polyline

EXACT_UP_TO = 256  # pieces, for the linear programme
TRY_EVERY_COUNT_UP_TO = 64  # as a count whose knots hit the function's corners beats higher ones


def even_table(
    target: Target, grid: Grid, pieces: int, on_curve: bool, hopeless_above: float = np.inf
) -> tuple[Polyline, float]:
    """The table and its worst error on the grid, with the grid's slack added."""
    knots = np.linspace(grid.x[0], grid.x[-1], pieces + 1)
    values = target(knots)
    x, y = np.r_[grid.x, knots], np.r_[grid.y, values]
    unit = np.broadcast_to(target.unit(y), y.shape)
    slack = np.r_[grid.slack, np.zeros(len(knots))]
    misses = (y - np.interp(x, knots, values)) / unit

    def with_shifts(shifts: np.ndarray) -> tuple[Polyline, float]:
        line = Polyline(knots, values + shifts)
        return line, float(np.max(np.abs(line(x) - y) / unit + slack))

    if on_curve:
        return with_shifts(np.zeros(len(knots)))
    # Moving a chord half way to the curve halves its error, and no line does better. Each knot
    # follows its worse piece, which is the best of all unless the curve bends both ways there.
    piece = np.digitize(x, knots[1:-1], right=True)
    above, below = np.zeros((2, pieces))
    np.maximum.at(above, piece, misses)
    np.minimum.at(below, piece, misses)
    halves = np.pad(above + below, 1) / 2
    worse = np.where(np.abs(halves[:-1]) > np.abs(halves[1:]), halves[:-1], halves[1:])
    best = with_shifts(worse * target.unit(values))
    least = np.abs(misses).max() / 2
    if pieces > EXACT_UP_TO or least > hopeless_above or best[1] <= least * 1.0001 + slack.max():
        return best
    if best[1] <= hopeless_above < np.inf or least <= target.rounding:
        return best
    share = (x - knots[piece]) / (knots[piece + 1] - knots[piece])
    scale = target.unit(values) * np.ones(len(knots))
    weights = np.array([(1 - share) * scale[piece], share * scale[piece + 1]]) / unit
    shifts = _minimax(piece, weights, misses / least) * least * scale
    return min(best, with_shifts(shifts), key=lambda table: table[1])


def _minimax(piece: np.ndarray, weights: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The shifts s with the least max |weights[0] s[piece] + weights[1] s[piece + 1] - misses|."""
    from scipy.optimize import linprog  # slow to import, and most tables are not even
    from scipy.sparse import block_array, coo_array

    rows = np.arange(len(piece))
    hats = coo_array((weights.ravel(), (np.r_[rows, rows], np.r_[piece, piece + 1]))).tocsr()
    used = rows % max(len(rows) // (6 * hats.shape[1]), 1) == 0
    used[-hats.shape[1] :] = True  # the knots
    while True:  # most rows never bind, so add only those that the last answer broke
        ones = -np.ones((int(used.sum()), 1))
        system = block_array([[hats[used], ones], [-hats[used], ones]])
        objective = np.r_[np.zeros(hats.shape[1]), 1]
        answer = linprog(objective, system, np.r_[misses[used], -misses[used]], bounds=(None, None))
        errors = np.abs(hats @ answer.x[:-1] - misses)
        worst = np.zeros(hats.shape[1])
        np.maximum.at(worst, piece, errors)
        broken = (errors > answer.x[-1] * (1 + 1e-5)) & (errors == worst[piece]) & ~used
        if not broken.any():
            return answer.x[:-1]
        used |= broken


def fewest_even(
    target: Target, grid: Grid, tolerance: float, on_curve: bool, most: int
) -> Polyline | None:
    """The even table with the fewest pieces within the tolerance; None if `most` are too few."""

    def within(pieces: int) -> Polyline | None:
        line, error = even_table(target, grid, pieces, on_curve, hopeless_above=tolerance)
        return line if error <= tolerance else None

    too_few, enough = 0, 1
    while (best := within(enough)) is None:
        if enough == most:
            return None
        too_few = enough
        enough = enough + 1 if enough < TRY_EVERY_COUNT_UP_TO else min(2 * enough, most)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if line := within(middle):
            best, enough = line, middle
        else:
            too_few = middle
    return best
