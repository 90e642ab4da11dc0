"""Sizing a spline network and bounding its error, before any neuron is made.

bound = the spline's own error + rounding its coefficients to `bits` + the products' `folds`
        + float64 rounding in the samples and in the forward pass.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from relufit.construction.circuits import gadgets
from relufit.construction.circuits.signals import ROUNDOFF
from relufit.construction.size_limits import Size, out_of_reach
from relufit.construction.splines.quasi_interpolation import (
    basis_terms,
    coefficients,
    error_constants,
    order_for,
)
from relufit.construction.splines.wiring import most_exact_bits

# Of an allowance; the rest is for bits, folds and rounding, which near its limits needs more.
SPLINE_SHARES = (0.75, 0.3)
_FINEST_SHARE = 2.0**-41  # of the span; rounding hides anything finer


@dataclass(frozen=True)
class Grid:
    """`cells` per axis for splines of `order`, which miss the function by at most `error`."""

    cells: int
    arity: int
    order: int
    error: float

    def size(self, layout: str) -> Size:
        """An estimate, from the sizes of built networks."""
        classes, cells = (self.order + 1) ** self.arity, float(self.cells + self.order)
        entries = math.prod([cells] * self.arity)
        folds = min(self.order * math.log(cells, 4) + 3, 23)
        powers = self.arity * (self.order + 1) * (self.order - 2) * ((self.order + 1) // 2)
        side = math.sqrt(entries / classes)
        depth = math.log2(cells) + folds * (self.arity + math.log2(self.order - 1)) + 9
        neurons = folds * (7 * classes + 4 * powers) + 5 * classes * (math.log2(cells) + side)
        if layout == "wide":
            return Size(depth, neurons, entries + 3 * neurons)
        scan = 3 * side + 0.07 * side * side
        neurons += 12 * classes * scan
        return Size(depth + scan, neurons, 2 * neurons)

    @property
    def products(self) -> float:
        """How many times the error of one product reaches the output, in units of the span."""
        spread = sum(abs(g) for g, _ in basis_terms(self.order))
        return self.arity * (self.order + 1) * (1 + (self.order - 2) * spread)

    @property
    def roundoff(self) -> float:
        """Of the forward pass, in units of the span: in the products, and in the addresses."""
        addresses = 16 * (self.cells + 2 * self.order + 2) * ROUNDOFF
        folding = gadgets.folding_roundoff(gadgets.folds_for(0.0))
        return 2 * self.products * folding + self.arity * (self.order + 1) * addresses

    def fits(self, allowance: float, span: float) -> bool:
        """Whether rounding leaves room in the allowance, with a margin for bits and folds."""
        return self.error + 1.25 * span * (self.roundoff + _FINEST_SHARE) < allowance


@dataclass(frozen=True)
class SplinePlan:
    """The network gives base + span * (the spline with coefficients entries / 2^bits)."""

    coefficients: np.ndarray
    base: float
    span: float
    bits: int
    folds: int
    bound: float

    @property
    def entries(self) -> np.ndarray:
        return np.rint((self.coefficients - self.base) / self.span * 2.0**self.bits).astype(
            np.int64
        )

    def steepest(self, axis: int, cell_lengths: float | np.ndarray) -> float:
        """A Lipschitz constant of the spline along one axis."""
        return float((abs(np.diff(self.coefficients, axis=axis)) / cell_lengths).max())


def even_grid(p: float, C: float, sides: Sequence[float], error: float, M: int | None) -> Grid:
    """M^2 equal cells per axis, or else the fewest that keep a (p, C)-smooth f within `error`."""
    constants, order = error_constants(p), order_for(p)
    longest = max(sides)
    shares = (
        constants.growth**i * (side / longest) ** p for i, side in enumerate(sorted(sides)[::-1])
    )
    factor = constants.kappa * C * sum(shares)
    with np.errstate(all="ignore"):
        needed = longest * np.divide(factor, error) ** (1 / p)
        cells = max(order, math.ceil(min(M * M if M else needed, 1e300)))
        return Grid(cells, len(sides), order, float(factor * np.power(longest / cells, p)))


def plan_spline(
    name: str, grid: Grid, sample: Callable[[], tuple[np.ndarray, float]], allowance: float
) -> SplinePlan:
    """`sample` gives the values on the grid and their error. The allowance may be infinite."""
    samples, sample_error = sample()
    c = coefficients(samples, grid.order)
    base, span = float(c.min()), max(float(np.ptp(c)), 1e-300)
    mixing = (grid.order > 2) * grid.arity * (grid.order + 2) * ROUNDOFF * float(abs(samples).max())
    noise = error_constants(grid.order).noise ** grid.arity * (sample_error + mixing)
    fixed = grid.error + noise + span * grid.roundoff + 4 * ROUNDOFF * (abs(base) + span)
    if not fixed < allowance:
        raise out_of_reach(name, fixed - grid.error, allowance, grid.size("wide"))
    share = (grid.error / 8 if allowance == math.inf else (allowance - fixed) / 2) / span
    share = min(max(share, _FINEST_SHARE), 0.25)
    most_bits = most_exact_bits(grid.cells, grid.order, grid.arity)
    bits = min(math.ceil(math.log2(0.5 / share)), most_bits)
    folds = gadgets.folds_for(share / grid.products)
    bound = fixed + span * (2.0 ** -(bits + 1) + grid.products * gadgets.folding_error(folds))
    return SplinePlan(c, base, span, bits, folds, bound)
