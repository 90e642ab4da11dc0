"""The function behind a lookup table: its values, a grid that follows it, and a table's error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from relufit.curves.lookup import proof
from relufit.curves.problem.points import LARGEST, read_points
from relufit.formula import Formula, parse_formula
from relufit.network.polyline import Polyline, as_numbers

SAMPLES = 2**20 + 1
SCALAR_SAMPLES = 2**15 + 1  # of a function that takes one number at a time
FIRST_GRID = 1022  # a prime number of cells, which few periodic functions fall in step with
ALL_POINTS_UP_TO = 4000
MAX_GRID = 2_000_000
EPSILON = float(np.finfo(float).eps)

Function = Callable[[np.ndarray], np.ndarray]


class TooRough(ValueError):
    """No grid of MAX_GRID points follows the function closely enough."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Points of the function. `slack` is how far it strays from the chords beside each point."""

    x: np.ndarray
    y: np.ndarray
    slack: np.ndarray


@dataclass(frozen=True, eq=False)
class Target:
    """`x` and `y` are samples, or with `is_table` the corners of the function itself.

    With a `formula`, each grid's slack is proved, and so is each table's error.
    """

    function: Function
    x: np.ndarray
    y: np.ndarray
    relative: bool
    is_table: bool = False
    formula: Formula | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _checked(self.function, x)

    def unit(self, y: np.ndarray) -> Any:
        """What an error is divided by."""
        return np.abs(y) if self.relative else 1.0

    @cached_property
    def rounding(self) -> float:
        least = 4 * EPSILON * (1.0 if self.relative else float(np.abs(self.y).max()) or 1e-280)
        return max(least, float(self._value_errors(self.x, self.y).max()))

    def _value_errors(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return proof.value_error(self.formula, x, y) / self.unit(y) if self.formula else np.zeros(1)

    def first_grid(self) -> tuple[np.ndarray, np.ndarray]:
        if self.formula or len(self.x) <= ALL_POINTS_UP_TO:
            return self.x, self.y
        index = np.linspace(0, len(self.x) - 1, FIRST_GRID).astype(int)
        return self.x[index], self.y[index]

    def roughness(self) -> float:
        """About pieces * sqrt(error) for the best tables of a smooth function."""
        x, y = self.first_grid()
        chords = y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        return float(np.sqrt(np.abs(y[1:-1] - chords) / self.unit(y[1:-1]) / 8).sum())

    def grid(self, within: float) -> Grid:
        """A grid whose chords stay this close to the function, except where that jumps."""
        within, (x, y) = max(within, self.rounding), self.first_grid()
        while True:
            x, y, slack = self._halved(x, y, within)
            strays = np.abs(np.interp(self.x, x, y) - self.y) / self.unit(self.y)
            cells = x.searchsorted(self.x, side="right").clip(max=len(slack)) - 1
            np.maximum.at(slack, cells, strays)
            missed = (strays > within) & (strays == slack[cells])
            if not missed.any():
                return Grid(x, y, np.maximum(np.r_[slack, 0], np.r_[0, slack]))
            x, first = np.unique(np.r_[x, self.x[missed]], return_index=True)
            y = np.r_[y, self.y[missed]][first]

    def _halved(self, x: np.ndarray, y: np.ndarray, within: float) -> tuple[np.ndarray, ...]:
        """Cells halved until the function is near each one's middle, and how near."""
        cells, done = np.array([x[:-1], y[:-1], x[1:], y[1:]]), []
        count = len(x)
        while cells.size:
            left, left_y, right, right_y = cells
            middle = (left + right) / 2
            middle_y, share = self(middle), (middle - left) / (right - left)
            if self.relative:
                _check_sign(middle, middle_y, self.y[0])
            strays = np.abs(middle_y - left_y - share * (right_y - left_y)) / self.unit(middle_y)
            last = proof.too_narrow(left, right, x[-1] - x[0])
            if self.formula:
                close = last | (strays <= within)
                strays[close] = self._proved_strays(self.formula, *cells[:, close])
            split = (strays > within) & ~last
            done.append(np.array([left, left_y, strays])[:, ~split])
            if (count := count + int(split.sum())) > MAX_GRID:
                raise TooRough(
                    f"The function has a pole or is too rough near x = {np.median(middle):g}. "
                    "Leave that point out, allow a larger error, or fit noisy data with "
                    "fit_polyline."
                )
            halves = [[left, left_y, middle, middle_y], [middle, middle_y, right, right_y]]
            cells = np.hstack([np.array(half)[:, split] for half in halves])
        found = np.hstack(done)
        left, left_y, strays = found[:, np.argsort(found[0])]
        return np.r_[left, x[-1]], np.r_[left_y, y[-1]], strays

    def _proved_strays(self, formula: Formula, *cells: np.ndarray) -> np.ndarray:
        left, left_y, right, right_y = cells
        distance = proof.chord_distance(formula, left, right)
        if not self.relative:
            return distance
        least = np.minimum(np.abs(left_y), np.abs(right_y)) - distance
        return np.divide(distance, least, out=np.full(len(left), np.inf), where=least > 0)

    def _proved_error(self, line: Polyline, grid: Grid) -> tuple[float, float]:
        """The table and the grid's chords differ most at a corner of either; add the slack."""
        x = np.union1d(grid.x, line.x)
        chords = np.interp(x, grid.x, grid.y)
        slack = grid.slack[grid.x.searchsorted(x)]
        errors = np.abs(line(x) - chords) / self.unit(chords) * (1 + self.relative * slack) + slack
        rounding = self.rounding + self._value_errors(grid.x, grid.y).max()
        return float(errors.max() * (1 + 1e-9) + rounding), float(x[errors.argmax()])

    def worst_error(self, line: Polyline, grid: Grid) -> tuple[float, float]:
        """The largest error anywhere, rounded up, and where it is.

        Without a formula it is taken at the samples, the grid and the knots, and its peaks are then
        climbed.
        """
        if self.formula:
            return self._proved_error(line, grid)

        def errors(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return np.abs(line(x) - y) / self.unit(y)

        sampled = errors(self.x, self.y)
        x = np.unique(
            np.r_[grid.x, (grid.x[1:] + grid.x[:-1]) / 2, line.x, self.x[sampled.argmax()]]
        )
        found = errors(x, self(x))
        padded = np.r_[0, found, 0]
        peaks = np.flatnonzero((found >= padded[:-2]) & (found >= padded[2:]))
        peaks = peaks[np.argsort(found[peaks])[-(4 * line.pieces + 50) :]]
        at, heights, row = x[peaks], found[peaks], np.arange(len(peaks))
        steps = np.array([at - x[(peaks - 1).clip(0)], x.take(peaks + 1, mode="clip") - at]).max(0)
        for _ in range(0 if self.is_table else 14):
            near = np.clip(at[:, None] + steps[:, None] * np.linspace(-1, 1, 9), x[0], x[-1])
            around = errors(near.ravel(), self(near.ravel())).reshape(near.shape)
            at, heights, steps = near[row, around.argmax(axis=1)], around.max(axis=1), steps / 4
        return float(heights.max() * (1 + 1e-9) + self.rounding), float(at[heights.argmax()])

    def most_curvature(self) -> float:
        """max |f''|, by intervals or by second differences; infinite if they never settle."""
        if self.formula:
            if (most := proof.most_curvature(self.formula, *self.x[[0, -1]])) < np.inf:
                return most
            return read_target(self.function, self.x[[0, -1]], False).most_curvature()
        if self.is_table:
            return _sharpest_bend(self.x, self.y)[0]
        found = [(*_sharpest_bend(self.x[::k], self.y[::k]), k) for k in (4096, 256, 16, 1)]
        most, at, stride = max(found)
        step, growing = stride * (self.x[1] - self.x[0]), False
        for _ in range(40):
            step /= 4
            if step < 16 * np.spacing(abs(at)):
                break
            x = np.unique(np.clip(at + step * np.arange(-16, 17), self.x[0], self.x[-1]))
            closer, at = _sharpest_bend(x, self(x))
            if closer == 0:  # lost in rounding
                break
            most, growing = max(most, closer), closer > 1.05 * most
            if not growing:
                break
        return np.inf if growing else most


def _sharpest_bend(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The largest second derivative that stands well clear of rounding, and its place."""
    if len(x) < 3:
        return 0.0, float(x[0])
    steps = np.diff(x)
    slopes = np.diff(y) / steps
    changes = np.abs(np.diff(slopes))
    rounding = EPSILON * (np.abs(y[1:-1]) + np.abs(x[1:-1] * slopes[1:]))
    noise = 4 * rounding / np.minimum(steps[:-1], steps[1:])
    bends = 2 * np.where(changes > 30 * noise, changes - noise, 0) / (steps[:-1] + steps[1:])
    return float(bends.max()), float(x[bends.argmax() + 1])


def read_target(source: Any, interval: Any, relative: bool) -> Target:
    """From a callable, a formula, or a pair (x, y) of points joined by straight lines."""
    if (columns := point_columns(source)) is None:
        formula = parse_formula(source) if isinstance(source, str) else source
        if isinstance(formula, Formula):
            source = _formula_function(formula)
        if interval is None:
            raise ValueError("A function needs an interval, such as tabulate(np.exp, (0, 1), ...).")
        function, count = _for_arrays(source, *_ends(interval))
        x = np.linspace(*_ends(interval), count)
        if not (np.diff(x) > 0).all():
            raise ValueError(f"The interval {interval} is too narrow for its size. Shift x first.")
        proved = _surveyed(formula, x, relative) if isinstance(formula, Formula) else None
        target = proved or Target(function, x, _checked(function, x), relative)
    else:
        x, y = _corners(columns, interval)
        target = Target(lambda at: np.interp(at, x, y), x, y, relative, is_table=True)
    if relative:
        _check_sign(target.x, target.y, target.y[0])
    return target


def _surveyed(formula: Formula, even: np.ndarray, relative: bool) -> Target | None:
    """None if intervals cannot follow the formula, which then has to be sampled."""
    function, x = _formula_function(formula), np.linspace(even[0], even[-1], FIRST_GRID)
    y = _checked(function, x)
    try:
        x = proof.survey(formula, x)
    except proof.Unprovable as stuck:
        (at,) = stuck.args
        beside = np.clip(at + (8 * np.spacing(at) + 1e-100 * np.ptp(x)) * np.arange(3), *x[[0, -1]])
        if np.abs(_checked(function, beside)).max() > 4 * np.abs(y).max():
            raise jump(at) from None
        return None
    target = Target(function, x, _checked(function, x), relative, formula=formula)
    if relative:
        _check_sign(x, target.y, y[0])
    return target if target.rounding <= 1e-6 * (relative or np.abs(target.y).max() or 1) else None


def jump(at: float) -> ValueError:
    return ValueError(
        f"The function jumps or has a pole near x = {at:g}, which a polyline cannot follow. "
        "Make a table for each side."
    )


def _formula_function(formula: Formula) -> Function:
    name, *others = formula.variables or ("x",)
    if others:
        raise ValueError(
            f"A table has one input, and this formula has {', '.join(formula.variables)}. "
            "Put numbers in place of all but one."
        )
    return lambda x: formula.evaluate({name: x})


def _ends(interval: Any) -> tuple[float, float]:
    ends = as_numbers(interval, "interval")
    if ends.shape != (2,) or not -LARGEST < ends[0] < ends[1] < LARGEST:
        raise ValueError(f"The interval must be finite (low, high), low first; got {interval}.")
    return float(ends[0]), float(ends[1])


def _for_arrays(function: Callable, low: float, high: float) -> tuple[Function, int]:
    """The function as one of arrays, and how many samples of it to take."""

    def one_value(x: float) -> float:
        try:
            return function(x)
        except (ArithmeticError, ValueError) as error:
            raise ValueError(f"The function fails at x = {x:g} ({error}). {_NARROW}") from error

    try:
        with np.errstate(all="ignore"):
            if np.shape(function(np.linspace(low, high, 3))) == (3,):
                return function, SAMPLES
    except (TypeError, ValueError):  # such as math.exp, or a function with an `if`
        pass
    return lambda x: np.array([one_value(at) for at in x.tolist()]), SCALAR_SAMPLES


_NARROW = "Choose an interval on which it is finite."


def _checked(function: Function, x: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        y = np.asarray(function(x.copy()))
    if y.shape != x.shape or y.dtype.kind == "c":
        raise ValueError("The function must give one real number for each x.")
    y = y.astype(float, copy=False)
    if not (usable := np.abs(y) <= LARGEST).all():
        k = usable.argmin()
        raise ValueError(f"The function is {y[k]:g} at x = {x[k]:g}. {_NARROW}")
    return y


def _check_sign(x: np.ndarray, y: np.ndarray, first: float) -> None:
    if (wrong := y * np.sign(first) <= 0).any():
        raise ValueError(
            f"The function reaches zero near x = {x[wrong.argmax()]:g}, where a relative error "
            "means nothing. Use an absolute error, or an interval without that point."
        )


def point_columns(source: Any) -> tuple[Any, Any] | None:
    """The x and y of a table of points; None for a function or a formula."""
    if isinstance(source, Polyline):
        return source.x, source.y
    if callable(source) or isinstance(source, str | Formula):
        return None
    if hasattr(source, "columns"):
        source = [source[name] for name in source.columns]
    elif isinstance(source, np.ndarray | list) and len(source) > 2:
        source = np.transpose(source)
    if not hasattr(source, "__len__") or len(source) != 2:
        raise ValueError("A table is made from a function, a formula, or points as a pair (x, y).")
    return source[0], source[1]


def _corners(source: tuple[Any, Any], interval: Any) -> tuple[np.ndarray, np.ndarray]:
    points = read_points(*source)
    new = np.diff(points.x) > 0
    if (clash := np.flatnonzero(~new & (np.diff(points.y) != 0))).size:
        raise ValueError(
            f"The points have two values at x = {points.x[clash[0]]:g}. Keep one, or fit "
            "measured data with fit_polyline (relufit curve)."
        )
    x, y = points.x[np.r_[True, new]], points.y[np.r_[True, new]]
    if len(x) < 2:
        raise ValueError("A table needs points at two or more distinct x.")
    if interval is None:
        return x, y
    low, high = _ends(interval)
    if low < x[0] or high > x[-1]:
        raise ValueError(f"The points cover {x[0]:g} to {x[-1]:g}. Keep the interval within that.")
    inside = np.r_[low, x[(low < x) & (x < high)], high]
    return inside, np.interp(inside, x, y)
