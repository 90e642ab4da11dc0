"""Huber's loss: half the squared error up to delta, and linear beyond. Delta follows the errors.

A wild target then pulls only gently but for ever, and a flexible network would give way to it.
So a target that is missed by very far stops counting, unless its neighbours confirm it: far targets
that lie close together, both in value and in their inputs, are a true cluster.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from relufit.training.backends import Array
from relufit.training.data.encoding import Rows
from relufit.training.likelihoods.robust import RobustLikelihood

SEARCHED_ROWS = 5000


@dataclass(frozen=True)
class Huber(RobustLikelihood):
    """A target is wild if it is missed by `wild` deltas, and by `far` on the standardised scale.

    Errors are winsorised at `winsorised` deltas, so that wild ones do not pass for noise.
    `clusters` are (output, low, high). Their targets are never wild, and their delta is `far`.
    """

    wild: float = 6.0
    far: float = 2.0
    winsorised: float = 1.5
    least_cluster: int = 5  # rows
    cluster_width: float = 0.15  # as a share of its distance from the median
    clusters: tuple[tuple[int, float, float], ...] = ()
    drops_wild_targets: ClassVar[bool] = True

    def for_rows(self, rows: Rows) -> Self:
        clusters = [
            (k, *cluster)
            for k, own in enumerate(rows.targets.T)
            for side in (1, -1)
            for cluster in self._cluster(rows.inputs[:SEARCHED_ROWS], own[:SEARCHED_ROWS], side)
        ]
        return replace(super().for_rows(rows), clusters=tuple(clusters))

    def value(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        return huber_loss(raw - target, self._deltas(np, raw, target))

    def gradient(self, xp: Any, raw: Array, target: Array) -> Array:
        delta = self._deltas(xp, raw, target)
        return xp.minimum(xp.maximum(raw - target, -delta), delta)

    def curvature(self, raw: np.ndarray, target: np.ndarray, noise: Any = 0.0) -> np.ndarray:
        delta = self._delta_above_noise(raw - target, noise) + self.far * self._confirmed(target)
        return delta / np.maximum(abs(raw - target), delta)

    def errors(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        limit = self.winsorised * self.delta(np, raw - target)
        return (raw - target).clip(-limit, limit)

    def kept(self, xp: Any, raw: Array, target: Array, noise: Any = 0.0) -> Array:
        sizes = abs(raw - target)
        near = (sizes < self.wild * self.delta(xp, sizes)) | (sizes < self.wild * noise**0.5)
        return near | (sizes < self.far) | self._confirmed(target)

    def judged(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Targets that all candidates miss by far would drown the differences between them."""
        sizes = abs(raw - target)
        near = sizes.min(axis=0) <= self.wild * self.delta(np, sizes).min(axis=0)
        return near | self._confirmed(target)

    def compare(self, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
        losses = huber_loss(raw - target, self.delta(np, raw - target).min(axis=0))
        return (losses * self.judged(raw, target)).mean(axis=-1)

    def _deltas(self, xp: Any, raw: Array, target: Array) -> Array:
        delta = self.delta(xp, raw - target)
        return xp.where(self._confirmed(target), delta + self.far, delta)

    def _confirmed(self, target: Array) -> Array:
        inside = target < target
        for k, low, high in self.clusters:
            inside[..., k] |= (low <= target[..., k]) & (target[..., k] <= high)
        return inside

    def _cluster(self, inputs: np.ndarray, y: np.ndarray, side: int) -> list[tuple[float, float]]:
        """The range of the far targets on this side that agree with their leaf of a tree."""
        is_far = side * y > 2 * self.far
        if is_far.sum() < self.least_cluster:
            return []
        tree = DecisionTreeRegressor(
            min_samples_leaf=self.least_cluster, max_leaf_nodes=16, random_state=0
        )
        leaves, agreeing = tree.fit(inputs, is_far).apply(inputs), np.zeros(len(y), bool)
        for leaf in np.unique(leaves[is_far]):
            middle = np.median(y[leaves == leaf])
            close = is_far & (leaves == leaf) & (abs(y - middle) < self.cluster_width * abs(middle))
            agreeing |= close & (close.sum() >= self.least_cluster)
        if not agreeing.any():
            return []
        low, high = float(y[agreeing].min()), float(y[agreeing].max())
        # A code such as -999 agrees with itself anywhere, but mostly lies outside such leaves.
        return [(low, high)] * bool(agreeing.sum() > 2 / 3 * np.sum((low <= y) & (y <= high)))


def huber_loss(errors: np.ndarray, delta: np.ndarray) -> np.ndarray:
    slopes = errors.clip(-delta, delta)
    return slopes * (errors - slopes / 2)
