"""The figures of a sensitivity study and of a trade-off."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from relufit._util.plotting import MAIN, new_axes, unframed
from relufit.report.drawing import DARK, MUTED, format_axis, label

MOST_BARS = 15


def plot_sensitivity(indices: pd.DataFrame, output: str, values: np.ndarray) -> Figure:
    table = indices.head(MOST_BARS)
    bars, histogram = map(unframed, new_axes(ncols=2, figsize=(10, 2.4 + 0.25 * len(table))))
    places = -np.arange(len(table))
    kinds = ("first", "alone", MAIN, 0.2), ("total", "with interactions", MUTED, -0.2)
    for name, meaning, color, shift in kinds:
        errors = 2 * table[f"{name}_error"]
        bars.barh(places + shift, table[name], 0.4, xerr=errors, color=color, label=meaning)
    bars.set_yticks(places, [label(name, 28) for name in table.index])
    bars.set_xlim(left=0)
    bars.set_xlabel(f"Share of the variance of {label(output)}, ± 2 standard errors")
    bars.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    first, low, high, last = np.quantile(values, [0.001, 0.05, 0.95, 0.999])
    histogram.hist(values, 50, range=(first, last), color=MAIN)
    for end in low, high:
        histogram.axvline(end, color=DARK, linestyle="--", linewidth=1)
    histogram.set_title(f"90% lie from {low:.4g} to {high:.4g}", fontsize="medium")
    histogram.set(xlabel=label(output), yticks=[])
    histogram.spines["left"].set_visible(False)
    format_axis(histogram, "x")
    return bars.figure


def plot_front(frame: pd.DataFrame, goals: dict[str, str]) -> Figure:
    ax = unframed(new_axes())
    values = [frame[name] for name in goals]
    better = {"min": "lower is better", "max": "higher is better"}
    labels = [f"{label(name)} ({better[sense]})" for name, sense in goals.items()]
    dots = ax.scatter(*values[:2], c=values[2] if len(values) == 3 else MAIN)
    if len(values) == 3:
        ax.figure.colorbar(dots, label=labels[2])
    ax.set(xlabel=labels[0], ylabel=labels[1])
    format_axis(ax, "x")
    format_axis(ax, "y")
    return ax.figure
