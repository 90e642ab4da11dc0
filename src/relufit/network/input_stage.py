"""What stands between a table's cells and the members' first layers.

`PlainInputs` hands every member the inputs themselves. `PolylineInputs` hands each member its own
*channels*: a few polylines on each column that it reads, all bending at the same knots t. For a
cell x between the knots t[k] and t[k + 1], a channel with the values v is

    v[k] + (v[k + 1] - v[k]) * (x - t[k]) / (t[k + 1] - t[k]),

and outside the knots it holds its last value. expansion.py writes that as a layer of ReLUs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.columns.columns import Column, Columns
from relufit.network.member import Knots, Member

# Hinges far from their kink cancel, and lose slope x range x 1e-16. Past this, ramps are used.
STEEPEST_HINGE = 1e4


@dataclass(frozen=True)
class PlainInputs:
    def width(self, member: Member, columns: Columns) -> int:
        """How many values the member's first layer is given."""
        return int(columns.input_starts[-1])

    def check(self, members: Sequence[Member], columns: Columns) -> None:
        if any(member.lookup.values.size for member in members):
            raise ValueError("Members with input polylines need the knots of those polylines.")

    def values(self, member: Member, columns: Columns, cells: np.ndarray) -> np.ndarray:
        """(rows, width): what the member's first layer is given."""
        return columns.inputs(cells)

    def slopes(self, member: Member, columns: Columns, cells: np.ndarray) -> np.ndarray:
        """(columns, rows, width): how those values change as each column rises."""
        slopes = np.zeros((*cells.shape[::-1], self.width(member, columns)))
        slopes[np.arange(cells.shape[1]), :, columns.input_starts[:-1]] = 1
        return slopes

    def relu_widths(self, members: Sequence[Member], columns: Columns) -> tuple[int, ...]:
        """The hidden layers that this stage takes in the plain network."""
        return ()


@dataclass(frozen=True, eq=False)
class PolylineInputs:
    """The same methods as `PlainInputs`. Each member's `lookup` has its values at these knots."""

    knots: Knots

    def width(self, member: Member, columns: Columns) -> int:
        return len(member.lookup.columns) * member.lookup.values.shape[1]

    def check(self, members: Sequence[Member], columns: Columns) -> None:
        self.knots.check(columns)
        readable = [j for j, at in enumerate(self.knots.each) if len(at)]
        for lookup in (member.lookup for member in members):
            if lookup.values.shape[:-1] != (self.knots.starts[-1],):
                raise ValueError("Every member needs a value at each knot.")
            known = np.isin(lookup.columns, readable).all() and (np.diff(lookup.columns) > 0).all()
            if not (known and np.isfinite(lookup.values).all()):
                raise ValueError("A member's input polylines are not valid.")

    def values(self, member: Member, columns: Columns, cells: np.ndarray) -> np.ndarray:
        return member.lookup(*self.knots.locate(cells))

    def slopes(self, member: Member, columns: Columns, cells: np.ndarray) -> np.ndarray:
        lookup = member.lookup
        slopes = np.zeros((*cells.shape[::-1], len(lookup.columns), lookup.values.shape[1]))
        for place, j in enumerate(lookup.columns):
            at = self.knots.each[j]
            values = lookup.values[self.knots.starts[j] :][: len(at)]
            pieces = np.pad(np.diff(values, axis=0) / np.diff(at)[:, None], ((1, 1), (0, 0)))
            slopes[j, :, place] = pieces[np.searchsorted(at, cells[:, j], side="right")]
        return slopes.reshape(*cells.shape[::-1], -1)

    def relu_widths(self, members: Sequence[Member], columns: Columns) -> tuple[int, ...]:
        ramps = self.needs_ramps(members)
        pairs = zip(columns.each, self.knots.each, strict=True)
        return (sum(sum(input_units(column, len(at), ramps)) for column, at in pairs),) * (
            1 + ramps
        )

    def needs_ramps(self, members: Sequence[Member]) -> bool:
        """Whether some polyline is too steep for its range to be a sum of hinges in float64."""
        steepness = np.zeros(self.knots.starts[-1] - 1)
        for start, at in zip(self.knots.starts, self.knots.each, strict=False):
            if len(at) > 1:
                steepness[start : start + len(at) - 1] = (at[-1] - at[0]) / np.diff(at)
        rises = (abs(np.diff(member.lookup.values, axis=0)).max(axis=1) for member in members)
        return any((rise * steepness > STEEPEST_HINGE).any() for rise in rises)


InputStage = PlainInputs | PolylineInputs
PLAIN_INPUTS = PlainInputs()


def input_units(column: Column, n_knots: int, ramps: bool) -> tuple[int, int]:
    """How many shared ReLUs a column takes: for its polylines, and for its indicators."""
    if n_knots == 0:
        return 0, 0
    if column.kind == "text":
        return 0, column.n_inputs
    return n_knots - ramps, int(column.has_gaps)
