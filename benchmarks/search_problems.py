"""Functions with a known minimum, for the benchmarks of `suggest`. Each takes (rows, inputs)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.simulator_functions import branin, hartmann6


@dataclass(frozen=True)
class SearchProblem:
    function: Callable[[np.ndarray], np.ndarray]
    box: list[tuple[float, float]]
    minimum: float

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        """The values at points of the unit cube."""
        low, high = np.transpose(self.box)
        return self.function(low + shares * (high - low))


def six_hump_camel(x):
    a, b = x.T
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def goldstein_price(x):
    a, b = x.T
    first = 19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2
    second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
    return (1 + (a + b + 1) ** 2 * first) * (30 + (2 * a - 3 * b) ** 2 * second)


def rosenbrock(x):
    return np.sum(100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2, axis=1)


def styblinski_tang(x):
    return np.sum(x**4 - 16 * x**2 + 5 * x, axis=1) / 2


def ackley(x):
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2, axis=1)))
    return 20 + np.e - funnel - np.exp(np.mean(np.cos(2 * np.pi * x), axis=1))


def levy(x):
    w = 1 + (x - 1) / 4
    inner = np.sum((w[:, :-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:, :-1] + 1) ** 2), axis=1)
    last = (w[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[:, -1]) ** 2)
    return np.sin(np.pi * w[:, 0]) ** 2 + inner + last


PROBLEMS = {
    "branin": SearchProblem(lambda x: branin(x.T), [(0, 1)] * 2, 0.397887),
    "camel": SearchProblem(six_hump_camel, [(-3, 3), (-2, 2)], -1.031629),
    "goldstein": SearchProblem(goldstein_price, [(-2, 2)] * 2, 3),
    "rosenbrock": SearchProblem(rosenbrock, [(-2, 2)] * 4, 0),
    "styblinski": SearchProblem(styblinski_tang, [(-5, 5)] * 4, -156.66467),
    "ackley": SearchProblem(ackley, [(-5, 10)] * 4, 0),
    "levy": SearchProblem(levy, [(-10, 10)] * 4, 0),
    "hartmann6": SearchProblem(lambda x: hartmann6(x.T), [(0, 1)] * 6, -3.32237),
}
