"""Polyline: a continuous function of one input that is straight between its knots."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Column, Columns, column_cells
from relufit.network.archive import write_archive
from relufit.network.facts import Facts, TargetUnit
from relufit.network.network import Network, as_network
from relufit.network.tracing import Trace, trace

Outside = Literal["extend", "hold"]
PLAIN_ERROR = 1e-5


@dataclass(frozen=True, eq=False)
class Polyline:
    """The values `y` at the rising knots `x`, both ends included, joined by straight pieces.

    Beyond the ends it continues the end pieces (`outside="extend"`) or keeps the end values
    ("hold"). With `dates`, x counts seconds since 1970 (UTC). With an `x_name`, `predict` finds
    its column in a table by that name. `x` and `y` both have the shape (knots,). With `log` as "x",
    "y" or "xy", the pieces are straight on those logarithmic axes, and `slopes` are taken there.

    >>> curve = Polyline(x=[0, 10, 40], y=[0, 5, 8])
    >>> curve([5, 25, 50])
    array([2.5, 6.5, 9. ])
    >>> curve.to_network()
    Network(inputs=1, depth=1, width=3, outputs=1)
    """

    x: np.ndarray
    y: np.ndarray
    outside: Outside = "extend"
    dates: bool = False
    x_name: str | None = None
    y_name: str | None = None
    log: str = ""
    x_unit: str | None = None  # how x was written in its table, if that is known
    y_unit: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dates", bool(self.dates) or holds_dates(self.x))
        x, y = np.array(as_numbers(self.x, "x", self.dates)), np.array(as_numbers(self.y, "y"))
        if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
            raise ValueError(
                "A polyline needs two or more knots x and one value y at each; "
                f"got the shapes {x.shape} and {y.shape}."
            )
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise ValueError("A polyline's knots and values must be finite numbers.")
        if (stalls := np.flatnonzero(np.diff(x) <= 0)).size:
            raise ValueError(
                f"A polyline's knots must rise, but {x[stalls[0] + 1]} follows {x[stalls[0]]}. "
                "Sort them and drop repeats."
            )
        if self.outside not in ("extend", "hold"):
            raise ValueError(f"outside must be 'extend' or 'hold'; got {self.outside!r}.")
        names = self.x_name, self.y_name, self.x_unit, self.y_unit
        if not all(isinstance(name, str | None) for name in names):
            raise ValueError("A polyline's names must be text.")
        if self.log not in ("", "x", "y", "xy") or (self.dates and "x" in self.log):
            raise ValueError(
                f"log must be 'x', 'y' or 'xy', and dates take none; got {self.log!r}."
            )
        if ("x" in self.log and x[0] <= 0) or ("y" in self.log and y.min() <= 0):
            raise ValueError("On a log axis, a polyline's knots and values must be above zero.")
        x.flags.writeable = y.flags.writeable = False
        object.__setattr__(self, "x", x)
        object.__setattr__(self, "y", y)

    @property
    def pieces(self) -> int:
        return len(self.x) - 1

    @property
    def kinks(self) -> np.ndarray:
        return self.x[1:-1]

    @property
    def slopes(self) -> np.ndarray:
        """One per piece; per second if x holds dates."""
        return np.diff(self.straight.y) / np.diff(self.straight.x)

    def to_axis(self, values: Any, axis: str) -> Any:
        """Their natural logarithms, if this axis has them."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(values) if axis in self.log else values

    def from_axis(self, values: Any, axis: str) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(values) if axis in self.log else values

    @property
    def straight(self) -> "Polyline":
        """The polyline of the logarithms, on the axes that have them."""
        if not self.log:
            return self
        return replace(self, x=self.to_axis(self.x, "x"), y=self.to_axis(self.y, "y"), log="")

    def plain(self) -> "Polyline":
        """With no log axis: short pieces that follow these to 1e-5, of y or of its range.

        To extend, they go on for a quarter of the span beyond each end, or until a log y has
        changed tenfold. From there they are straight.
        """
        if not self.log:
            return self
        u = self.straight.x
        if self.outside == "extend":
            steepness = np.abs(self.slopes[[0, -1]]) * ("y" in self.log) / np.log(10)
            before, after = 1 / np.maximum(4 / np.ptp(u), steepness)
            u = np.r_[u[0] - before, u, u[-1] + after]
        du, dv = np.diff(u) * ("x" in self.log), np.diff(self.straight(u))
        # An eighth of this is a chord's error, which falls with the square of its length.
        bends = dv * (dv - du) if "y" in self.log else du * dv / (np.ptp(self.y) or 1)
        parts = np.ceil(np.sqrt(np.abs(bends) / 8 / PLAIN_ERROR) + 1e-9).astype(int)
        firsts = np.append(0, np.cumsum(parts))
        x = np.unique(self.from_axis(np.interp(np.arange(firsts[-1] + 1), firsts, u), "x"))
        return replace(self, x=x, y=self(x), log="")

    @cached_property
    def _end_slopes(self) -> np.ndarray:
        return self.slopes[[0, -1]] if self.outside == "extend" else np.zeros(2)

    def __call__(self, x: Any) -> Any:
        """The value at each x, in the shape of x. NaN gives NaN."""
        at = as_numbers(x, self.x_name or "x", self.dates)
        if self.log:
            return self.from_axis(self.straight(self.to_axis(at, "x")), "y")
        values = np.interp(at, self.x, self.y)
        if self.outside == "extend" and at.size:
            if self._end_slopes[0] and not at.min() >= self.x[0]:
                values += self._end_slopes[0] * np.minimum(at - self.x[0], 0)
            if self._end_slopes[1] and not at.max() <= self.x[-1]:
                values += self._end_slopes[1] * np.maximum(at - self.x[-1], 0)
        return values

    def predict(self, X: Any) -> np.ndarray:
        """Shape (rows,), from a list of x, a table of one column or one that has `x_name`."""
        return self(self.read_x(X))

    def read_x(self, X: Any) -> np.ndarray:
        if np.ndim(X) < 2 and not hasattr(X, "columns"):
            return np.atleast_1d(as_numbers(X, self.x_name or "x", self.dates))
        return self.columns.cells(X)[:, 0]

    @cached_property
    def columns(self) -> Columns:
        """The input as a network describes it. A gap in it stays a gap."""
        return self._describe_input(has_gaps=True)

    def _describe_input(self, has_gaps: bool) -> Columns:
        low, high = float(self.x[0]), float(self.x[-1])
        kind: Literal["date", "number"] = "date" if self.dates else "number"
        column = Column(self.x_name or "x", kind, (), has_gaps, low, high, (low + high) / 2)
        return Columns((replace(column, unit=self.x_unit),), named=self.x_name is not None)

    def piece_table(self) -> dict[str, np.ndarray]:
        """Columns with one row per piece, on which y = intercept + slope * x, or their logs."""
        return {
            "x_from": self.x[:-1],
            "x_to": self.x[1:],
            "y_from": self.y[:-1],
            "y_to": self.y[1:],
            "slope": self.slopes,
            "intercept": self.straight.y[:-1] - self.slopes * self.straight.x[:-1],
        }

    def inverse(self) -> "Polyline":
        """The polyline that gives x (as a number) for y. It needs slopes of one strict sign."""
        signs = np.sign(np.diff(self.y))
        if (wrong := np.flatnonzero((signs != signs[0]) | (signs == 0))).size:
            state = "is flat" if signs[wrong[0]] == 0 else "turns back"
            raise ValueError(
                f"The polyline {state} from x = {self.x[wrong[0]]:g}, so it has no inverse. "
                "Fit it with a bound that keeps the slope away from zero."
            )
        step = int(signs[0])
        return Polyline(
            self.y[::step],
            self.x[::step],
            self.outside,
            False,
            self.y_name,
            self.x_name,
            {"x": "y", "y": "x"}.get(self.log, self.log),
            x_unit=self.y_unit,
            y_unit=self.x_unit,
        )

    def to_network(self) -> Network:
        """One hidden layer that equals this polyline for every x; with log axes, its `plain` form.

        The unit max(0, x - x[0]) carries the first slope, and one unit per kink its change of
        slope. One more unit extends the first piece to the left, or holds the last value.
        """
        line = self.plain()
        signs = np.ones(len(line.x))
        kinks, bends = line.x.copy(), np.diff(line.slopes, prepend=0.0, append=0.0)
        if self.outside == "extend":
            signs[-1], kinks[-1], bends[-1] = -1.0, line.x[0], -bends[0]
        layers = [(signs[None, :], -signs * kinks), (bends[:, None], line.y[:1])]
        names = () if self.y_name is None else (self.y_name,)
        network = Network.from_layers(layers, self._describe_input(has_gaps=False), names)
        unit = TargetUnit(self.y_unit, float(self.y.min()), float(self.y.max()))
        return replace(network, facts=Facts(target_units=[unit])) if names else network

    @classmethod
    def from_network(cls, model: Any, interval: tuple[Any, Any] | None = None) -> "Polyline":
        """The polyline that a one-input network of any depth computes; see `read_network`."""
        return traced(model, interval, 0)[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `relufit.load` opens."""
        header = {name: getattr(self, name) for name in _HEADER}
        write_archive(path, "polyline", header, {"x": self.x, "y": self.y})

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> "Polyline":
        return cls(
            arrays["x"], arrays["y"], **{name: header[name] for name in _HEADER if name in header}
        )

    def __repr__(self) -> str:
        x, y = (np.array2string(a, separator=", ", threshold=12) for a in (self.x, self.y))
        log = f", log={self.log!r}" if self.log else ""
        return f"Polyline(x={x}, y={y}, outside={self.outside!r}{log})"


_HEADER = ("outside", "dates", "x_name", "y_name", "log", "x_unit", "y_unit")


def traced(model: Any, interval: tuple[Any, Any] | None, output: int) -> tuple[Polyline, Trace]:
    """The polyline of one output of a model with one input, and how its units behave there."""
    network = as_network(model)
    if network.n_inputs != 1:
        raise ValueError(f"A polyline has one input, and this network has {network.n_inputs}.")
    if output not in range(network.n_outputs):
        raise ValueError(f"output must be from 0 to {network.n_outputs - 1}; got {output!r}.")
    if interval is None and network.columns.are_bare:
        raise ValueError("This network has no range of its own. Give interval=(low, high).")
    column = network.columns.each[0]
    interval = (column.low, column.high) if interval is None else interval
    dates = column.kind == "date"
    ends = as_numbers(interval, "interval", dates)
    if ends.shape != (2,) or not (np.isfinite(ends).all() and ends[0] < ends[1]):
        raise ValueError(f"The interval must be finite (low, high), low first; got {interval}.")
    found = trace(network.layers(sparse=True), ends, output)
    x_name = network.input_names[0] if network.columns.named else None
    y_name = network.output_names[output] if network.output_names else None
    return Polyline(found.x, found.y, dates=dates, x_name=x_name, y_name=y_name), found


def _as_array(values: Any) -> np.ndarray:
    if hasattr(values, "to_frame") and hasattr(values, "dtype"):  # a series, maybe with a time zone
        return frames.raw_columns(values.to_frame())[0].values
    if isinstance(values, np.ma.MaskedArray):
        return frames.as_matrix(values.reshape(1, -1)).reshape(values.shape)
    return np.asarray(values)


def holds_dates(values: Any) -> bool:
    array = _as_array(values)
    first = array.flat[0] if array.size else None
    written = isinstance(first, str) and re.match(r"\s*\d{4}-\d\d-\d\d", first) is not None
    return array.dtype.kind == "M" or written or frames.is_date(first)


def as_numbers(values: Any, name: str, dates: bool = False) -> np.ndarray:
    """Floats of the same shape: a date as seconds since 1970, a gap as NaN.

    With `dates`, text is read as an ISO date.
    """
    array = _as_array(values)
    if array.dtype.kind in "fiub":
        return array.astype(float, copy=False)
    column = Column(name, "date" if dates else "number")
    return column_cells(column, array.ravel()).reshape(array.shape)
