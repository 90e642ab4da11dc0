"""A Laplace kernel, exp(-|(x - x') A|), under a learned linear metric A, for thousands of rows.

A = diag(s) B and the nugget follow Adam on the marginal likelihood of small batches. All steps are
multiplicative, so that correlated columns do not slow them, and a prior pulls B towards I. A batch
is one neighbourhood, which shows the fine structure, and some rows from everywhere.
Predictions come from local experts: the rows are halved until each cell is small, and each cell is
served by the exact process of the rows nearest to it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

FAR = 30.0  # the distance is clipped, since denormal numbers are very slow
LEAST_NUGGET = 1e-3  # which float32 can bear
NEIGHBOURS = 10
MARKS = 16  # rows of a cell, from the nearest of which another row's distance to it is taken


class Metric(NamedTuple):
    """`matrix` (features, features) maps rows to where distance is plain."""

    matrix: np.ndarray
    nugget: float


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(a, b) in float32, from rows (a, features) and (b, features)."""
    middle = B.mean(axis=0)
    A, B = A - middle, B - middle
    left = np.column_stack([A, np.einsum("ij,ij->i", A, A), np.ones(len(A))])
    right = np.column_stack([-2 * B, np.ones(len(B)), np.einsum("ij,ij->i", B, B)])
    squares = left.astype(np.float32) @ right.T.astype(np.float32)
    return np.sqrt(squares.clip(0, FAR**2, out=squares), out=squares)


def _laplace(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    K = distances(A, B)
    return np.exp(np.negative(K, out=K), out=K)


def _factor(K: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Cholesky's, of K plus noise. Rounding among near copies of a row is met with more noise."""
    while True:
        np.fill_diagonal(K, 1 + noise)
        factor, failed = lapack.spotrf(K.T, lower=1)
        if not failed:
            return factor
        noise = 4 * noise + LEAST_NUGGET


def learn_metric(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    steps: int,
    batch: int,
    rng: np.random.Generator,
) -> Metric:
    """From standardised X (rows, features) and y (rows, outputs)."""
    (n, d), batch = X.shape, min(batch, len(X))
    scales, shear, nugget = np.full((d, 1), np.exp(-1) / np.sqrt(d)), np.eye(d), np.exp(-3)
    rates = np.r_[np.full(d, 0.15), np.full(d * d, 0.15 / np.sqrt(d)), 0.2]
    mean, square = np.zeros((2, len(rates)))
    for step in range(1, steps + 1):
        matrix = scales * shear
        rows = rng.choice(n, min(n, 40 * batch), replace=False)
        apart = (X[rows] - X[rows[0]]) @ matrix.astype(np.float32)
        remote = np.einsum("ij,ij->i", apart, apart)
        remote[: batch // 3] = 0
        rows = rows[np.argpartition(remote, batch - 1)[:batch]]
        metric = Metric(matrix, LEAST_NUGGET + nugget)
        in_matrix, in_nugget = gradient(metric, X[rows], y[rows], weights[rows])
        in_shear = shear.T @ (in_matrix * scales + 2 * d * batch / n * (shear - np.eye(d)))
        g = np.r_[(in_matrix * matrix).sum(axis=1), in_shear.ravel(), in_nugget * nugget]
        mean += 0.2 * (g - mean)
        square += 0.05 * (g * g - square)
        size = np.sqrt(square / (1 - 0.95**step)) + 1e-8
        move = rates * (step / steps - 1.05) * mean / (1 - 0.8**step) / size
        scales, nugget = scales * np.exp(move[:d, None]), nugget * np.exp(move[-1])
        shear = shear + shear @ move[d:-1].reshape(d, d)
    return Metric((scales * shear).astype(np.float32), LEAST_NUGGET + nugget)


def gradient(
    metric: Metric, X: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Of the negative log likelihood per output, in the matrix and in the nugget."""
    Z = (X @ metric.matrix).astype(np.float32)
    r = distances(Z, Z)
    K = np.exp(-r)
    W = lapack.spotri(_factor(K, metric.nugget / weights), lower=1, overwrite_c=1)[0]
    solved = blas.ssymm(1, W, y, lower=1)
    solved /= np.sqrt(np.mean(y * solved, axis=0) * y.shape[1] + 1e-20)
    W = blas.ssyrk(-1, solved, 1, W, lower=1, overwrite_c=1)
    in_nugget = float(W.diagonal() @ (1 / weights)) / 2
    K /= r.clip(1e-3, None, out=r)
    W *= K.T
    np.fill_diagonal(W, 0)
    pulls = blas.ssymm(1, W, np.column_stack([Z, np.ones(len(Z), np.float32)]), lower=1)
    return X.T @ (pulls[:, :-1] - pulls[:, -1:] * Z), in_nugget


@dataclass(frozen=True, eq=False)
class Expert:
    """The exact process of rows Z, as its mean and the weights of its kernels."""

    Z: np.ndarray
    mean: np.ndarray
    solved: np.ndarray

    def predict(self, points: np.ndarray) -> np.ndarray:
        blocks = np.array_split(points, len(points) // 400 + 1)
        return self.mean + np.vstack([_laplace(block, self.Z) @ self.solved for block in blocks])


@dataclass(frozen=True, eq=False)
class Halves:
    """Two sets of experts, for the points below and above a plane."""

    direction: np.ndarray
    threshold: float
    below: "Halves | Expert"
    above: "Halves | Expert"

    def predict(self, points: np.ndarray) -> np.ndarray:
        low = points @ self.direction < self.threshold
        both = np.vstack([self.below.predict(points[low]), self.above.predict(points[~low])])
        return both[np.argsort(np.argsort(~low, kind="stable"))]


def local_experts(
    Z: np.ndarray, y: np.ndarray, noise: np.ndarray, cell: int, context: int
) -> tuple[Halves | Expert, np.ndarray]:
    """For rows Z (rows, features) under the metric, with y (rows, outputs) and noise variances.

    A cell has at most `cell` rows, and its expert `context`. Each row's nearest rows (rows,
    NEIGHBOURS) are found on the way, and come second.
    """
    norms, neighbours = np.einsum("ij,ij->i", Z, Z), np.zeros((len(Z), NEIGHBOURS), np.intp)

    def serving(rows: np.ndarray) -> Halves | Expert:
        near = rows
        if len(Z) > 2 * context and len(rows) > cell:
            centred = Z[rows] - Z[rows].mean(axis=0)
            widest = np.linalg.eigh(centred.T @ centred)[1][:, -1]
            below, above = np.array_split(rows[np.argsort(Z[rows] @ widest)], 2)
            return Halves(widest, Z[above[0]] @ widest, serving(below), serving(above))
        if len(rows) < len(Z):
            marks = Z[rows[:: len(rows) // MARKS + 1]]
            apart = (-2 * marks) @ Z.T
            apart += np.sum(marks**2, axis=1)[:, None]
            apart = apart.min(axis=0) + norms
            apart[rows] = np.inf
            others = context - len(rows)
            near = np.append(rows, np.argpartition(apart, others)[:others])
        K, mean = _laplace(Z[near], Z[near]), y[near].mean(axis=0)
        np.fill_diagonal(K, 0)
        neighbours[rows] = near[np.argpartition(K[: len(rows)], -NEIGHBOURS)[:, -NEIGHBOURS:]]
        solved = lapack.spotrs(_factor(K, noise[near]), y[near] - mean, lower=1)[0]
        return Expert(Z[near], mean, solved)

    return serving(np.arange(len(Z))), neighbours
