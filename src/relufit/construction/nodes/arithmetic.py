"""Nodes that need no table: exact piecewise-linear ones, and squares and products.

|a| is relu(a) + relu(-a), and max(a, b) is b + relu(a - b). For a product, a = a0 + A x and
b = b0 + B y with x and y in [0, 1]. Then a b = A B x y + A b0 x + B a0 y + a0 b0, in which only x y
is approximated.
"""

from dataclasses import dataclass
from functools import cached_property

from relufit.construction.circuits import gadgets
from relufit.construction.circuits.signals import (
    ROUNDOFF,
    aligned,
    carry,
    carry_signed,
    combine,
    relu,
    zero_beside,
)
from relufit.construction.nodes.base import (
    Assembly,
    Node,
    NodeReport,
    WiredNode,
    own_share,
    weighted_sum,
    wire_arguments,
)
from relufit.construction.size_limits import Size
from relufit.formula.intervals import Interval

PRODUCT_EFFORT = 0.5  # beside 1 for a spline: a product is four times as accurate for one layer


@dataclass(frozen=True)
class Input(Node):
    index: int
    over: Interval
    effort = 0.0

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        return WiredNode(
            assembly.circuit.inputs[self.index], 0.0, float(self.over.magnitude), exact=True
        )


@dataclass(frozen=True)
class Sum(Node):
    """`slack` is a known distance between this sum and what it stands for."""

    factors: tuple[float, ...]
    terms: tuple[Node, ...]
    offset: float = 0.0
    slack: float = 0.0

    @cached_property
    def effort(self) -> float:
        return sum(term.effort for term in self.terms)

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        if not self.terms:
            return WiredNode(assembly.circuit.constant(self.offset), 0.0, 0.0)
        parts, drift = wire_arguments(assembly, self.terms, [*map(abs, self.factors)], allowance)
        return weighted_sum(self.factors, parts, self.offset, drift + self.slack)


@dataclass(frozen=True)
class Absolute(Node):
    argument: Node

    @cached_property
    def effort(self) -> float:
        return self.argument.effort

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        part = self.argument.wire(assembly, allowance)
        return WiredNode(gadgets.absolute(part.signal), part.error, part.reach, part.exact)


@dataclass(frozen=True)
class Maximum(Node):
    """b + relu(a - b). Its error is the larger of theirs, so each gets the whole allowance."""

    first: Node
    second: Node

    @cached_property
    def effort(self) -> float:
        return max(self.first.effort, self.second.effort)

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        b, a = self.second.wire(assembly, allowance), self.first.wire(assembly, allowance)
        if b.reach > a.reach:  # b counts twice in the rounding
            a, b = b, a
        gap = weighted_sum((1.0, -1.0), (a, b), 0.0, 0.0)
        excess = relu(gap.signal)
        drift = max(a.error, b.error) + gap.rounding + b.rounding
        return WiredNode(excess + carry_signed(b.signal, excess.layer), drift, gap.reach + b.bulk)


@dataclass(frozen=True)
class Product(Node):
    """Of two arguments, or of one with itself. With M, it is as accurate as a spline of order p."""

    text: str
    arguments: tuple[Node, ...]
    ranges: tuple[Interval, ...]
    p: float

    @cached_property
    def effort(self) -> float:
        return PRODUCT_EFFORT + sum(argument.effort for argument in self.arguments)

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        a, b = self.ranges[0], self.ranges[-1]
        is_square, area = len(self.arguments) == 1, a.width * b.width
        share = own_share(self, PRODUCT_EFFORT, allowance) / area
        folds = gadgets.folds_for(assembly.M ** (-2 * self.p) if assembly.M else 0.9 * share)
        assembly.reserve(self.text, Size(folds, 5 * folds, 15 * folds))
        factors = (area, a.width * b.low, b.width * a.low)
        bulk = 3 * area + abs(factors[1]) + abs(factors[2])
        bound = area * (gadgets.folding_error(folds) + gadgets.folding_roundoff(folds))
        bound += 8 * ROUNDOFF * bulk
        slopes = [2 * a.magnitude] if is_square else [b.magnitude, a.magnitude]
        parts, drift = wire_arguments(assembly, self.arguments, slopes, allowance, bound)
        units = aligned(*(part.unit(over) for part, over in zip(parts, self.ranges, strict=True)))
        x, y = units[0], units[-1]
        curved = gadgets.square(x, folds) if is_square else gadgets.product(x, y, folds)
        signals = [
            carry(signal, curved.layer) if abs(factor) > 1e-290 else zero_beside(curved)
            for factor, signal in zip(factors, (curved, x, y), strict=True)
        ]
        method = "square" if is_square else "product"
        assembly.reports.append(NodeReport(self.text, method, len(units), bound))
        return WiredNode(combine(factors, signals, a.low * b.low), bound + drift, bulk)
