"""Nodes that are read from a table: a formula in one variable, or a callable in a few.

A spline on cells of length h misses a (p, C)-smooth function by a constant times C h^p. So the
node's share of the error sets its cells, and the spline's steepest slope sets its argument's share.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from relufit.construction.circuits import gadgets
from relufit.construction.circuits.signals import (
    ROUNDOFF,
    Signal,
    accumulate,
    aligned,
    carry_signed,
    combine,
)
from relufit.construction.circuits.table_lookup import ROWS_PER_LAYER
from relufit.construction.nodes.arithmetic import Input
from relufit.construction.nodes.base import (
    Assembly,
    Node,
    NodeReport,
    WiredNode,
    own_share,
    wire_arguments,
)
from relufit.construction.size_limits import check_size
from relufit.construction.splines.error_budget import (
    SPLINE_SHARES,
    Grid,
    SplinePlan,
    even_grid,
    plan_spline,
)
from relufit.construction.splines.graded_cells import Patches, TooSteepError, grade
from relufit.construction.splines.holder_constant import smoothness_constant
from relufit.construction.splines.wiring import wire_spline
from relufit.formula.intervals import Interval
from relufit.formula.taylor import enclose
from relufit.formula.tree import Tree

VARIABLE = "u"
DEFAULT_SMOOTHNESS = 2.0
_HIGHER_ORDERS = (3.0, 4.0, 5.0)
_MANY_CELLS = 1_000  # below this, a higher order never pays for its products


@dataclass(frozen=True)
class _Mesh:
    grid: Grid
    patches: Patches
    p: float
    C: float | None


@dataclass(frozen=True)
class FormulaSpline(Node):
    """`outer`, a tree in VARIABLE with `values`, of an argument that stays `over` an interval."""

    text: str
    outer: Tree
    values: Interval
    argument: Node
    argument_text: str
    over: Interval
    p: float | None

    @cached_property
    def effort(self) -> float:
        return 1 + self.argument.effort

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        share = own_share(self, 1.0, allowance)
        mesh = self._mesh(assembly, share)
        grid, patches = mesh.grid, mesh.patches
        assembly.reserve(self.text, grid.size(assembly.layout))
        knots = patches.knots()
        plan = plan_spline(self.text, grid, partial(self._sample, knots), share)
        graded, bound = len(patches.counts) > 1, plan.bound
        if graded:  # for the rounding of the sum of ramps
            bound += (len(patches.counts) + 8) * ROUNDOFF * plan.steepest(0, 1 / grid.cells)
        slope = plan.steepest(0, patches.cell_lengths if graded else self.over.width / grid.cells)
        [part], drift = wire_arguments(assembly, [self.argument], [slope], allowance, bound)
        if graded:  # the steepest cell may be far shorter than the argument's error
            drift = min(drift, _largest_change(plan.coefficients, patches, part.error))
        point = _warp(part.signal, patches, assembly.layout) if graded else part.unit(self.over)
        _note_knots(assembly, self.argument, knots.low)
        method = "graded spline" if graded else "spline"
        assembly.reports.append(NodeReport(self.text, method, 1, bound, mesh.p, mesh.C, grid.cells))
        return _wire_plan(assembly, [point], grid, plan, bound + drift)

    def _mesh(self, assembly: Assembly, share: float) -> _Mesh:
        """Equal cells for a given p, if the formula is that smooth; else the cheapest mesh."""
        if M := assembly.M:
            p = self.p or DEFAULT_SMOOTHNESS
            return self._even(p, 0.0, M) or self._graded(
                self.values.width * max(M ** (-2 * p), 1e-12)
            )
        for error in (part * share for part in SPLINE_SHARES):
            given = self.p and self._even(self.p, error, None)
            meshes = [given or self._graded(error)]
            if not given and meshes[0].grid.cells > _MANY_CELLS:
                meshes += filter(None, (self._even(p, error, None) for p in _HIGHER_ORDERS))
            meshes.sort(key=lambda mesh: mesh.grid.size(assembly.layout).weights)
            for mesh in meshes:
                if mesh.grid.fits(share, self.values.width):
                    return mesh
        return meshes[0]

    def _even(self, p: float, error: float, M: int | None) -> _Mesh | None:
        C = smoothness_constant(self.outer, VARIABLE, self.over, p)
        if not math.isfinite(C):
            return None
        grid = even_grid(p, C, [self.over.width], error, M)
        return _Mesh(grid, _one_patch(self.over, grid.cells), p, C)

    def _graded(self, error: float) -> _Mesh:
        try:
            patches = grade(self.outer, VARIABLE, self.over, error)
        except TooSteepError as steep:
            raise ValueError(
                f"{self.text} jumps, or is too steep to follow within {error:.2g} in float64, near "
                f"{self.argument_text} = {round(steep.place, 12) + 0:g}. A ReLU network is "
                "continuous: keep the box away from there, or raise the tolerance."
            ) from None
        return _Mesh(Grid(int(patches.counts.sum()), 1, 2, error), patches, 2.0, None)

    def _sample(self, knots: Interval) -> tuple[np.ndarray, float]:
        values = enclose(self.outer, {VARIABLE: knots})
        return values.middle, float(values.width.max()) / 2


@dataclass(frozen=True)
class CallableSpline(Node):
    """A callable on rows of points, which its caller vouches to be (p, C)-smooth on `box`."""

    text: str
    function: Callable[[np.ndarray], np.ndarray]
    arguments: tuple[Node, ...]
    box: tuple[Interval, ...]
    p: float
    C: float

    @cached_property
    def effort(self) -> float:
        return 1 + sum(argument.effort for argument in self.arguments)

    def wire(self, assembly: Assembly, allowance: float) -> WiredNode:
        share = own_share(self, 1.0, allowance)
        grid = self._grid(SPLINE_SHARES[0] * share, assembly.M)
        assembly.reserve(self.text, grid.size(assembly.layout))
        plan = plan_spline(self.text, grid, partial(self._sample, grid.cells), share)
        slopes = [plan.steepest(i, side.width / grid.cells) for i, side in enumerate(self.box)]
        parts, drift = wire_arguments(assembly, self.arguments, slopes, allowance, plan.bound)
        points = [part.unit(side) for part, side in zip(parts, self.box, strict=True)]
        for argument, knots in zip(self.arguments, self._axes(grid.cells), strict=True):
            _note_knots(assembly, argument, knots)
        report = NodeReport(self.text, "spline", grid.arity, plan.bound, self.p, self.C, grid.cells)
        assembly.reports.append(report)
        return _wire_plan(assembly, aligned(*points), grid, plan, plan.bound + drift)

    def values(self) -> Interval:
        """Around all values on the box: a spline stays between its extreme coefficients."""
        grid = self._grid(math.inf, math.ceil(20_000 ** (0.5 / len(self.box))))
        check_size(self.text, grid.size("wide"))
        plan = plan_spline(self.text, grid, partial(self._sample, grid.cells), math.inf)
        return Interval(plan.base - plan.bound, plan.base + plan.span + plan.bound)

    def _grid(self, error: float, M: int | None) -> Grid:
        return even_grid(self.p, self.C, [side.width for side in self.box], error, M)

    def _axes(self, cells: int) -> list[np.ndarray]:
        return [np.linspace(side.low, side.high, cells + 1) for side in self.box]

    def _sample(self, cells: int) -> tuple[np.ndarray, float]:
        """The error allows 32 roundings in the callable, and for the rounding of its arguments."""
        mesh = np.stack(np.meshgrid(*self._axes(cells), indexing="ij", copy=False), axis=-1)
        values = self.function(mesh.reshape(-1, len(self.box))).reshape(mesh.shape[:-1])
        error = 32 * ROUNDOFF * float(abs(values).max())
        for axis, side in enumerate(self.box):
            slip = 4 * ROUNDOFF * side.magnitude
            slope = 2 * float(abs(np.diff(values, axis=axis)).max()) * cells / side.width
            error += self.C * slip**self.p if self.p <= 1 else slope * slip
        return values, error


def _one_patch(over: Interval, cells: int) -> Patches:
    return Patches(np.array([over.low, over.high]), np.array([float(cells)]))


def _largest_change(values: np.ndarray, patches: Patches, step: float) -> float:
    """A bound on how far a polyline moves within `step`, summed over the cells that it can meet."""
    knots, lengths = patches.knots(), patches.cell_lengths
    rises = abs(np.diff(values)) * np.minimum(step, lengths) / lengths
    variation = np.append(0.0, np.cumsum(rises))
    reached = np.searchsorted(knots.low, np.nextafter(knots.high[1:] + step, np.inf))
    changes = variation[np.minimum(reached, len(rises))] - variation[:-1]
    return float(changes.max() + 2 * len(values) * ROUNDOFF * variation[-1])


def _note_knots(assembly: Assembly, argument: Node, knots: np.ndarray) -> None:
    if isinstance(argument, Input):
        assembly.knots.setdefault(argument.index, []).append(knots)


def _warp(t: Signal, patches: Patches, layout: str) -> Signal:
    """The polyline from the patches to [0, 1] that makes all cells equally long."""
    edges, shares = patches.edges.tolist(), (patches.counts / patches.counts.sum()).tolist()
    step = len(shares) if layout == "wide" else ROWS_PER_LAYER
    total = None
    for start in range(0, len(shares), step):
        t = carry_signed(t, t.layer + (start > 0))
        batch = range(start, min(start + step, len(shares)))
        ramps = [gadgets.ramp(t, edges[j], edges[j + 1]) for j in batch]
        total = accumulate(total, combine(shares[start : start + step], ramps))
    assert total is not None
    return gadgets.ramp(total, 0.0, 1.0)


def _wire_plan(
    assembly: Assembly, points: Sequence[Signal], grid: Grid, plan: SplinePlan, drift: float
) -> WiredNode:
    value = wire_spline(points, plan.entries, grid.order, plan.bits, plan.folds, assembly.layout)
    return WiredNode(plan.span * value + plan.base, drift, 2 * plan.span)
