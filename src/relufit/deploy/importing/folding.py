"""Folding a run of affine steps and ReLUs into plain layers.

Two affine steps in a row are one: (x @ W + b) @ V + c = x @ (W @ V) + (b @ V + c).
"""

from typing import Any

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]


class Folder:
    """Takes steps in order. The affine steps between two ReLUs become one layer."""

    def __init__(self) -> None:
        self._done: Layers = []
        self._weights: np.ndarray | None = None  # until a matrix comes, the map is x * scale + bias
        self._scale: Any = 1.0
        self._bias: Any = 0.0

    def multiply(self, W: Any) -> None:
        W = np.asarray(W, float)
        given = len(W) if self._weights is None else self._weights.shape[1]
        if W.ndim != 2 or len(W) != given:
            raise ValueError(f"Weights of shape {W.shape} cannot follow {given} values.")
        self._bias = np.broadcast_to(self._bias, len(W)) @ W
        W = np.reshape(self._scale, (-1, 1)) * W
        self._weights, self._scale = W if self._weights is None else self._weights @ W, 1.0

    def rescale(self, scale: Any = 1.0, shift: Any = 0.0) -> None:
        """Each value times its scale, plus its shift."""
        scale, shift = (np.asarray(part, float).ravel() for part in (scale, shift))
        self._scale, self._bias = self._scale * scale, self._bias * scale + shift

    def normalise(self, gain: Any, shift: Any, mean: Any, variance: Any) -> None:
        """Batch normalisation with fixed statistics."""
        scale = gain / np.sqrt(variance)
        self.rescale(scale, shift - mean * scale)

    def relu(self) -> None:
        self._done.append(self._pending())
        self._weights, self._scale, self._bias = None, 1.0, 0.0

    def layers(self) -> Layers:
        return [*self._done, self._pending()]

    def _pending(self) -> tuple[np.ndarray, np.ndarray]:
        if self._weights is None and not self._done:
            raise ValueError("The network must have a fully connected layer before any ReLU.")
        W = np.eye(len(self._done[-1][1])) if self._weights is None else self._weights
        return W * self._scale, np.broadcast_to(self._bias, W.shape[1])
