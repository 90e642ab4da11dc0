"""Pictures of a curve fit and of a lookup table."""

from typing import Any

import numpy as np

from relufit._util.plotting import MAIN, as_dates, brief_dates, new_axes, one_line, unframed
from relufit._util.wording import counted
from relufit.curves.inference.delta_method import Estimates
from relufit.curves.lookup.target import Target
from relufit.curves.problem.points import Points
from relufit.network.polyline import Polyline

DATA, KINK = "#59636e", "#d1600a"
SIZE = (8, 5)
MOST_DOTS = 5000
MOST_MARKED_KNOTS = 120


def plot_fit(
    ax: Any,
    line: Polyline,
    data: Points,
    x: np.ndarray,
    bands: Any,
    kinks: Estimates,
    coverage: float,
) -> Any:
    if ax is None:
        ax = new_axes(figsize=SIZE)
    percent = f"{100 * coverage:g}%"

    def shown(x: np.ndarray) -> np.ndarray:
        return as_dates(x) if line.dates else x

    dots = data[:: len(data) // MOST_DOTS + 1]
    size = np.clip(150 / np.sqrt(len(dots)), 3, 22)
    ax.scatter(shown(dots.x), dots.y, size, DATA, alpha=0.55, linewidths=0, label="data")
    ax.plot(shown(line.x), line.y, color=MAIN, linewidth=2, label=counted(line.pieces, "piece"))

    for name, band, alpha in zip(("new points", "the curve"), bands, (0.1, 0.28), strict=True):
        if np.isfinite(band).all():
            style = {"color": MAIN, "alpha": alpha, "linewidth": 0, "zorder": 0}
            ax.fill_between(shown(x), *band, label=f"{percent} band for {name}", **style)
    if 1 < line.pieces <= MOST_MARKED_KNOTS:
        known = np.isfinite(kinks.standard_error)
        ax.hlines(line.y[1:-1][known], shown(kinks.low[known]), shown(kinks.high[known]), KINK)
        label = f"kinks, with {percent} intervals" if known.any() else "kinks"
        ax.plot(shown(line.kinks), line.y[1:-1], "o", color=KINK, markersize=5, label=label)
    if line.dates:
        brief_dates(ax.xaxis)
    _finish(ax, line.x_name or "x", line.y_name or "y")
    ax.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return ax


def plot_table(axes: Any, line: Polyline, target: Target, error: float) -> Any:
    if axes is None:
        axes = new_axes(figsize=SIZE, nrows=2, sharex=True)
    (top, bottom), x = axes, _probes(line)
    y = target(x)
    top.plot(x, y, color=DATA, linewidth=4, alpha=0.35, label="function")
    marker = "o" if line.pieces <= MOST_MARKED_KNOTS else ""
    top.plot(line.x, line.y, color=MAIN, marker=marker, ms=4, label=counted(line.pieces, "piece"))
    top.legend(frameon=False, fontsize="small")
    bottom.plot(x, (line(x) - y) / target.unit(y), color=MAIN, linewidth=1)
    for level in (-error, error):
        bottom.axhline(level, color=KINK, linestyle="--", linewidth=1)
    _finish(top, "", line.y_name or "y")
    _finish(bottom, line.x_name or "x", "relative error" if target.relative else "error")
    return axes


def _probes(line: Polyline) -> np.ndarray:
    per_piece = max(3000 // line.pieces, 2)
    steps = np.arange(per_piece * line.pieces + 1) / per_piece
    return np.interp(steps, np.arange(len(line.x)), line.x)


def _finish(ax: Any, x_label: str, y_label: str) -> None:
    for set_label, text in ((ax.set_xlabel, x_label), (ax.set_ylabel, y_label)):
        set_label(one_line(text, 80), parse_math=False)
    unframed(ax)
