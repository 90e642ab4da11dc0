"""One Gaussian process with its settings fixed, conditioned on rows.

With k the correlations of a new point with the rows, and C those of the rows plus their nuggets,

    mean = m + k' C^-1 (t - m),
    variance = v (1 - k' C^-1 k + (1 - 1' C^-1 k)^2 / 1' C^-1 1).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from relufit.kriging.kernels import correlate
from relufit.kriging.likelihood import LEAST_NUGGET, Form, Likelihood, Settings, noise_terms
from relufit.kriging.space import Space, Warps

BLOCK = 60_000  # differences at a time, which then stay in the cache
KEPT = 0.8
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(5)


class _Solution(NamedTuple):
    Z: np.ndarray
    factor: np.ndarray
    ones: np.ndarray
    mean: float
    solved: np.ndarray
    variance: float


@dataclass(frozen=True, eq=False)
class Process:
    """It is Gaussian on the *latent* scale: a Box-Cox power of (y - `centre`) / `unit`.

    `nll` is the negative log likelihood of the rows that chose the settings, in y's units.
    """

    space: Space
    form: Form
    settings: Settings
    centre: float
    unit: float
    nll: float
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    variance: float | None = None

    def to_latent(self, y: np.ndarray) -> np.ndarray:
        """Rising in y if `unit` is positive, and falling if not."""
        scaled = (y - self.centre) / self.unit
        if not self.form.powered:
            return scaled
        return special.boxcox(np.maximum(scaled, 1e-12), self.settings.power[0])

    def from_latent(self, t: np.ndarray) -> np.ndarray:
        if self.form.powered:
            power = self.settings.power[0]
            t = special.inv_boxcox(np.clip(t, -1 / max(power, 1e-9) + 1e-6, 200), power)
        return self.centre + self.unit * t

    def polylines(self, X: np.ndarray) -> np.ndarray:
        """(numbers, rows): each number after its polyline."""
        return Warps(self.space.features(X)[: len(self.space.numbers)])(self.settings.terms)

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        """(features, rows): where the kernel sees the rows of X."""
        return self.settings.coordinates(self.space, self.space.features(X))

    def correlations(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """(a, b) from coordinates (features, a) and (features, b)."""
        rho = special.expit(self.settings.rho)[self.space.owners] if self.form.product else None
        blocks = np.array_split(A, 1 + A.size * B.shape[1] // BLOCK, axis=1)
        return np.vstack(
            [correlate(self.form.profile, a[:, :, None] - B[:, None], rho)[0] for a in blocks]
        )

    @cached_property
    def _solution(self) -> _Solution:
        Z, t = self.coordinates(self.X), self.to_latent(self.y)
        terms = noise_terms(self.space, self.space.features(self.X), self.weights)
        C = self.correlations(Z, Z)
        floor = LEAST_NUGGET * max(1, len(t) / 200)  # rounding grows with the rows
        C[np.diag_indices_from(C)] += floor + np.exp(self.settings.nuggets) @ terms
        factor = linalg.cholesky(C, lower=True, check_finite=False)
        ones, solved = linalg.cho_solve((factor, True), np.c_[np.ones(len(t)), t]).T
        mean = solved.sum() / ones.sum()
        solved = solved - mean * ones
        variance = self.variance or max((t - mean) @ solved / (len(t) - 1), 1e-100)
        return _Solution(Z, factor, ones, mean, solved, variance)

    @property
    def noise(self) -> float:
        """The latent standard deviation of a row of weight 1 about the function."""
        return float(np.sqrt(self._solution.variance * np.exp(self.settings.nuggets[0])))

    def latent(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean and standard deviation (rows,) of the function, without noise."""
        Z, factor, ones, mean, solved, variance = self._solution
        k = self.correlations(self.coordinates(X), Z)
        known = linalg.solve_triangular(factor, k.T, lower=True, check_finite=False)
        left = 1 - np.einsum("ij,ij->j", known, known) + (1 - k @ ones) ** 2 / ones.sum()
        return mean + k @ solved, np.sqrt(variance * np.maximum(left, 1e-15))

    def predict(self, X: np.ndarray) -> np.ndarray:
        Z, _, _, mean, solved, _ = self._solution
        return self.expected(mean + self.correlations(self.coordinates(X), Z) @ solved)

    def expected(self, t: np.ndarray) -> np.ndarray:
        """The mean of y over the noise, where the latent function is t."""
        return self.from_latent(t[..., None] + self.noise * _NODES) @ _MASSES / _MASSES.sum()

    def covariance(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """(a, b): the posterior covariance of the latent function at the rows of A and of B."""
        Z, factor, ones, _, _, variance = self._solution
        a, b = self.coordinates(A), self.coordinates(B)
        k = self.correlations(np.hstack([a, b]), Z)
        known = linalg.solve_triangular(factor, k.T, lower=True, check_finite=False)
        unknown, n = (1 - k @ ones) / np.sqrt(ones.sum()), len(A)
        left = self.correlations(a, b) - known[:, :n].T @ known[:, n:]
        return variance * (left + np.outer(unknown[:n], unknown[n:]))

    def latent_misses(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's latent error when it is left out, and the standard deviation expected."""
        _, factor, ones, _, solved, variance = self._solution
        inverse = linalg.lapack.dpotri(factor, lower=1)[0].diagonal() - ones**2 / ones.sum()
        return solved / inverse, np.sqrt(variance / abs(inverse))

    def leave_one_out(self) -> np.ndarray:
        return self.expected(self.to_latent(self.y) - self.latent_misses()[0])

    def refitted(self, rows: np.ndarray, steps: int) -> "Process":
        features, y = self.space.features(self.X[rows]), (self.y[rows] - self.centre) / self.unit
        likelihood = Likelihood(self.space, self.form, features, y, self.weights[rows])
        # From the very optimum, the many small settings would go on fitting the other rows too.
        terms, shear = (KEPT * part for part in (self.settings.terms, self.settings.shear))
        start = self.settings._replace(terms=terms, shear=shear)
        return replace(self, settings=likelihood.maximised(start, steps, 0)[1])

    def conditioned(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> "Process":
        """With these rows as well, and the same settings and variance."""
        weights = np.r_[self.weights, np.ones(len(y)) if weights is None else weights]
        X, y, variance = np.vstack([self.X, X]), np.r_[self.y, y], self._solution.variance
        return replace(self, X=X, y=y, weights=weights, variance=variance)
