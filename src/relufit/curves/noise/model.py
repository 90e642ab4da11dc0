"""The noise model: even and independent, unless the residuals clearly say otherwise.

Point i has the variance `variances[i]` / w[i]. Divided by its root, the noise is stationary along
the order of x, and may be correlated.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relufit.curves.noise.correlation import Correlation, correlation
from relufit.curves.noise.variance import variance_function
from relufit.curves.problem.linearised import Linearised, dense
from relufit.curves.problem.points import Points

LEAST_FREEDOM = 8
TAIL_FREEDOM = 4  # of Student's t, as a stand-in for any heavy tails


@dataclass(frozen=True, eq=False)
class Noise:
    """`varies_with` is "x", "the level" or empty. `freedom` is what the variance is known with."""

    variances: np.ndarray
    freedom: float
    varies_with: str = ""
    correlation: Correlation | None = None
    between_neighbours: float = 0.0
    heavy_tails: bool = False
    assumed: bool = False

    @property
    def is_plain(self) -> bool:
        return not (self.varies_with or self.correlation)

    def evened(self, data: Points) -> Points:
        """The data with the weights under which this noise is even."""
        return replace(data, w=data.w * (self.variances.mean() / self.variances))

    def variance_at(self, at: Any, level: Any, x: np.ndarray, levels: np.ndarray) -> Any:
        """At new places and levels, given those of the data."""
        if self.varies_with != "the level":
            return np.interp(at, x, self.variances) if self.varies_with else self.variances[0]
        order = np.abs(levels).argsort()
        return np.interp(np.abs(level), np.abs(levels)[order], self.variances[order])

    def covariance(self, loadings: Any) -> np.ndarray:
        """Of the sums of the standardised noise times each column of `loadings`."""
        if self.correlation:
            return self.correlation.covariance(loadings)
        return dense(loadings.T @ loadings)

    def deviance(self, residuals: np.ndarray, w: np.ndarray) -> float:
        """-2 log likelihood at the best scale: Gaussian, or Student's if that is clearly better."""
        noise, n, nu = residuals * np.sqrt(w / self.variances), len(w), TAIL_FREEDOM
        squares = (self.correlation.whitened(noise) if self.correlation else noise) ** 2 + 1e-300
        gaussian = float(n * np.log(2 * np.pi * math.e * squares.mean()))
        if self.correlation and not self.heavy_tails:  # a missed break would pass for an outlier
            return gaussian
        scale = 2 * np.median(squares)
        for _ in range(5):
            scale *= np.mean((nu + 1) * squares / (nu * scale + squares))
        tails = (nu + 1) * np.log1p(squares / (nu * scale)).sum() + n * np.log(scale * 64 / 9)
        return min(gaussian, float(tails + np.log(n)))

    def __str__(self) -> str:
        if self.assumed:
            return "taken to be even and independent"
        spread, ratio = "even", np.sqrt(self.variances.max() / (self.variances.min() or 1))
        if self.varies_with:
            spread = f"changes {ratio:,.{int(ratio < 10)}f}-fold with {self.varies_with}"
        order = "independent"
        if self.correlation:
            alike = self.between_neighbours
            order = "correlated along x" + f" ({alike:.2f} between neighbours)" * (abs(alike) > 0.1)
        return f"{spread}, {order}" + ", with heavy tails" * self.heavy_tails


def evened_by_neighbours(data: Points) -> np.ndarray | None:
    """Weights from how far each point is off the chord of its neighbours, which no fit can hide."""
    x, y, w = data.x, data.y, data.w
    widths = x[2:] - x[:-2]
    share = np.divide(x[1:-1] - x[:-2], widths, out=np.full(len(widths), 0.5), where=widths > 0)
    off = y[1:-1] - (1 - share) * y[:-2] - share * y[2:]
    off /= np.sqrt(1 / w[1:-1] + (1 - share) ** 2 / w[:-2] + share**2 / w[2:])
    # A sharp peak of the curve would pass for a bulge of the noise.
    found = variance_function(x, x, np.pad(off, 1, "edge"), steady=True) if off.any() else None
    return found and w * (found[0].mean() / found[0])


def estimate_noise(model: Linearised, residuals: np.ndarray, assume: bool = False) -> Noise:
    """From the residuals at the model's data. With `assume`, only the level of the noise."""
    data, n = model.data, len(residuals)
    root = model.inverse_root(data.w)[0]
    freedom = n - root.shape[1] - len(model.curve.steps)
    level = data.w @ residuals**2 / freedom if freedom > 0 else np.nan
    noise = Noise(np.broadcast_to(level, n), freedom, assumed=True)
    if assume or freedom < LEAST_FREEDOM or not level > data.w.mean() * data.rounding**2:
        return noise

    def refitted(w: np.ndarray, root: np.ndarray) -> np.ndarray:
        return residuals - model.design @ (root @ (root.T @ (model.design.T @ (w * residuals))))

    fitted = data.y - data.residuals(model.curve) + residuals
    w, left, noise = data.w, residuals, replace(noise, assumed=False)
    for _ in range(2):  # where the noise is least, the errors of the fit itself hid it at first
        if not (found := variance_function(data.x, fitted - left, np.sqrt(data.w) * left)):
            break
        shape, cause, terms = found
        w = data.w / shape
        left = refitted(w, root := model.inverse_root(w)[0])
        level = w @ left**2 / freedom
        noise = Noise(shape * level, freedom / (1 + 2 * terms), cause)
    scale = np.sqrt(w / level)
    standard = left * scale
    heavy = np.mean(standard**4) / np.mean(standard**2) ** 2 > 4 + 15 / np.sqrt(n)
    along = correlation(data.x, standard, model.design * np.sqrt(w)[:, None], root)
    return replace(
        noise,
        freedom=min(noise.freedom, along.freedom) if along else noise.freedom,
        correlation=along,
        between_neighbours=float(standard[1:] @ standard[:-1] / (standard @ standard)),
        heavy_tails=bool(heavy),
    )
