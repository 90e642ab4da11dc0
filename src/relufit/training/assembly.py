"""From bags of trained members to one Network in the user's units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from relufit.network.member import Knots, Layer, Lookup, Member
from relufit.network.network import Network
from relufit.training.bagging import Bag
from relufit.training.compiling import compile_members
from relufit.training.targets import Scaling
from relufit.training.trained import Sample

COMPILE_ROWS = 1000
COMPILE_LOSS = 0.003  # the share of the held-out squared error that polyline units may add
REACH = 1.0  # how far past the targets' range a prediction may go, in widths of that range


def assemble(
    sample: Sample, bags: Sequence[Bag], scaling: Scaling, held_errors: np.ndarray
) -> Network:
    """`held_errors` (rows, outputs) set how closely the smooth units are followed."""
    trained = [member for bag in bags for member in bag.members]
    weights = [weight for bag in bags for weight in bag.weights]
    knots = sample.encoding.knots
    squares = sample.loss.reweighting(held_errors) ** 2 * held_errors**2
    tolerance = COMPILE_LOSS * squares.mean(axis=0) + 1e-14
    members = compile_members(trained, weights, knots, sample.rows.inputs[:COMPILE_ROWS], tolerance)
    low, span = sample.rows.targets.min(axis=0).astype(float), np.ptp(sample.rows.targets, axis=0)
    members = [
        _in_raw_units(member, low - REACH * span, (1 + 2 * REACH) * span, weight * scaling.scale)
        for member, weight in zip(members, weights, strict=True)
    ]
    *hidden, last = members[0].layers
    members[0] = replace(
        members[0], layers=(*hidden, replace(last, bias=last.bias + scaling.centre))
    )
    members, knots = _without_unread(members, knots)
    return Network(tuple(members), sample.encoding.columns, knots)


def _in_raw_units(member: Member, floor: np.ndarray, room: np.ndarray, scale: np.ndarray) -> Member:
    """Scaled, and held between floor and floor + room by two more units per output.

    Far from the data, as where two correlated inputs part, a close fit can swing wildly.
    """
    *hidden, last = member.layers
    room = np.where(room > 0, room, 1.0).astype(float)
    clip = Layer(
        last.weights / room, (last.bias - floor) / room, np.tile([1.0, -1], (len(room), 1))
    )
    return replace(member, layers=(*hidden, clip, Layer(np.diag(room * scale), floor * scale)))


def _without_unread(members: Sequence[Member], knots: Knots) -> tuple[list[Member], Knots]:
    """Drop the knots of the columns that no member reads."""
    lookups = [member.lookup for member in members if member.lookup is not None]
    read = np.isin(np.arange(len(knots.each)), np.concatenate([look.columns for look in lookups]))
    slots = np.repeat(read, np.diff(knots.starts))
    slots[knots.starts[1:] - 1] = True
    return [
        replace(member, lookup=Lookup(lookup.columns, lookup.values[slots]))
        for member, lookup in zip(members, lookups, strict=True)
    ], Knots(tuple(at if kept else at[:0] for at, kept in zip(knots.each, read, strict=True)))
