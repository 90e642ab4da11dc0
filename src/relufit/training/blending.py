"""Weights for the recipes, from their predictions on the same held-out rows."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from relufit.training.losses import Loss

EVENNESS = 10.0  # rows' worth of pull towards equal weights, since few rows choose badly
LEAST_WEIGHT = 0.06  # a recipe below it is not worth its place in the network


def blend(errors: np.ndarray, weights: np.ndarray, loss: Loss) -> np.ndarray:
    """(recipes, outputs), non-negative and summing to 1, from errors (recipes, rows, outputs)."""
    kept = np.arange(len(errors))
    while True:
        each = np.moveaxis(errors[kept], -1, 0)
        shares = np.column_stack([_least_loss(own, weights, loss) for own in each])
        weakest = shares.max(axis=1).argmin()
        if shares[weakest].max() >= LEAST_WEIGHT:
            break
        kept = np.delete(kept, weakest)
    result = np.zeros((len(errors), errors.shape[2]))
    result[kept] = shares
    return result


def _least_loss(errors: np.ndarray, weights: np.ndarray, loss: Loss) -> np.ndarray:
    count, rows = errors.shape
    shares = np.full(count, 1 / count)
    for _ in range(1 if loss.kind == "squared" else 20):
        blended = (shares @ errors)[:, None]
        pulls = weights * (loss.reweighting(blended) * ~loss.wild(errors[..., None]))[:, 0]
        gram = (errors * pulls) @ errors.T
        ridge = EVENNESS / rows * gram.diagonal().min() + 1e-13 * gram.max() + 1e-30
        root = np.linalg.cholesky(gram + ridge * np.eye(count))
        # The least of w'Gw on the simplex is the rescaled least of w'Gw - 2 sum(w) over w >= 0.
        shares = nnls(root.T, solve_triangular(root, np.full(count, ridge), lower=True))[0]
        shares /= shares.sum()
    return shares
