"""Correlations as functions of the differences D_f between two points' coordinates.

A profile k(r^2) is the Gaussian or a Matern function. The radial kernel is k(sum_f D_f^2). The
product kernel is prod_f (1 - rho_f + rho_f k(D_f^2)): an interaction of q features has about
rho^q of the variance, so a small rho leaves a sum of low-order terms.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Profile = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
FAR = 60.0  # the exponent is clipped, since denormal numbers are very slow


def gaussian(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """k and -2 dk/d(r^2), as for every profile."""
    k = np.exp(-0.5 * np.minimum(squares, 2 * FAR))
    return k, k


def matern52(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r = np.minimum(np.sqrt(5 * squares), FAR)
    decay = np.exp(-r)
    first = (1 + r) * decay
    return first + r * r * decay / 3, 5 / 3 * first


def matern32(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r = np.minimum(np.sqrt(3 * squares), FAR)
    decay = np.exp(-r)
    return (1 + r) * decay, 3 * decay


PullBack = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def correlate(
    profile: Profile, differences: np.ndarray, rho: np.ndarray | None
) -> tuple[np.ndarray, PullBack]:
    """K (a, b) from D (features, a, b), and the map from a gradient in K to those in D and rho."""
    if rho is None:
        K, slope = profile(np.einsum("fab,fab->ab", differences, differences))
        return K, lambda gradient: (differences * (-gradient * slope), np.zeros(len(differences)))
    k, slope = profile(differences * differences)
    share = rho[:, None, None]
    factors = share * k
    factors += 1 - share
    K = factors.prod(axis=0)

    def pull_back(gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        each = np.divide(gradient * K, factors, out=factors)
        in_rho = np.einsum("fab,fab->f", each, k - 1)
        each *= slope
        each *= differences
        each *= -share
        return each, in_rho

    return K, pull_back


class Pairs:
    """Each pair of n rows once, as (i, i + k mod n) for k = 1 .. n / 2.

    This halves the work on a symmetric matrix, and unlike a triangle it needs no gathering.
    """

    def __init__(self, n: int) -> None:
        self.n, self.half = n, n // 2
        first = np.arange(n)
        second = (first + np.arange(1, self.half + 1)[:, None]) % n
        self.places = np.minimum(first, second) * n + np.maximum(first, second)
        self.counts = np.full((self.half, 1), 2.0)  # of a pair's entries in the whole matrix
        self.counts[-1:] -= n % 2 == 0  # opposite rows meet twice

    def differences(self, Z: np.ndarray) -> np.ndarray:
        around = np.concatenate([Z[:, 1:], Z[:, : self.half]], axis=1)
        return Z[:, None] - sliding_window_view(around, self.n, axis=1)

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        """The gradient in Z (features, n), from that in its differences."""
        n, half, features = self.n, self.half, len(gradient)
        # Read as rows that are one shorter, row k has moved k places to the right.
        padded = np.zeros((features, half, n + half + 1))
        padded[:, :, 1 : n + 1] = gradient
        skewed = padded.reshape(features, -1)[:, : half * (n + half)]
        second = skewed.reshape(features, half, n + half).sum(axis=1)
        second[:, :half] += second[:, n:]
        return gradient.sum(axis=1) - second[:, :n]
