"""tabulate: lookup tables with the fewest pieces for a worst error, or the reverse.

The chords of a fine grid stay within a known slack of f. A polyline within e - slack of those
chords is then within e of f, and finding the one with the fewest pieces is a matter of geometry.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from relufit._util.wording import counted, rounded_up
from relufit.curves.has_polyline import HasPolyline
from relufit.curves.lookup.even_tables import even_table, fewest_even
from relufit.curves.lookup.target import Grid, Target, TooRough, jump, point_columns, read_target
from relufit.curves.lookup.tube import fewest_chords, fewest_pieces
from relufit.curves.plots import plot_table
from relufit.curves.problem.constraints import positive_number, whole_number
from relufit.curves.problem.points import blank_polyline
from relufit.network.polyline import Outside, Polyline

MAX_PIECES = 50_000
COARSEST = 0.2  # the share of the error that a grid's slack may take
BALANCE_UP_TO = 300  # pieces; beyond, the spare part of the last one is worth under 1% of the error


@dataclass(frozen=True, eq=False)
class Table(HasPolyline):
    """`error` is the worst error anywhere on the interval, reached at `worst_at`.

    `classical_bound` is h^2 max|f''| / 8 for as many even pieces with values on the curve, and
    `classical_pieces` how many of those it asks for to promise the tolerance, or else `error`.
    Both are infinite where f'' is unbounded. `step` is the spacing of an even table.
    `again` is `tabulate` for the same function and options: give it a tolerance or pieces.
    """

    error: float
    worst_at: float
    classical_bound: float
    classical_pieces: float
    step: float | None
    target: Target
    tolerance: float | None
    again: Callable[..., "Table"]

    @property
    def relative(self) -> bool:
        return self.target.relative

    @property
    def proved(self) -> bool:
        """Whether `error` is certain. Otherwise it is the worst that a search has found."""
        return self.target.is_table or self.target.formula is not None

    def summary(self) -> str:
        kind = "relative error" if self.relative else "error"
        spacing = "" if self.step is None else f" of width {self.step:.10g}"
        first = (
            f"{counted(self.pieces, 'piece')}{spacing}: worst {kind} {rounded_up(self.error)}, "
            f"at x = {self.worst_at:.6g} ({'proved' if self.proved else 'sampled, not proved'})"
        )
        if math.isinf(self.classical_bound):
            return f"{first}\nEven interpolation has no bound h^2 max|f''| / 8: f'' is unbounded."
        return (
            f"{first}\nEven interpolation: h^2 max|f''| / 8 is {self.classical_bound:.4g} for as "
            f"many pieces, and asks for {counted(int(self.classical_pieces), 'piece')}."
        )

    def plot(self, axes: Any = None) -> Any:
        """Draw the table on the function, and its error below. Returns the two axes."""
        return plot_table(axes, self.polyline, self.target, self.error)

    def __repr__(self) -> str:
        return f"Table({counted(self.pieces, 'piece')}, error={rounded_up(self.error)})"


def tabulate(
    function: Any,
    interval: Any = None,
    tolerance: float | None = None,
    pieces: int | None = None,
    *,
    relative: bool = False,
    even: bool = False,
    on_curve: bool = False,
    outside: Outside = "extend",
) -> Table:
    """The fewest pieces within `tolerance`, or the least worst error with this many `pieces`.

    function  a callable, a formula such as "exp(-x^2)", or points (x, y) joined by straight lines
    interval  (low, high); for points, by default their own range
    relative  measure the error as a share of the function's value
    even      space the knots evenly, so that a lookup needs no search
    on_curve  keep the values on the function; this takes about 1.4 times the pieces
    outside   "extend" the end pieces beyond the interval, or "hold" the end values

    A formula's error is proved by interval arithmetic. A callable's is measured, on a million
    samples and a grid that follows the function, so a feature between all of those goes unseen.

    >>> table = tabulate("x^2", (0, 1), tolerance=1e-3)
    >>> table.pieces, table.proved, table.polyline.x.shape
    (12, True, (13,))
    """
    if (tolerance is None) == (pieces is None):
        raise ValueError("Give either a tolerance (the worst error allowed) or a number of pieces.")
    x, y = point_columns(function) or ((), ())
    blank = blank_polyline(x, y, outside)
    if tolerance is not None:
        tolerance = positive_number(tolerance, "tolerance")
        target = read_target(function, interval, relative)
        line, grid = _within(target, tolerance, even, on_curve)
    else:
        pieces = whole_number(pieces, "pieces", MAX_PIECES)
        target = read_target(function, interval, relative)
        line, grid = _with_pieces(target, pieces, even, on_curve)
    error, worst_at = target.worst_error(line, grid)

    span = float(line.x[-1] - line.x[0])
    one_piece = span**2 * target.most_curvature() / 8 / float(np.min(target.unit(target.y)))
    needed = math.sqrt(one_piece / (tolerance or error))
    again = partial(tabulate, function, interval, relative=relative, even=even)
    return Table(
        replace(blank, x=line.x, y=line.y),
        error,
        worst_at,
        classical_bound=one_piece / line.pieces**2,
        classical_pieces=max(math.ceil(needed * (1 - 1e-5)), 1)
        if math.isfinite(needed)
        else math.inf,
        step=span / line.pieces if even else None,
        target=target,
        tolerance=tolerance,
        again=partial(again, on_curve=on_curve, outside=outside),
    )


def _within(target: Target, tolerance: float, even: bool, on_curve: bool) -> tuple[Polyline, Grid]:
    too_fine = ValueError(
        f"A tolerance of {tolerance:g} needs over {MAX_PIECES:,} pieces here. Allow a larger "
        "error" + (", or uneven knots." if even else ", or split the interval.")
    )
    if tolerance < 16 * target.rounding:
        raise ValueError(
            f"A tolerance of {tolerance:g} is lost in the rounding of these values. "
            f"Use {rounded_up(16 * target.rounding)} or more."
        )
    expected = target.roughness() / math.sqrt(tolerance)
    if expected > 4 * MAX_PIECES and not target.is_table and _is_smooth(target):
        raise too_fine
    grid = _grid(target, tolerance, min(expected, MAX_PIECES))
    aim = tolerance * (1 - 1e-8) - 2 * target.rounding
    for _ in range(8):
        if even:
            line = fewest_even(target, grid, aim, on_curve, MAX_PIECES)
        else:
            line = _in_tube(target, grid, aim, on_curve, MAX_PIECES)
        if line is None:
            raise too_fine
        tables = [line]
        if even:
            tables.insert(0, even_table(target, grid, line.pieces, on_curve)[0])
        elif line.pieces <= BALANCE_UP_TO:
            tables.insert(0, _least_error(target, grid, line.pieces, aim, on_curve)[0])
        for table in tables:
            error, at = target.worst_error(table, grid)
            if error <= tolerance:
                return table, grid
        aim -= min(2 * (error - tolerance), aim / 2)  # the function strays more than its slack
    raise jump(at)


def _is_smooth(target: Target) -> bool:
    """Corners make a function look rough, yet cost only a piece each."""
    x, y = target.first_grid()
    bends = np.abs(np.diff(np.diff(y) / np.diff(x)))
    return bool(np.mean(bends > 1e-6 * bends.max()) > 0.5)


def _with_pieces(target: Target, pieces: int, even: bool, on_curve: bool) -> tuple[Polyline, Grid]:
    least = 16 * target.rounding
    error = max((target.roughness() / pieces) ** 2, least)
    while True:
        grid, guess = _grid(target, error, pieces), error
        if even:
            line, error = even_table(target, grid, pieces, on_curve)
        else:
            line, error = _least_error(target, grid, pieces, guess, on_curve)
        if error > guess / 4 or guess <= 4 * least:
            break
        error = max(error, least)
    while line.pieces < pieces:  # the function needs no more: halve the longest pieces
        longest = np.argsort(np.diff(line.x))[line.pieces - pieces :]
        knots = np.union1d(line.x, (line.x[longest] + line.x[longest + 1]) / 2)
        line = Polyline(knots, line(knots))
    return line, grid


def _grid(target: Target, error: float, pieces: float) -> Grid:
    """Fine enough that its slack costs under a piece, up to thousands of them."""
    finest = np.clip(3e-6 * pieces, 2e-5, 1e-3) * max(pieces / 1e4, 1) ** 2
    for share in (finest, max(finest, 0.01), COARSEST):
        try:
            grid = target.grid(share * error)
            break
        except TooRough:  # the function's own rounding, say in float32, need not stop us
            if share == COARSEST:
                raise
    if grid.slack.max() > max(error / 4, 2 * target.rounding):
        raise jump(grid.x[grid.slack.argmax()])
    return grid


def _in_tube(
    target: Target, grid: Grid, error: float, on_curve: bool, most: int
) -> Polyline | None:
    # A knot on the curve is put there from the grid's chord, which spends the slack once more.
    reach = (error - grid.slack * (1 + on_curve)) * target.unit(grid.y)
    if reach.min() <= 0:
        return None
    find = fewest_chords if on_curve else fewest_pieces
    path = find(grid.x, grid.y - reach, grid.y + reach, most)
    return path and Polyline(path[0], target(path[0]) if on_curve else path[1])


def _least_error(
    target: Target, grid: Grid, pieces: int, guess: float, on_curve: bool
) -> tuple[Polyline, float]:
    """The narrowest tube that this many pieces get through, by bisection around a guess."""
    precision = min(1e-7 * pieces**2, 0.3 / pieces, 1e-3)
    stride, low, high = 1 + 3 / pieces, target.rounding, guess
    while (best := _in_tube(target, grid, high, on_curve, pieces)) is None:
        low, high, stride = high, high * stride, stride**2
    while high > low * (1 + precision):
        trial = max(high / stride, math.sqrt(low) * math.sqrt(high))
        if line := _in_tube(target, grid, trial, on_curve, pieces):
            best, high, stride = line, trial, min(stride**2, 1e9)
        else:
            low = trial
    return best, high
