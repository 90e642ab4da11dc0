"""`pareto`: designs in which no output can improve unless another gets worse.

Walkers take the optimiser's random steps. Each one moves to the try that improves its least
improved output most, and the first few each follow one output alone, which finds the front's ends.
Now and then the walkers are spread out again over all undominated points. Nothing is proved.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from relufit.columns.columns import Key, position
from relufit.deploy.importing import import_network
from relufit.deploy.optimization.local_search import random_steps
from relufit.deploy.optimization.optimum import SIGNS, check_margin, no_point
from relufit.deploy.optimization.problem import Problem
from relufit.deploy.region import read_region
from relufit.experiments.boxes import as_frame
from relufit.experiments.first_runs import check_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_COUNT = 500
GENERATIONS, SPREAD_EVERY, TRIES = 60, 6, 16
LEAST_WALKERS = 40
OTHERS = 1e-3  # the weight of the other outputs, so that a tie in one is broken by them


@dataclass(frozen=True, eq=False)
class Front:
    """`frame` has a row per design: its inputs, then all outputs. `goals` is by output's name."""

    frame: pd.DataFrame
    goals: dict[str, str]

    def plot(self) -> "Figure":
        """The first output against the second, with a third as colour."""
        from relufit.experiments.plots import plot_front

        return plot_front(self.frame, self.goals)

    def __repr__(self) -> str:
        return repr(self.frame)


def pareto(
    model: Any,
    goals: Mapping[Any, str],
    box: Any = None,
    count: int = 50,
    *,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    limits: Mapping[Key, tuple[float | None, float | None]] | None = None,
    margin: float | None = None,
) -> Front:
    """Up to `count` designs, spread over the trade-off between two or three outputs.

    `goals` is {output: "min" or "max"}. The other arguments are as for `optimize`.

    >>> line = [([[1.0, 2.0]], [0.0, 0.0])]  # y0 = x and y1 = 2 x
    >>> pareto(line, {"y0": "min", "y1": "max"}, (0, 1), count=3).frame.y1.round(1).tolist()
    [0.0, 1.0, 2.0]
    """
    network = import_network(model)
    names = network.output_labels
    if not isinstance(goals, Mapping) or not all(sense in SIGNS for sense in goals.values()):
        raise ValueError(f"The goals are a dict of 'min' or 'max' by output; got {goals!r}.")
    senses = {position(key, names): sense for key, sense in goals.items()}
    if len(senses) not in (2, 3):
        raise ValueError(f"A trade-off is between two or three outputs; got {len(senses)}.")
    check_count(count, MAX_COUNT)
    region = read_region(network.columns, names, box, fixed, integer, constraints, limits)
    check_margin(region, margin)
    mix = np.eye(len(names))[:, list(senses)] * [SIGNS[sense] for sense in senses.values()]
    problem = Problem(network, region, mix[:, 0], margin=margin)
    walkers = _walk(problem, mix, max(count, LEAST_WALKERS))
    outputs, breaches = problem.judge(walkers)
    if breaches.min() > 0:
        raise ValueError(no_point(margin, proved=False))
    kept = _spread(outputs @ mix, breaches, count)[0]
    kept = kept[np.argsort(outputs[kept] @ mix[:, 0])]
    parts = [as_frame(region.domain, walkers[kept]), pd.DataFrame(outputs[kept], columns=names)]
    return Front(pd.concat(parts, axis=1), {names[k]: sense[:3] for k, sense in senses.items()})


def _walk(problem: Problem, mix: np.ndarray, count: int) -> np.ndarray:
    """(count, columns) points that minimise outputs @ mix, one sum against another."""
    problem.batch, ends = count * TRIES, mix.shape[1]
    pool = problem.repair(problem.domain.sample(2 * problem.batch, problem.rng))
    outputs, breaches = problem.judge(pool)
    for generation in range(GENERATIONS):
        if generation % SPREAD_EVERY == 0 and generation < GENERATIONS - SPREAD_EVERY:
            kept, spans = _spread(outputs @ mix, breaches, count)
            if len(kept) < count:  # walkers from elsewhere may yet find another part of the front
                kept = np.r_[kept, problem.rng.integers(len(pool), size=count - len(kept))]
            walkers = pool[kept]
            leading = (outputs[kept] @ mix + 1e300 * (breaches[kept, None] > 0)).argmin(axis=0)
        heading = problem.rng.permutation(walkers) - walkers
        tries = random_steps(problem, walkers, heading / 4, generation / GENERATIONS / 2)
        outputs, breaches = problem.judge(pool := tries.reshape(-1, tries.shape[2]))
        costs = (outputs @ mix / spans).reshape(count, TRIES, ends)
        changes = costs - costs[:, :1]
        worst = changes.max(axis=2)
        worst[leading] = changes[leading, :, np.arange(ends)]
        order = np.lexsort((worst + OTHERS * changes.sum(axis=2), breaches.reshape(count, TRIES)))
        walkers = tries[np.arange(count), order[:, 0]]
    return walkers


def _spread(costs: np.ndarray, breaches: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` undominated rows, each the furthest from those before it; and their spans."""
    rows = np.flatnonzero(breaches == breaches.min())
    rows, front = rows[np.lexsort(costs[rows].T)], []
    while len(rows):  # in this order, nothing dominates the first of those that are left
        front.append(rows[0])
        rows = rows[(costs[rows] < costs[rows[0]]).any(axis=1)]
    spans = np.maximum(np.ptp(costs[front], axis=0), 1e-3 * costs.std(axis=0) + 1e-100)
    places = costs[front] / spans
    ends = list(dict.fromkeys((places + OTHERS * places.sum(axis=1)[:, None]).argmin(axis=0)))
    chosen: list[Any] = []
    apart = np.full(len(front), np.inf)
    while len(chosen) < count and apart.max() > 1e-8:
        chosen.append(ends.pop() if ends else apart.argmax())
        apart = np.minimum(apart, np.sum((places - places[chosen[-1]]) ** 2, axis=1))
    return np.array(front)[chosen], spans
