"""Many outputs, such as the steps of a curve, as a few from which the others follow linearly.

The principal components of the standardised outputs are kept until what is left is negligible, or
is noise: below the threshold of Gavish and Donoho (2014), and unrelated to the inputs. The kept
space is then described by its values at a few real outputs, which pivoted QR picks. A recipe thus
sees outputs that look like the user's own, and their errors are not amplified in the others.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

LOOKED_AT = 1000  # rows
NOISE_THRESHOLD = 2.86  # times the median singular value


@dataclass(frozen=True, eq=False)
class Components:
    """`targets @ smoothing` are the values at the outputs `pivots`, and those `@ basis` are all."""

    pivots: np.ndarray
    smoothing: np.ndarray
    basis: np.ndarray


@dataclass(frozen=True)
class Reducing:
    """`negligible` is a share of an output's variance, and `related` one that inputs explain."""

    negligible: float = 1e-7
    related: float = 0.1
    most_kept: float = 0.5  # share of the outputs; fewer savings than that are not worth having

    def components(
        self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> Components | None:
        """From standardised targets, on rows in a random order."""
        (rows, outputs), roots = targets.shape, np.sqrt(weights / weights.sum())[:, None]
        if outputs < 4:
            return None
        scores, sizes, axes = np.linalg.svd(targets * roots, full_matrices=False)
        left = np.cumsum((sizes[:, None] * axes)[::-1] ** 2, axis=0)[::-1].max(axis=1)
        count = max(int((left > self.negligible).sum()), 1)
        signal = int((sizes > NOISE_THRESHOLD * np.median(sizes)).sum())
        if 0 < signal < count:
            rest = (scores * sizes / roots)[:LOOKED_AT, signal:]
            count = signal if _explained(inputs[:LOOKED_AT], rest) < self.related else count
        if count > self.most_kept * outputs and count < rows - 1:
            return None
        axes = axes[:count]
        pivots = np.sort(qr(axes, mode="r", pivoting=True)[1][:count])
        return Components(pivots, axes.T @ axes[:, pivots], np.linalg.solve(axes[:, pivots], axes))


def _explained(inputs: np.ndarray, values: np.ndarray) -> float:
    """The share of the values' variance that the nearest row, or a linear fit, accounts for."""
    x = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-9)
    distances = (x**2).sum(axis=1) - 2 * x @ x.T
    np.fill_diagonal(distances, np.inf)
    total = np.sum(values**2) + 1e-300
    by_neighbour = np.sum(values * values[distances.argmin(axis=1)]) / total
    by_line = np.sum((x @ np.linalg.lstsq(x, values)[0]) ** 2) / total - x.shape[1] / len(x)
    return float(max(by_neighbour, by_line))
