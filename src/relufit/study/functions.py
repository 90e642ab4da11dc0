"""Test functions on the unit cube: the Bauer-Kohler benchmark's, and two of five inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class BenchmarkFunction:
    """A regression function of rows X (n, n_inputs) that are uniform on the unit cube."""

    n_inputs: int
    evaluate: Callable[[np.ndarray], np.ndarray]

    def sample(
        self, rows: int, noise: float, seed: int, test_rows: int = 20_000
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """X, noisy y, fresh X and the true values there. `noise` is a share of the IQR."""
        rng = np.random.default_rng(seed)
        X, fresh = rng.random((rows, self.n_inputs)), rng.random((test_rows, self.n_inputs))
        truth = self.evaluate(fresh)
        low, high = np.percentile(truth, [25, 75])
        return X, self.evaluate(X) + noise * (high - low) * rng.standard_normal(rows), fresh, truth


def m1(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5, x6, x7 = X.T
    angle = np.pi / (1 + np.exp(x1**2 + 2 * x2 + np.sin(6 * x4**3) - 3))
    return 1 / np.tan(angle) + np.exp(3 * x3 + 2 * x4 - 5 * x5 + np.sqrt(x6 + 0.9 * x7 + 0.1))


def m2(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4 = X.T[:4]
    return 2 / (x1 + 0.008) + 3 * np.log(x2**7 * x3 + 0.1) * x4


def m3(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5, x6, x7, x8, x9, x10 = X.T
    logarithm = 2 * np.log(x1 * x2 + 4 * x3 + abs(np.tan(x4)) + 0.1)
    return logarithm + x3**4 * x5**2 * x6 - x4 * x7 + (3 * x8**2 + x9 + 2) ** (0.1 + 4 * x10**2)


def m4(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5, x6, x7 = X.T
    return x1 + np.tan(x2) + x3**3 + np.log(x4 + 0.1) + 3 * x5 + x6 + np.sqrt(x7 + 0.1)


def m5(X: np.ndarray) -> np.ndarray:
    return np.exp(np.linalg.norm(X, axis=1))


_ORTHOGONAL = np.linalg.qr(np.random.default_rng(0).standard_normal((7, 7))).Q


def m6(X: np.ndarray) -> np.ndarray:
    """m1(|O| x / 2) for a fixed random orthogonal O, so that no input has a role of its own."""
    return m1(X @ abs(_ORTHOGONAL).T / 2)


def friedman(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5 = X.T
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


def nested(X: np.ndarray) -> np.ndarray:
    x1, x2, x3, x4, x5 = X.T
    return np.sin(2 * np.sin(3 * x1 + 2 * x2 + 0.5) + np.exp((x3 + x4 + x5) / 3))


FUNCTIONS = {
    "m1": BenchmarkFunction(7, m1),
    "m2": BenchmarkFunction(7, m2),
    "m3": BenchmarkFunction(10, m3),
    "m4": BenchmarkFunction(7, m4),
    "m5": BenchmarkFunction(7, m5),
}
BAUER_KOHLER = FUNCTIONS | {"m6": BenchmarkFunction(7, m6)}
OF_FIVE_INPUTS = {
    "friedman": BenchmarkFunction(5, friedman),
    "nested": BenchmarkFunction(5, nested),
}
