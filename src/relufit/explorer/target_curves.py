"""What steps 4 to 6 fit: a formula, a drawn curve or two columns, each as sorted points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from relufit.curves.problem.points import read_points
from relufit.explorer.gradient_descent import Sums
from relufit.explorer.user_table import UserTable
from relufit.formula import parse_formula
from relufit.formula.intervals import Interval
from relufit.formula.ranges import derivative_range

CURVES = {
    "wave": ("sin(5*x) + x", 0.0, 1.0),
    "bump": ("1 / (1 + 25*x^2)", -1.0, 1.0),
    "chirp": ("sin(10*x^2)", 0.0, 1.0),
    "root": ("sqrt(x)", 0.0, 1.0),
}
MAX_WIDTH = 64
MAX_FORMULA = 200  # characters
MAX_POINTS = 1_000_000
SAMPLES = 1025  # of a curve, for fitting
CHECKS = 16 * 1024 + 1  # of a curve, for its worst error
SHOWN = 2000  # points that the page is sent


@dataclass(frozen=True, eq=False)
class TargetCurve:
    """A curve also has its values at many more points, and maybe a bound on |f''|."""

    x: np.ndarray
    y: np.ndarray
    x_name: str = "x"
    y_name: str = "y"
    dates: bool = False
    left_out: int = 0
    checks: tuple[np.ndarray, np.ndarray] | None = None
    curvature: float | None = None

    @cached_property
    def max_width(self) -> int:
        """With more pieces than this, some would have nothing to fit."""
        return min(MAX_WIDTH, int(np.count_nonzero(np.diff(self.x))))

    @cached_property
    def spread(self) -> float:
        return float(self.y.std()) if np.ptp(self.y) else 1.0

    @cached_property
    def sums(self) -> Sums:
        """The points in the units in which they are trained on."""
        x = 2 * (self.x - self.x[0]) / (self.x[-1] - self.x[0]) - 1
        return Sums(x, (self.y - self.y.mean()) / self.spread)

    def describe(self) -> dict[str, Any]:
        shown = np.linspace(0, len(self.x) - 1, min(len(self.x), SHOWN)).round().astype(int)
        return {
            "x": self.x[shown].tolist(),
            "y": self.y[shown].tolist(),
            "count": len(self.x),
            "leftOut": self.left_out,
            "isCurve": self.checks is not None,
            "xName": self.x_name,
            "yName": self.y_name,
            "dates": self.dates,
            "mean": float(self.y.mean()),
            "spread": self.spread,
            "maxWidth": self.max_width,
        }


@lru_cache(maxsize=16)
def from_formula(text: str, low: float, high: float) -> TargetCurve:
    if len(text) > MAX_FORMULA:
        raise ValueError(f"Here a formula may have {MAX_FORMULA} characters; this has {len(text)}.")
    formula = parse_formula(text)
    name, *others = formula.variables or ("x",)
    if others:
        raise ValueError(f"A curve has one variable; this has {', '.join(formula.variables)}.")
    if not high - low > 1e-9 * max(abs(low), abs(high), 1e-90):
        raise ValueError(f"The interval must run from low to high; got {low:g} to {high:g}.")
    with np.errstate(all="ignore"):
        bound = float(derivative_range(formula.tree, name, Interval(low, high), 2).magnitude)
    return _from_function(lambda x: formula.evaluate({name: x}), name, low, high, bound)


@lru_cache(maxsize=4)
def from_drawing(heights: tuple[float, ...]) -> TargetCurve:
    """The smooth curve through evenly spaced heights on [0, 1]."""
    spline = CubicSpline(np.linspace(0, 1, len(heights)), heights, bc_type="natural")
    return _from_function(spline, "x", 0.0, 1.0, float(np.abs(spline(spline.x, 2)).max()))


@lru_cache(maxsize=4)
def from_table(table: UserTable, x_name: str, y_name: str) -> TargetCurve:
    x, y = table.columns[x_name], table.columns[y_name]
    whole = np.isfinite(x) & np.isfinite(y)
    if (count := int(whole.sum())) > MAX_POINTS:
        raise ValueError(
            f"The explorer takes {MAX_POINTS:,} points, and this has {count:,}. "
            "Keep fewer rows, or fit them all with relufit curve."
        )
    if count == 0 or np.ptp(x[whole]) == 0:
        raise ValueError(
            f"A curve needs two different values of {x_name!r} in rows that have {y_name!r}. "
            "Choose other columns."
        )
    points = read_points(x[whole], y[whole])
    return TargetCurve(points.x, points.y, x_name, y_name, x_name in table.dates, len(x) - count)


def _from_function(
    function: Callable[[np.ndarray], np.ndarray], name: str, low: float, high: float, bound: float
) -> TargetCurve:
    x = np.linspace(low, high, CHECKS)
    y = function(x)
    if (undefined := x[~(np.abs(y) < 1e100)]).size:
        raise ValueError(
            f"The formula is undefined or too large at {name} = {undefined[0]:g}. "
            "Choose an interval that avoids it."
        )
    every = (CHECKS - 1) // (SAMPLES - 1)
    curvature = bound if bound < 1e100 else None
    return TargetCurve(x[::every], y[::every], name, checks=(x, y), curvature=curvature)
