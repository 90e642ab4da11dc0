"""A fit's estimates as values, and as a table to read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from relufit._util.wording import counted
from relufit.curves.inference.delta_method import Estimates
from relufit.network.polyline import Polyline

DAY = 86400.0


@dataclass(frozen=True, eq=False)
class Summary:
    """`kink_p_value` tests a straight line against one kink, whatever the fit's constraints.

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

    def __repr__(self) -> str:
        line = self.polyline
        percent = f"{100 * self.coverage:g}%"
        header = ("", "estimate", "std error", f"{percent} from", f"{percent} to")
        per, unit = (" per day", DAY) if line.dates else ("", 1.0)
        rows = [
            *_rows("kink {}", self.kinks, 1.0, np.ptp(line.x), line.dates),
            *_rows("slope {}" + per, self.slopes, unit, np.abs(line.slopes).max()),
            *_rows("slope change {}" + per, self.slope_changes, unit, np.abs(line.slopes).max()),
        ]
        p = self.kink_p_value
        verdict = "too few points" if np.isnan(p) else "p < 1e-12" if p < 1e-12 else f"p = {p:.2g}"
        noise = "" if np.isnan(self.sigma) else f"noise level {self.sigma:.4g}, "
        return "\n".join(
            [
                f"{counted(line.pieces, 'piece')} on {self.points:,} points: "
                f"SSE {self.sse:.6g}, R2 {self.r_squared:.6f}, {noise}"
                f"{counted(self.degrees_of_freedom, 'degree')} of freedom",
                "",
                aligned([header, *rows]),
                "",
                f"Test of a straight line against a kink: {verdict}",
            ]
        )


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
        x = [_position(at, x_step, line.dates) for at in line.x[k : k + 2]]
        y = [_number(value, y_step) for value in line.y[k : k + 2]]
        return [str(k + 1), *x, *y, f"{line.slopes[k] * (DAY if line.dates else 1):.6g}"]

    if line.pieces <= most:
        return aligned([header, *map(row, range(line.pieces))])
    last = range(line.pieces - most // 4, line.pieces)
    return aligned([header, *map(row, range(most // 4)), ["..."] * 6, *map(row, last)])


def _rows(
    name: str, estimates: Estimates, unit: float, size: float, dates: bool = False
) -> Iterator[list[str]]:
    for k, (value, error, low, high) in enumerate(unit * np.array(astuple(estimates)).T):
        # Show as many digits as the error gives meaning to.
        step = max(error, 1e-5 * unit * size) if np.isfinite(error) else 1e-3 * unit * size
        shown = [_position(number, step, dates) for number in (value, low, high)]
        if not 0 < error < np.inf:
            remark = "0" if error == 0 else "undetermined"
            yield [name.format(k + 1), shown[0], remark, "", ""]
        else:
            spread = f"{error / DAY:.4g} days" if dates else f"{error:.4g}"
            yield [name.format(k + 1), shown[0], spread, *shown[1:]]


def _position(x: float, step: float, dates: bool) -> str:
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
