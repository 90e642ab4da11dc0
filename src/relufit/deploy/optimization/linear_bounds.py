"""Guaranteed linear lower bounds on sums of a network's outputs, over many boxes at once.

Going forwards, each unit's range is found, and its activation replaced by a line below and a line
above. Going backwards, the sign of a unit's weight in the sum picks the line. Any slope from 0 to
1 lies below a ReLU, so a few steps of ascent tune those. The network is used as stored: a
polyline counts as one function, which is far tighter than the sum of its hinges.

Within a box, t runs from -1 to 1 along each column.
"""

from dataclasses import dataclass

import numpy as np

from relufit.deploy.domain import Domain
from relufit.deploy.optimization.chords import EPSILON, Chord, activation_chord, table_chord
from relufit.deploy.optimization.input_polylines import restrict
from relufit.network.activations import RELU, Matrix
from relufit.network.member import Layer
from relufit.network.network import Network

BATCH_VALUES = 2**17  # in the slopes of one layer, to stay near the cache
STORED_VALUES = 2**23  # in the slopes of all layers
BATCH_WORK = 1e9  # multiplications between two looks at the clock
UNIT_WORK = 200  # what a unit's own steps cost, in multiplications
TRACED_UNITS, TRACED_LAYERS = 4, 4  # so narrow a layer, such as a clip, looks this far back
ASCENT_STEPS = (0.3, 0.2)


@dataclass(frozen=True, eq=False)
class Enclosure:
    """Each sum is at least floors + t . slopes, and at least `least`.

    Slopes are (sums, boxes, columns), the others (sums, boxes). `blame` (boxes, columns) is each
    column's share of the slack, and `kinks` counts the kinks that may lie in each box.
    """

    floors: np.ndarray
    slopes: np.ndarray
    least: np.ndarray
    blame: np.ndarray
    kinks: np.ndarray


