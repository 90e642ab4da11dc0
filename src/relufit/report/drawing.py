"""What the plots share: colours, labels and axes."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from relufit._util.plotting import MAIN, as_dates, brief_dates, new_axes, one_line, unframed
from relufit.columns.columns import Column
from relufit.columns.numerals import CLOCK_UNITS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any

MUTED, DARK = "#a9b1ba", "#30363d"
MAX_POINTS = 4000
CLOCK_STEPS = np.outer([1, 60, 3600], [1, 2, 6, 12, 30]).ravel()  # seconds


def prepared(ax: Axes | None) -> Axes:
    """The user's axes, or those of a new figure."""
    return unframed(new_axes() if ax is None else ax)


def label(text: str, longest: int = 40) -> str:
    """A user's text on one line, with no dollar sign left to start a formula."""
    return one_line(text, longest).replace("$", r"\$")


def clock(seconds: float, unit: str) -> str:
    """Seconds as a clock shows them.

    >>> clock(30_600, "h:mm"), clock(-75, "m:ss"), clock(3661, "h:mm")
    ('8:30', '-1:15', '1:01:01')
    """
    minutes, rest = divmod(round(abs(seconds)), 60)
    parts = [minutes] if unit == "m:ss" else list(divmod(minutes, 60))
    parts += [rest] * (unit != "h:mm" or rest > 0)
    return "-" * int(seconds < 0) + ":".join([str(parts[0]), *(f"{p:02}" for p in parts[1:])])


def positions(column: Column, cells: np.ndarray) -> np.ndarray:
    """Cells as Matplotlib draws them: dates as dates."""
    return as_dates(cells) if column.kind == "date" else cells


def format_axis(ax: Axes, side: Literal["x", "y"], column: Column | None = None) -> None:
    """A few short ticks: dates in brief, and large numbers as 250k."""
    from matplotlib import dates, ticker

    axis = ax.xaxis if side == "x" else ax.yaxis
    if column is not None and column.kind == "date":
        axis.set_major_locator(dates.AutoDateLocator(minticks=2, maxticks=6))
        brief_dates(axis)
        return
    axis.set_major_locator(ticker.MaxNLocator(5 if side == "x" else 7, steps=[1, 2, 5, 10]))
    low, high = ax.get_xlim() if side == "x" else ax.get_ylim()
    span = abs(high - low)
    if column is not None and (unit := column.unit or "") in CLOCK_UNITS:
        step = min(CLOCK_STEPS[span <= 4.5 * CLOCK_STEPS], default=3600 * np.ceil(span / 14400))
        axis.set_major_locator(ticker.MultipleLocator(step))
        axis.set_major_formatter(lambda value, _: clock(value, unit))
    elif 2e4 <= span < 3e9 and span > 1e-2 * abs(low):
        scale, suffix = (1e6, "M") if span >= 3e6 else (1e3, "k")
        axis.set_major_formatter(
            lambda value, _: (
                ticker.Formatter.fix_minus(f"{value / scale:g}{suffix}") if value else "0"
            )
        )
    else:
        axis.set_major_formatter(ticker.ScalarFormatter())


def scatter(ax: Axes, x: np.ndarray, y: np.ndarray, color: str = MAIN) -> None:
    """At most MAX_POINTS dots, fainter when they are many."""
    rows = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    alpha = float(np.clip(15 / np.sqrt(max(len(rows), 1)), 0.25, 0.8))
    ax.scatter(x[rows], y[rows], s=11, c=color, alpha=alpha, lw=0, rasterized=len(rows) > 500)
