"""Is there a kink at all? A straight line against the best single kink, wherever it is.

An F-test is not valid here, as the kink's place is searched for. The hinges max(0, x - t), less
their own best lines, trace a path on the unit sphere, and under Gaussian noise the residuals point
anywhere. Hotelling's tube formula bounds the chance that they fall as near that path as they did.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from relufit.curves.fit.fitter import Fitter
from relufit.curves.problem.constraints import read_rules
from relufit.curves.problem.points import Points


def kink_p_value(data: Points, huber: bool = False) -> float:
    """NaN with too few points to tell. With `huber`, outliers are first drawn in to the line."""
    distinct, dimension, rules = data.merged(), len(data) - 2, read_rules(dates=False)
    if len(distinct) < 3 or dimension < 3:
        return np.nan
    fitter = Fitter(data, rules, 2)
    if huber:
        from relufit.curves.fit.huber import huber_fit, scaled_residuals

        line, delta = huber_fit(data, rules, fitter.free_kinks(1), None, move=False)
        drawn_in = np.clip(scaled_residuals(data, line), -delta, delta) / np.sqrt(data.w)
        fitter = Fitter(replace(data, y=drawn_in), rules, 2)
    straight, bent = (fitter.data.sse(fitter.free_kinks(pieces)) for pieces in (1, 2))
    if straight <= data.w.sum() * (16 * np.spacing(np.abs(data.y).max())) ** 2:
        return 1.0
    unexplained = min(bent / straight, 1.0)
    along = path_length(distinct) / np.pi * unexplained ** (dimension / 2 - 1)
    at_ends = betainc((dimension - 1) / 2, 0.5, unexplained)
    return float(min(along + at_ends, 1.0))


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
