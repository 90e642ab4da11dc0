"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each matrix's gradient covariances.

Every parameter has a leading member axis. All live in one flat array, so that the elementwise
work of a step is a few long operations.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from relufit.training.backends import Array, Backend

MOMENTUM, VARIANCE_MEMORY, COVARIANCE_MEMORY = 0.95, 0.98, 0.95
MOST_ROTATED = 300  # rows or columns; the eigenbasis of a larger matrix costs more than it gives


class Soap:
    """`matrices` (members, rows, columns) are preconditioned; `others` get plain Adam."""

    def __init__(
        self, backend: Backend, matrices: Sequence[np.ndarray], others: Sequence[np.ndarray]
    ) -> None:
        self.backend, xp = backend, backend.xp
        self.shapes = [start.shape for start in (*matrices, *others)]
        self.weights = backend.array(np.concatenate([a.ravel() for a in (*matrices, *others)]))
        self.gradient, self.first, self.second, self.update, self.average = (
            xp.zeros_like(self.weights) for _ in range(5)
        )
        self.rotated = [k for k, a in enumerate(matrices) if max(a.shape[1:]) <= MOST_ROTATED]
        self.bases = [
            [backend.array(np.tile(np.eye(n, dtype=a.dtype), (len(a), 1, 1))) for n in a.shape[1:]]
            for a in map(matrices.__getitem__, self.rotated)
        ]
        # Products with a transposed right factor miss BLAS's kernel for small matrices.
        self.right_inverses = [right + 0 for _, right in self.bases]
        self.covariances = [[xp.zeros_like(basis) for basis in pair] for pair in self.bases]
        self.gradients = self.split(self.gradient)
        self._gradients, self._updates = self._matrices(self.gradient), self._matrices(self.update)
        self._scratch = [xp.zeros_like(gradient) for gradient in self._gradients]

    def _matrices(self, flat: Array) -> list[Array]:
        parts = self.split(flat)
        return [parts[k] for k in self.rotated]

    def split(self, flat: Array) -> list[Array]:
        """Views of a flat array, one per parameter."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes]).tolist()
        return [
            flat[end - math.prod(shape) : end].reshape(shape)
            for end, shape in zip(ends, self.shapes, strict=True)
        ]

    def observe(self) -> None:
        """Add the gradient to the covariances. Call it before `step`, which overwrites that."""
        for gradient, (left, right) in zip(self._gradients, self.covariances, strict=True):
            left *= COVARIANCE_MEMORY
            left += gradient @ gradient.mT
            right *= COVARIANCE_MEMORY
            right += gradient.mT @ gradient

    def refresh(self) -> None:
        """New eigenbases. Both moments must move with them, or training diverges."""
        moments = zip(self._matrices(self.first), self._matrices(self.second), strict=True)
        state = zip(self.bases, self.right_inverses, self.covariances, moments, strict=True)
        for bases, right_inverse, covariances, (first, second) in state:
            turns = []
            for basis, covariance in zip(bases, covariances, strict=True):
                new = self.backend.eigenvectors(covariance)
                turns.append(basis.mT @ new)
                basis[...] = new
            left, right = turns
            right_inverse[...] = bases[1].mT
            first[...] = left.mT @ first @ right
            second[...] = (left * left).mT @ second @ (right * right)

    def step(self, rate: Array, shrink: Array) -> None:
        """Multiply the weights by `shrink`, and move them by `rate` times Adam's direction."""
        xp, gradient, update = self.backend.xp, self.gradient, self.update
        for g, (left, right), scratch in zip(
            self._gradients, self.bases, self._scratch, strict=True
        ):
            xp.matmul(xp.matmul(left.mT, g, out=scratch), right, out=g)
        # The moments are plain decayed sums; `schedule_factor` holds their constant factors.
        self.first *= MOMENTUM
        self.first += gradient
        gradient *= gradient
        gradient += 1e-20  # also keeps the moments of dead units out of the slow subnormal range
        self.second *= VARIANCE_MEMORY
        self.second += gradient
        xp.sqrt(self.second, out=update)
        xp.divide(self.first, update, out=update)
        state = zip(self._updates, self.bases, self.right_inverses, self._scratch, strict=True)
        for u, (left, _), right_inverse, scratch in state:
            xp.matmul(xp.matmul(left, u, out=scratch), right_inverse, out=u)
        update *= rate
        self.weights *= shrink
        self.weights -= update

    def track(self, share: Array) -> None:
        """Move the running average this share of the way to the weights."""
        self.backend.xp.subtract(self.weights, self.average, out=self.update)
        self.update *= share
        self.average += self.update


def schedule_factor(steps: np.ndarray) -> np.ndarray:
    """What the rate is multiplied by at steps 1, 2, ..., for `step` to be Adam's."""
    return (1 - MOMENTUM) * np.sqrt((1 - VARIANCE_MEMORY**steps) / (1 - VARIANCE_MEMORY))


def towards_zero(xp: Any, values: Array, pull: Array) -> None:
    """In place, the proximal step of an L1 penalty: values within `pull` of zero become zero."""
    values -= xp.minimum(xp.maximum(values, -pull), pull)
