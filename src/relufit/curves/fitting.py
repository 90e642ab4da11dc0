"""fit_polyline: the polyline with the least weighted squared error, under a user's rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from relufit.curves.covariates import read_covariates
from relufit.curves.fit import model_selection
from relufit.curves.fit.fitter import Fitter
from relufit.curves.fit.procedure import Fitted, Request, fit_curve
from relufit.curves.problem.constraints import (
    MAX_PIECES,
    Contradiction,
    Rules,
    check_chords,
    positions,
    positive_number,
    read_rules,
    whole_number,
)
from relufit.curves.problem.points import Points, blank_polyline, read_points, storage_error
from relufit.curves.result import CurveFit
from relufit.network.polyline import Outside, Polyline

CHOICES: dict[str, tuple[Any, ...]] = {
    "loss": ("squared", "huber", "max"),
    "jumps": (False, True, "all"),
    "noise": ("estimate", "independent", "weighted"),
}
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
    jumps: bool | str = False,
    covariates: Any = None,
    log: str | None = None,
    noise: str = "estimate",
    loss: str = "squared",
    huber_delta: float | None = None,
    max_pieces: int = 200,
    outside: Outside = "extend",
) -> CurveFit:
    """Minimise sum w (y - f(x))^2 over continuous f of straight pieces, with free kinks.

    For given knots the answer is exact. Free kinks come from a search over the whole range, with
    no starting guess and nothing random. Options combine, or are refused by name.

    x, y          (points,); x holds numbers or dates, in any order, repeats allowed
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
    jumps         whether a break may also be a step; with "all", every break is one
    covariates    a table (points, columns) of numbers or text, which adds linear terms
    log           "x", "y" or "xy": the axes on whose logarithms the pieces are straight
    noise         "estimate" its variance and correlation for the count and the error bars; take it
                  to be even and "independent"; or also fit given pieces "weighted" by its variance
    loss          "squared", "huber" to resist outliers, or "max" for the least worst error
    huber_delta   the error at which Huber's loss turns linear; by default 1.345 noise levels
    outside       "extend" the end pieces beyond the data, or "hold" the end values

    >>> fit = fit_polyline([0, 1, 2, 3, 4, 5], [5, 3, 1, 1, 3, 5], pieces=2)
    >>> fit.polyline.kinks.round(3), fit.polyline.slopes.round(3)
    (array([2.5]), array([-2.,  2.]))
    """
    terms = None if covariates is None else read_covariates(covariates)
    data = read_points(x, y, weights, terms.matrix(covariates) if terms else None)
    blank, stored = blank_polyline(x, y, outside, log), storage_error(x, y, data)
    if terms:
        terms.check_distinct(data)
    rules = read_rules(
        blank.dates, through, shape, slope_bounds, flat, fixed_kinks, kink_bounds, min_points
    )
    most = whole_number(max_pieces, "max_pieces", MAX_PIECES)
    pieces = rules.implied_pieces if pieces is None else whole_number(pieces, "pieces", MAX_PIECES)
    for name, value in (("loss", loss), ("jumps", jumps), ("noise", noise)):
        if value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {CHOICES[name]}; got {value!r}.")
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
    if jumps:
        _refuse(
            "jumps",
            {
                "knots (give fixed_kinks and pieces)": knots,
                "a convex or concave shape": rules.curvature or None,
            },
        )
    if loss == "max":
        others = {
            "shape": shape,
            "slope_bounds": slope_bounds,
            "flat": flat,
            "jumps": jumps or None,
        }
        others |= {"fixed_kinks": fixed_kinks, "kink_bounds": kink_bounds, "covariates": terms}
        others |= {"min_points": min_points, "noise='weighted'": noise == "weighted" or None}
        _refuse("loss='max'", others)
    if loss == "huber" and min_points is None and knots is None and not rules.place_kinks:
        affordable = len(data) // (2 * (pieces or 1))
        rules = replace(rules, min_points=min(HUBER_MIN_POINTS, affordable))
    if blank.log:
        stored /= np.abs(data.y).max() if "y" in blank.log else 1
        data, rules, knots = _on_log_axes(blank, data, rules, knots)
    if not jumps:
        check_chords(rules)
    request = Request(
        pieces,
        knots,
        most,
        jumps if jumps == "all" else bool(jumps),
        loss,
        huber_delta,
        noise,
        stored,
    )
    fitted = fit_curve(data, rules, request)
    if knots is not None:
        rules = replace(rules, fixed=knots[1:-1])
    return CurveFit.of(fitted, blank, data, rules, request, terms)


def _refuse(option: str, others: dict[str, Any]) -> None:
    if given := [name for name, value in others.items() if value is not None]:
        raise ValueError(f"{option} does not combine with {' or '.join(given)}. Drop one of them.")


def _on_log_axes(
    blank: Polyline, data: Points, rules: Rules, knots: np.ndarray | None
) -> tuple[Points, Rules, np.ndarray | None]:
    def moved(values: np.ndarray, axis: str, name: str) -> np.ndarray:
        if axis in blank.log and (values <= 0).any():
            raise ValueError(f"log={blank.log!r} needs {name} above zero; got {values.min():g}.")
        return blank.to_axis(values, axis)

    def both(points: Points, name: str) -> Points:
        return replace(
            points, x=moved(points.x, "x", name + "x"), y=moved(points.y, "y", name + "y")
        )

    rules = replace(
        rules,
        through=rules.through and both(rules.through, "through's "),
        fixed=moved(rules.fixed, "x", "fixed_kinks"),
        kinks=blank.to_axis(rules.kinks.clip(0) if "x" in blank.log else rules.kinks, "x"),
    )
    return both(data, "every "), rules, None if knots is None else moved(knots, "x", "knots")


def fit_each_count(
    x: Any, y: Any, max_pieces: int, weights: Any = None, **constraints: Any
) -> Iterator[CurveFit]:
    """Least-squares fits with 1, 2, ... `max_pieces` pieces, each yielded as soon as it is ready.

    One sweep serves all counts, so the search for each is shorter than `fit_polyline`'s, whose
    constraints this takes. Counts that those or the data rule out are left out.

    >>> x, y = [0, 1, 2, 3, 4, 5], [5, 3, 1, 1, 3, 5]  # both (points,)
    >>> [(fit.polyline.pieces, round(fit.sse, 3)) for fit in fit_each_count(x, y, 2)]
    [(1, 16.0), (2, 0.0)]
    """
    data, blank = read_points(x, y, weights), blank_polyline(x, y, "extend")
    rules = read_rules(blank.dates, **constraints)
    check_chords(rules)
    if rules.implied_pieces is not None:
        raise ValueError("Bounds for each piece or kink fix the count. Give one pair for all.")
    most = whole_number(max_pieces, "max_pieces", MAX_PIECES)
    curves = model_selection.every_count(Fitter(data, rules, most), most)
    return (
        CurveFit.of(Fitted(curve, data.w), blank, data, rules, Request(curve.pieces))
        for curve in curves
    )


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
