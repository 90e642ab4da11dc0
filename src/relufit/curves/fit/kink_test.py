"""Is there a kink at all? A straight line against the best single kink, wherever it is.

An F-test is not valid here, as the kink's place is searched for. The hinges max(0, x - t), less
their own best lines, trace a path on the unit sphere, and under Gaussian noise the residuals point
anywhere. Hotelling's tube formula bounds the chance that they fall as near that path as they did.
Uneven noise is first evened out, and correlation scales the kink's gain by its own variance.

A fit with more breaks is also set against the line, by an F-test that is multiplied by the number
of ways to place them. That is so cautious that taking the lower p-value hardly changes the level.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betainc, comb

from relufit.curves.fit import covariates, huber
from relufit.curves.noise.model import Noise, estimate_noise
from relufit.curves.problem.constraints import read_rules
from relufit.curves.problem.curve import Curve
from relufit.curves.problem.linearised import Linearised
from relufit.curves.problem.points import Points

LEVEL = 0.05


def kink_p_value(data: Points, curve: Curve, noise: Noise | None, robust: bool) -> float:
    """NaN with too few points to tell. If `robust`, outliers are first drawn in to the line.

    `curve` is the fit, and `noise` what is left round it; None to estimate it round one kink.
    """
    rules, terms = read_rules(dates=False), len(curve.effects)
    if len(data.merged()) < 3 or len(data) - terms < 5:
        return np.nan
    line = covariates.refitted(data, rules, replace(curve, knots=data.x[[0, -1]], steps=()), False)
    if robust or (noise and noise.heavy_tails):
        line, delta = huber.huber_fit(data, rules, line, None, move=False)
        scaled = huber.scaled_residuals(data, line)
        data = replace(data, y=data.y + (scaled.clip(-delta, delta) - scaled) / np.sqrt(data.w))

    def fits(data: Points) -> tuple[Curve, Curve]:
        bent = replace(line, knots=np.linspace(data.x[0], data.x[-1], 3), values=np.zeros(3))
        return covariates.refitted(data, rules, line, False), covariates.searched(data, rules, bent)

    if noise is None:
        line, bent = fits(data)
        noise = estimate_noise(Linearised(bent, data, rules), data.residuals(bent))
        if noise.varies_with:
            line, bent = fits(data := noise.evened(data))
    else:
        line, bent = fits(data := noise.evened(data) if noise.varies_with else data)
    if data.sse(line) <= data.w.sum() * data.rounding**2:
        return 1.0

    def unexplained(other: Curve, count: int) -> tuple[float, float]:
        """The share of the line's SSE that is left, as for independent noise; and its freedom."""
        freedom, sse = len(data) - terms - 2.0 - count, data.sse(other)
        gain = max(data.sse(line) - sse, 0) * freedom
        if noise.correlation and gain:
            change = np.sqrt(data.w) * (data.residuals(line) - data.residuals(other))
            gain *= min(change @ change / noise.covariance(change[:, None]).item(), 1)
        if (
            count == 1 and not noise.is_plain
        ):  # so far out, Student's tail overstates the doubt about the noise
            freedom = min(freedom, 2 * noise.freedom)
        return sse / (sse + gain / freedom) if gain > 0 else 1.0, freedom

    share, freedom = unexplained(bent, 1)
    p = path_length(data.merged()) / np.pi * share ** ((freedom - 1) / 2)
    p += betainc(freedom / 2, 0.5, share)
    if (count := 2 * curve.pieces - 2) > 2 or curve.steps:  # one kink may miss a peak or a jump
        share, freedom = unexplained(curve, count)
        if noise.correlation:  # a jump stands out far more once the noise is whitened
            root, whitened = np.sqrt(data.w), noise.correlation.whitened
            after, before = (np.sum(whitened(root * data.residuals(c)) ** 2) for c in (curve, line))
            share = min(share, after / before)
        placings = min(comb(len(data), curve.pieces - 1), 1e300)
        p = np.fmin(p, placings * betainc(freedom / 2, count / 2, share))
    return float(min(p, 1.0))


def path_length(points: Points) -> float:
    """The sum of the angles between the hinges at neighbouring points.

    Each is the angle between the gaps, at those two points, of the best lines to either side.
    """
    x, w = (points.x - points.x[0]) / np.ptp(points.x), points.w / points.w.sum()
    left = (part[1:-2] for part in _running_moments(x, w))
    right = (part[-3:0:-1] for part in _running_moments(x[::-1] - 1, w[::-1]))
    (n_left, mean_left, xx_left), (n_right, mean_right, xx_right) = left, right
    a, b, mean_right = x[1:-2], x[2:-1], mean_right + 1
    # Both sides of the arctangent are multiplied by xx_left * xx_right, which may be tiny.
    level, both = 1 / n_left + 1 / n_right, xx_left * xx_right
    cosine = level * both + (a - mean_left) * (b - mean_left) * xx_right
    cosine += (a - mean_right) * (b - mean_right) * xx_left
    sine = (b - a) * np.sqrt(both * (level * (xx_left + xx_right) + (mean_right - mean_left) ** 2))
    return float(np.arctan2(sine, cosine).sum())


def _running_moments(x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weight, mean and centred sum of squares of each prefix, by Welford's update."""
    total = np.cumsum(w)
    mean = np.cumsum(w * x) / total
    steps = w[1:] * total[:-1] / total[1:] * (x[1:] - mean[:-1]) ** 2
    return total, mean, np.cumsum(np.r_[0, steps])
