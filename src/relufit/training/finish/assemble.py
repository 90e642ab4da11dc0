"""From bags of trained members to one Network in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.network.activations import PolylineUnits
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Layer, Member
from relufit.network.network import Network
from relufit.training.data.bases import without_unread
from relufit.training.data.targets import Scaling
from relufit.training.ensemble.bag import Bag
from relufit.training.finish.compile import compile_members
from relufit.training.recipes.sample import Sample

COMPILE_ROWS = 1000


@dataclass(frozen=True)
class Assembling:
    """Polyline units may add a share `compile_loss` to the held-out squared error.

    A prediction may go `reach` past the targets' range, in widths of that range.
    """

    compile_loss: float = 0.003
    reach: float = 1.0


def assemble(
    sample: Sample,
    bags: Sequence[Bag],
    scaling: Scaling,
    held_errors: np.ndarray,
    shift: np.ndarray,
    rules: Assembling,
) -> Network:
    """`held_errors` (rows, outputs) set how closely the smooth units are followed.

    `shift` is added to every member's standardised outputs.
    """
    trained = [member for bag in bags for member in bag.members]
    weights = [weight for bag in bags for weight in bag.weights]
    knots, reach = sample.encoding.knots, rules.reach
    tolerance = rules.compile_loss * np.mean(held_errors**2, axis=0) + 1e-14
    members = compile_members(trained, weights, knots, sample.rows.inputs[:COMPILE_ROWS], tolerance)
    low, span = sample.rows.targets.min(axis=0).astype(float), np.ptp(sample.rows.targets, axis=0)
    members = [
        _in_raw_units(
            member, shift, low - reach * span, (1 + 2 * reach) * span, weight * scaling.scale
        )
        for member, weight in zip(members, weights, strict=True)
    ]
    # The centre comes last, so that a large offset rounds the sum only once.
    *hidden, last = members[-1].layers
    last = replace(last, bias=last.bias + scaling.centre)
    members[-1] = replace(members[-1], layers=(*hidden, last))
    lookups, knots = without_unread([m.lookup for m in members], knots)
    members = [replace(m, lookup=lookup) for m, lookup in zip(members, lookups, strict=True)]
    return Network(tuple(members), sample.encoding.columns, PolylineInputs(knots))


def _in_raw_units(
    member: Member, shift: np.ndarray, floor: np.ndarray, room: np.ndarray, scale: np.ndarray
) -> Member:
    """Scaled, and held between floor and floor + room by two more units per output.

    Far from the data, as where two correlated inputs part, a close fit can swing wildly.
    """
    *hidden, last = member.layers
    room = np.where(room > 0, room, 1.0).astype(float)
    clip = Layer(
        last.weights / room,
        (last.bias + shift - floor) / room,
        PolylineUnits(np.tile([1.0, -1], (len(room), 1))),
    )
    return replace(member, layers=(*hidden, clip, Layer(np.diag(room * scale), floor * scale)))
