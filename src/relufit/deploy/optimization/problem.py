"""One optimisation problem, as a minimisation, and the best point seen so far."""

from copy import copy

import numpy as np

from relufit.columns.columns import knows_ranges
from relufit.deploy.domain import Domain, read_domain
from relufit.deploy.region import ROUNDING, SLACK, Region
from relufit.network.network import Network

BATCH_WORK = 2e8  # multiplications between two looks at the clock


class Problem:
    """Minimise outputs @ objective over the region, but not below `floor`.

    With a `margin`, a rule must hold for all outputs in the model's intervals of that coverage.
    Only `judge` and `offer` heed that, so bounds are those of the problem without it.
    """

    def __init__(
        self,
        network: Network,
        region: Region,
        objective: np.ndarray,
        gap: float = 1e-6,
        margin: float | None = None,
        floor: float | None = None,
    ) -> None:
        self.network, self.region, self.objective = network, region, objective
        self.domain, self.rules, self.repair = region.domain, region.rules, region.repair
        self._with_margin = np.ones(len(self.rules.limits), bool)
        if floor is not None:
            self.rules = self.rules.with_limit(-objective, -floor)
            self._with_margin = np.append(self._with_margin, False)
        self.gap, self.margin = gap, margin
        self.rng = np.random.default_rng(0)
        self.batch = int(np.clip(BATCH_WORK / network.n_stored_weights, 32, 1024))
        self.point: np.ndarray | None = None
        self.value = np.inf
        self.cutoff = np.inf  # only values below this are still worth looking for

        domain, rules, outputs = self.domain, self.rules, self._sample(self.domain)
        if not np.isfinite(outputs).all():
            raise ValueError("The model overflows in this box. Give a smaller one.")
        sizes = abs(outputs).max(axis=0)
        self.output_scales = np.maximum(outputs.std(axis=0), 1e-6 * sizes)
        self.output_scales[self.output_scales == 0] = 1.0
        self.scale = float(self.output_scales @ abs(objective))
        self._usual_scale = self._sample(_usual(domain)).std(axis=0) @ abs(objective) or self.scale
        on_points, on_outputs = abs(rules.on_points), abs(rules.on_outputs)
        reach = (domain.high - domain.low) @ on_points + self.output_scales @ on_outputs
        self.rule_scales = np.where(reach > 0, reach, 1.0)
        terms = np.maximum(abs(domain.low), abs(domain.high)) @ on_points + sizes @ on_outputs
        self.limits = rules.limits + ROUNDING * terms + SLACK * reach

    @property
    def tolerance(self) -> float:
        """How near a bound must come: `gap` times the objective's standard deviation in the box.

        A vast box inflates that, so it counts only up to the best value's own size, or the
        deviation over the model's usual inputs.
        """
        return self.gap * float(min(self.scale, max(abs(self.value), self._usual_scale)))

    def without_margin(self) -> "Problem":
        """A looser problem, which starts from this one's best point."""
        plain = copy(self)
        plain.margin = None
        return plain

    def judge(self, points: np.ndarray, slack: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The outputs (rows, outputs) at some points, and how far each breaks the rules."""
        cells, on_outputs = self.domain.cells(points), self.rules.on_outputs
        outputs = self.network.evaluate(cells)
        sums = points @ self.rules.on_points + outputs @ on_outputs
        if self.margin is not None and len(points):
            ends = self.network.predict_interval(self.domain.rows(points), self.margin)
            below, above = np.reshape(ends, (2, *outputs.shape)) - outputs
            widened = on_outputs * self._with_margin
            sums += above.clip(min=0) @ widened.clip(min=0) + below.clip(max=0) @ widened.clip(
                max=0
            )
        return outputs, np.maximum((sums - self.limits) / self.rule_scales - slack, 0).sum(axis=1)

    def offer(self, points: np.ndarray, slack: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each point's value and how far it breaks the rules. The best that obeys them is kept."""
        outputs, breaches = self.judge(points, slack)
        values = outputs @ self.objective
        allowed = np.where(breaches == 0, values, np.inf)
        if len(points) and allowed.min() < self.value:
            self.point, self.value = points[allowed.argmin()].copy(), float(allowed.min())
            self.cutoff = min(self.cutoff, self.value - self.tolerance / 10)
        return values, breaches

    def _sample(self, domain: Domain) -> np.ndarray:
        return self.network.evaluate(domain.cells(domain.sample(self.batch, self.rng)))


def _usual(domain: Domain) -> Domain:
    """The training ranges; for a network that came without them, standardised inputs."""
    columns = domain.columns
    units = [None if column.kind == "text" else (-1, 1) for column in columns.given.each]
    return read_domain(columns, None if knows_ranges(columns) else units)
