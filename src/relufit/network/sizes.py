"""The layer widths of the plain network, read off its structure without multiplying it out."""

from collections.abc import Sequence

import numpy as np

from relufit.columns.columns import Column, Columns
from relufit.network.member import Knots, Member

# Hinges far from their kink cancel, and lose slope x range x 1e-16. Past this, ramps are used.
STEEPEST_HINGE = 1e4


def needs_ramps(members: Sequence[Member], knots: Knots) -> bool:
    """Whether some input polyline is too steep for its range to be a sum of hinges in float64."""
    steepness = np.zeros(knots.starts[-1] - 1)
    for start, at in zip(knots.starts, knots.each, strict=False):
        if len(at) > 1:
            steepness[start : start + len(at) - 1] = (at[-1] - at[0]) / np.diff(at)
    lookups = (member.lookup for member in members if member.lookup is not None)
    rises = (abs(np.diff(lookup.values, axis=0)).max(axis=1) for lookup in lookups)
    return any((rise * steepness > STEEPEST_HINGE).any() for rise in rises)


def input_units(column: Column, n_knots: int, ramps: bool) -> tuple[int, int]:
    """How many shared units a column takes: for its polyline, and for its indicators."""
    if n_knots == 0:
        return 0, 0
    if column.kind == "text":
        return 0, column.n_inputs
    return n_knots - ramps, int(column.has_gaps)


def hidden_widths(
    members: Sequence[Member], columns: Columns | None, knots: Knots | None
) -> tuple[int, ...]:
    depth = max(len(member.layers) for member in members) - 1
    widths = np.zeros(depth, int)
    for member in members:
        *hidden, last = member.layers
        own = [len(h.bias) if h.bends is None else int(np.count_nonzero(h.bends)) for h in hidden]
        widths += np.array(own + [2 * len(last.bias)] * (depth - len(own)), int)
    if knots is None or columns is None:
        return tuple(widths.tolist())
    ramps = needs_ramps(members, knots)
    pairs = zip(columns.each, knots.each, strict=True)
    shared = sum(sum(input_units(column, len(at), ramps)) for column, at in pairs)
    return (shared,) * (1 + ramps) + tuple(widths.tolist())
