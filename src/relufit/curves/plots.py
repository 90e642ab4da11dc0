"""Pictures of a curve fit and of a lookup table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit._util.plotting import MAIN, as_dates, brief_dates, new_axes, one_line, unframed
from relufit._util.wording import counted
from relufit.curves.inference.delta_method import Estimates
from relufit.curves.lookup.target import Target
from relufit.network.polyline import Polyline

DATA, KINK = "#59636e", "#d1600a"
SIZE = (8, 5)
PANELS: dict[str, Any] = {"nrows": 2, "sharex": True, "height_ratios": (3, 1)}
MOST_DOTS = 5000
MOST_MARKED_KNOTS = 120


@dataclass(frozen=True, eq=False)
class Picture:
    """A fit in the user's units. `bands` are for new points and for the curve, at `band_x`."""

    line: Polyline
    x: np.ndarray
    y: np.ndarray
    residuals: np.ndarray
    band_x: np.ndarray
    bands: list[tuple[np.ndarray, np.ndarray]]
    kinks: Estimates
    coverage: float
    adjusted: bool

    def shown(self, x: np.ndarray) -> np.ndarray:
        return as_dates(x) if self.line.dates else x


def plot_fit(axes: Any, fit: Picture) -> Any:
    top, bottom = _panels(axes, fit)
    percent, shown = f"{100 * fit.coverage:g}%", fit.shown
    _draw(top, bottom, fit, counted(len(fit.kinks.value) + 1, "piece"), DATA, MAIN, KINK)
    for name, band, alpha in zip(("new points", "the curve"), fit.bands, (0.1, 0.28), strict=True):
        if np.isfinite(band).all():
            style = {"color": MAIN, "alpha": alpha, "linewidth": 0, "zorder": 0}
            top.fill_between(shown(fit.band_x), *band, label=f"{percent} band for {name}", **style)
    _legend(top, 3)
    return top


def plot_groups(axes: Any, fits: dict[str, Picture]) -> Any:
    top, bottom = _panels(axes, next(iter(fits.values())))
    for k, (name, fit) in enumerate(fits.items()):
        _draw(top, bottom, fit, one_line(name, 24), *[f"C{k % 10}"] * 3, alone=False)
    if len(fits) <= 10:
        _legend(top, 5)
    return top


def _panels(axes: Any, fit: Picture) -> tuple[Any, Any]:
    axes = new_axes(figsize=SIZE, **PANELS) if axes is None else axes
    (top, bottom), line = axes if np.ndim(axes) else (axes, None), fit.line
    x_name, y_name = (
        line.x_name or "x",
        (line.y_name or "y") + ", at mean covariates" * fit.adjusted,
    )
    top.set(**{f"{axis}scale": "log" for axis in line.log})
    _finish(top, "" if bottom else x_name, y_name)
    if bottom:
        bottom.axhline(0, color=DATA, linewidth=0.8)
        bottom.set_xscale(top.get_xscale())
        _finish(bottom, x_name, "residual of ln y" if "y" in line.log else "residual")
    return top, bottom


def _draw(
    top: Any, bottom: Any, fit: Picture, label: str, *colours: str, alone: bool = True
) -> None:
    (dots, pieces, kinks), line, shown = colours, fit.line, fit.shown
    # Of many points, a sample is drawn, and the worst.
    some = np.union1d(
        np.arange(0, len(fit.x), len(fit.x) // MOST_DOTS + 1), np.abs(fit.residuals).argmax()
    )
    style = {
        "s": np.clip(150 / np.sqrt(len(some)), 3, 22),
        "c": dots,
        "alpha": 0.55,
        "linewidths": 0,
    }
    top.scatter(shown(fit.x[some]), fit.y[some], label="data" if alone else None, **style)
    top.plot(
        shown(line.x), line.y, color=pieces, linewidth=2, label=" " * label.startswith("_") + label
    )
    if bottom:
        bottom.scatter(shown(fit.x[some]), fit.residuals[some], **style)
    if 0 < len(fit.kinks.value) < MOST_MARKED_KNOTS:
        known = fit.kinks[np.isfinite(fit.kinks.standard_error)]
        top.hlines(line(known.value), shown(known.low), shown(known.high), kinks)
        name = f"kinks, with {100 * fit.coverage:g}% intervals" if len(known.value) else "kinks"
        at = fit.kinks.value
        top.plot(shown(at), line(at), "o", color=kinks, ms=5, label=name if alone else None)
    if line.dates:
        brief_dates((bottom or top).xaxis)


def _legend(ax: Any, columns: int) -> None:
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns}
    for text in ax.legend(frameon=False, fontsize="small", **place).get_texts():
        text.set_parse_math(False)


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
