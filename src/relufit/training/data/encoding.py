"""A table as the solvers see it: one float32 position per cell, and standardised targets.

Positions count quantile knots, so they are free of units. Rows are merged and put in an order
that depends on their content alone: a weight of two then equals a repeated row, in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit._util.hashing import row_keys
from relufit.columns.columns import UNSEEN, Column, Columns
from relufit.network.member import Knots

PIECES = 96
_TAILS = np.array([1 / 8, 1 / 4, 1 / 2]) / PIECES
QUANTILES = np.sort(np.concatenate([np.linspace(0, 1, PIECES + 1), _TAILS, 1 - _TAILS]))
COPIED_ROWS = 2**14
# Knots beyond each end of the data, in widths of its range: the first is the latest that an end
# piece stops, the second where a network's trend stops, and the third where a linear fit does.
MARGINS = np.array([0.05, 0.15, 1.0])
OUTER = len(MARGINS)


@dataclass(frozen=True, eq=False)
class Rows:
    """`inputs` (n, columns), `targets` (n, outputs) and `weights` (n,), all float32."""

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.inputs[rows], self.targets[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Axis:
    """One column's slots: its knots, then the gap. `masses` is the share of the rows at each.

    `places` are a number's knots, scaled to the data's range and rounded so that units leave no
    trace in them. Text has none. A `straight` column gets a trend but no bends: it is the time,
    and a bend cannot be learned for times that are yet to come.
    """

    masses: np.ndarray
    places: np.ndarray | None
    straight: bool = False


@dataclass(frozen=True, eq=False)
class Encoding:
    columns: Columns
    knots: Knots
    axes: tuple[Axis, ...]

    @property
    def useful(self) -> tuple[int, ...]:
        """The columns that are not constant."""
        return tuple(j for j, at in enumerate(self.knots.each) if len(at))


def encode_inputs(
    read: Sequence[tuple[Column, np.ndarray]], named: bool, weights: np.ndarray
) -> tuple[Encoding, np.ndarray]:
    """The encoding, and the positions (columns, n)."""
    columns, each = zip(*(_with_knots(*column, weights) for column in read), strict=True)
    knots = Knots(each)
    positions = np.empty((len(read), len(weights)), np.float32)
    axes = []
    for j, (column, cells) in enumerate(read):
        positions[j] = knots.positions(j, cells)
        slots = np.rint(positions[j]).astype(np.intp)
        masses = np.bincount(slots, weights, len(each[j]) + 1) / weights.sum()
        places = None if column.kind == "text" or not len(each[j]) else _places(each[j])
        axes.append(Axis(rounded(masses), places))
    return Encoding(Columns(columns, named), knots, tuple(axes)), positions


def rounded(values: np.ndarray) -> np.ndarray:
    """To 18 significant bits, which drops the rounding that a change of units brings."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.rint(mantissa * 2**18), exponent - 18)


def quantiles(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Weighted quantiles that are values of the data."""
    if weights.min() == weights.max():
        ordered, below = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        ordered, below = values[order], np.cumsum(weights[order])
    picked = np.searchsorted(below, shares * below[-1] * (1 - 1e-12))
    return ordered[np.where(shares < 1, picked, -1)]


def _with_knots(column: Column, cells: np.ndarray, w: np.ndarray) -> tuple[Column, np.ndarray]:
    known = ~np.isnan(cells)
    column = replace(column, has_gaps=not known.all())
    if not known.any():
        return column, np.zeros(0)
    if column.kind == "text":
        varies = len(column.levels) + column.has_gaps > 1
        return column, np.arange(UNSEEN, len(column.levels)) if varies else np.zeros(0)
    if column.has_gaps:
        cells, w = cells[known], w[known]
    at = quantiles(cells, w, QUANTILES)
    low, high = float(at[0]), float(at[-1])
    binary = (low, high) == (0, 1) and bool(np.isin(cells, (0, 1)).all())
    column = replace(column, low=low, high=high, fill=float(at[len(at) // 2]), binary=binary)
    if max(-low, high) > 1e150:
        raise ValueError(f"Column {column.name!r} reaches {max(-low, high):g}; the limit is 1e150.")
    # Values that differ only by rounding, such as 0.1 + 0.2 and 0.3, share a knot.
    at = at[np.diff(at, prepend=-np.inf) > np.maximum(16 * np.spacing(abs(at)), 1e-150)]
    if len(at) == 1:
        return column, at if column.has_gaps else np.zeros(0)
    span = at[-1] - at[0]
    inner = min(max(len(at) // 20, 1), len(at) - 1)
    margins = np.maximum(MARGINS * span, 16 * np.spacing(abs(at).max()) * np.arange(1, OUTER + 1))
    below, above = margins.copy(), margins
    below[0], above[0] = np.minimum([at[inner] - at[0], at[-1] - at[-1 - inner]], margins[0])
    return column, np.concatenate([at[0] - below[::-1], at, at[-1] + above])


def _places(knots: np.ndarray) -> np.ndarray:
    """Summed outward from the middle knot, so that a far outlier blurs no other place."""
    if len(knots) == 1:
        return np.zeros(1)
    steps = rounded(np.diff(knots) / (knots[-1 - OUTER] - knots[OUTER]))
    middle = len(steps) // 2
    return np.concatenate([-np.cumsum(steps[:middle][::-1])[::-1], [0], np.cumsum(steps[middle:])])


def unit_values(axis: Axis, positions: np.ndarray) -> np.ndarray:
    """Cells again, from positions. Numbers are in widths of their range, and a gap is NaN."""
    knots = len(axis.masses) - 1
    if knots == 0:
        return np.zeros(len(positions))
    places = np.arange(knots) + UNSEEN if axis.places is None else axis.places
    return np.where(positions < knots, np.interp(positions, np.arange(knots), places), np.nan)


def merge_rows(
    inputs: Sequence[np.ndarray] | np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
) -> tuple[Rows, np.ndarray]:
    """Distinct rows from `inputs` (columns, n), and where each of the n went.

    They are ordered by their hash, and their weights have a mean of 1.
    """
    labels = [] if groups is None else [groups.astype(np.uint32)]
    keys = row_keys([*inputs, *(targets.T + np.float32(0)), *labels])
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    total = np.bincount(merged, weights)
    total = rounded(total / total.mean()).astype(np.float32)
    ordered = np.empty((len(first), len(inputs)), np.float32)
    for start in range(0, len(first), COPIED_ROWS):  # in blocks, so that no third copy is made
        rows = first[start : start + COPIED_ROWS]
        ordered[start : start + COPIED_ROWS] = np.array([own[rows] for own in inputs]).T
    return Rows(ordered, targets[first], total), merged
