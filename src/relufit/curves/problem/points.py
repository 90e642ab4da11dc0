"""The data of a curve: checked, sorted, and with repeated x merged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relufit._util.wording import counted
from relufit.columns.frames import units_of
from relufit.curves.problem.curve import Curve
from relufit.network.polyline import Outside, Polyline, as_numbers, holds_dates

LARGEST = 1e150  # whose square is still a float
OVERWHELMING = 1e10  # one weight, over the sum of all lighter ones


@dataclass(frozen=True, eq=False)
class Points:
    """Rising x, with y, the positive weights w that multiply the squared errors, and covariates."""

    x: np.ndarray
    y: np.ndarray
    w: np.ndarray
    z: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, index: Any) -> "Points":
        z = None if self.z is None else self.z[index]
        return Points(self.x[index], self.y[index], self.w[index], z)

    def sorted(self) -> "Points":
        if (self.x[1:] >= self.x[:-1]).all():
            return self
        order = np.argsort(self.x)
        equal_weights = self.w.strides == (0,)
        w = self.w if equal_weights else self.w.take(order)
        z = None if self.z is None else self.z[order]
        return Points(np.sort(self.x), self.y.take(order), w, z)

    @property
    def rounding(self) -> float:
        """An error in y that is no signal and no noise."""
        return float(16 * np.finfo(float).eps * np.abs(self.y).max())

    def less(self, effects: np.ndarray) -> "Points":
        """Without the covariates and what they add."""
        return self if self.z is None else Points(self.x, self.y - self.z @ effects, self.w)

    def merged(self) -> "Points":
        """One point per distinct x. Every curve's SSE falls by the same amount."""
        new = self.x[1:] != self.x[:-1]
        if new.all():
            return self
        starts = np.flatnonzero(np.r_[True, new])
        w = np.add.reduceat(self.w, starts)
        return Points(self.x[starts], np.add.reduceat(self.w * self.y, starts) / w, w)

    def joined(self, other: "Points") -> "Points":
        both = Points(np.r_[self.x, other.x], np.r_[self.y, other.y], np.r_[self.w, other.w])
        return both.sorted().merged()

    def residuals(self, curve: Curve) -> np.ndarray:
        fitted = curve(self.x)
        return np.subtract(self.less(curve.effects).y, fitted, out=fitted)

    def sse(self, curve: Curve) -> float:
        squares = self.residuals(curve)
        squares *= squares
        squares *= self.w
        return float(squares.sum())


def read_points(x: Any, y: Any, weights: Any = None, z: np.ndarray | None = None) -> Points:
    """A user's x, y and weights as sorted points. Those of weight zero are left out."""
    x, y = _vector(x, "x", holds_dates(x)), _vector(y, "y")
    w = np.broadcast_to(1.0, x.shape) if weights is None else _vector(weights, "weights")
    for name, other in (("y", y), ("weights", w), ("covariates", x if z is None else z)):
        if len(other) != len(x):
            raise ValueError(f"x has {len(x)} values and {name} has {len(other)}; give one per x.")
    if len(x) == 0:
        raise ValueError("x and y are empty. A curve needs at least two points.")
    points = Points(x, y, w, z)
    if weights is None:
        return points.sorted()
    if w.min() < 0:
        raise ValueError(f"weights must not be negative; got {w.min()} at index {w.argmin()}.")
    if w.max() == 0:
        raise ValueError("All weights are zero. Give at least two points a positive weight.")
    points = points[w > 0]
    _check_spread(points.w)
    return points.sorted()


def _check_spread(w: np.ndarray) -> None:
    """Beside a few overwhelming points, rounding would hide the rest, which shape the curve."""
    if w.max() <= OVERWHELMING * w.min():
        return
    rising = np.sort(w)
    steps = np.flatnonzero(rising[1:] > OVERWHELMING * np.cumsum(rising)[:-1])
    if steps.size and (heavy := len(w) - 1 - steps[-1]) < len(w) / 2:
        raise ValueError(
            f"The weights of {counted(heavy, 'point')} are over {OVERWHELMING:g} times all the "
            "others together, which rounding would then hide. To force the curve through a "
            "point, use through=[(x, y)]; to leave one out, give it the weight 0."
        )


def storage_error(x: Any, y: Any, data: Points) -> float:
    """About how far y is off because x or y came as float32, whose rounding is not a signal."""
    x_short, y_short = (str(getattr(values, "dtype", "")).lower() == "float32" for values in (x, y))
    sizes = float(np.abs(data.y).max()) if y_short else 0.0
    if x_short and (span := data.x[-1] - data.x[0]):
        sizes += np.abs(data.x[[0, -1]]).max() * np.ptp(data.y) / span
    return float(np.finfo(np.float32).eps / 2 * sizes)


def blank_polyline(x: Any, y: Any, outside: Outside, log: str | None = None) -> Polyline:
    """All of an answer but its numbers: the names of the series x and y, and whether x is dates."""
    names = (getattr(series, "name", None) for series in (x, y))
    x_name, y_name = (name if name and isinstance(name, str) else None for name in names)
    line = Polyline(np.arange(1, 3), np.ones(2), outside, holds_dates(x), x_name, y_name, log or "")
    return replace(line, x_unit=units_of(x).get(x_name), y_unit=units_of(y).get(y_name))


def _vector(values: Any, name: str, dates: bool = False) -> np.ndarray:
    numbers = as_numbers(values, name, dates)
    if numbers.ndim == 2 and numbers.shape[1] == 1:
        numbers = numbers[:, 0]
    if numbers.ndim != 1:
        raise ValueError(f"{name} must be one list of numbers; got the shape {numbers.shape}.")
    if len(numbers) and not -LARGEST <= numbers.min() <= numbers.max() <= LARGEST:
        index = int(np.argmin(np.abs(numbers) <= LARGEST))
        if np.isfinite(numbers[index]):
            raise ValueError(f"{name} reaches {numbers[index]}, past {LARGEST}. Use larger units.")
        fault = "NaN" if np.isnan(numbers[index]) else "an infinite value"
        remedy = "Drop that point or give it a finite number."
        if name == "weights" and numbers[index] == np.inf:
            remedy = "To force the curve through a point, use through=[(x, y)]."
        raise ValueError(f"There is {fault} in {name} at index {index}. {remedy}")
    return numbers
