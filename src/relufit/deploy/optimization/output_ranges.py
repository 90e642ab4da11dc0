"""`output_range`: limits that a model's outputs cannot leave over a box."""

import math
from typing import Any

import numpy as np

from relufit.deploy.importing import import_network
from relufit.deploy.optimization.branch_and_bound import Frontier
from relufit.deploy.optimization.problem import Problem
from relufit.deploy.region import Region, read_region
from relufit.network.network import Network

WORK = 2e9  # multiplications to spend on tightening, over all outputs
MAX_BOXES = 2000  # for each end


def output_range(model: Any, box: Any = None) -> tuple[Any, Any]:
    """(low, high) that hold for every point of the box: floats, or arrays for several outputs.

    It takes a fixed, small effort and no solver, so the range may be wider than the true one;
    `optimize` gives the exact ends. `box` is as for `optimize`.

    >>> np.round(output_range([([[2.0], [-3.0]], [2.0])], [(0, 1), (0, 1)]), 3)
    array([-1.,  4.])
    """
    network = import_network(model)
    region = read_region(network.columns, network.output_labels, box)
    each = np.eye(network.n_outputs)
    low, high = (
        np.array([sign * _lower_bound(network, region, sign * output) for output in each])
        for sign in (1, -1)
    )
    return (float(low[0]), float(high[0])) if network.n_outputs == 1 else (low, high)


def _lower_bound(network: Network, region: Region, objective: np.ndarray) -> float:
    frontier = Frontier(Problem(network, region, objective))
    boxes = min(WORK / (2 * network.n_outputs * frontier.enclose.work), MAX_BOXES)
    while frontier.can_split and frontier.visited < boxes:
        frontier.split(math.inf)
    return frontier.bound
