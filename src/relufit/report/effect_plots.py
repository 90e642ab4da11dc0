"""Plots of what a model does with its inputs."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from relufit._util.plotting import MAIN
from relufit.columns.columns import Column, Key
from relufit.report import drawing
from relufit.report.drawing import DARK, MUTED, Axes, format_axis, label, positions, prepared
from relufit.report.effects import dependence, grid, local_effect, ranked_groups, ranked_inputs
from relufit.report.subject import Subject, subject_of
from relufit.report.tables import percent

CURVE_POINTS, MAP_POINTS = 40, 20
FINE, COARSE = 0.004, 0.02  # standard errors, in standard deviations of the predictions
ONLY_INPUT_POINTS = 1000
LEVELS_DRAWN = 12


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean prediction at each of `at`, and the band that holds 80% of the rows' own effects."""

    place: int
    at: np.ndarray
    mean: np.ndarray
    band: np.ndarray

    @property
    def span(self) -> tuple[float, float]:
        drawn = np.vstack([self.mean, self.band])
        return drawn.min(), drawn.max()


def plot_importance(
    model: Any, X: Any = None, *, count: int = 15, output: Key = 0, ax: Axes | None = None
) -> Axes:
    """The `count` inputs that matter most, with their shares. Correlated inputs share a bar.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> len(report.plot_importance(plane, X).patches)
    2
    """
    subject = subject_of(model, X, output=output)
    return draw_importance(subject, ranked_groups(subject, ranked_inputs(subject)), ax, count)


def plot_effect(
    model: Any, column: Key, X: Any = None, *, output: Key = 0, ax: Axes | None = None
) -> Axes:
    """The mean prediction over the rows X as one input changes.

    For an input that moves closely with others it is the accumulated local effect.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> report.plot_effect(plane, "x1", X).lines[-1].get_ydata().tolist()
    [1.0, 4.0, 7.0]
    """
    subject = subject_of(model, X, output=output)
    return draw_effect(subject, find_effect(subject, subject.place(column)), ax)


def plot_pair(
    model: Any, first: Key, second: Key, X: Any = None, *, output: Key = 0, ax: Axes | None = None
) -> Axes:
    """The mean prediction over the rows X as two inputs change, as a heat map.

    >>> from relufit import Network, report
    >>> plane, X = Network.from_layers([([[1], [3]], [0])]), [[0, 0], [1, 2], [2, 1]]
    >>> report.plot_pair(plane, "x0", "x1", X).get_ylabel()
    'x1'
    """
    subject = subject_of(model, X, output=output)
    return draw_pair(subject, subject.place(first), subject.place(second), ax)


def draw_importance(
    subject: Subject, shares: dict[tuple[int, ...], float], ax: Axes | None, count: int
) -> Axes:
    ax = prepared(ax)
    names = [_group_label(subject, group) for group in list(shares)[:count]]
    values = list(shares.values())[:count]
    if rest := list(shares.values())[count:]:
        names, values = [*names, f"{len(rest):,} more, together"], [*values, sum(rest)]
    bars = ax.barh(range(len(values)), values, color=([MAIN] * count + [MUTED])[: len(values)])
    ax.bar_label(bars, list(map(percent, values)), padding=4)
    ax.set_yticks(range(len(names)), names)
    ax.set(xticks=[], ylim=(len(values) - 0.5, -0.5))
    ax.margins(x=0.12)
    ax.spines["bottom"].set_visible(False)
    return ax


def _group_label(subject: Subject, group: tuple[int, ...]) -> str:
    others = f" + {len(group) - 1} correlated" * (len(group) > 1)
    return label(subject.columns[group[0]].name, 14 if others else 24) + others


