"""One optimisation problem, as a minimisation, and the best point seen so far."""

import numpy as np

from relufit.deploy.domain import Domain
from relufit.deploy.optimization.constraints import Rules
from relufit.network.network import Network

ROUNDING = 1e-12  # a rule counts as met within this share of its terms' size
BATCH_WORK = 2e8  # multiplications between two looks at the clock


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
        self.tolerance = gap * self.scale
        on_points, on_outputs = abs(rules.on_points), abs(rules.on_outputs)
        reach = (domain.high - domain.low) @ on_points + self.output_scales @ on_outputs
        self.rule_scales = np.where(reach > 0, reach, 1.0)
        terms = np.maximum(abs(domain.low), abs(domain.high)) @ on_points + sizes @ on_outputs
        self.limits = rules.limits + ROUNDING * reach + 1e-3 * ROUNDING * terms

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
        """Points of the domain, moved onto the rules that involve inputs alone."""
        domain, rules = self.domain, self.rules
        points = domain.snap(points)
        metric = np.where(domain.whole, 0, domain.high - domain.low) ** 2
        for _ in range(12):
            moved = False
            for k in np.flatnonzero(~rules.involve_outputs):
                normal = rules.on_points[:, k]
                rows = np.flatnonzero(points @ normal > self.limits[k])
                off = points[rows]
                steps = metric * normal * np.where(normal > 0, off > domain.low, off < domain.high)
                gains = steps @ normal
                lengths = (off @ normal - rules.limits[k]) / np.where(gains > 0, gains, np.inf)
                points[rows] = np.clip(off - lengths[:, None] * steps, domain.low, domain.high)
                moved |= bool(lengths.any())
            if not moved:
                break
        return points