@dataclass(frozen=True, eq=False)
class _Band:
    """Values within `error` of centre + t @ slopes, and within [low, high].

    Slopes are (columns, boxes, values), the others (boxes, values).
    """

    centre: np.ndarray
    slopes: np.ndarray
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Relaxed:
    """One hidden layer over a batch of boxes, and the lines now chosen for its units."""

    def __init__(
        self, layer: Layer, chord: Chord, reach: np.ndarray, rounding: np.ndarray, error: np.ndarray
    ) -> None:
        self.error = error  # of the units' inputs, about their affine form
        self.layer, self.chord, self.reach, self.rounding = layer, chord, reach, rounding
        self.tunable = (chord.error > 0) & (layer.activation == RELU)
        self.under = self.slope = self.offset = self.pull = chord.slope

    def pull_back(self, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A bound's weights on this layer's inputs and its constant, from those on its outputs."""
        chord, self.pull = self.chord, pull
        self.slope = chord.slope + (pull > 0) * (self.under - chord.slope)
        self.offset = chord.offset - np.copysign(chord.error, pull)
        inner = pull * self.slope
        constant = np.vecdot(pull, self.offset) - np.vecdot(abs(inner), self.rounding)
        return _times(inner, self.layer.weights.T), constant + inner @ self.layer.bias

    def ascend(self, h: np.ndarray, step: float) -> np.ndarray:
        """Follow the bound's lowest point through the layer, raising the lines under it."""
        z = _times(h, self.layer.weights) + self.layer.bias
        if self.layer.activation == RELU:
            self.under = np.clip(self.under + np.copysign(step * self.tunable, z), 0, 1)
        return self.slope * z + self.offset


@dataclass(frozen=True, eq=False)
class _Pass:
    """One member after the way forwards. `sources` is the column of each channel that it reads."""

    sources: np.ndarray
    channels: _Band
    channel_slopes: np.ndarray
    hidden: list[_Relaxed]
    last: Layer
    rounding: np.ndarray
    outputs: _Band


class Encloser:
    """Bounds outputs @ mix, where mix is (outputs, sums). Blame goes by each sum's `scales`."""

    def __init__(
        self, network: Network, domain: Domain, mix: np.ndarray, scales: np.ndarray
    ) -> None:
        self.mix, self.importance = mix, 1 / scales
        self.tables, members = restrict(network, domain)
        self.sources = np.repeat(range(len(self.tables)), [v.shape[1] for _, v in self.tables])
        self.members = [
            (channels, [(layer, *_sizes(layer.weights)) for layer in layers])
            for channels, layers in members
        ]
        widths = [w for at, layers in members for w in (len(at), *(len(e.bias) for e in layers))]
        rows = len(self.tables) + 2 * len(scales)
        self.work = rows * (network.n_stored_weights + UNIT_WORK * sum(widths))  # for one box
        fits = min(
            BATCH_VALUES / rows / max(widths),
            STORED_VALUES / rows / sum(widths),
            STORED_VALUES / max(values.size + 1 for _, values in self.tables),
            BATCH_WORK / self.work,
        )
        self.batch = max(int(fits), 1)

    def __call__(self, low: np.ndarray, high: np.ndarray, tune: bool = True) -> Enclosure:
        with np.errstate(all="ignore"):  # an overflow ends as a bound of minus infinity
            chords = [table_chord(*t, low[:, j], high[:, j]) for j, t in enumerate(self.tables)]
            front = Chord(
                *map(np.column_stack, zip(*(vars(c).values() for c in chords), strict=True))
            )
            passes = [self._forwards(*member, front, low, high) for member in self.members]
            hidden = [layer for each in passes for layer in each.hidden]
            floors, slopes, blame = self._backwards(passes, bent=front.kinks > 0)
            now = slopes
            for step in ASCENT_STEPS if tune and any(h.tunable.any() for h in hidden) else ():
                _ascend(passes, now, step)
                new_floors, now, _ = self._backwards(passes)
                better = new_floors - abs(now).sum(axis=2) > floors - abs(slopes).sum(axis=2)
                floors = np.where(better, new_floors, floors)
                slopes = np.where(better[..., None], now, slopes)
            lost = ~np.isfinite(floors + slopes.sum(axis=2))
            least = sum(
                each.outputs.low @ self.mix.clip(min=0) + each.outputs.high @ self.mix.clip(max=0)
                for each in passes
            )
        return Enclosure(
            np.where(lost, -np.inf, floors),
            np.where(lost[..., None], 0, slopes),
            np.fmax(least, -np.inf).T,
            np.nan_to_num(blame, posinf=0),
            front.kinks.sum(axis=1) + sum(layer.chord.kinks for layer in hidden),
        )

    def _forwards(
        self,
        channels: np.ndarray,
        layers: list[tuple[Layer, Matrix, np.ndarray]],
        front: Chord,
        low: np.ndarray,
        high: np.ndarray,
    ) -> _Pass:
        sources, slope = self.sources[channels], front.slope[:, channels]
        channel_slopes = slope * (high - low)[:, sources] / 2
        slopes = np.zeros((low.shape[1], *slope.shape))
        slopes[sources, :, np.arange(len(channels))] = channel_slopes.T
        centre = slope * (high + low)[:, sources] / 2 + front.offset[:, channels]
        others = (part[:, channels] for part in (front.error, front.low, front.high))
        first = h = _Band(centre, slopes, *others)
        hidden: list[_Relaxed] = []
        for layer, sizes, terms in layers[:-1]:
            if hidden and len(layer.bias) <= TRACED_UNITS and isinstance(sizes, np.ndarray):
                error = _trace_error(layer, hidden[-TRACED_LAYERS:])
            else:
                error = h.error @ sizes
            z, reach, rounding = _affine(h, error, layer, sizes, terms)
            chord = activation_chord(layer.activation, z.low, z.high)
            hidden.append(_Relaxed(layer, chord, reach, rounding, z.error))
            centre = z.centre * chord.slope + chord.offset
            error = z.error * abs(chord.slope) + chord.error
            h = _Band(centre, z.slopes * chord.slope, error, chord.low, chord.high)
        outputs, _, rounding = _affine(h, h.error @ layers[-1][1], *layers[-1])
        return _Pass(sources, first, channel_slopes, hidden, layers[-1][0], rounding, outputs)

    def _backwards(
        self, passes: list[_Pass], bent: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        """Floors and slopes; blame too, if told which columns' polylines are `bent` in each box."""
        boxes, columns = len(passes[0].rounding), len(self.tables)
        floors = np.zeros((self.mix.shape[1], boxes))
        slopes, blame = np.zeros((*floors.shape, columns)), np.zeros((boxes, columns))
        for each in passes:
            floors += (each.last.bias @ self.mix - each.rounding @ abs(self.mix)).T
            pull = (each.last.weights @ self.mix).T[:, None].repeat(boxes, axis=1)
            for layer in reversed(each.hidden):
                if bent is not None:
                    costs = np.tensordot(self.importance, abs(pull), 1) * layer.chord.error
                    blame += np.vecdot(layer.reach, costs / (layer.reach.sum(axis=0) + 1e-300)).T
                pull, constant = layer.pull_back(pull)
                floors += constant
            by_column = each.sources[:, None] == np.arange(columns)
            costs = abs(pull) * each.channels.error
            floors += np.vecdot(pull, each.channels.centre) - costs.sum(axis=2)
            slopes += _times(pull * each.channel_slopes, by_column)
            if bent is not None:
                blame += np.tensordot(self.importance, costs, 1) @ by_column * bent
        return floors, slopes, blame


def _ascend(passes: list[_Pass], slopes: np.ndarray, step: float) -> None:
    # Not quite the lowest corner: along a nearly level column that would jump from end to end.
    t = np.clip(-slopes / (abs(slopes).mean(axis=2, keepdims=True) + 1e-300), -1, 1)
    for each in passes:
        h = each.channels.centre + t[:, :, each.sources] * each.channel_slopes
        for layer in each.hidden:
            h = layer.ascend(h, step)


def _trace_error(layer: Layer, before: list[_Relaxed]) -> np.ndarray:
    """A layer's error, letting the paths from each earlier unit cancel. It costs far more."""
    pull, total = layer.weights.T[:, None], np.zeros(())
    for earlier in reversed(before):
        total = total + np.vecdot(abs(pull), earlier.chord.error)
        pull = pull * earlier.chord.slope
        if earlier is not before[0]:
            total += np.vecdot(abs(pull), earlier.rounding)
            pull = _times(pull, earlier.layer.weights.T)
    return (total + np.vecdot(abs(pull), before[0].error)).T


def _sizes(weights: Matrix) -> tuple[Matrix, np.ndarray]:
    """The weights' absolute values, and how many terms each unit adds up."""
    return abs(weights), np.ravel((weights != 0).sum(axis=0))


def _times(stack: np.ndarray, matrix: Matrix) -> np.ndarray:
    first, second, third = stack.shape
    return (stack.reshape(first * second, third) @ matrix).reshape(first, second, matrix.shape[1])


def _affine(
    h: _Band, error: np.ndarray, layer: Layer, sizes: Matrix, terms: np.ndarray
) -> tuple[_Band, np.ndarray, np.ndarray]:
    """The band after a layer's affine map, the size of its slopes, and what rounding can add."""
    largest = (np.maximum(-h.low, h.high) + h.error) @ sizes + abs(layer.bias)
    rounding = 2 * (terms + 4) * EPSILON * largest
    centre, slopes = layer.affine(h.centre), _times(h.slopes, layer.weights)
    error, reach = error + rounding, abs(slopes)
    radius = reach.sum(axis=0) + error
    middle, half = layer.affine((h.low + h.high) / 2), (h.high - h.low) / 2 @ sizes + rounding
    low, high = np.fmax(centre - radius, middle - half), np.fmin(centre + radius, middle + half)
    return _Band(centre, slopes, error, low, high), reach, rounding
