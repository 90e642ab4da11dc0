"""Invented rows, as positions: where a student asks its teacher, and where a model will be used."""

import numpy as np

from relufit.training.data.encoding import OUTER, Encoding

BEYOND = 1.5  # knots past each end of the data


def between(
    encoding: Encoding, own: np.ndarray, other: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each row of `own` moves a share, from -0.3 to 0.7, of the way to that of `other`.

    Its cells' shares differ only a little, so that correlated columns stay so.
    A level, a gap or a yes or no cannot move part of the way, so it jumps with that chance.
    """
    shares = rng.random((len(own), 1), np.float32) + 0.3 * rng.random(own.shape, np.float32) - 0.45
    moved = own + shares * (other - own)
    low, high = _ends(encoding)
    whole = _whole(encoding, own) | _whole(encoding, other)
    jumped = np.where(rng.random(own.shape, np.float32) < shares, other, own)
    return np.where(whole, jumped, moved.clip(low, high))


def like_rows(
    encoding: Encoding, inputs: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The last third lie between neighbours. The others' cells are independent, as in a design.

    Those reach a little past each column's range, and lie thicker at its ends, where an
    approximation is otherwise worst.
    """
    own = inputs[rng.integers(len(inputs), size=count // 3)]
    near = np.argsort(np.sum(inputs**2, axis=1) - 2 * own @ inputs.T)[:, : 2 + len(inputs) // 50]
    other = inputs[near[np.arange(len(own)), rng.integers(1, near.shape[1], size=len(own))]]
    count -= len(own)
    drawn = np.take_along_axis(inputs, rng.integers(len(inputs), size=(count, inputs.shape[1])), 0)
    low, high = _ends(encoding)
    spread = low + (high - low) * rng.beta(0.8, 0.8, drawn.shape).astype(np.float32)
    scattered = np.where(_whole(encoding, drawn), drawn, spread)
    return np.vstack([scattered, between(encoding, own, other, rng)])


def _ends(encoding: Encoding) -> tuple[np.float32, np.ndarray]:
    last = np.diff(encoding.knots.starts).astype(np.float32) - 2
    return np.float32(OUTER - BEYOND), last - OUTER + BEYOND


def _whole(encoding: Encoding, positions: np.ndarray) -> np.ndarray:
    knots = np.diff(encoding.knots.starts) - 1
    fixed = [column.kind == "text" or column.binary for column in encoding.columns.each]
    return (positions == knots) | fixed | (knots <= 1)
