"""How the size of a fit's errors varies from row to row.

The log of each error's size is fitted by ridge regression on polylines of the strongest columns.
Leave-one-out errors choose the ridge, so the model stays flat unless the data say otherwise.
"""

from dataclasses import dataclass

import numpy as np

from relufit.training.data.encoding import Encoding
from relufit.training.solvers.gauss_newton.channels import channels_for

RIDGES = np.geomspace(0.3, 1e4, 10)
STRETCHES = np.linspace(0.7, 1.5, 9)


@dataclass(frozen=True)
class NoiseModel:
    """It reads so many `columns`, each in so many `pieces`, and text of up to `most_levels`."""

    columns: int = 6
    pieces: int = 6
    most_levels: int = 30

    def tables(self, encoding: Encoding, importance: np.ndarray) -> dict[int, np.ndarray]:
        """Per column, its features at its slots."""
        ranked = sorted(encoding.useful, key=(-importance).__getitem__)
        chosen = [j for j in ranked if len(encoding.columns.each[j].levels) <= self.most_levels]
        channels = channels_for(encoding, sorted(chosen[: self.columns]), self.pieces)
        return {c.column: np.column_stack([c.fixed / 3, c.features]) for c in channels}

    def log_sizes(
        self, design: np.ndarray, errors: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients with the constant last, and each row's fit when that row is left out."""
        sizes = abs(errors)
        floor = 0.2 * np.median(sizes) + 1e-3 * sizes.mean() + 1e-12
        fit, unseen = _ridge(design, np.log(sizes + floor), weights)
        # The floor and the ridge flatten the fit. This factor makes Laplace errors likeliest.
        tried = STRETCHES[:, None] * (unseen - np.average(unseen, weights=weights))
        stretch = STRETCHES[(((sizes + floor / 10) / np.exp(tried)) @ weights).argmin()]
        return stretch * fit, stretch * unseen


def _ridge(design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means, mean = np.average(design, 0, weights), np.average(y, weights=weights)
    roots = np.sqrt(weights)
    U, sizes, Vt = np.linalg.svd((design - means) * roots[:, None], full_matrices=False)
    pulls = U.T @ ((y - mean) * roots)
    kept = sizes**2 / (sizes**2 + RIDGES[:, None])
    leverage = kept @ (U**2).T + weights / weights.sum()
    left_out = (y - mean - (kept * pulls) @ U.T / roots) / np.maximum(1 - leverage, 1e-3)
    best = (left_out**2 @ weights).argmin()
    fit = Vt.T @ (pulls * sizes / (sizes**2 + RIDGES[best]))
    return np.append(fit, mean - means @ fit), y - left_out[best]
