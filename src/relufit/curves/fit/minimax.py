"""The least worst error, max sqrt(w) |y - f(x)|, for calibration.

An error e leaves a gate round each point, and a polyline may do anything between the gates. The
fewest pieces through them are found exactly, so bisection on e gives the best free kinks. With the
knots given, it is a linear programme. Either way only a few points bind, so each round solves on a
subset, and adds the points that its answer misses.
"""

import numpy as np

from relufit.curves.lookup.tube import fewest_pieces
from relufit.curves.problem.constraints import Contradiction
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.points import Points

FIRST_POINTS = 300
OPEN = 100  # times the range of y: how far the tube opens between two gates


def least_worst_error(data: Points, through: Points | None, start: Curve, move: bool) -> Curve:
    """With the knots of `start`, a fit that meets the points `through`, or with as many."""
    used, scale = np.zeros(len(data), bool), np.sqrt(data.w)
    used[:: len(data) // FIRST_POINTS + 1] = used[-1] = True
    while True:
        some = data[used]
        curve = _at_knots(some, through, _best_knots(some, through, start) if move else start.knots)
        errors = scale * np.abs(data.residuals(curve))
        missed = errors > errors[used].max() * (1 + 1e-7) + scale * data.rounding
        if not missed.any():
            return curve
        runs = np.cumsum(np.diff(missed, prepend=False)) + curve.knots.searchsorted(data.x) * len(
            data
        )
        order = np.flatnonzero(missed)[np.argsort(-errors[missed])]
        used[order[np.unique(runs[order], return_index=True)[1]][: 20 * curve.pieces]] = True


def _best_knots(data: Points, through: Points | None, start: Curve) -> np.ndarray:
    x, y, reach = data.x, data.y, data.w**-0.5
    low, high = 0.0, float(np.max(np.abs(data.residuals(start)) / reach))
    if through is not None:
        x, y, reach = np.r_[x, through.x], np.r_[y, through.y], np.r_[reach, 0 * through.x]
    gates, gate = np.unique(x, return_inverse=True)
    places = np.interp(np.arange(2 * len(gates) - 1) / 2, np.arange(len(gates)), gates)
    y, knots, slack = y - y.mean(), start.knots, 1e-12 * np.ptp(y)
    while high - low > 1e-9 * high + slack / reach.max():
        error, walls = (
            (low + high) / 2,
            np.full((2, len(places)), OPEN * (np.ptp(y) + high * reach.max())),
        )
        np.minimum.at(walls[0], 2 * gate, error * reach + slack - y)
        np.minimum.at(walls[1], 2 * gate, error * reach + slack + y)
        is_open = (walls.sum(axis=0) > 0).all()
        if is_open and (path := fewest_pieces(places, -walls[0], walls[1], start.pieces)):
            knots, high = path[0], error
        else:
            low = error
    while len(knots) <= start.pieces:  # the data need no more: halve the longest piece
        knots = np.sort(np.append(knots, knots[np.diff(knots).argmax() :][:2].mean()))
    return knots


def _at_knots(data: Points, through: Points | None, knots: np.ndarray) -> Curve:
    """Of all the best values, those with the least mean error, so that no piece drifts."""
    from scipy.optimize import linprog  # slow to import
    from scipy.sparse import block_array, coo_array, eye_array

    def hats(x: np.ndarray, scale: np.ndarray) -> coo_array:
        piece, rows = knots[1:-1].searchsorted(x), np.tile(np.arange(len(x)), 2)
        u = (x - knots[piece]) / np.diff(knots)[piece]
        entries = np.r_[(1 - u) * scale, u * scale], (rows, np.r_[piece, piece + 1])
        return coo_array(entries, shape=(len(x), len(knots)))

    n, scale = len(data), np.sqrt(data.w / data.w.max())
    base = np.interp(knots, data.x, data.y)
    left = scale * data.residuals(Curve(knots, base))
    unit = np.abs(left).max() or 1.0
    design, each, ones = hats(data.x, scale), eye_array(n), coo_array(np.ones((n, 1)))
    rows = block_array([[design, -each, None], [-design, -each, None], [None, each, -ones]])
    meets = {}
    if through is not None:
        exact = block_array([[hats(through.x, through.x**0), coo_array((len(through), n + 1))]])
        meets = {"A_eq": exact, "b_eq": through.residuals(Curve(knots, base)) / unit}
    costs = np.r_[np.zeros(len(knots)), np.ones(n), 1e4 * n]
    found = linprog(costs, rows, np.r_[left, -left, 0 * left] / unit, bounds=(None, None), **meets)
    if not found.success:
        raise Contradiction("No polyline with these knots meets all the points of `through`.")
    return Curve(knots, base + unit * found.x[: len(knots)])
