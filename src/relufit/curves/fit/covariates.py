"""Linear terms beside the polyline, by variable projection.

For given effects b, the best polyline is an ordinary fit to y - Z b, under any rules. Its SSE as a
function of b has the gradient -2 Z' W r, and the curvature of what is left of Z once the linearised
polyline is taken out of it. Newton's method on b and searches for the knots take turns.
"""

from dataclasses import replace

import numpy as np

from relufit.curves.fit.fitter import Fitter
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.linearised import Linearised
from relufit.curves.problem.points import Points

ROUNDS = 30
SCANNED_POINTS, SCANNED_PLACES, SCANNED_PIECES = 5000, 150, 8


def first_effects(data: Points, kinks: np.ndarray | None = None) -> np.ndarray:
    """The effects beside a polyline with these kinks, or with enough to follow most curves."""
    if data.z is None:
        return np.zeros(0)
    some = data[:: len(data) // SCANNED_POINTS + 1]
    if kinks is None:
        kinks = np.quantile(some.x, np.linspace(0, 1, min(len(some) // 8, 24) + 2)[1:-1])
    design = _design(some, kinks)
    sizes = np.abs(design).max(axis=0) + np.finfo(float).tiny
    return (np.linalg.lstsq(design / sizes, np.sqrt(some.w) * some.y)[0] / sizes)[: data.z.shape[1]]


def refitted(data: Points, rules: Rules, curve: Curve, move: bool) -> Curve:
    """The best values and effects at these knots, or with `move` the best fit in their valley."""

    def at(effects: np.ndarray) -> Curve:
        fitter = Fitter(data.less(effects), rules, curve.pieces)
        return replace(fitter.from_knots(curve.knots, move, curve.steps), effects=effects)

    curve = at(curve.effects)
    for _ in range(0 if data.z is None else ROUNDS):
        model = Linearised(curve, data, rules, pin=np.isin(curve.knots[1:-1], data.x) | (not move))
        own = model.inverse_root(data.w)[0][-len(model.scales) :] / model.scales[:, None]
        step, sse = own @ (own.T @ ((data.w * data.residuals(curve)) @ data.z)), data.sse(curve)
        trials = (at(curve.effects + share * step) for share in (1, 0.3, 0.05))
        curve = next((each for each in trials if data.sse(each) <= sse * (1 + 1e-13)), curve)
        if data.sse(curve) >= sse * (1 - 1e-11):
            break
    return curve


def searched(data: Points, rules: Rules, curve: Curve) -> Curve:
    """The best fit with as many pieces: the knots and the effects are searched for in turn."""

    def search(effects: np.ndarray) -> Curve:
        fitter = Fitter(data.less(effects), rules, curve.pieces)
        found = replace(fitter.free_kinks(curve.pieces, curve.knots[None]), effects=effects)
        return found if data.z is None else refitted(data, rules, found, move=True)

    if data.z is None or curve.pieces == 1:
        return search(curve.effects)
    for _ in range(ROUNDS):
        starts = [curve.effects, *(first_effects(data, k) for k in _relocations(data, curve))]
        last, curve = curve, min(map(search, starts), key=data.sse)
        if data.sse(curve) >= data.sse(last) * (1 - 1e-9):
            break
    return curve


def _relocations(data: Points, curve: Curve) -> list[np.ndarray]:
    """Each two neighbouring kinks at their best places with the effects free, as those matter."""
    some, found = data[:: len(data) // SCANNED_POINTS + 1], []
    places = np.unique(np.quantile(some.x, np.linspace(0, 1, SCANNED_PLACES), method="nearest"))
    hinges, y = _design(some, places)[:, -len(places) :], np.sqrt(some.w) * some.y
    for kink in range(max(curve.pieces - 2, 1) if curve.pieces <= SCANNED_PIECES else 0):
        others = np.delete(curve.breaks, np.s_[kink : kink + 2])
        basis = np.linalg.qr(_design(some, others))[0]
        left = hinges - basis @ (basis.T @ hinges)
        left /= np.linalg.norm(left, axis=0) + 1e-8 * np.linalg.norm(hinges[:, 0])
        along, alike = (y - basis @ (basis.T @ y)) @ left, left.T @ left
        gains = along**2
        if curve.pieces > 2:
            gains = gains[:, None] + (along - alike * along[:, None]) ** 2 / (1 + 1e-9 - alike**2)
        best = np.sort(np.unravel_index(gains.argmax(), gains.shape))
        if np.abs(best - places.searchsorted(curve.breaks[kink : kink + 2])).max() > 1:
            found.append(np.append(others, places[best]))
    return found


def _design(data: Points, kinks: np.ndarray) -> np.ndarray:
    assert data.z is not None
    hinges = np.maximum(data.x[:, None] - np.r_[data.x[0], kinks], 0) / (np.ptp(data.x) or 1)
    columns = [data.z - data.z.mean(axis=0), np.ones(len(data)), hinges]
    return np.sqrt(data.w)[:, None] * np.column_stack(columns)
