"""Full-batch gradient descent on c + sum v max(0, a x + b), for many runs at once.

Between two kinks the network is a straight line, so running sums over the sorted points give the
mean squared error and its gradient. A step costs O(M log n) for M units, not O(M n).

Training sees x scaled to [-1, 1], and y to mean 0 and variance 1. Weights have the shape
(runs, 3 * units + 1): all a, all b, all v, then c. Narrow runs are padded with dead units, which
change no bit of the result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

METHODS = ("plain", "adam")
BLOCKS = 2048
DIVERGED = 1e30  # times a constant's error. Runs do come back from 1e3; from here they overflow.


class Run(NamedTuple):
    width: int
    seed: int
    rate: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All runs after `step` steps. One that has diverged stays as it was at `stopped_at`."""

    step: int
    weights: np.ndarray
    loss: np.ndarray
    stopped_at: np.ndarray  # zero while a run is sound


class Sums:
    """Running means of 1, x, x^2, y and x y over points with rising x.

    Many points are summed in short blocks, which keeps the search in the cache. A block then
    counts as lying on one side of a kink: that of its mean, which `x` holds.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        terms = np.array([np.ones_like(x), x, x * x, y, x * y])
        if len(x) > 2 * BLOCKS:
            by_place = x.searchsorted(np.linspace(x[0], x[-1], BLOCKS))
            starts = np.union1d(by_place, np.arange(0, len(x), len(x) // BLOCKS))
            terms = np.add.reduceat(terms, starts, axis=1)
        self.x = terms[1] / terms[0]
        self.running = np.cumsum(np.pad(terms, ((0, 0), (1, 0))), axis=1) / len(x)
        self.mean_square = np.mean(y * y)


def split(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Views of a, b, v and c."""
    m = weights.shape[-1] // 3
    return weights[..., :m], weights[..., m : 2 * m], weights[..., 2 * m : -1], weights[..., -1:]


def initial_weights(runs: Sequence[Run]) -> np.ndarray:
    """Every kink starts inside the data, so a unit that is dead has died in training."""
    weights = np.zeros((len(runs), 3 * max(run.width for run in runs) + 1))
    a, b, v, _ = split(weights)
    a[:], b[:] = 1.0, -2.0
    for row, (width, seed, _) in enumerate(runs):
        random = np.random.default_rng([seed, width])
        size = 3 / np.sqrt(width)  # so that one learning rate suits every width
        a[row, :width] = size * random.choice([-1.0, 1.0], width)
        b[row, :width] = -a[row, :width] * random.uniform(-1, 1, width)
        v[row, :width] = random.normal(0, 0.7, width)
    return weights


def loss_and_gradient(weights: np.ndarray, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Each run's mean squared error, and its gradient in the shape of the weights."""
    a, b, v, c = split(weights)
    runs, m = a.shape
    faces_left = a < 0
    ranks = sums.x.searchsorted(-b / a)
    order = ranks.argsort(axis=1, kind="stable") + m * np.arange(runs)[:, None]
    edges = np.zeros((runs, m + 2), int)
    edges[:, 1:-1], edges[:, -1] = ranks.take(order), len(sums.x)
    reached = sums.running.take(edges, axis=1)
    count, x, xx, y, xy = reached[..., 1:] - reached[..., :-1]

    # Each piece's slope and intercept: those of the leftmost, then a change at each kink.
    # Dead units are left out, since their weights may be huge and would cancel badly.
    terms = np.array([a, b]) * (v * (np.abs(a) + b > 0))
    lines = np.empty((2, runs, m + 1))
    lines[..., 0] = (terms * faces_left).cumsum(axis=2)[..., -1]  # sum() rounds by its length
    lines[1, :, :1] += c
    lines[..., 1:] = (terms * np.sign(a)).reshape(2, -1).take(order, axis=1)
    slope, intercept = lines.cumsum(axis=2)

    # The means of x r and of r, for the residual r: by piece, then where each unit is on.
    by_piece = np.array([slope * xx + intercept * x - xy, slope * x + intercept * count - y])
    loss = (slope * (by_piece[0] - xy) + intercept * (by_piece[1] - y)).cumsum(axis=1)[:, -1]
    so_far = by_piece.cumsum(axis=2)
    left = np.empty((2, runs, m))
    left.reshape(2, -1)[:, order] = so_far[..., :-1]
    xr, r = np.where(faces_left, left, so_far[..., -1:] - left)
    gradient = 2 * np.concatenate([v * xr, v * r, a * xr + b * r, so_far[1, :, -1:]], axis=1)
    return loss + sums.mean_square, gradient


def descend(
    sums: Sums, runs: Sequence[Run], method: str, stops: Sequence[int]
) -> Iterator[Snapshot]:
    """Train up to the last of the rising `stops`, with a snapshot at each.

    "plain" steps by the rate times the gradient. "adam" is Kingma and Ba's method, with a rate
    that falls to zero over the second half, since at a fixed rate it never settles.
    """
    weights = initial_weights(runs)
    rates = np.array([[run.rate] for run in runs], float)
    mean, square = np.zeros((2, *weights.shape))
    stopped_at = np.zeros(len(runs), int)
    wanted, last = set(stops), stops[-1]
    for step in range(last + 1):
        loss, gradient = loss_and_gradient(weights, sums)
        if loss.max() > DIVERGED:
            stopped_at[(loss > DIVERGED) & (stopped_at == 0)] = step
            rates[loss > DIVERGED] = 0
        if step in wanted or stopped_at.all():
            yield Snapshot(step, weights.copy(), np.maximum(loss, 0), stopped_at.copy())
            if stopped_at.all():
                return
        if method == "adam":
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            size = min(1, 2 - 2 * step / last) / (1 - 0.9 ** (step + 1))
            gradient = size * mean / (np.sqrt(square / (1 - 0.999 ** (step + 1))) + 1e-8)
        weights -= rates * gradient


def without_padding(weights: np.ndarray, width: int) -> np.ndarray:
    """One run's row of weights, cut to its own units."""
    return np.concatenate([part[:width] for part in split(weights)])


def dead_units(weights: np.ndarray) -> np.ndarray:
    """The indices of one run's units that are zero on all of [-1, 1], and so get no gradient."""
    a, b, _, _ = split(weights)
    return np.flatnonzero(np.abs(a) + b <= 0)
