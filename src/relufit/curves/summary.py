"""A fit's estimates as values, and as a table to read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from relufit._util.wording import counted
from relufit.curves.fit.kink_test import LEVEL
from relufit.curves.inference.delta_method import Estimates
from relufit.network.polyline import Polyline

DAY = 86400.0


@dataclass(frozen=True, eq=False)
class Summary:
    """`kink_p_value` tests a straight line against one kink, whatever the fit's constraints.

    `kinks` has the places of all breaks, `is_jump` marks those that are steps, and `jumps` has
    their sizes. `coefficients` belong to the names in `covariates`. `noise` says what the residuals
    show.

    For dates, the values count seconds since 1970, and the printed table counts days.
    """

    polyline: Polyline
    kinks: Estimates
    slopes: Estimates
    slope_changes: Estimates
    coverage: float
    points: int
    degrees_of_freedom: int
    sse: float
    sigma: float
    r_squared: float
    kink_p_value: float
    is_jump: np.ndarray
    jumps: Estimates
    coefficients: Estimates
    covariates: list[str]
    noise: str
    worst_residual: float
    worst_at: float
    proved: bool

    def rows(self) -> Iterator[tuple[str, Estimates, float, bool]]:
        """Each estimate with its name, the size of such values, and whether it is a date."""
        line, places = self.polyline, [f"kink {k + 1}" for k in range(len(self.is_jump))]
        places = [f"jump {k + 1} at" if jump else places[k] for k, jump in enumerate(self.is_jump)]
        sizes = [f"jump {k + 1} size" for k in np.flatnonzero(self.is_jump)]
        per, unit = (" per day", DAY) if line.dates else ("", 1.0)
        slopes, changes = (
            [f"{name} {k + 1}{per}" for k in range(len(places) + 1)]
            for name in ("slope", "slope change")
        )
        steepest = unit * np.abs(self.slopes.value).max()
        for names, found, scale, size in (
            (places, self.kinks, 1.0, 0 if "x" in line.log else np.ptp(line.x)),
            (sizes, self.jumps, 1.0, np.ptp(line.straight.y)),
            (slopes, self.slopes, unit, steepest),
            (changes[:-1], self.slope_changes, unit, steepest),
            (self.covariates, self.coefficients, 1.0, 0),
        ):
            for name, *numbers in zip(
                names, *(scale * part for part in vars(found).values()), strict=True
            ):
                yield (
                    name,
                    Estimates(*numbers),
                    size or abs(numbers[0]),
                    line.dates and names is places,
                )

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
            aligned([header, *(row_text(*row) for row in self.rows())]),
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


def p_text(p: float) -> str:
    return "too few points" if np.isnan(p) else "p < 1e-12" if p < 1e-12 else f"p = {p:.2g}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Columns of text: the first set left, the others right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def pieces_text(line: Polyline, most: int = 40) -> str:
    """The table of pieces, without its middle rows if there are more than `most`."""
    header = ("piece", "x from", "x to", "y from", "y to", "slope" + " per day" * line.dates)
    x_step, y_step = np.diff(line.x).min() / 10, np.ptp(line.y) / line.pieces**2 / 100
    if (line.y > 0).all():  # it may span many decades
        y_step = min(y_step, line.y.min())

    def row(k: int) -> list[str]:
        x = [position_text(at, x_step, line.dates) for at in line.x[k : k + 2]]
        y = [_number(value, y_step) for value in line.y[k : k + 2]]
        return [str(k + 1), *x, *y, f"{line.slopes[k] * (DAY if line.dates else 1):.6g}"]

    if line.pieces <= most:
        return aligned([header, *map(row, range(line.pieces))])
    last = range(line.pieces - most // 4, line.pieces)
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
