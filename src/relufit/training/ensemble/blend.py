"""Weights for the recipes, from their raw predictions on the same held-out rows.

Per output, the weights w lie on the simplex and minimise the loss of the blend, by iteratively
reweighted least squares. With G the Gram matrix of the recipes' errors, the least of w'Gw on the
simplex is the rescaled least of w'Gw - 2 sum(w) over w >= 0, which is a non-negative least squares.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from relufit.training.data.encoding import Rows
from relufit.training.likelihoods import Likelihood

MOST_ITERATIONS = 20


@dataclass(frozen=True)
class Blending:
    evenness: float = 10.0  # rows' worth of pull towards equal weights: few rows choose badly
    least_share: float = 0.06  # a recipe below it is not worth its place in the network

    def shares(self, raw: np.ndarray, held: Rows, likelihood: Likelihood) -> np.ndarray:
        """(recipes, outputs), non-negative and summing to 1, from (recipes, rows, outputs)."""
        kept = np.arange(len(raw))
        while True:
            shares = self._least_loss(raw[kept], held, likelihood)
            weakest = shares.max(axis=1).argmin()
            if shares[weakest].max() >= self.least_share:
                break
            kept = np.delete(kept, weakest)
        result = np.zeros((len(raw), raw.shape[2]))
        result[kept] = shares
        return result

    def _least_loss(self, raw: np.ndarray, held: Rows, likelihood: Likelihood) -> np.ndarray:
        count, _, outputs = raw.shape
        shares = np.full((count, outputs), 1 / count)
        judged = held.weights[:, None] * likelihood.judged(raw, held.targets)
        for _ in range(MOST_ITERATIONS):
            current = blended(shares, raw)
            errors = raw - likelihood.working_target(current, held.targets)
            weights = judged * likelihood.curvature(current, held.targets)
            each = zip(np.moveaxis(errors, -1, 0), weights.T, strict=True)
            old, shares = shares, np.column_stack([self._least_squares(*own) for own in each])
            if np.array_equal(old, shares):
                break
        return shares

    def _least_squares(self, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        count, rows = errors.shape
        gram = (errors * weights) @ errors.T
        ridge = self.evenness / rows * gram.diagonal().min() + 1e-13 * gram.max() + 1e-30
        root = np.linalg.cholesky(gram + ridge * np.eye(count))
        shares = nnls(root.T, solve_triangular(root, np.full(count, ridge), lower=True))[0]
        return shares / shares.sum()


def blended(shares: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """(rows, outputs) from shares (recipes, outputs) and raw (recipes, rows, outputs)."""
    return np.einsum("ro,rno->no", shares, raw)
