"""The settings of one Gaussian process, found by restricted maximum likelihood.

The target, after a Box-Cox power, is t ~ N(m, v C) with C = K + diag(nugget / weight). The mean m
is integrated out and v is profiled, so that with P = C^-1 - C^-1 1 1' C^-1 / (1' C^-1 1),

    2 nll = (n - 1) log(t' P t) + log det C + log(1' C^-1 1),
    2 d nll = trace((P - P t t' P / v) dC) + 2 t' P dt / v.

Each setting also has a normal prior. A gap in a column adds a nugget of its own to its row.
Settings that the rows pin down tightly have been fitted to them, so forms are compared with
Laplace's penalty, half the log determinant of the Hessian, as the optimiser has estimated it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from relufit.kriging.kernels import Pairs, Profile, correlate
from relufit.kriging.space import TERMS, Space, Warps

LEAST_NUGGET = 1e-12
FAILED = 1e9
SHEAR = 0.5  # the prior standard deviation of how much one coordinate adds to another


@dataclass(frozen=True)
class Form:
    """A kernel, and which further settings are learned.

    `warped` gives each number a polyline, `powered` gives the target a power, and `sheared` lets
    the coordinates mix, for a function that varies along oblique directions.
    """

    profile: Profile
    product: bool = False
    warped: bool = False
    powered: bool = False
    sheared: bool = False


class Settings(NamedTuple):
    """Logarithms of the inverse lengths and of the nuggets, and logits of rho."""

    scales: np.ndarray
    nuggets: np.ndarray
    rho: np.ndarray
    terms: np.ndarray
    power: np.ndarray
    shear: np.ndarray

    @classmethod
    def first(cls, space: Space, form: Form) -> "Settings":
        count = space.owners.max() + 1
        return cls(
            np.full(count, 0.7 if form.product else -np.log(count) / 2),
            np.full(1 + len(space.gappy), -6.0),
            np.full(count, -1.5),
            np.zeros((len(space.numbers), TERMS)),
            np.array([0.0 if form.powered else 1.0]),
            np.zeros((len(space.numbers),) * 2),
        )

    def coordinates(self, space: Space, features: np.ndarray) -> np.ndarray:
        numbers = len(self.terms)
        warped = np.vstack([Warps(features[:numbers])(self.terms), features[numbers:]])
        Z = warped * np.exp(self.scales[space.owners, None])
        Z[:numbers] += SHEAR * self.shear @ Z[:numbers]
        return Z


def noise_terms(space: Space, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(nuggets, rows): what each nugget is multiplied by."""
    gaps = features[len(space.numbers) :][: len(space.gappy)]
    return np.vstack([1 / weights, gaps])


class Likelihood:
    """Of fixed rows. With a power, y must be positive with a geometric mean of 1."""

    def __init__(
        self, space: Space, form: Form, features: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> None:
        self.form, self.features, self.y, self.owners = form, features, y, space.owners
        # Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Until then,
        # each step would fault its arrays in afresh, which takes longer than the arithmetic.
        np.empty(30 << 20, np.uint8)
        self.noise = noise_terms(space, features, weights)
        self.pairs, self.warps = Pairs(len(y)), Warps(features[: len(space.numbers)])

    def __call__(self, settings: Settings) -> tuple[float, Settings]:
        """The negative logarithm of the posterior density, and its gradient."""
        form, pairs, owners, n = self.form, self.pairs, self.owners, len(self.y)
        numbers, scales = len(settings.terms), np.exp(settings.scales)[owners, None]
        Z = self.features * scales
        if form.warped:
            Z[:numbers] = self.warps(settings.terms) * scales[:numbers]
        rho, upright = special.expit(settings.rho), Z.copy()
        Z[:numbers] += SHEAR * settings.shear @ Z[:numbers]
        K, pull_back = correlate(
            form.profile, pairs.differences(Z), rho[owners] if form.product else None
        )
        nuggets = np.exp(settings.nuggets)
        C = np.zeros(n * n)
        C[pairs.places] = K
        C[:: n + 1] = 1 + LEAST_NUGGET + nuggets @ self.noise
        factor, failed = lapack.dpotrf(C.reshape(n, n).T, lower=1, clean=0, overwrite_a=1)
        if failed:
            return FAILED, Settings(*map(np.zeros_like, settings))

        t, in_power = _box_cox(self.y, settings.power[0]) if form.powered else (self.y, 0 * self.y)
        ones, solved = lapack.dpotrs(factor, np.array([np.ones(n), t]).T, lower=1)[0].T
        mean = solved.sum() / ones.sum()
        solved = solved - mean * ones
        variance = max((t - mean) @ solved / (n - 1), 1e-100)
        nll = ((n - 1) * np.log(variance) + np.log(ones.sum())) / 2 + np.log(
            factor.diagonal()
        ).sum()

        W = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
        for vector, size in (ones, ones.sum()), (solved, variance):
            W = blas.dsyr(-1 / size, vector, lower=1, a=W, overwrite_a=1)
        in_differences, in_rho = pull_back(W.T.take(pairs.places) * (pairs.counts / 2))
        in_Z = pairs.pull_back(in_differences)
        in_shear = SHEAR * in_Z[:numbers] @ upright[:numbers].T + settings.shear
        in_Z[:numbers] += SHEAR * settings.shear.T @ in_Z[:numbers]
        in_terms = settings.terms
        if form.warped:
            pulled = self.warps.pull_back(settings.terms, (in_Z * scales)[:numbers])
            in_terms = in_terms + pulled * self.warps.free
        spread = (settings.scales - settings.scales.mean()) * form.product
        return nll + (
            np.sum(settings.terms**2) + np.sum(settings.shear**2) + spread @ spread
        ) / 2, Settings(
            np.bincount(owners, (in_Z * upright).sum(axis=1)) + spread,
            nuggets * (self.noise @ W.diagonal()) / 2,
            np.bincount(owners, in_rho) * rho * (1 - rho),
            in_terms,
            np.array([solved @ in_power / variance]),
            in_shear,
        )

    def maximised(self, start: Settings, steps: int, occam: float) -> tuple[float, Settings]:
        """The best settings, after their nll plus `occam` times Laplace's penalty for them."""
        form = self.form
        limits = (-9, 5), (np.log(LEAST_NUGGET), 3), (-16, 6), (-6, 6), (0, 1), (-6, 6)
        free = np.flatnonzero([True, True, form.product, form.warped, form.powered, form.sheared])
        ends = np.cumsum([start[k].size for k in free])

        def unpacked(vector: np.ndarray) -> Settings:
            parts = list(start)
            for k, end in zip(free, ends, strict=True):
                parts[k] = vector[end - start[k].size : end].reshape(start[k].shape)
            return Settings(*parts)

        def packed(settings: Settings) -> np.ndarray:
            return np.concatenate([settings[k].ravel() for k in free])

        def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
            nll, gradient = self(unpacked(vector))
            return nll, packed(gradient)

        bounds = [limits[k] for k in free for _ in range(start[k].size)]
        options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-6, "maxls": 8, "maxcor": 20}
        found = minimize(
            objective, packed(start), jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        penalty = occam and -occam * np.linalg.slogdet(found.hess_inv.todense())[1] / 2
        return float(found.fun + penalty), unpacked(found.x)


def _box_cox(y: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """(y^power - 1) / power and its derivative in the power."""
    logs = np.log(y)
    return special.boxcox(y, power), logs**2 * special.hyp1f1(2, 3, power * logs) / 2
