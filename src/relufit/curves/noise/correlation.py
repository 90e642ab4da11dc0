"""Correlation of the noise along x, as a spectrum.

Neighbours are pooled into a few hundred bins, and points at one x always share a bin. The cosine
transform of the bins' sums has nearly independent terms, whose variances are the spectrum. The
candidates are those of AR(1), AR(2) and ARMA(1, 1) noise, on a grid. Each is weighed by its
restricted likelihood, which allows for the slow noise that the fit itself has taken up.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.fft import dct, idct

from relufit.curves.problem.linearised import dense

BINS, BINS_PER_TERM = 256, 6
LEAST_FREEDOM = 6
COARSE = 41  # candidates with one term at most, which are tried first
RESTRICTED_UP_TO = 40  # terms of the fit
RISING, FALLING, SECOND_TERM = 3.0, 6.0, 3.0  # the deviance that each kind must gain


@dataclass(frozen=True, eq=False)
class Correlation:
    """Variances of the bins' cosine terms, and of contrasts `within` a bin; 1 if independent.

    `freedom` is the degrees of freedom with which the slowest terms' variance is known.
    `excess` is about how much of the residuals' sum of squares is smooth. Within a bin, a point
    keeps the share `alike` of the one before, and adds the variance `innovation`.
    """

    starts: np.ndarray
    spectrum: np.ndarray
    within: float
    freedom: float
    excess: float
    alike: float
    innovation: float

    def covariance(self, loadings: Any) -> np.ndarray:
        """Of the sums of the noise times each column of `loadings`."""
        terms, excess = cosine_terms(loadings, self.starts), self.spectrum - self.within
        return self.within * dense(loadings.T @ loadings) + terms.T @ (excess[:, None] * terms)

    def whitened(self, noise: np.ndarray) -> np.ndarray:
        """A series of variance 1 with no correlation, in which a lone outlier stays one."""
        sizes = np.diff(self.starts, append=len(noise))
        slow = idct(cosine_terms(noise, self.starts) / np.sqrt(self.spectrum), norm="ortho")
        fast = _within_bins(noise, self.starts, self.alike) / np.sqrt(self.innovation)
        return fast + (slow / np.sqrt(sizes)).repeat(sizes)


def _within_bins(noise: np.ndarray, starts: np.ndarray, alike: float) -> np.ndarray:
    new, sizes = noise - alike * np.append(0, noise[:-1]), np.diff(starts, append=len(noise))
    return new - (np.add.reduceat(new, starts) / sizes).repeat(sizes)


def correlation(x: np.ndarray, noise: np.ndarray, design: Any, root: np.ndarray) -> Any:
    """From residuals of variance 1, which are orthogonal to design @ root. None if independent."""
    n, most = len(x), max(BINS, BINS_PER_TERM * root.shape[1])
    starts = np.unique(x.searchsorted(x if n <= most else x[np.arange(most) * n // most]))
    terms, basis = cosine_terms(noise, starts), np.zeros((len(starts), 0))
    if root.shape[1] <= RESTRICTED_UP_TO:
        basis, sizes, _ = np.linalg.svd(cosine_terms(design, starts) @ root, full_matrices=False)
        basis = basis[:, sizes > 0.3]
    freedom, inside = len(starts) - basis.shape[1], n - len(starts)
    if len(starts) - root.shape[1] < LEAST_FREEDOM:
        return None
    within = max((noise @ noise - terms @ terms) / inside, 1e-12) if inside else 1.0
    both = np.column_stack([basis, terms])
    products = (both[:, :, None] * both[:, None, :]).reshape(len(starts), -1)
    inverses, log_sums, prices = _spectra(len(starts))

    def deviances(rows: Any) -> tuple[np.ndarray, np.ndarray]:
        grams = (inverses[rows] @ products).reshape(-1, both.shape[1], both.shape[1])
        grams += 1e-12 * np.eye(both.shape[1])
        logs = 2 * np.log(np.linalg.cholesky(grams).diagonal(axis1=1, axis2=2))
        scales = logs[:, -1] - np.log(freedom)
        return freedom * scales + logs[:, :-1].sum(axis=1) + log_sums[rows], scales

    found, scales = deviances(np.s_[:COARSE])
    pooled = (freedom * np.exp(scales[0]) + inside * within) / (freedom + inside)
    independent = (freedom + inside) * np.log(pooled) - inside * np.log(within)
    if found.min() > independent - 1:
        return None
    found, scales = deviances(np.s_[:])
    slow = scales - np.log(inverses[:, 2])
    found += prices + np.where(slow > 0, RISING, FALLING) * (1 + (inside > 0) / 2)
    if found.min() > independent:
        return None
    shares = np.exp((found.min() - found) / 2) / np.where(prices > 0, len(prices), COARSE)
    # A prior that is even in the correlation, where the grid is dense towards 1.
    shares *= np.minimum(inverses[:, 0] * (1 / inverses).mean(axis=1), 1)
    shares /= shares.sum()
    spectrum = np.exp(shares @ (scales[:, None] - np.log(inverses)))
    doubt = shares @ (slow - shares @ slow) ** 2 + 2 / freedom
    excess = noise[1:] @ noise[:-1]
    alike = max(excess / (noise @ noise), 0) * np.mean(x[1:] > x[:-1])
    innovation = max(np.sum(_within_bins(noise, starts, alike) ** 2) / max(inside, 1), 1e-12)
    if inside > freedom:  # less what chance may add
        excess = terms @ terms / within - freedom - 2 * np.sqrt(2 * freedom)
    return Correlation(
        starts, spectrum, within, 3 / doubt, excess, alike, innovation
    )  # a chi-square has 2, but longer tails


def cosine_terms(values: Any, starts: np.ndarray) -> np.ndarray:
    """The orthonormal cosine transform of the sums over the bins, down the rows."""
    n = values.shape[0]
    if len(starts) < n:
        from scipy.sparse import csr_array  # slow to import

        sizes = np.diff(starts, append=n)
        values = csr_array(((sizes**-0.5).repeat(sizes), np.arange(n), np.r_[starts, n])) @ values
    return dct(dense(values), axis=0, norm="ortho")


@lru_cache(64)
def _spectra(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate's inverse, the sum of its logarithms, and its price. White noise is first.

    Memory ends at a third of the data: noise that lasts longer cannot be told from a trend.
    """
    z = np.exp(1j * np.pi * np.arange(size) / size)
    first = np.tanh(np.linspace(-1.5, np.arctanh(np.exp(-3 / size)), COARSE - 1))[:, None, None]
    second = np.array([-0.85, -0.7, -0.55, -0.4, -0.2, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])[:, None]
    some = first[::-2]
    one = [np.ones(size), 1 - first * z]
    two = [1 - some * (1 - second) * z - second * z**2, (1 - some * z) / (1 - second * z)]
    inverses = np.abs(np.vstack([each.reshape(-1, size) for each in one + two])) ** 2
    prices = SECOND_TERM * (np.arange(len(inverses)) >= COARSE)
    return inverses, -np.log(inverses).sum(axis=1), prices
