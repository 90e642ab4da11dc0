"""The Jacobian of a network's outputs in its weights, and the damped linear systems built on it.

A matrix of weights contributes the columns H[:, a] * G[:, b], where H is the layer's input and G
the output's gradient behind it. Everything here works on those factors. Weights are measured in
prior standard deviations and rows in noise standard deviations, so the penalty is the identity.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from relufit.training.backends import Array, Backend

CHUNK_ROWS = 1024


@dataclass(frozen=True, eq=False)
class Jacobian:
    """Pairs (H, G), one per block of weights. A vector of weights is the blocks, flat."""

    xp: Any
    blocks: Sequence[tuple[Array, Array]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.blocks[0][0]), sum(H.shape[1] * G.shape[1] for H, G in self.blocks)

    def split(self, weights: Array) -> list[Array]:
        parts, start = [], 0
        for H, G in self.blocks:
            end = start + H.shape[1] * G.shape[1]
            parts.append(weights[start:end].reshape(H.shape[1], G.shape[1]))
            start = end
        return parts

    def times(self, weights: Array) -> Array:
        pairs = zip(self.blocks, self.split(weights), strict=True)
        return sum(self.xp.einsum("nb,nb->n", H @ W, G) for (H, G), W in pairs)

    def transposed_times(self, values: Array) -> Array:
        return self.xp.concat([(H.T @ (G * values[:, None])).reshape(-1) for H, G in self.blocks])

    def row_gram(self) -> Array:
        """J J', without building J."""
        total = 0
        for H, G in self.blocks:
            if G.shape[1] == 1:
                H = H * G
                total += H @ _transposed(self.xp, H)
            else:
                part = H @ _transposed(self.xp, H)
                part *= G @ _transposed(self.xp, G)
                total += part
        return total

    def weight_gram(self, threads: int = 1) -> Array:
        """J' J, from a few rows of J at a time. The parts are added in order, on any threads."""
        starts = range(0, self.shape[0], CHUNK_ROWS)
        if threads == 1 or len(starts) == 1:
            return sum(map(self._chunk_gram, starts))
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(self._chunk_gram, starts))

    def _chunk_gram(self, start: int) -> Array:
        xp, (rows, count), like = self.xp, self.shape, self.blocks[0][0]
        size, at = min(CHUNK_ROWS, rows - start), 0
        chunk = xp.empty((count, size), dtype=like.dtype, device=like.device)
        for pair in self.blocks:
            H, G = (_transposed(xp, factor[start : start + size]) for factor in pair)
            out = chunk[at : at + len(H) * len(G)].reshape(len(H), len(G), size)
            xp.multiply(H[:, None], G[None], out=out)
            at += len(H) * len(G)
        return chunk @ chunk.T


def _transposed(xp: Any, matrix: Array) -> Array:
    """A contiguous copy. For a thin factor, a general product beats the symmetric one."""
    out = xp.empty(matrix.T.shape, dtype=matrix.dtype, device=matrix.device)
    out[...] = matrix.T
    return out


class System:
    """Solves with J'J + I, in the weights' space or, when that is larger, in the rows'."""

    def __init__(self, backend: Backend, jacobian: Jacobian) -> None:
        self.backend, self.jacobian = backend, jacobian
        rows, weights = jacobian.shape
        self.by_rows = rows < 1.3 * weights
        self.gram = jacobian.row_gram() if self.by_rows else jacobian.weight_gram(backend.threads)

    def factor(self, damping: float) -> Array | None:
        return self.backend.cholesky(self.gram, 1 + damping)

    def step(self, factor: Array, damping: float, weights: Array, residuals: Array) -> Array:
        """The d that minimises |residuals - J d|^2 + |weights + d|^2 + damping |d|^2."""
        jacobian, solve = self.jacobian, self.backend.solve
        if not self.by_rows:
            return solve(factor, jacobian.transposed_times(residuals) - weights)
        pull = weights / (1 + damping)
        return jacobian.transposed_times(solve(factor, residuals + jacobian.times(pull))) - pull

    def determined(self, factor: Array) -> Array:
        """For each row of each block, how many of its weights the data determine (MacKay)."""
        xp, root = self.backend.xp, self.backend.invert_factor(factor)
        if not self.by_rows:
            each = 1 - xp.einsum("ij,ij->j", root, root)
            return xp.concat([xp.sum(part, axis=1) for part in self.jacobian.split(each)])
        inverse, counts = root.T @ root, []
        for H, G in self.jacobian.blocks:
            if G.shape[1] == 1:
                H, weighted = H * G, inverse
            else:
                weighted = G @ _transposed(xp, G)
                weighted *= inverse
            counts.append(xp.einsum("na,na->a", weighted @ H, H))
        return xp.concat(counts)
