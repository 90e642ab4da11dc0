"""Wiring a blueprint's nodes to a tolerance, and measuring the network that comes out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from relufit.columns.columns import Column, Columns
from relufit.construction.circuits.signals import Circuit
from relufit.construction.nodes.base import Assembly, Node
from relufit.construction.result import Construction
from relufit.construction.size_limits import Size, out_of_reach
from relufit.formula.intervals import Interval
from relufit.network import facts
from relufit.network.network import Network

LAYOUTS = ("wide", "deep")
_MEASURING_WORK = 5e8  # weights times points


@dataclass(frozen=True)
class Blueprint:
    """`truth` gives intervals around the function's values at rows of points."""

    text: str
    root: Node
    box: Mapping[str, Interval]
    named: bool
    truth: Callable[[np.ndarray], Interval]
    assumption: str = ""


def check_request(tolerance: float | None, M: int | None, layout: str) -> None:
    if layout not in LAYOUTS:
        raise ValueError(f"layout must be 'wide' or 'deep'; got {layout!r}.")
    if (tolerance is None) == (M is None):
        raise ValueError("Give either a tolerance, such as 1e-4, or M.")
    if tolerance is not None and not 1e-150 <= tolerance < math.inf:
        raise ValueError(f"The tolerance must be a finite number from 1e-150 up; got {tolerance}.")
    if M is not None and not (1 <= M <= 1e100 and int(M) == M):
        raise ValueError(f"M must be a whole number from 1 up; got {M}.")


def build(
    blueprint: Blueprint, tolerance: float | None, M: int | None, layout: str
) -> Construction:
    limit = math.inf if tolerance is None else float(tolerance)
    for share in (0.99, 0.25):  # the second try leaves more room for rounding between the nodes
        assembly = Assembly(Circuit(len(blueprint.box)), layout, M and int(M))
        output = blueprint.root.wire(assembly, share * limit)
        if output.error <= limit or output.error > 2 * limit:
            break
    columns = (Column(n, low=s.low, high=s.high, fill=s.middle) for n, s in blueprint.box.items())
    layers = assembly.circuit.chain(output.signal)
    network = Network.from_layers(layers, Columns(tuple(columns), blueprint.named))
    bound = float(output.error)
    if not bound <= limit:
        size = Size(network.depth, sum(network.widths), sum(W.nnz for W, _ in layers))
        raise out_of_reach(blueprint.text, bound, limit, size)
    count = int(np.clip(_MEASURING_WORK / network.n_stored_weights, 100, 2_000))
    X = trial_points(blueprint.box, count, assembly.knots)
    found, truth = network.predict(X), blueprint.truth(X)
    measured = float(np.max(np.maximum(found - truth.high, truth.low - found), initial=0.0))
    if measured > bound and blueprint.assumption:
        raise ValueError(
            f"The network misses by {measured:.3g}, above its bound of {bound:.3g}, so the "
            "function is less smooth or less accurate than stated. Raise C, or lower p."
        )
    built = facts.Construction(blueprint.text, bound, blueprint.assumption)
    network = replace(network, facts=facts.Facts(construction=built))
    return Construction(
        network, bound, measured, len(X), blueprint.assumption, (*assembly.reports,)
    )


def trial_points(
    box: Mapping[str, Interval], count: int, knots: Mapping[int, list[np.ndarray]]
) -> np.ndarray:
    """The corners and the centre, then random points, many of them on faces and cell edges."""
    rng = np.random.default_rng(0)
    shares = rng.random((count, len(box)))
    shares[: count // 4] = np.round(shares[: count // 4] * 4) / 4
    corners = [*product((0.0, 1.0), repeat=len(box))] if len(box) <= 6 else []
    shares = np.vstack([*corners, np.outer([0.0, 1.0, 0.5], np.ones(len(box))), shares])
    low, high = np.array([(side.low, side.high) for side in box.values()]).T
    X = low * (1 - shares) + high * shares
    for j, meshes in knots.items():
        at = np.unique(np.concatenate(meshes))
        places = rng.integers(0, 4 * len(at) - 3, count // 2) / 4
        X[len(X) - len(places) :, j] = np.interp(places, np.arange(len(at)), at)
    return np.clip(X, low, high)
