"""The part of a box that meets its linear constraints: what every study and optimum ranges over.

Uniform points come from rejection. Where that leaves too few, as under an equality, a population
of allowed points takes Metropolis steps along differences of its own members. Such a step keeps
every equality, and fits itself to the region's shape however thin that is.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from relufit.columns.columns import Columns, Key
from relufit.deploy.constraints import Rules, listed, read_rules
from relufit.deploy.domain import Domain, read_domain

ROUNDING = 1e-15  # of the size of a rule's terms
SLACK = 1e-12  # a rule counts as met within that, and this share of how far its terms can move
REPAIR_PASSES, REPAIR_RULES = 8, 12
TRIES = 8  # random points for each one that is wanted
WALK_STEPS = 60


class Region:
    """Its methods heed the rules that involve inputs alone; the others need a model."""

    def __init__(self, domain: Domain, rules: Rules) -> None:
        self.domain, self.rules = domain, rules
        self.normals = rules.on_points[:, ~rules.involve_outputs]
        self.limits = rules.limits[~rules.involve_outputs]
        reach = (domain.high - domain.low) @ abs(self.normals)
        terms = np.maximum(abs(domain.low), abs(domain.high)) @ abs(self.normals)
        self._scales = np.where(reach > 0, reach, 1.0)
        self._rounded_limits = self.limits + ROUNDING * terms
        self._loose_limits = self._rounded_limits + SLACK * reach

    @property
    def constrained(self) -> str:
        """The columns in the rules, for a message."""
        names = np.array(self.domain.columns.names)[self.normals.any(axis=1)]
        return ", ".join(map(repr, names.tolist()))

    def allows(self, points: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """(rows,) for points of the domain. `slack` is a share of how far a rule's terms move."""
        return (points @ self.normals <= self._loose_limits + slack * self._scales).all(axis=1)

    def repair(self, points: np.ndarray) -> np.ndarray:
        """Points of the domain, moved onto the rules where that works.

        Each pass projects a point onto all the rules that it has broken so far, moving only the
        continuous coordinates that have not yet run into the box.
        """
        domain, normals, scales = self.domain, self.normals, self._scales
        points = domain.snap(points)
        reach = np.tile(np.where(domain.whole, 0, domain.high - domain.low), (len(points), 1))
        held = np.zeros((len(points), len(scales)), bool)
        for _ in range(REPAIR_PASSES):
            broken = points @ normals > self._rounded_limits
            if not len(rows := np.flatnonzero(broken.any(axis=1) & reach.any(axis=1))):
                break
            held |= broken
            picked = np.argsort(~held[rows], axis=1)[:, :REPAIR_RULES]
            weights = np.take_along_axis(held[rows] / scales, picked, axis=1)[..., None]
            excess = points[rows] @ normals - self.limits
            excess = np.take_along_axis(excess, picked, axis=1)[..., None] * weights
            slopes = normals.T[picked] * weights * reach[rows, None]
            gram = slopes @ slopes.mT + 1e-10 * np.eye(picked.shape[1])
            moved = (
                points[rows] - (slopes * np.linalg.solve(gram, excess)).sum(axis=1) * reach[rows]
            )
            points[rows] = np.clip(moved, domain.low, domain.high)
            reach[rows] *= points[rows] == moved
        return points

    def uniform(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, columns) allowed points, evenly likely in shares. A few may be alike."""
        domain = self.domain
        tries = TRIES * max(count, 500) if len(self.limits) else count
        points = domain.from_shares(rng.random((tries, len(domain.low))))
        if (allowed := self.allows(points)).sum() >= count:
            return points[allowed][:count]
        continuous = replace(domain, whole=np.zeros_like(domain.whole), steps={})
        points = self.repair(Region(continuous, self.rules).repair(points[: tries // 2]))
        if not (allowed := self.allows(points)).any():
            raise ValueError(
                f"Found no point in the box that meets the constraints on {self.constrained}. "
                "Loosen them, or widen the box."
            )
        return self._walk(rng.choice(points[allowed], count), rng)

    def _walk(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        domain, count = self.domain, len(points)
        for _ in range(WALK_STEPS):
            sizes = np.minimum(10 ** rng.uniform(-1.3, 0.4, (count, 1)), 1)  # 1 keeps whole numbers
            moved = points + sizes * (rng.permutation(points) - rng.permutation(points))
            reach = domain.spacing / 2
            inside = ((moved >= domain.low - reach) & (moved <= domain.high + reach)).all(axis=1)
            moved = domain.snap(moved)
            odds = np.prod(points[:, domain.log] / moved[:, domain.log], axis=1)
            taken = inside & self.allows(moved) & (rng.random(count) < odds)
            points[taken] = moved[taken]
        return points


def split_box(box: Any, names: Iterable[str] = ()) -> tuple[Any, list[Any]]:
    """A box without its entry "constraints", unless a column has that name, and that entry."""
    if not isinstance(box, Mapping) or "constraints" in names:
        return box, []
    return {key: box[key] for key in box if key != "constraints"}, listed(box.get("constraints"))


def read_region(
    columns: Columns,
    outputs: list[str],
    box: Any,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    limits: Mapping[Key, Any] | None = None,
) -> Region:
    """From the arguments that `optimize` describes."""
    box, own = split_box(box, columns.names)
    domain = read_domain(columns, box, fixed, integer)
    return Region(domain, read_rules(domain, outputs, own + listed(constraints), limits))
