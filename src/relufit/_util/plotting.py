"""What the plots of curves and of networks share. Matplotlib is imported only to draw."""

from typing import Any

import numpy as np

MAIN = "#1f6fb2"


def new_axes(**layout: Any) -> Any:
    from matplotlib import pyplot  # only here, as it opens a window system

    return pyplot.subplots(layout="constrained", **layout)[1]


def unframed(ax: Any) -> Any:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def one_line(text: str, longest: int) -> str:
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def as_dates(seconds: np.ndarray) -> np.ndarray:
    return np.round(1e6 * seconds).astype("datetime64[us]")


def brief_dates(axis: Any) -> None:
    from matplotlib.dates import ConciseDateFormatter

    axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))