def find_effect(subject: Subject, place: int, tolerance: float = FINE) -> Effect:
    at = grid(subject, place, ONLY_INPUT_POINTS if len(subject.columns) == 1 else CURVE_POINTS)
    if len(at) == 0:
        raise ValueError(f"Column {subject.columns[place].name!r} has no levels to draw.")
    if len(subject.group(place)) > 1:
        curve = subject.within_bounds(local_effect(subject, place, at))
        return Effect(place, at, curve, np.array([curve, curve]))
    curves = dependence(subject, [place], at, tolerance)
    if subject.columns[place].kind == "text" and len(at) > LEVELS_DRAWN:
        order = np.argsort(curves.mean(axis=1), kind="stable")
        extremes = np.r_[order[: LEVELS_DRAWN // 2], order[-LEVELS_DRAWN // 2 :]]
        at, curves = at[extremes], curves[extremes]
    centred = curves - curves.mean(axis=0) + curves.mean()
    drawn = curves.mean(axis=1), np.quantile(centred, [0.1, 0.9], axis=1)
    return Effect(place, at, *map(subject.within_bounds, drawn))


def draw_effect(subject: Subject, effect: Effect, ax: Axes | None) -> Axes:
    ax, column = prepared(ax), subject.columns[effect.place]
    if column.kind == "text":
        order = np.argsort(effect.mean, kind="stable")
        ax.vlines(range(len(order)), *effect.band[:, order], color=MAIN, alpha=0.2, lw=7)
        ax.plot(effect.mean[order], "o", color=MAIN, ms=5)
        ax.set_xlim(-0.6, len(order) - 0.4)
        _level_ticks(ax, "x", column, effect.at[order])
    else:
        x = positions(column, effect.at)
        _draw_rows(subject, effect, ax)
        ax.fill_between(x, *effect.band, color=MAIN, alpha=0.15, lw=0)
        ax.plot(x, effect.mean, color=MAIN, lw=2, marker="o" * (len(x) <= 12), ms=4)
        format_axis(ax, "x", column)
        if (
            len(x) <= 6
            and column.kind == "number"
            and np.diff(x).min(initial=np.inf) > np.ptp(x) / 8
        ):
            ax.set_xticks(x)
    ax.set(xlabel=_axis_label(column, effect.at), ylabel=label(subject.name))
    format_axis(ax, "y")
    return ax


def _draw_rows(subject: Subject, effect: Effect, ax: Axes) -> None:
    """The data as dots if this is the only input, or else as ticks that show where it lies."""
    if subject.cells is None:
        return
    column = subject.columns[effect.place]
    if len(subject.columns) == 1 and subject.actual is not None:
        known = ~np.isnan(subject.cells[:, 0] + subject.actual)
        drawing.scatter(ax, positions(column, subject.cells[known, 0]), subject.actual[known], DARK)
    elif len(effect.at) > 12:
        values = subject.background[:150, effect.place]
        x = positions(column, values[(values >= effect.at[0]) & (values <= effect.at[-1])])
        edge = ax.get_xaxis_transform()
        ax.plot(x, np.full(len(x), 0.02), "|", color=DARK, alpha=0.3, ms=7, transform=edge)


def draw_pair(subject: Subject, first: int, second: int, ax: Axes | None) -> Axes:
    if first == second:
        raise ValueError("A pair needs two different inputs.")
    if subject.columns[first].kind == "text" != subject.columns[second].kind:
        first, second = second, first  # level names are easier to read down the side
    ax, places = prepared(ax), [first, second]
    columns = [subject.columns[j] for j in places]
    fine = MAP_POINTS * (3 if len(subject.columns) == 2 else 1)  # with no rows to average over
    grids = [grid(subject, j, LEVELS_DRAWN if subject.columns[j].levels else fine) for j in places]
    points = np.stack(np.meshgrid(*grids), axis=-1)
    means = dependence(subject, places, points.reshape(-1, 2), COARSE).mean(axis=1)
    means = means.reshape(points.shape[:2])
    for j, at, along in zip(places, grids, (means, means.T), strict=True):
        if len(subject.group(j)) > 1:  # so that the map agrees with the input's own curve
            along += local_effect(subject, j, at) - dependence(subject, [j], at, COARSE).mean(1)
    x, y = (
        np.arange(len(at)) if column.kind == "text" else positions(column, at)
        for column, at in zip(columns, grids, strict=True)
    )
    mesh = ax.pcolormesh(x, y, subject.within_bounds(means), cmap="viridis", rasterized=True)
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    if subject.cells is not None:
        dots = [_dots(subject, j, at) for j, at in zip(places, grids, strict=True)]
        known = ~np.isnan(dots[0] + dots[1])
        x, y = (positions(column, at[known]) for column, at in zip(columns, dots, strict=True))
        ax.scatter(x, y, s=6, c="white", alpha=0.7, edgecolors=DARK, lw=0.2, rasterized=True)
    sides: tuple[Literal["x", "y"], ...] = ("x", "y")
    for side, column, at in zip(sides, columns, grids, strict=True):
        if column.kind == "text":
            _level_ticks(ax, side, column, at)
        else:
            format_axis(ax, side, column)
        ax.set(**{f"{side}label": _axis_label(column, at)})
    ax.set(**limits)
    format_axis(ax.figure.colorbar(mesh, ax=ax, label=label(subject.name)).ax, "y")
    return ax


def _dots(subject: Subject, place: int, at: np.ndarray) -> np.ndarray:
    """Where the background rows lie along one side of a heat map; NaN if they are not on it."""
    values = subject.background[:500, place]
    if subject.columns[place].kind != "text":
        return values
    jitter = np.random.default_rng(place).uniform(-0.3, 0.3, len(values))
    return np.where(np.isin(values, at), np.searchsorted(at, values) + jitter, np.nan)


def _level_ticks(ax: Axes, side: Literal["x", "y"], column: Column, codes: np.ndarray) -> None:
    names = [label(column.levels[int(code)], 16) for code in codes]
    if side == "y":
        ax.set_yticks(range(len(names)), names)
    elif len(names) * (max(map(len, names)) + 1) <= 28:
        ax.set_xticks(range(len(names)), names)
    else:
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")


def _axis_label(column: Column, at: np.ndarray) -> str:
    if len(at) < len(column.levels):
        return f"{label(column.name, 22)} ({len(at)} of {len(column.levels):,} levels)"
    return label(column.name) + (f" ({label(column.unit)})" if column.unit else "")
