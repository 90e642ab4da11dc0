"""Classes: their probabilities from a network's log-odds, and how good those probabilities are.

Two classes have one output r, and P(second) = 1 / (1 + exp(-r)). More have one output each, and
P = softmax(r).
"""

from dataclasses import dataclass

import numpy as np

MOST_BINS, BIN_ROWS = 10, 30


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """(rows, classes) from a network's outputs (rows, outputs).

    >>> probabilities(np.log([[3.0]])).round(2).tolist()
    [[0.25, 0.75]]
    """
    if log_odds.shape[1] == 1:
        log_odds = np.hstack([np.zeros_like(log_odds), log_odds])
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class ClassScores:
    """`confusion[a][p]` counts the rows of class a whose likeliest class was p.

    `reliability` has a (mean probability, share that came true, rows) per bin of probabilities:
    those of the second of two classes, or else of the likeliest. `auc` is for two classes.
    """

    accuracy: float
    log_loss: float
    auc: float | None
    confusion: list[list[float]]
    reliability: list[list[float]]

    @classmethod
    def of(cls, shares: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> "ClassScores":
        """From probabilities (rows, classes), and each row's class number and weight."""
        count, chosen, total = shares.shape[1], shares.argmax(axis=1), weights.sum()
        confusion = np.bincount(actual * count + chosen, weights, count**2).reshape(count, count)
        losses = -np.log(np.maximum(shares[np.arange(len(actual)), actual], 1e-15))
        stated, came = (shares[:, 1], actual) if count == 2 else (shares.max(1), actual == chosen)
        values, place = np.unique(stated, return_inverse=True)
        rows, hits = np.bincount(place, weights), np.bincount(place, weights * came)
        pairs = hits.sum() * (total - hits.sum())
        below = np.cumsum(rows - hits) - (rows - hits) / 2  # ties count by half
        n_bins = np.clip(len(actual) // BIN_ROWS, 2, MOST_BINS)
        bins = ((np.cumsum(rows) - rows / 2) / total * n_bins).astype(int)
        sums = zip(*(np.bincount(bins, own) for own in (rows * values, hits, rows)), strict=True)
        return cls(
            float(confusion.trace() / total),
            float(weights @ losses / total),
            float(hits @ below / pairs) if count == 2 and pairs > 0 else None,
            confusion.astype(float).tolist(),
            [[float(said / n), float(true / n), float(n)] for said, true, n in sums if n > 0],
        )
