"""A fixed first layer that draws in far outliers, which no small network could learn to do."""

from dataclasses import dataclass

import numpy as np

FAR = 30.0  # in widths of the middle half of a column
QUANTILES = (0, 0.01, 0.06, 0.5, 0.8, 0.94, 0.99, 1)


@dataclass(frozen=True, eq=False)
class Squash:
    """relu(inputs @ weights + bias) @ summing is a rising polyline of each input."""

    weights: np.ndarray
    bias: np.ndarray
    summing: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.maximum(inputs @ self.weights + self.bias, 0) @ self.summing

    def before(
        self, layers: list[tuple[np.ndarray, np.ndarray]]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        (W, b), *later = layers
        return [(self.weights, self.bias), (self.summing @ W, b), *later]


def squash_for(inputs: np.ndarray, width: int) -> Squash | None:
    """None if no column has far outliers, or if `width` units are too few."""
    if inputs.shape[1] >= width:
        return None
    sources, kinks, bends = [], [], []
    for j, column in enumerate(inputs.T):
        low, middle, high = np.quantile(column, [0.25, 0.5, 0.75])
        knots, slopes = np.array([column.min() - np.ptp(column)]), np.ones(1)
        if high > low and abs(column - middle).max() > FAR * (high - low):
            knots = np.unique(np.quantile(column, QUANTILES, method="inverted_cdf"))
            values = np.arcsinh((knots - middle) / (high - low)).clip(-5, 5)
            slopes = np.append(np.diff(values) / np.diff(knots), 0)
        sources += [j] * len(knots)
        kinks += knots.tolist()
        bends += np.diff(slopes, prepend=0).tolist()
    if not inputs.shape[1] < len(sources) <= width:
        return None
    picking = np.eye(inputs.shape[1])[:, sources]
    return Squash(picking, -np.array(kinks), picking.T * np.array(bends)[:, None])
