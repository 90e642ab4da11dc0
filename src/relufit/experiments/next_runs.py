"""`suggest`: the runs most worth doing next, chosen one after another by their acquisition.

Expected improvement alone roams, since a process is unsure of every far corner. So every second
run favours a trust region: the cube round the best run that reaches its nearest few neighbours.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from relufit.columns.columns import Key
from relufit.deploy.constraints import read_weights
from relufit.deploy.domain import Domain
from relufit.deploy.region import Region
from relufit.experiments.acquisition import (
    Exploration,
    Improvement,
    Limit,
    believing,
    features,
    fit,
)
from relufit.experiments.boxes import as_frame, rounded
from relufit.experiments.first_runs import check_count, spread_out
from relufit.experiments.history import History, read_history

GOALS = {"min": 1, "max": -1, "explore": 1}
MAX_COUNT = 200
LEAST_RUNS = 3  # finished ones; until then, runs only fill the box
POOL, NEARBY = 800, 400
RADII, LEADERS, TRIES = (0.05, 0.015, 0.004, 0.001), 5, 30
WIDEST_TRUST, TRUST_BONUS = 0.2, np.log(1000)  # a share of each range, and a factor
AS_RECORDED = 1e-2  # by this share a run may break a constraint, as people round what they set
SAME = 1e-4  # of a range: a run this near another in every column repeats it


def suggest(
    X: Any,
    y: Any,
    box: Any = None,
    count: int = 1,
    goal: str = "min",
    *,
    output: Key | Mapping[Key, float] = 0,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
    constraints: Any = (),
    limits: Mapping[Key, tuple[float | None, float | None]] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The next `count` runs, as a frame in X's columns. None repeats a row of X.

    X is (runs, columns), and y (runs,) or (runs, outputs). In y, a gap marks a run that is under
    way, and "failed" or infinity one that failed. Noise is found from the runs.

    goal: "min" or "max" of `output`, or "explore" to make a model of it accurate everywhere.
    The other arguments are as for `optimize`; a column that the box leaves out keeps X's range.

    >>> x = np.linspace(0, 1, 8)
    >>> suggest(pd.DataFrame({"x": x}), (x - 0.37) ** 2, {"x": (0, 1)}).round(1)
         x
    0  0.4
    """
    if goal not in GOALS:
        raise ValueError(f"goal must be 'min', 'max' or 'explore'; got {goal!r}.")
    check_count(count, MAX_COUNT)
    history = read_history(X, y, box, fixed, integer, constraints, limits)
    target = _summed(history, GOALS[goal] * read_weights(output, history.names))
    rng = np.random.default_rng([seed, len(target)])
    known = target[~np.isnan(target)]
    if len(known) < LEAST_RUNS or np.ptp(known) == 0:
        points = spread_out(history.region, history.points, count, rng)
    else:
        points = _choose(history, target, goal, count, rng)
    runs = as_frame(history.region.domain, points)
    return runs.set_axis(list(X.columns), axis=1) if hasattr(X, "columns") else runs


def _summed(history: History, weights: np.ndarray) -> np.ndarray:
    return history.outputs[:, weights != 0] @ weights[weights != 0]


def _limits(history: History, target: np.ndarray) -> list[Limit]:
    """One for each rule on outputs, and one for success if a run has failed."""
    rules, limits = history.region.rules, []
    for k in np.flatnonzero(rules.involve_outputs):
        if np.sum(~np.isnan(values := _summed(history, rules.on_outputs[:, k]))) >= LEAST_RUNS:
            limits.append(Limit(fit(history, values), rules.on_points[:, k], rules.limits[k]))
    if history.failed.any():
        outcomes = np.where(history.failed, 1, 0 * target - 1)
        limits.append(Limit(fit(history, outcomes), np.zeros(len(rules.on_points)), 0))
    return limits


def _choose(
    history: History, target: np.ndarray, goal: str, count: int, rng: np.random.Generator
) -> np.ndarray:
    region, domain, taken = history.region, history.region.domain, history.points
    X, limits = features(history, history.cells), _limits(history, target)
    pool = region.uniform(POOL, rng)

    def seen(points: np.ndarray) -> np.ndarray:
        return features(history, domain.cells(points))

    def chance(X: np.ndarray, points: np.ndarray) -> np.ndarray:
        return sum((limit.score(X, points) for limit in limits), np.zeros(len(X)))

    def score(points: np.ndarray) -> np.ndarray:
        trusted = _apart(domain, points, centre[None])[:, 0] <= reach
        return worth.score(X := seen(points)) + chance(X, points) + TRUST_BONUS * trusted

    worth: Improvement | Exploration
    if goal == "explore":
        worth, pool = Exploration.of(history, target, seen(pool)), pool[: POOL // 2]
    else:
        worth = Improvement.of(history, target)
    inside = (domain.snap(np.nan_to_num(taken)) == taken).all(axis=1)
    inside &= region.allows(taken, AS_RECORDED)
    rivals = inside & ~history.failed & (chance(X, np.nan_to_num(taken)) > np.log(0.5))
    if not limits and not rivals.any():  # as when an input is held at a new value
        worth = worth.counting(seen(pool))
    worth = worth.counting(X[rivals]) if rivals.any() else worth
    unknown, done = X[np.isnan(target)], rivals & ~np.isnan(target)
    centre = taken[done][worth.process.latent(X[done])[0].argmin()] if done.any() else pool[0]
    for _ in range(count):
        if len(unknown):
            worth = replace(worth, process=believing(worth.process, unknown))
            limits = [replace(each, process=believing(each.process, unknown)) for each in limits]
        reach = -1.0
        if goal != "explore" and done.any() and len(taken) % 2 == 0:
            nearest = np.sort(_apart(domain, taken, centre[None])[:, 0])
            reach = min(nearest[: np.sum(domain.high > domain.low) + 2][-1], WIDEST_TRUST)
        point = _maximise(score, region, pool, centre, taken, rng)
        taken, unknown = np.vstack([taken, point]), seen(point)
        if chance(unknown, point)[0] > np.log(0.5):
            worth = worth.counting(unknown)
    return taken[-count:]


def _apart(domain: Domain, points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(points, others): the largest difference in any column, as a share of its range."""
    a, b = (np.nan_to_num(domain.shares(each), nan=-1) for each in (points, others))
    return cdist(a, b, "chebyshev")


def _maximise(
    score: Callable[[np.ndarray], np.ndarray],
    region: Region,
    pool: np.ndarray,
    centre: np.ndarray,
    taken: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(1, columns): the best new point of the pool, and of ever closer samples round its best."""
    domain = region.domain

    def around(points: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
        shares = domain.shares(points)
        sizes = np.maximum(radii, domain.share_spacing * (rng.random(shares.shape) < 0.3))
        return region.repair(domain.from_shares(shares + sizes * rng.normal(size=shares.shape)))

    def leaders(points: np.ndarray) -> np.ndarray:
        points = rounded(region, points[region.allows(points)])
        points = points[_apart(domain, points, taken).min(axis=1) > SAME]
        return points[np.argsort(-score(points))[:LEADERS]] if len(points) else points

    nearby = around(np.tile(centre, (NEARBY, 1)), 10 ** rng.uniform(-3, -0.7, (NEARBY, 1)))
    if not len(best := leaders(np.vstack([pool, nearby]))):
        return spread_out(region, taken, 1, rng)
    for radius in RADII:
        best = leaders(np.vstack([best, around(best.repeat(TRIES, axis=0), radius)]))
    return best[:1]
