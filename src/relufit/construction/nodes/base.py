"""What the nodes of a construction share while they are wired: the circuit and the accounts.

If a node has its own error e, and the slope L_j in an argument that is off by e_j, then it is off
by at most e + sum of L_j e_j. Read backwards, this shares out an *allowance*: a node keeps a part
in proportion to its effort, and hands each argument its part of the rest, divided by L_j.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from relufit.construction.circuits import gadgets
from relufit.construction.circuits.signals import (
    ROUNDOFF,
    Circuit,
    Signal,
    carry_signed,
    combine,
    relu,
)
from relufit.construction.size_limits import Size, check_size
from relufit.formula.intervals import Interval


@dataclass(frozen=True)
class NodeReport:
    """One approximated node. `p`, `C` and `cells` are None for a square or a product.

    `C` is None too on graded cells, where each patch has its own. `bound` is the node's own error.
    """

    text: str
    method: str
    arity: int
    bound: float
    p: float | None = None
    C: float | None = None
    cells: int | None = None


@dataclass
class Assembly:
    """With `M`, every node is sized from it and allowances are infinite."""

    circuit: Circuit
    layout: str
    M: int | None
    size: Size = field(default_factory=Size)
    reports: list[NodeReport] = field(default_factory=list)
    knots: dict[int, list[np.ndarray]] = field(default_factory=dict)  # by input, for measuring

    def reserve(self, name: str, size: Size) -> None:
        self.size = self.size.beside(size)
        check_size(name, self.size)


@dataclass(frozen=True)
class WiredNode:
    """A wired node. `bulk` bounds the sum of |weight * neuron| in its signal.

    `drift` bounds the signal's distance from the true value, before the signal is summed up.
    An `exact` signal is one float64 input, or its absolute value.
    """

    signal: Signal
    drift: float
    bulk: float
    exact: bool = False

    @property
    def reach(self) -> float:
        return self.bulk + abs(self.signal.bias)

    @property
    def rounding(self) -> float:
        terms = len(self.signal.weights)
        return 0.0 if self.exact else ROUNDOFF * ((terms + 2) * self.bulk + 3 * self.reach)

    @property
    def error(self) -> float:
        return self.drift + self.rounding

    def unit(self, over: Interval) -> Signal:
        """Mapped from `over` to [0, 1] and held there, which moves it no further from the truth."""
        if self.exact:
            return (relu(self.signal - over.low) - relu(self.signal - over.high)) * (1 / over.width)
        return gadgets.ramp(self.signal, over.low, over.high)


class Node(ABC):
    """A function of the inputs. `effort` is its claim on a shared allowance; 0 if it is exact."""

    @property
    @abstractmethod
    def effort(self) -> float: ...

    @abstractmethod
    def wire(self, assembly: Assembly, allowance: float) -> WiredNode: ...


def own_share(node: Node, own_effort: float, allowance: float) -> float:
    """What a node may spend itself. A little is kept for the rounding of its arguments."""
    return 0.98 * allowance * own_effort / node.effort


def wire_arguments(
    assembly: Assembly,
    arguments: Sequence[Node],
    slopes: Sequence[float],
    allowance: float,
    spent: float = 0.0,
) -> tuple[list[WiredNode], float]:
    """The arguments, and the error they cause through a node with these Lipschitz constants."""
    left = max(allowance - spent, allowance / 100)
    efforts = [argument.effort for argument in arguments]
    parts = []
    for argument, slope, effort in zip(arguments, slopes, efforts, strict=True):
        share = left * effort / sum(efforts) / max(slope, 1e-300) if effort else 0.0
        parts.append(argument.wire(assembly, math.inf if assembly.M else min(share, 1e300)))
    return parts, sum(slope * part.error for slope, part in zip(slopes, parts, strict=True))


def weighted_sum(
    factors: Sequence[float], parts: Sequence[WiredNode], offset: float, drift: float
) -> WiredNode:
    layer = max(part.signal.layer for part in parts)
    signal = combine(factors, [carry_signed(part.signal, layer) for part in parts], offset)
    return WiredNode(
        signal, drift, sum(abs(f) * p.bulk for f, p in zip(factors, parts, strict=True))
    )
