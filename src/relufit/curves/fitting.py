"""fit_polyline: the polyline with the least weighted squared error, under a user's rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from relufit.curves.fit import model_selection
from relufit.curves.fit.fitter import Curve, Fitter
from relufit.curves.problem.constraints import (
    MAX_PIECES,
    Contradiction,
    Rules,
    positions,
    positive_number,
    read_rules,
    whole_number,
)
from relufit.curves.problem.points import Points, blank_polyline, read_points, storage_error
from relufit.curves.result import CurveFit
from relufit.network.polyline import Outside, Polyline

HUBER_MIN_POINTS = 5  # or a wild point would earn a spike of its own


def fit_polyline(
    x: Any,
    y: Any,
    pieces: int | None = None,
    knots: Any = None,
    weights: Any = None,
    through: Any = None,
    shape: Any = None,
    *,
    slope_bounds: Any = None,
    flat: Any = None,
    fixed_kinks: Any = None,
    kink_bounds: Any = None,
    min_points: int | None = None,
    loss: str = "squared",
    huber_delta: float | None = None,
    max_pieces: int = 200,
    outside: Outside = "extend",
) -> CurveFit:
    """Minimise sum w (y - f(x))^2 over continuous f of straight pieces, with free kinks.

    For given knots the answer is exact. Free kinks come from a search over the whole range, with
    no starting guess and nothing random. Every option combines with the others.

    x             numbers or dates, in any order, repeats allowed
    pieces        how many; by default chosen from the data, up to `max_pieces`
    knots         where the pieces meet; the data's ends are added if these do not reach them
    weights       multiply the squared errors; a point of weight zero is left out
    through       (x, y) pairs that the polyline must meet
    shape         "increasing", "decreasing", "convex", "concave", or a pair of them
    slope_bounds  (low, high) for all pieces or a pair for each, with None for no bound
    flat          indices of the pieces with slope zero; -1 is the last
    fixed_kinks   kinks that stay where they are, while the rest are free
    kink_bounds   (low, high) for all free kinks, or a pair for each kink
    min_points    per piece; a point on a kink counts for both sides
    loss          "squared", or "huber" to resist outliers
    huber_delta   the error at which Huber's loss turns linear; by default 1.345 noise levels
    outside       "extend" the end pieces beyond the data, or "hold" the end values
    """
    data, blank = read_points(x, y, weights), blank_polyline(x, y, outside)
    rules = read_rules(
        blank.dates, through, shape, slope_bounds, flat, fixed_kinks, kink_bounds, min_points
    )
    most = whole_number(max_pieces, "max_pieces", MAX_PIECES)
    pieces = rules.implied_pieces if pieces is None else whole_number(pieces, "pieces", MAX_PIECES)
    if loss not in ("squared", "huber"):
        raise ValueError(f"loss must be 'squared' or 'huber'; got {loss!r}.")
    if huber_delta is not None:
        if loss != "huber":
            raise ValueError("huber_delta belongs to loss='huber'. Set that too, or drop it.")
        huber_delta = positive_number(huber_delta, "huber_delta")
    if isinstance(knots, int | np.integer):
        raise ValueError(
            f"knots lists places on the x axis. Give knots=[{knots}] for a kink there, "
            "or pieces= for a count."
        )
    if knots is not None:
        knots = _all_knots(positions(knots, "knots", blank.dates), data, rules, pieces)

    def least_squares(data: Points, rules: Rules) -> Curve:
        if knots is not None:
            return Fitter(data, rules, 1).from_knots(knots, move=False)
        if pieces is None:
            return model_selection.best_count(data, rules, most, storage_error(x, y, data))
        return Fitter(data, rules, pieces).free_kinks(pieces)

    if loss == "squared":
        return _result(least_squares(data, rules), blank, data, rules, knots is None)

    from relufit.curves.fit import huber  # scipy.ndimage is slow to import

    if min_points is None and knots is None and not rules.place_kinks:
        affordable = len(data) // (2 * (pieces or 1))
        rules = replace(rules, min_points=min(HUBER_MIN_POINTS, affordable))
    start = least_squares(huber.muted(data), rules)
    curve, delta = huber.huber_fit(data, rules, start, huber_delta, move=knots is None)
    if knots is None and pieces is None:  # the outliers are better known by now
        start = least_squares(huber.muted(data, curve), rules)
        if len(start.knots) != len(curve.knots):
            curve, delta = huber.huber_fit(data, rules, start, huber_delta, move=True)
    return _result(curve, blank, data, rules, knots is None, delta)


def fit_each_count(
    x: Any, y: Any, max_pieces: int, weights: Any = None, **constraints: Any
) -> Iterator[CurveFit]:
    """Least-squares fits with 1, 2, ... `max_pieces` pieces, each yielded as soon as it is ready.

    One sweep serves all counts, so the search for each is shorter than `fit_polyline`'s, whose
    constraints this takes. Counts that those or the data rule out are left out.
    """
    data, blank = read_points(x, y, weights), blank_polyline(x, y, "extend")
    rules = read_rules(blank.dates, **constraints)
    if rules.implied_pieces is not None:
        raise ValueError("Bounds for each piece or kink fix the count. Give one pair for all.")
    most = whole_number(max_pieces, "max_pieces", MAX_PIECES)
    curves = model_selection.every_count(Fitter(data, rules, most), most)
    return (_result(curve, blank, data, rules, free_kinks=True) for curve in curves)


def _all_knots(knots: np.ndarray, data: Points, rules: Rules, pieces: int | None) -> np.ndarray:
    if rules.place_kinks:
        raise Contradiction(
            "knots fixes every kink, so fixed_kinks and kink_bounds cannot apply. "
            "To fix some kinks only, give fixed_kinks and pieces."
        )
    points = np.r_[data.x[[0, -1]], () if rules.through is None else rules.through.x]
    if knots.size and (knots[-1] < points.min() or knots[0] > points.max()):
        raise Contradiction(
            f"The knots all lie to one side of the data, which run from {points.min():g} to "
            f"{points.max():g}. Give places in the units of x, or pieces for a count."
        )
    reach = np.r_[knots, points]
    knots = np.union1d(knots, [reach.min(), reach.max()])
    if pieces not in (None, len(knots) - 1):
        raise Contradiction(
            f"With the data's ends these knots make {len(knots) - 1} pieces, not {pieces}. "
            "Drop one of the two, or give fixed_kinks to leave the other kinks free."
        )
    return knots


def _result(
    curve: Curve,
    blank: Polyline,
    data: Points,
    rules: Rules,
    free_kinks: bool,
    huber_delta: float | None = None,
) -> CurveFit:
    polyline = replace(blank, x=curve.knots, y=curve.values)
    if not free_kinks:
        rules = replace(rules, fixed=polyline.kinks)
    return CurveFit(polyline, data.sse(curve), data, rules, huber_delta, curve.proved)
