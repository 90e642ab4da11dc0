"""Huber's loss by iteratively reweighted least squares.

The loss is r^2 up to |r| = delta, and 2 delta |r| - delta^2 beyond. The square with the weight
min(1, delta / |r|) touches it from above at r, so each weighted fit lowers it, under any rules.
"""

from dataclasses import replace

import numpy as np

from relufit.curves.fit import covariates
from relufit.curves.problem.constraints import Rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.points import Points

TUNING = 1.345  # noise levels: 95% as efficient as least squares on Gaussian noise
OUTLIER = 3.0  # noise levels, beyond which a point has no further say in the count of pieces
MAD_TO_SIGMA = 1.4826
ROUNDS = 200
SEARCHES = 4


def scaled_residuals(data: Points, curve: Curve) -> np.ndarray:
    return np.sqrt(data.w) * data.residuals(curve)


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
        from scipy.ndimage import median_filter  # slow to import

        residuals = np.sqrt(data.w) * (data.y - median_filter(data.y, 7, mode="mirror"))
        level = noise_level(data, np.sqrt(data.w[1:] / 2) * np.diff(data.y))
    return replace(data, w=data.w * _shares(residuals, OUTLIER * level) ** 2)


def huber_fit(
    data: Points, rules: Rules, curve: Curve, delta: float | None, move: bool
) -> tuple[Curve, float]:
    """The fit from this start, and its delta, which follows the noise level unless it is given."""

    def reweighted(curve: Curve) -> tuple[Points, float]:
        residuals = scaled_residuals(data, curve)
        bend = delta or TUNING * noise_level(data, residuals)
        return replace(data, w=data.w * _shares(residuals, bend)), bend

    def same(one: Curve, other: Curve, within: float) -> bool:
        return bool(
            np.abs(scaled_residuals(data, one) - scaled_residuals(data, other)).max() <= within
        )

    for _ in range(SEARCHES):
        for _ in range(ROUNDS):
            points, bend = reweighted(curve)
            last, curve = curve, covariates.refitted(points, rules, curve, move)
            if same(last, curve, 1e-5 * bend):
                break
        if not move or curve.steps:
            break
        last, curve = curve, covariates.searched(reweighted(curve)[0], rules, curve)
        if same(last, curve, 1e-3 * bend):
            break
    return curve, bend


def winsorised(residuals: np.ndarray, w: np.ndarray, levels: float) -> np.ndarray:
    """Residuals drawn in to this many noise levels."""
    limits = levels * MAD_TO_SIGMA * np.median(np.sqrt(w) * np.abs(residuals)) / np.sqrt(w)
    return np.clip(residuals, -limits, limits)


def _shares(residuals: np.ndarray, limit: float) -> np.ndarray:
    return limit / np.maximum(np.abs(residuals), limit)
