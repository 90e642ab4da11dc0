"""What the studies' figures share: a grid of panels, curves on logarithmic axes, one legend."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation, LogLocator, NullFormatter, NullLocator

from relufit.study.compared_methods import LABELS
from relufit.study.log_slopes import geometric_means

# Colours that the colour-blind can tell apart, and a marker each for print.
_LOOKS = {
    "relu": ("#0072b2", "o"),
    "net": ("#d55e00", "s"),
    "wide": ("#d55e00", "s"),
    "deep": ("#009e73", "^"),
    "neighbours": ("#cc79a7", "v"),
    "kernel": ("#e69f00", "D"),
    "forest": ("#555555", "P"),
}


def look(method: str) -> dict[str, Any]:
    colour, marker = _LOOKS[method]
    # The two layouts often have the same error, and must not hide each other.
    size = {"markersize": 7, "fillstyle": "none"} if method == "wide" else {"markersize": 4.5}
    return {"color": colour, "marker": marker, "label": LABELS[method], **size}


def panels(count: int, columns: int, x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((3.1 * max(columns, 3), max(2.6 * rows + 0.7, 4)), layout="constrained")
    axes = [figure.add_subplot(rows, columns, k + 1, yscale="log") for k in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(x_label, fontsize="medium")
    figure.supylabel(y_label, fontsize="medium")
    return figure, axes


def error_curves(ax: Axes, runs: pd.DataFrame, x: str, by: str = "method") -> None:
    """A line through the geometric means for each value of `by`, in a band that holds its runs."""
    ax.set_xscale("log")
    for name, own in runs.groupby(by, sort=False):
        means, errors = geometric_means(own, x), own.groupby(x)["error"]
        (line,) = ax.plot(means.index, means, **look(name))
        colour = line.get_color()
        ax.fill_between(means.index, errors.min(), errors.max(), color=colour, alpha=0.15, lw=0)


def guide(ax: Axes, x: pd.Series, start: float, slope: float, label: str, dashes: str) -> None:
    """A power law from `start` at the least x. Theory gives its slope, and not its height."""
    ends = np.array([x.min(), x.max()], float)
    heights = start * (ends / ends[0]) ** slope
    ax.plot(ends, heights, color="black", linestyle=dashes, linewidth=1, label=label)


def ticks_at(ax: Axes, values: Iterable[int]) -> None:
    """Label the values that were run, but none closer than a sixth of the axis to the last."""
    first, *others = sorted(set(values))
    kept = [first]
    for value in others:
        if value / kept[-1] >= (others[-1] / first) ** (1 / 6):
            kept.append(value)
    ax.set_xticks(kept, [f"{value:,}" for value in kept])
    ax.xaxis.set_minor_locator(NullLocator())


def finished(figure: Figure) -> Figure:
    """With one legend, and with few enough labels on the logarithmic axes to be read."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_locator(), LogLocator):
            axis.set_minor_formatter(NullFormatter())
            low, high = axis.get_view_interval()
            if high < 100 * low:  # perhaps only one power of ten is in view
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 10 * low else (1, 3)))
                axis.set_major_formatter(LogFormatterSciNotation(minor_thresholds=(np.inf, np.inf)))
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=5, frameon=False)
    return figure
