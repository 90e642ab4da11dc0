"""One optimisation problem, as a minimisation, and the best point seen so far."""

import numpy as np

from relufit.deploy.constraints import Rules
from relufit.deploy.domain import Domain
from relufit.network.network import Network

ROUNDING = 1e-15  # of the size of a rule's terms
SLACK = 1e-12  # a rule counts as met within that, and this share of how far its terms can move
BATCH_WORK = 2e8  # multiplications between two looks at the clock
REPAIR_PASSES, REPAIR_RULES = 8, 12


class Problem:
    """Minimise outputs @ objective over the domain, under the rules.

    `gap` is a share of `scale`, the objective's standard deviation over the domain.
    """

    def __init__(
        self, network: Network, domain: Domain, objective: np.ndarray, rules: Rules, gap: float
    ) -> None:
        self.network, self.domain, self.objective, self.rules = network, domain, objective, rules
        self.rng = np.random.default_rng(0)
        self.batch = int(np.clip(BATCH_WORK / network.n_stored_weights, 32, 1024))
        self.point: np.ndarray | None = None
        self.value = np.inf

        outputs = network.evaluate(domain.cells(domain.sample(self.batch, self.rng)))
        if not np.isfinite(outputs).all():
            raise ValueError("The model overflows in this box. Give a smaller one.")
        sizes = abs(outputs).max(axis=0)
        self.output_scales = np.maximum(outputs.std(axis=0), 1e-6 * sizes)
        self.output_scales[self.output_scales == 0] = 1.0
        self.scale = float(self.output_scales @ abs(objective))
        self.gap, self.tolerance = gap, gap * self.scale
        on_points, on_outputs = abs(rules.on_points), abs(rules.on_outputs)
        reach = (domain.high - domain.low) @ on_points + self.output_scales @ on_outputs
        self.rule_scales = np.where(reach > 0, reach, 1.0)
        terms = np.maximum(abs(domain.low), abs(domain.high)) @ on_points + sizes @ on_outputs
        self._rounded_limits = rules.limits + ROUNDING * terms
        self.limits = self._rounded_limits + SLACK * reach

    @property
    def cutoff(self) -> float:
        """Only values below this are still worth looking for."""
        return self.value - self.tolerance / 10

    def offer(self, points: np.ndarray, slack: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each point's value and how far it breaks the rules. The best that obeys them is kept."""
        outputs = self.network.evaluate(self.domain.cells(points))
        values = outputs @ self.objective
        sums = points @ self.rules.on_points + outputs @ self.rules.on_outputs
        breaches = np.maximum((sums - self.limits) / self.rule_scales - slack, 0).sum(axis=1)
        allowed = np.where(breaches == 0, values, np.inf)
        if len(points) and allowed.min() < self.value:
            self.point, self.value = points[allowed.argmin()].copy(), float(allowed.min())
        return values, breaches

    def repair(self, points: np.ndarray) -> np.ndarray:
        """Points of the domain, moved onto the rules that involve inputs alone, where that works.

        Each pass projects a point onto all the rules that it has broken so far, moving only the
        continuous coordinates that have not yet run into the box.
        """
        domain, which = self.domain, ~self.rules.involve_outputs
        normals, scales = self.rules.on_points[:, which], self.rule_scales[which]
        points = domain.snap(points)
        reach = np.tile(np.where(domain.whole, 0, domain.high - domain.low), (len(points), 1))
        held = np.zeros((len(points), len(scales)), bool)
        for _ in range(REPAIR_PASSES):
            broken = points @ normals > self._rounded_limits[which]
            if not len(rows := np.flatnonzero(broken.any(axis=1) & reach.any(axis=1))):
                break
            held |= broken
            picked = np.argsort(~held[rows], axis=1)[:, :REPAIR_RULES]
            weights = np.take_along_axis(held[rows] / scales, picked, axis=1)[..., None]
            excess = points[rows] @ normals - self.rules.limits[which]
            excess = np.take_along_axis(excess, picked, axis=1)[..., None] * weights
            slopes = normals.T[picked] * weights * reach[rows, None]
            gram = slopes @ slopes.mT + 1e-10 * np.eye(picked.shape[1])
            moved = (
                points[rows] - (slopes * np.linalg.solve(gram, excess)).sum(axis=1) * reach[rows]
            )
            points[rows] = np.clip(moved, domain.low, domain.high)
            reach[rows] *= points[rows] == moved
        return points
