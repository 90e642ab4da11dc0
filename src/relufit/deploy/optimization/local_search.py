"""Local search: a few walkers, each moving to the best of its random steps. It proves nothing."""

import time

import numpy as np

from relufit.deploy.optimization.problem import Problem

WALKERS = 16
GENERATIONS = 30


def search(problem: Problem, deadline: float) -> None:
    """One round from the best point so far and fresh starts; finds go to `problem`."""
    starts = problem.repair(problem.domain.sample(2 * problem.batch, problem.rng))
    if problem.point is not None:
        starts[0] = problem.point
    walkers = starts[np.lexsort(problem.offer(starts))[:WALKERS]]
    trail = walkers.copy()
    for generation in range(GENERATIONS):
        if time.monotonic() > deadline:
            return
        tries = random_steps(problem, walkers, walkers - trail, generation / GENERATIONS)
        values, breaches = problem.offer(tries.reshape(-1, tries.shape[2]))
        order = np.lexsort((values.reshape(len(tries), -1), breaches.reshape(len(tries), -1)))
        trail += (walkers - trail) / 4
        walkers = tries[np.arange(len(tries)), order[:, 0]]
        if generation in (GENERATIONS // 3, 2 * GENERATIONS // 3):  # spend the rest on the leaders
            leaders = np.lexsort(problem.offer(walkers))[: len(walkers) // 2]
            walkers, trail = walkers[leaders], trail[leaders]


def random_steps(
    problem: Problem, walkers: np.ndarray, heading: np.ndarray, age: float
) -> np.ndarray:
    """(walkers, tries, columns). Going on along `heading` follows the creases of a network."""
    domain, rng = problem.domain, problem.rng
    shape = (len(walkers), max(problem.batch // len(walkers), 4), walkers.shape[1])
    each = (*shape[:2], 1)
    sizes = (domain.high - domain.low) * 10 ** rng.uniform(-1.5 - 3 * age, 0, each)
    moving = rng.random(shape) < shape[2] ** rng.uniform(-1, 0, each)
    steps = (
        moving * np.maximum(sizes, domain.spacing * rng.random(each)) * rng.standard_normal(shape)
    )
    steps += heading[:, None] * np.maximum(rng.uniform(-1, 1, each), 0)
    steps[:, 0] = 0
    return problem.repair((walkers[:, None] + steps).reshape(-1, shape[2])).reshape(shape)
