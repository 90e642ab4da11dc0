"""What steps 4 to 6 fit: a formula, a drawn curve or two columns, each as sorted points."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from relufit.curves.problem.points import read_points
from relufit.explorer.gradient_descent import Sums
from relufit.explorer.user_table import Axis, UserTable
from relufit.formula import parse_formula
from relufit.formula.intervals import Interval
from relufit.formula.ranges import derivative_range
from relufit.formula.taylor import enclose
from relufit.formula.tree import Tree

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
STRETCHES = 1000  # of x, each drawn by its lowest and its highest point when there are more
X_AXIS, Y_AXIS = Axis("x"), Axis("y")


@dataclass(frozen=True, eq=False)
class TargetCurve:
    """A curve also has its values at many more points, and maybe a bound on |f''|."""

    x: np.ndarray
    y: np.ndarray
    x_axis: Axis = X_AXIS
    y_axis: Axis = Y_AXIS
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
        is_thinned = len(self.x) > 2 * STRETCHES
        shown = _highs_and_lows(self.x, self.y) if is_thinned else slice(None)
        return {
            "x": self.x[shown].tolist(),
            "y": self.y[shown].tolist(),
            "isThinned": is_thinned,
            "interval": self.x[[0, -1]].tolist(),
            "count": len(self.x),
            "leftOut": self.left_out,
            "isCurve": self.checks is not None,
            "xAxis": asdict(self.x_axis),
            "yAxis": asdict(self.y_axis),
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
    if len(name) > 1:  # or any slip, such as sinx or x2, would be drawn as a straight line
        raise ValueError(
            f"{name!r} is no function or constant, and the variable must be a single letter. "
            "Write * to multiply, ^ for a power, and brackets as in sin(x)."
        )
    if not high - low > 1e-9 * max(abs(low), abs(high), 1e-90):
        raise ValueError(f"The interval must run from low to high; got {low:g} to {high:g}.")
    if (pole := _pole(formula.tree, name, low, high)) is not None:
        raise _undefined(name, pole)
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
    return TargetCurve(points.x, points.y, table.axes[x_name], table.axes[y_name], len(x) - count)


def _from_function(
    function: Callable[[np.ndarray], np.ndarray], name: str, low: float, high: float, bound: float
) -> TargetCurve:
    x = np.linspace(low, high, CHECKS)
    between = x[:-1] + np.diff(x) * np.random.default_rng(0).random(CHECKS - 1)
    y, probes = function(x), function(between)
    if (undefined := np.r_[x, between][~(np.abs(np.r_[y, probes]) < 1e100)]).size:
        raise _undefined(name, undefined[0])
    curvature = bound if bound < 1e100 else None
    # Too few samples of a fast wave trace a slow one, which the fit would then copy.
    for every in ((CHECKS - 1) // (SAMPLES - 1), 1):
        missed = probes - np.interp(between, x[::every], y[::every])
        if missed.std() <= 0.1 * probes.std() + 1e-9 * np.abs(y).max():
            return TargetCurve(x[::every], y[::every], Axis(name), Y_AXIS, 0, (x, y), curvature)
    raise ValueError(
        f"The formula changes faster than {CHECKS:,} points can follow. Choose a shorter interval."
    )


def _pole(tree: Tree, name: str, low: float, high: float) -> float | None:
    """A place around which interval arithmetic finds no bound, however closely it looks."""
    starts, length = np.array([low]), high - low
    for _ in range(6):
        length /= 64
        starts = (starts[:256, None] + length * np.arange(64)).ravel()
        parts = Interval(starts, np.minimum(starts + 1.001 * length, high))
        bounded = np.isfinite(enclose(tree, {name: parts}).magnitude)
        if bounded.all():
            return None
        starts = starts[~bounded]
    return round(starts[0], 8 - int(np.log10(high - low))) + 0.0


def _undefined(name: str, at: float) -> ValueError:
    return ValueError(
        f"The formula is undefined or has no bound at {name} = {at:g}. "
        "Choose an interval that avoids it."
    )


def _highs_and_lows(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A pair of indices for each stretch that has points: its extremes, the left one first."""
    starts = np.unique(x.searchsorted(np.linspace(x[0], x[-1], STRETCHES, endpoint=False)))
    pairs = [(part.argmin(), part.argmax()) for part in np.split(y, starts[1:])]
    return (starts[:, None] + np.sort(pairs)).ravel()
