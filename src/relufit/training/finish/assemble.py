"""From bags of trained members to one Network in the user's units.

Each member ends in one polyline unit per output, which keeps it between a floor and a ceiling: far
from the data, as where two correlated inputs part, a close fit can swing wildly. For a member that
learned a logarithm, that polyline follows exp. The network is a weighted mean of its members, so
it keeps to the same limits. Each member gives its rise over the floor, and the last adds the floor.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.network.activations import PolylineUnits
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Layer
from relufit.network.network import Network
from relufit.training.data.bases import without_unread
from relufit.training.data.invented import like_rows
from relufit.training.ensemble.bag import Bag
from relufit.training.ensemble.blend import Blend
from relufit.training.finish.compile import compile_members
from relufit.training.likelihoods.classes import LOG_ODDS
from relufit.training.likelihoods.poisson import LOG
from relufit.training.prepared import Prepared
from relufit.training.recipes.sample import Sample

COMPILE_ROWS, SHIFT_ROWS = 1000, 8000
EXP_STEPS = 0.01, 0.1  # between the kinks of exp; a step h misses by h^2 / 12 of the value at most
LEAST_LOG = -9.0  # of a prediction over the mean target, unless a target is smaller still
MOST_LOG_ODDS = 16.0
_Ending = tuple[np.ndarray, np.ndarray, np.ndarray]  # a unit's gain, offset and bends, per output


@dataclass(frozen=True)
class Assembling:
    """Polyline units may add a share `compile_loss` to the held-out squared error.

    A prediction may go `reach` past the targets' range, in widths of that range. It stops at 0
    (or 1) if no target passes that, and `pressing` targets lie within `near` held-out errors of it.
    """

    compile_loss: float = 0.003
    reach: float = 1.0
    pressing: int = 2
    near: float = 3.0

    def bounds(self, prepared: Prepared, blend: Blend) -> np.ndarray:
        """(2, outputs) in the user's units: 0 or -inf, and 1 or inf."""
        scaling, sample = prepared.scaling, prepared.sample
        errors = prepared.outputs(blend.held) - prepared.targets[sample.judged_rows]
        near = self.near * scaling.scale * np.sqrt(np.mean(errors**2, axis=0))
        targets = scaling.restore(prepared.targets.astype(float))
        rounding = 2**-21 * scaling.scale * np.maximum(abs(prepared.targets), 1)
        low, high = ((gap <= near).sum(axis=0) >= self.pressing for gap in (targets, 1 - targets))
        amounts = (targets >= -rounding).all(axis=0)
        shares = amounts & (targets <= 1 + rounding).all(axis=0)
        if sample.likelihood.link is LOG:
            low, high = np.True_, np.False_
        return np.array([np.where(amounts & low, 0, -np.inf), np.where(shares & high, 1, np.inf)])

    def network(
        self, prepared: Prepared, bags: Sequence[Bag], blend: Blend, trust: np.ndarray
    ) -> Network:
        """With all outputs. The blend's held-out errors set how closely curves are followed.

        They count by the rows' weights in training, `trust`, so that calm rows stay exact.
        """
        sample, scaling, link = prepared.sample, prepared.scaling, prepared.sample.likelihood.link
        if prepared.components is not None and np.isinf(self.bounds(prepared, blend)).all():
            # With no bound to keep, limits on the few outputs will do, and take far fewer units.
            few = replace(
                prepared, targets=sample.rows.targets, scaling=sample.scaling, components=None
            )
            return prepared.with_all_outputs(self.network(few, bags, blend, trust))
        trained = [member for bag in bags for member in bag.members]
        weights = [weight for bag in bags for weight in bag.weights]
        noise = sample.likelihood.errors(blend.held, sample.rows.targets[sample.judged_rows])
        tolerance = (
            self.compile_loss * np.mean(trust[sample.judged_rows, None] * noise**2, axis=0) + 1e-14
        )
        knots, rows = sample.encoding.knots, sample.rows.inputs[:COMPILE_ROWS]
        more = like_rows(sample.encoding, rows, COMPILE_ROWS - len(rows), np.random.default_rng(0))
        members = compile_members(trained, weights, knots, np.vstack([rows, more]), tolerance)

        floor, room = self._limits(prepared, blend, bags)
        shift = blend.shift
        if shift.any() and sample.independent:
            shift = shift + _shift_correction(sample, bags)
        basis = None if prepared.components is None else prepared.components.basis
        for k, (model, weight) in enumerate(zip(trained, weights, strict=True)):
            *hidden, last = members[k].layers
            last = replace(last, bias=last.bias + shift)
            if basis is not None:
                last, weight = Layer(last.weights @ basis, last.bias @ basis), weight[0]
            if link is LOG or model.zero is not None:
                mean = scaling.scale if link is LOG else scaling.centre
                over_mean = scaling.restore(prepared.targets) / np.where(mean > 0, mean, 1)
                gain, offset, bends = _exp(over_mean, tolerance.min(), mean, floor, room)
            else:
                gain, offset, bends = _line(scaling.centre, scaling.scale, floor, room)
            units = Layer(last.weights * gain, last.bias * gain + offset, PolylineUnits(bends))
            level = floor * np.mean(sum(weights)).round(12) * (k == len(trained) - 1)
            members[k] = replace(
                members[k], layers=(*hidden, units, Layer(np.diag(weight * room), level))
            )
        lookups, knots = without_unread([m.lookup for m in members], knots)
        members = [replace(m, lookup=lookup) for m, lookup in zip(members, lookups, strict=True)]
        return Network(tuple(members), sample.encoding.columns, PolylineInputs(knots))

    def _limits(
        self, prepared: Prepared, blend: Blend, bags: Sequence[Bag]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each output's floor, and the room above it."""
        link, scaling = prepared.sample.likelihood.link, prepared.scaling
        if link is LOG_ODDS:
            return -MOST_LOG_ODDS * scaling.scale, 2 * MOST_LOG_ODDS * scaling.scale
        ends = np.array([prepared.targets.min(axis=0), prepared.targets.max(axis=0)], float)
        reach = self.reach * sum(bag.entry.recipe.reach * np.mean(sum(bag.weights)) for bag in bags)
        ends += reach * np.outer([-1, 1], np.ptp(ends, axis=0))
        low, high = self.bounds(prepared, blend)
        # A count that is predicted to be exactly 0 could never happen.
        floor, ceiling = scaling.restore(ends).clip(
            low + (link is LOG) * 1e-12 * scaling.scale, high
        )
        return floor, (ceiling - floor) * (1 - 1e-13)  # so that rounding cannot pass the ceiling


def _shift_correction(sample: Sample, bags: Sequence[Bag]) -> np.ndarray:
    """The held-out rows are few, so the shift that they call for is noisy. A control variate is the
    shift that those rows call for from members that saw them, beside that of all rows."""
    knots, rows, likelihood = sample.encoding.knots, sample.rows, sample.likelihood

    def delivered(inputs: np.ndarray) -> np.ndarray:
        pairs = (pair for bag in bags for pair in zip(bag.members, bag.weights, strict=True))
        return np.sum([weight * member.predict(knots, inputs) for member, weight in pairs], axis=0)

    def next_fold(fold: int) -> np.ndarray:
        inputs = rows.inputs[sample.held_rows(fold)]
        if sample.folds.raced == 1:
            return delivered(inputs)
        members = ((sum(bag.weights), bag.entry.members[fold - 1].model) for bag in bags)
        return np.sum([share * model.predict(knots, inputs) for share, model in members], axis=0)

    every, held = rows.take(slice(SHIFT_ROWS)), rows.take(sample.judged_rows)
    seen = np.concatenate([next_fold(fold) for fold in sample.raced_folds])
    on_all = likelihood.best_shift(delivered(every.inputs), every.targets, every.weights)
    return on_all - likelihood.best_shift(seen, held.targets, held.weights)


def _line(centre: np.ndarray, scale: np.ndarray, floor: np.ndarray, room: np.ndarray) -> _Ending:
    """Units that rise from 0 to 1 as centre + scale * output goes from floor to floor + room."""
    room = np.where(room > 0, room, np.inf)
    return scale / room, (centre - floor) / room, np.tile([1.0, -1], (len(room), 1))


def _exp(
    over_mean: np.ndarray, tolerance: float, mean: np.ndarray, floor: np.ndarray, room: np.ndarray
) -> _Ending:
    """As `_line`, for mean * exp(output), where the targets are `over_mean` times the mean."""
    step = np.clip((720 * tolerance / np.mean(over_mean**2)) ** 0.25 / 4, *EXP_STEPS)
    least = min(np.log(over_mean[over_mean > 1e-5].min(initial=1)) - 1, LEAST_LOG)
    mean, room = (np.where(room > 0, own, 1.0)[:, None] for own in (mean, room))
    logs = np.arange(least, np.log((floor[:, None] + room) / mean).max() + step, step)
    chords = mean * np.exp(logs) * (1 - step**2 / 12)  # lowered, since chords lie above exp
    values = ((chords - floor[:, None]) / room).clip(0, 1)
    bends = np.diff(np.diff(values, prepend=0, append=values[:, -1:]), prepend=0)
    return np.full(len(floor), 1 / step), np.full(len(floor), 1 - least / step), bends
