"""Projection pursuit (Friedman and Stuetzle, 1981): a sum of polylines on learned projections.

    f(z) = c + sum over k and g of a[k, g] * relu(z . w[k] - t[k, g])

That is one ReLU layer whose units share their directions. A normal prior on the bends a[k] is a
penalty on a polyline's second differences, and its variance is re-estimated from the evidence.
Terms are added greedily, and after each one Levenberg-Marquardt moves all directions and bends.
"""

from dataclasses import dataclass, replace

import numpy as np

from relufit.training.backends import Backend
from relufit.training.data.encoding import Rows
from relufit.training.solvers.gauss_newton.jacobian import Jacobian, System

CANDIDATES, BINS = 100, 8  # random directions from which a new term starts, and how they are scored
BELOW_ALL = 8.0  # standard deviations: the first unit of a term is a straight line


@dataclass(frozen=True, eq=False)
class Ridges:
    """`directions` is (inputs, terms), `kinks` and `bends` (terms, G), `variances` (terms,)."""

    directions: np.ndarray
    kinks: np.ndarray
    bends: np.ndarray
    constant: float
    variances: np.ndarray
    noise: float

    def units(self, z: np.ndarray) -> np.ndarray:
        """(rows, terms, G)."""
        return np.maximum((z @ self.directions)[:, :, None] - self.kinks, 0)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return self.units(z).reshape(len(z), self.bends.size) @ self.bends.ravel() + self.constant

    def matrices(self) -> list[np.ndarray]:
        """One (n_in + 1, n_out) per layer."""
        first = np.vstack([self.directions.repeat(self.kinks.shape[1], 1), -self.kinks.ravel()])
        return [first, np.append(self.bends, self.constant)[:, None]]


def pursue(rows: Rows, most: int, kinks: int, steps: int, rng: np.random.Generator) -> Ridges:
    """Up to `most` terms, for as long as each lowers the noise by more than its weights explain."""
    z, (n, d) = rows.inputs, rows.inputs.shape
    empty = np.zeros((0, kinks))
    best = Ridges(np.zeros((d, 0)), empty, empty, 0.0, np.zeros(0), 1.0)
    for _ in range(most):
        direction = _promising_direction(z, (rows.targets[:, 0] - best(z)) * rows.weights, rng)
        grown = replace(
            best,
            directions=np.column_stack([best.directions, direction]),
            kinks=np.vstack([best.kinks, _kinks(z @ direction, kinks)]),
            bends=np.vstack([best.bends, np.zeros(kinks)]),
            variances=np.append(best.variances, best.noise / 10),
        )
        grown = refined(grown, rows, steps)
        if best.kinks.size and n * np.log(best.noise / grown.noise) < 2 * d:
            break
        best = grown
    return best


def with_kinks(ridges: Ridges, z: np.ndarray, count: int) -> Ridges:
    """Nearly the same polylines, on so many kinks at the quantiles of their projections."""
    kinks, bends, constant = [], [], ridges.constant
    for u, old, own in zip((z @ ridges.directions).T, ridges.kinks, ridges.bends, strict=True):
        kinks.append(_kinks(u, count))
        at = np.concatenate([[u.min()], kinks[-1][1:], [u.max()]])
        values = np.maximum(at[:, None] - old, 0) @ own
        slopes = np.diff(values) / np.maximum(np.diff(at), 1e-9)
        bends.append(np.diff(slopes, prepend=0))
        constant += values[0] - slopes[0] * (at[0] - kinks[-1][0])
    variances = ridges.variances * ridges.kinks.shape[1] / count
    return Ridges(
        ridges.directions, np.array(kinks), np.array(bends), constant, variances, ridges.noise
    )


def refined(ridges: Ridges, rows: Rows, steps: int) -> Ridges:
    z, y, damping = rows.inputs, rows.targets[:, 0], 1.0
    for _ in range(steps):
        scale, units = np.sqrt(rows.weights / ridges.noise)[:, None], ridges.units(z)
        deviations = np.sqrt(ridges.variances)[:, None] + 0 * ridges.bends
        deviations[:, 0] = 1
        slopes = np.einsum("nkg,kg->nk", units > 0, ridges.bends)
        features = np.column_stack([(units * deviations).reshape(len(z), -1), np.full(len(z), 30)])
        system = System(Backend(), Jacobian(np, [(z, slopes * scale), (features, scale)]))
        sizes = np.concatenate([np.ones(ridges.directions.size), deviations.ravel(), [30]])
        weights = np.concatenate([ridges.directions, ridges.bends, ridges.constant], None) / sizes
        residuals = scale[:, 0] * (y - features @ weights[ridges.directions.size :])
        cost, gain = residuals @ residuals + weights @ weights, 0.0
        for _ in range(8):
            if (factor := system.factor(damping)) is not None:
                moved = weights + system.step(factor, damping, weights, residuals)
                trial = _with_weights(ridges, moved * sizes)
                errors = scale[:, 0] * (y - trial(z))
                if (gain := cost - errors @ errors - moved @ moved) > 0:
                    break
            damping = 10 * damping + 1
        if gain <= 0 or (factor := system.factor(0.0)) is None:
            break
        determined = system.determined(factor)
        counts = determined[z.shape[1] : -1].reshape(ridges.bends.shape)[:, 1:].sum(axis=1)
        variances = (trial.bends[:, 1:] ** 2).sum(axis=1) / np.maximum(counts, 1e-3) + 1e-10
        noise = ridges.noise * (errors @ errors) / max(len(z) - determined.sum(), 1) + 1e-10
        ridges, damping = replace(trial, variances=variances, noise=noise), damping / 10
        if gain < 0.5:
            break
    return ridges


def _with_weights(ridges: Ridges, flat: np.ndarray) -> Ridges:
    directions, bends = np.split(flat[:-1], [ridges.directions.size])
    return replace(
        ridges,
        directions=directions.reshape(ridges.directions.shape),
        bends=bends.reshape(ridges.bends.shape),
        constant=flat[-1],
    )


def _kinks(projection: np.ndarray, count: int) -> np.ndarray:
    """Halfway between even steps and even shares of the rows, so that the tails get some too."""
    shares = np.arange(1, count) / count
    at = (np.quantile(projection, shares) + projection.min() + shares * np.ptp(projection)) / 2
    return np.append(-BELOW_ALL * projection.std(), at)


def _promising_direction(z: np.ndarray, errors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of the errors' trend, their axes of curvature, and random ones: the best in a few bins."""
    errors = errors - errors.mean()
    axes = np.linalg.eigh((z.T * errors) @ z)[1]
    tried = np.column_stack([z.T @ errors, axes, rng.standard_normal((z.shape[1], CANDIDATES))])
    tried /= (z @ tried).std(axis=0) + 1e-12
    bins = ((z @ tried + 2) * BINS / 4).clip(0, BINS - 1).astype(int) + BINS * np.arange(
        tried.shape[1]
    )
    sums = np.bincount(bins.ravel(), errors.repeat(tried.shape[1]), BINS * tried.shape[1])
    scores = sums**2 / np.maximum(np.bincount(bins.ravel(), minlength=len(sums)), 1)
    return tried[:, scores.reshape(-1, BINS).sum(axis=1).argmax()]
