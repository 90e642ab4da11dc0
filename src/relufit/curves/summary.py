"""A fit's estimates as values, and as a table to read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit._util.wording import counted
from relufit.curves.fit.kink_test import LEVEL
from relufit.curves.inference.delta_method import Estimates
from relufit.network.polyline import Polyline

DAY = 86400.0


@dataclass(frozen=True, eq=False)
class Terms:
    """All the estimates of a fit. For dates they count seconds, and printed tables count days.

    `kinks` has the places of all breaks, `is_jump` marks those that are steps, and `jumps` has
    their sizes. `coefficients` belong to the names in `covariates`.
    """

    polyline: Polyline
    kinks: Estimates
    slopes: Estimates
    slope_changes: Estimates
    is_jump: np.ndarray
    jumps: Estimates
    coefficients: Estimates
    covariates: list[str]
    coverage: float


@dataclass(frozen=True, eq=False)
class Summary(Terms):
    """`kink_p_value` tests a straight line against a kink, whatever the fit's constraints.

    `noise` says in words what the residuals show.
    """

    points: int
    degrees_of_freedom: int
    sse: float
    sigma: float
    r_squared: float
    kink_p_value: float
    noise: str
    worst_residual: float
    worst_at: float
    proved: bool

    def __repr__(self) -> str:
        line, percent = self.polyline, f"{100 * self.coverage:g}%"
        header = ("", "estimate", "std error", f"{percent} from", f"{percent} to")
        level = "" if np.isnan(self.sigma) else f"noise level {self.sigma:.4g}, "
        at = position_text(self.worst_at, np.ptp(line.x) / 100, line.dates)
        axes = " against ".join(f"ln {axis}" if axis in line.log else axis for axis in "yx")
        proved = bool(self.proved and self.kinks.standard_error.any())
        lines = [
            f"{counted(len(self.slopes.value), 'piece')} on {self.points:,} points: "
            f"SSE {self.sse:.6g}, R2 {self.r_squared:.6f}, {level}"
            f"{counted(self.degrees_of_freedom, 'degree')} of freedom",
            "",
            aligned([header, *(row_text(*row) for row in estimate_rows(self))]),
            "",
            *[f"Slopes and errors are those of {axes}."] * bool(line.log),
            f"Noise: {self.noise}.",
            f"Worst residual: {self.worst_residual:.4g}, at {at}.",
            *["No other kinks fit better: this is proved."] * proved,
            f"Test of a straight line against a kink: {p_text(self.kink_p_value)}{self._verdict}",
        ]
        return "\n".join(lines)

    @property
    def _verdict(self) -> str:
        if len(self.is_jump) and self.kink_p_value > LEVEL:
            return ", so a straight line may do as well"
        return ", a sign of a bend that this fit leaves out" * (
            not len(self.is_jump) and self.kink_p_value < LEVEL
        )


def estimate_rows(terms: Terms) -> Iterator[tuple[str, Estimates, float, bool]]:
    """Each estimate with its name, the size of such values, and whether it is a date."""
    line, breaks = terms.polyline, list(enumerate(terms.is_jump, 1))
    per, unit = (" per day", DAY) if line.dates else ("", 1.0)
    places = [f"jump {k} at" if jump else f"kink {k}" for k, jump in breaks]
    slopes = [f"slope {k}{per}" for k in range(1, len(breaks) + 2)]
    steepest = unit * np.abs(terms.slopes.value).max()
    for names, found, scale, size in (
        (places, terms.kinks, 1.0, 0 if "x" in line.log else np.ptp(line.x)),
        ([f"jump {k} size" for k, jump in breaks if jump], terms.jumps, 1.0, 0),
        (slopes, terms.slopes, unit, steepest),
        ([f"slope change {k}{per}" for k, _ in breaks], terms.slope_changes, unit, steepest),
        (terms.covariates, terms.coefficients, 1.0, 0),
    ):
        for name, row in zip(names, scale * np.array([*vars(found).values()]).T, strict=True):
            yield name, Estimates(*row), size or abs(row[0]), line.dates and names is places


def p_text(p: float) -> str:
    return "too few points" if np.isnan(p) else "p < 1e-12" if p < 1e-12 else f"p = {p:.2g}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first set left, the others right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def pieces_text(line: Polyline, long: Any = None, most: int = 40) -> str:
    """The table of the `long` pieces or all, without its middle if there are more than `most`."""
    shown = range(line.pieces) if long is None else long
    header = ("piece", "x from", "x to", "y from", "y to", "slope" + " per day" * line.dates)
    x_step, y_step = np.diff(line.x)[shown].min() / 10, np.ptp(line.y) / line.pieces**2 / 100
    if (line.y > 0).all():  # it may span many decades
        y_step = min(y_step, line.y.min())

    def row(number: int) -> list[str]:
        k = shown[number]
        x = [position_text(at, x_step, line.dates) for at in line.x[k : k + 2]]
        y = [_number(value, y_step) for value in line.y[k : k + 2]]
        return [str(number + 1), *x, *y, f"{line.slopes[k] * (DAY if line.dates else 1):.6g}"]

    if len(shown) <= most:
        return aligned([header, *map(row, range(len(shown)))])
    last = range(len(shown) - most // 4, len(shown))
    return aligned([header, *map(row, range(most // 4)), ["..."] * 6, *map(row, last)])


def row_text(name: str, found: Estimates, size: float, dates: bool) -> list[str]:
    value, error, low, high = vars(found).values()
    # Show as many digits as the error gives meaning to.
    step = max(error, 1e-5 * size) if np.isfinite(error) else 1e-3 * size
    shown = [position_text(number, step, dates) for number in (value, low, high)]
    if not 0 < error < np.inf:
        return [name, shown[0], "0" if error == 0 else "undetermined" * int(error > 0), "", ""]
    return [name, shown[0], f"{error / DAY:.4g} days" if dates else f"{error:.4g}", *shown[1:]]


def position_text(x: float, step: float, dates: bool) -> str:
    if not (dates and np.isfinite(x)):
        return _number(x, step)
    unit, seconds = ("D", DAY) if step > DAY / 2 else ("s", 1) if step > 0.5 else ("us", 1e-6)
    return str(np.array(round(x / seconds), f"datetime64[{unit}]"))


def _number(value: float, step: float) -> str:
    """To the fourth digit of `step`."""
    if not (step > 0 and np.isfinite(value)):
        return f"{value:.6g}"
    decimals = 3 - math.floor(math.log10(step))
    value = round(float(value), decimals) + 0.0
    if 0 < decimals <= 10 and abs(value) < 10 ** (15 - decimals):
        return f"{value:.{decimals}f}"
    return f"{value:.12g}" if abs(value) < 1e9 else f"{value:.16g}"
