"""The polyline that a network with one input computes, and which of its units do nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.network.polyline import Polyline, traced


@dataclass(frozen=True, eq=False)
class NetworkReading:
    """A network's polyline on an interval, and one mask per hidden layer for each kind of unit.

    A `dead` unit is zero on the whole interval. A `straight` unit is on throughout. Neither adds a
    kink: in the first layer, both have theirs outside the interval.
    """

    polyline: Polyline
    dead: tuple[np.ndarray, ...]
    straight: tuple[np.ndarray, ...]


def read_network(
    model: Any, interval: tuple[Any, Any] | None = None, output: int = 0
) -> NetworkReading:
    """The polyline of one output of `model` on `interval`, by default the model's own range.

    >>> from relufit import Network
    >>> network = Network.from_layers([([[1, 1, 1]], [0, -0.5, -9]), ([[2], [-4], [7]], [0])])
    >>> reading = read_network(network, interval=(0, 1))
    >>> reading.polyline.kinks, reading.dead
    (array([0.5]), (array([False, False,  True]),))
    """
    polyline, trace = traced(model, interval, output)
    return NetworkReading(polyline, trace.dead, trace.straight)
