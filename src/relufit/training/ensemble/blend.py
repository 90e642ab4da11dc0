"""Weights for the recipes, from their raw predictions on the same held-out rows.

Per output, the weights w lie on the simplex and minimise the loss of the blend, by iteratively
reweighted least squares. With G the Gram matrix of the recipes' errors, the least of w'Gw on the
simplex is the rescaled least of w'Gw - 2 sum(w) over w >= 0, which is a non-negative least squares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from relufit.training.data.encoding import Rows
from relufit.training.likelihoods import Likelihood
from relufit.training.recipes.base import Entry
from relufit.training.recipes.sample import Sample

MOST_ITERATIONS = 20


@dataclass(frozen=True, eq=False)
class Blend:
    """`shares` (entries, outputs), a constant `shift`, and raw predictions on the judged rows."""

    shares: np.ndarray
    shift: np.ndarray
    held: np.ndarray
    of_new_cells: bool = False  # in a table whose rows recur, and are then better predicted


@dataclass(frozen=True)
class Blending:
    evenness: float = 3.0  # rows' worth of pull towards equal weights: few rows choose badly
    least_share: float = 0.06  # a recipe below it is not worth its place in the network
    # On fewer rows, the shares would flatter the rows that chose them. So each fifth of those rows
    # is predicted with shares that the others chose.
    cross_fitted_below: int = 300
    # A blend must beat the yardstick alone by so many rows' loss, counting at least so many rows.
    parsimony: tuple[float, int] = 8.0, 500

    def blend(self, sample: Sample, entries: Sequence[Entry]) -> Blend:
        """Outputs that stand for many others all get the same shares."""
        blend = self._of_all(sample, entries)
        is_plain = np.array([entry.recipe.yardstick for entry in entries])
        if is_plain.any():
            plain = self._of_all(sample, [entries[int(is_plain.argmax())]])
            own, best = sample.row_losses([plain.held, blend.held], sample.judged_rows).sum(axis=1)
            if own <= best * (1 + self.parsimony[0] / max(len(blend.held), self.parsimony[1])):
                return replace(plain, shares=is_plain[:, None] * plain.shares)
        return blend

    def _of_all(self, sample: Sample, entries: Sequence[Entry]) -> Blend:
        held, likelihood = sample.rows.take(sample.judged_rows), sample.likelihood
        raw = np.array([entry.held for entry in entries], float)

        def chosen_by(rows: np.ndarray | slice) -> np.ndarray:
            shares = self.shares(raw[:, rows], held.take(rows), likelihood)
            return shares.mean(axis=1, keepdims=True) + 0 * shares if sample.reduced else shares

        shares = chosen_by(slice(None))
        predictions, parts = blended(shares, raw), np.arange(len(held)) * 5 // len(held)
        for part in np.unique(parts) if 1 < len(held) < self.cross_fitted_below else ():
            predictions[parts == part] = blended(chosen_by(parts != part), raw[:, parts == part])
        shift = likelihood.best_shift(predictions, held.targets, held.weights)
        return Blend(shares, shift, predictions + shift)

    def shares(self, raw: np.ndarray, held: Rows, likelihood: Likelihood) -> np.ndarray:
        """(recipes, outputs), from (recipes, rows, outputs). They sum to the likelihood's gain."""
        kept = np.arange(len(raw))
        while True:
            shares = self._least_loss(raw[kept], held, likelihood)
            weakest = shares.max(axis=1).argmin()
            if shares[weakest].max() >= self.least_share:
                break
            kept = np.delete(kept, weakest)
        result = np.zeros((len(raw), raw.shape[2]))
        result[kept] = shares
        return result * likelihood.best_gain(blended(result, raw), held.targets, held.weights)

    def _least_loss(self, raw: np.ndarray, held: Rows, likelihood: Likelihood) -> np.ndarray:
        count, _, outputs = raw.shape
        shares = np.full((count, outputs), 1 / count)
        judged = held.weights[:, None] * likelihood.judged(raw, held.targets)
        for _ in range(MOST_ITERATIONS):
            current = blended(shares, raw)
            errors = raw - likelihood.working_target(current, held.targets)
            weights = judged * likelihood.curvature(current, held.targets)
            if likelihood.couples_outputs:
                errors, weights = errors.reshape(count, -1, 1), weights.reshape(-1, 1)
            each = zip(np.moveaxis(errors, -1, 0), weights.T, strict=True)
            found = np.column_stack([self._least_squares(*own) for own in each])
            old, shares = shares, np.broadcast_to(found, shares.shape)
            if abs(old - shares).max() < 1e-4:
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
