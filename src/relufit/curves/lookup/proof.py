"""How far a formula can stray from its chords, proved by interval arithmetic.

On a cell of width h, the distance from f to its chord is at most each of

    max f - min f,    h (max f' - min f') / 4,    h^2 max |f''| / 8,

and intervals enclose all three. The last is tight where f is smooth, the second at a corner, and
the first where the slope is infinite.
"""

import numpy as np

from relufit.formula import Formula
from relufit.formula.intervals import Interval
from relufit.formula.ranges import derivative_range
from relufit.formula.taylor import derivatives

CHUNK = 2**13  # cells enclosed at once, so that the work stays in the cache
SURVEY_POINTS = 100_000
SURVEY_PARTS = 16


class Unprovable(Exception):
    """Intervals stay wide however narrow the cell, as at the 0 / 0 of sin(x) / x."""


def chord_distance(formula: Formula, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each cell, a bound on the distance from the formula to its chord."""
    bounds = np.empty(len(left))
    for start in range(0, len(left), CHUNK):
        cells = Interval(left[start : start + CHUNK], right[start : start + CHUNK])
        (value, slope, bend), h = _enclosed(formula, cells, 2), cells.width
        with np.errstate(over="ignore"):
            each = value.width, h * slope.width / 4, h * bend.magnitude * h / 8
        bounds[start : start + CHUNK] = np.min(each, axis=0) * (1 + 1e-9)
    return bounds


def value_error(formula: Formula, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far the float64 values y can be from the formula's true values at x."""
    (value,) = _enclosed(formula, Interval.point(x), 0)
    return np.maximum(value.high - y, y - value.low)


def survey(formula: Formula, x: np.ndarray) -> np.ndarray:
    """These points and more, until no cell can hide much more than the points already show."""
    cells, seen, found = np.array([x[:-1], x[1:]]), 0.0, [x]
    while cells.size:
        left, right = cells
        y = formula.evaluate({variable(formula): np.array([left, (left + right) / 2, right])})
        if not np.isfinite(y).all():
            return np.union1d(np.concatenate(found), (left + right) / 2)  # the caller says where
        strays, bounds = np.abs(y[1] - (y[0] + y[2]) / 2), chord_distance(formula, left, right)
        shown = max(seen, strays.max(), 1e-14 * np.abs(y).max(), 1e-290)
        hiding = bounds > 4 * shown
        # The worst go first, as what they turn out to hold may make the others negligible.
        split = hiding & (bounds >= bounds[np.isfinite(bounds)].max(initial=0) / 16)
        seen = max(seen, strays[~hiding].max(initial=0))
        stuck = split & too_narrow(left, right, x[-1] - x[0])
        if stuck.any() or sum(map(len, found)) > SURVEY_POINTS:
            raise Unprovable(float(np.median(left[stuck if stuck.any() else split])))
        parts = np.linspace(left[split], right[split], SURVEY_PARTS + 1)
        found.append(parts.ravel())
        cells = np.hstack([cells[:, hiding & ~split], [parts[:-1].ravel(), parts[1:].ravel()]])
    return np.unique(np.concatenate(found))


def most_curvature(formula: Formula, low: float, high: float) -> float:
    bends = derivative_range(formula.tree, variable(formula), Interval(low, high), 2)
    return float(bends.magnitude)


def variable(formula: Formula) -> str:
    return (*formula.variables, "x")[0]


def too_narrow(left: np.ndarray, right: np.ndarray, span: float) -> np.ndarray:
    return right - left <= 8 * np.spacing(np.abs(left + right) / 2) + 1e-100 * span


def _enclosed(formula: Formula, cells: Interval, order: int) -> list[Interval]:
    return derivatives(formula.tree, variable(formula), cells, order)
