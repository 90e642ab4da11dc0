"""Huber's loss by iteratively reweighted least squares.

The loss is r^2 up to |r| = delta, and 2 delta |r| - delta^2 beyond. The square with the weight
min(1, delta / |r|) touches it from above at r, so each weighted fit lowers it, under any rules.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from relufit.curves.fit.fitter import Curve, Fitter
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.points import Points

TUNING = 1.345  # noise levels: 95% as efficient as least squares on Gaussian noise
OUTLIER = 3.0  # noise levels, beyond which a point has no further say in the count of pieces
MAD_TO_SIGMA = 1.4826
ROUNDS = 200
SEARCHES = 4


def scaled_residuals(data: Points, curve: Curve) -> np.ndarray:
    return np.sqrt(data.w) * (data.y - curve(data.x))


def noise_level(data: Points, residuals: np.ndarray) -> float:
    """A standard deviation that outliers do not inflate, and never quite zero."""
    least = 1e-10 * np.median(np.sqrt(data.w)) * (np.ptp(data.y) or 1.0)
    return float(max(MAD_TO_SIGMA * np.median(np.abs(residuals)), least))


def muted(data: Points, curve: Curve | None = None) -> Points:
    """The data with weights that cap each outlier's squared error.

    With no curve to judge by, a point is judged by the median of its neighbours.
    """
    if curve is not None:
        residuals = scaled_residuals(data, curve)
        level = noise_level(data, residuals)
    else:
        residuals = np.sqrt(data.w) * (data.y - median_filter(data.y, 7, mode="mirror"))
        level = noise_level(data, np.sqrt(data.w[1:] / 2) * np.diff(data.y))
    return replace(data, w=data.w * _shares(residuals, OUTLIER * level) ** 2)


def huber_fit(
    data: Points, rules: Rules, curve: Curve, delta: float | None, move: bool
) -> tuple[Curve, float]:
    """The fit from this start, and its delta, which follows the noise level unless it is given."""
    pieces = len(curve.knots) - 1

    def reweighted(curve: Curve) -> tuple[Fitter, float]:
        residuals = scaled_residuals(data, curve)
        bend = delta or TUNING * noise_level(data, residuals)
        return Fitter(replace(data, w=data.w * _shares(residuals, bend)), rules, pieces), bend

    def same(one: Curve, other: Curve, within: float) -> bool:
        return bool(np.abs(np.sqrt(data.w) * (one(data.x) - other(data.x))).max() <= within)

    for _ in range(SEARCHES):
        for _ in range(ROUNDS):
            fitter, bend = reweighted(curve)
            last, curve = curve, fitter.from_knots(curve.knots, move)
            if same(last, curve, 1e-5 * bend):
                break
        if not move:
            break
        last, curve = curve, reweighted(curve)[0].free_kinks(pieces, curve.knots[None])
        if same(last, curve, 1e-3 * bend):
            break
    return curve, bend


def _shares(residuals: np.ndarray, limit: float) -> np.ndarray:
    return limit / np.maximum(np.abs(residuals), limit)
