"""What a run at each point would be worth, judged by kriging. All scores are logarithms.

To minimise, it is the expected improvement E max(best - f(x), 0), on whichever of y and
log(y - just below its least value) the runs make likelier. To explore, it is the fall in the
model's variance, summed over the box. Either is multiplied by the chance that the run succeeds and
meets each limit. A run under way counts as if it had given the model's own prediction.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from relufit.experiments.history import History
from relufit.kriging import QUICK, THOROUGH, Process, Search, fit_teacher

MOST_FITTED = 200  # runs that choose a process's settings; the others only inform it
PLAIN = replace(QUICK, powers=False)
SHIFT = 0.05  # of the median's distance from the least value
NEARNESS = 6  # the power of inverse distance by which runs' misses are interpolated
LEAST_ROUGHNESS, ROUGHNESS_POWER = 0.02, 0.75  # tempered, as a few misses are weak evidence


def features(history: History, cells: np.ndarray) -> np.ndarray:
    return history.region.domain.scaled(cells)


def fit(history: History, y: np.ndarray, search: Search = QUICK) -> Process:
    """The likeliest process for the runs whose y is known."""
    domain, known = history.region.domain, np.flatnonzero(~np.isnan(y))
    X = features(history, history.cells)
    ends = np.vstack([X, features(history, domain.cells(np.array([domain.low, domain.high])))])
    box = np.c_[np.fmin.reduce(ends), np.fmax.reduce(ends)]
    levels = [len(column.levels) for column in domain.columns.each]
    first, rest = np.split(np.random.default_rng(0).permutation(known), [MOST_FITTED])
    process = fit_teacher(X[first], y[first], levels=levels, box=box, search=search).processes[0]
    return process.conditioned(X[rest], y[rest]) if len(rest) else process


def believing(process: Process, X: np.ndarray) -> Process:
    return process.conditioned(X, process.from_latent(process.latent(X)[0]))


@dataclass(frozen=True, eq=False)
class Limit:
    """The rule process(x) + points @ slopes <= limit."""

    process: Process
    slopes: np.ndarray
    limit: float

    def score(self, X: np.ndarray, points: np.ndarray) -> np.ndarray:
        mean, sd = self.process.latent(X)
        room = self.process.to_latent(self.limit - points @ self.slopes) - mean
        return special.log_ndtr(np.sign(self.process.unit) * room / sd)


@dataclass(frozen=True, eq=False)
class Improvement:
    """`best` is on the process's latent scale, and infinite until some run meets the limits."""

    process: Process
    best: float = np.inf

    @classmethod
    def of(cls, history: History, y: np.ndarray) -> "Improvement":
        excess = y - np.nanmin(y)
        excess += SHIFT * (np.nanmedian(excess) or np.nanmax(excess))
        plain, logged = fit(history, y, PLAIN), fit(history, np.log(excess), PLAIN)
        # The least value is where we put it, so its own Jacobian is no evidence.
        jacobian = np.nanmean(np.log(excess)) * (min(np.sum(~np.isnan(y)), MOST_FITTED) - 1)
        jacobian += np.log(np.nanmedian(excess) / np.nanmin(excess))
        return cls(plain if plain.nll <= logged.nll + jacobian else logged)

    def counting(self, X: np.ndarray) -> "Improvement":
        """With these runs as rivals, at the model's values, since a lucky one is not the best."""
        return replace(self, best=self.process.latent(X)[0].min(initial=self.best))

    def score(self, X: np.ndarray) -> np.ndarray:
        if self.best == np.inf:
            return np.zeros(len(X))
        mean, sd = self.process.latent(X)
        # Where the noise swamps what is unknown, one more run teaches little.
        teaches = 1 - self.process.noise / np.hypot(sd, self.process.noise)
        return np.log(sd * (teaches + 1e-300)) + log_improvement((self.best - mean) / sd)


def log_improvement(z: np.ndarray) -> np.ndarray:
    """log(z Phi(z) + phi(z)), without the cancellation far below 0."""
    near = np.clip(z, -1e3, 8)
    ratio = near * np.sqrt(np.pi / 2) * special.erfcx(-near / np.sqrt(2))
    return np.log1p(ratio) - (near**2 + np.log(2 * np.pi)) / 2 + np.log(np.maximum(z / 8, 1))


@dataclass(frozen=True, eq=False)
class Exploration:
    """`weights` say how much the latent variance at each row of `everywhere` counts.

    A process is equally rough in all of the box, and a function seldom is. So its variance is
    scaled by how far the nearest runs, when left out, miss by more than it expects.
    """

    process: Process
    everywhere: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, history: History, y: np.ndarray, everywhere: np.ndarray) -> "Exploration":
        process = fit(history, y, THOROUGH)
        misses, expected = process.latent_misses()
        apart = cdist(process.coordinates(everywhere).T, process.coordinates(process.X).T) + 1e-12
        nearness = (apart.min(axis=1, keepdims=True) / apart) ** NEARNESS
        roughness = nearness @ (misses / expected) ** 2 / nearness.sum(axis=1)
        t, sd = process.latent(everywhere)
        slopes = (process.from_latent(t + sd) - process.from_latent(t - sd)) / sd
        return cls(
            process, everywhere, (roughness + LEAST_ROUGHNESS) ** ROUGHNESS_POWER * slopes**2
        )

    def counting(self, X: np.ndarray) -> "Exploration":
        return self

    def score(self, X: np.ndarray) -> np.ndarray:
        shared = self.weights @ self.process.covariance(self.everywhere, X) ** 2
        return np.log(shared + 1e-300) - 2 * np.log(
            np.hypot(self.process.latent(X)[1], self.process.noise)
        )
