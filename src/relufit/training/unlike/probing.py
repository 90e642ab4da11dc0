"""What the delivered network itself says of values that a column's data lack, with no further fit.

Each function moves one column of some training rows, and gives an RMSE per output in the units of
`evaluate`, which takes cells.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline

from relufit.columns.columns import UNSEEN, Column

Evaluate = Callable[[np.ndarray], np.ndarray]
TREND_SPAN = 1 / 3  # of a column's range: the stretch at its end over which the trend is taken


def along(evaluate: Evaluate, rows: np.ndarray, column: int, values: np.ndarray) -> np.ndarray:
    """(values, rows, outputs), with the column set to each value in turn."""
    moved = np.tile(rows, (len(values), 1))
    moved[:, column] = values.repeat(len(rows))
    return evaluate(moved).reshape(len(values), len(rows), -1)


def unseen_level(evaluate: Evaluate, rows: np.ndarray, column: int) -> np.ndarray:
    """A new level differs from the stand-in for it as much as the known levels do."""
    return rms(along(evaluate, rows, column, np.array([UNSEEN]))[0] - evaluate(rows))


def lost_trend(
    evaluate: Evaluate,
    rows: np.ndarray,
    column: int,
    edge: float,
    step: float,
    spans: np.ndarray,
    stretch: float = TREND_SPAN,
) -> np.ndarray:
    """(spans, outputs): how far the prediction is from its own trend, at edge + spans * step."""
    places = edge + step * np.append([-stretch, 0], spans)
    inner, at_edge, *beyond = along(evaluate, rows, column, places)
    trend = at_edge + (at_edge - inner) / stretch * spans[:, None, None]
    return rms(np.array(beyond) - trend)


def lost_steady_trend(
    evaluate: Evaluate, rows: np.ndarray, column: int, own: Column, horizon: float
) -> np.ndarray:
    """The mean square of `lost_trend` up to a horizon, for a trend both old and recent."""
    later = evaluate, rows, column, own.high, own.high - own.low, horizon * np.arange(0.1, 1, 0.2)
    return np.minimum(*(np.mean(lost_trend(*later, span) ** 2, axis=0) for span in (TREND_SPAN, 1)))


def between_levels(
    evaluate: Evaluate, rows: np.ndarray, column: int, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The error midway between each two levels of a grid: its mean and its RMSE, (gaps, outputs).

    The network knows the levels. Between them it is compared with the cubic spline through its own
    values, whose error is found by holding out one level at a time. That doubles a gap, and is
    taken to make the error six times as large: between a polyline's 4 and a parabola's 8.
    Two levels say nothing
    about a bend, so there it is taken to be an eighth of the step between them.
    """
    middles = (levels[1:] + levels[:-1]) / 2
    at_levels, at_middles = np.split(
        along(evaluate, rows, column, np.append(levels, middles)), [len(levels)]
    )
    x, halves = ((own - levels[0]) / (levels[-1] - levels[0]) for own in (levels, middles))
    strays = at_middles - CubicSpline(x, at_levels)(halves)
    if len(levels) == 2:
        return strays.mean(axis=1), np.hypot(rms(strays), rms(np.diff(at_levels, axis=0)) / 8)
    misses = [
        rms(CubicSpline(np.delete(x, k), np.delete(at_levels, k, axis=0))(x[k]) - at_levels[k])
        for k in range(1, len(levels) - 1)
    ]
    beside = np.array([misses[0], *misses, misses[-1]])
    return strays.mean(axis=1), np.hypot(rms(strays), (beside[1:] + beside[:-1]) / 12)


def rms(values: np.ndarray) -> np.ndarray:
    """Over the rows, which are the last axis but one."""
    return np.sqrt(np.mean(values**2, axis=-2))
