"""The shapes that a numeric column's learned polylines are sums of, as values at its slots."""

from collections.abc import Mapping, Sequence

import numpy as np

from relufit.network.member import Knots, Lookup
from relufit.training.data.encoding import OUTER, Axis, Encoding

TREND_LIMIT = 5.0  # standard deviations; beyond it only the ramps tell values apart
WILD = 5.0  # past the central nine tenths of a column's values, in widths of those


def lines(axis: Axis) -> np.ndarray:
    """(slots, 1): the standardised value, and 0 for a gap.

    The wild part of a value is a second feature, so that it cannot flatten the first one's slope.
    """
    assert axis.places is not None
    tame = axis.places.clip(*tame_range(axis))
    parts = [tame, axis.places - tame][: 1 + wild_slots(axis).any()]
    return np.column_stack([np.append(_standardised(axis, own), 0.0) for own in parts])


def trend(axis: Axis) -> np.ndarray:
    """(slots,): as `lines`, but held sooner outside the data, and with outliers drawn in."""
    assert axis.places is not None
    values = axis.places.clip(*tame_range(axis))
    if len(values) > 1:
        values = values.clip(axis.places[1], axis.places[-2])
    # An outlier inflates the spread and flattens all the rest, so clip and measure again.
    for _ in range(2):
        values = _standardised(axis, values).clip(-TREND_LIMIT, TREND_LIMIT)
    return np.append(values - np.average(values, weights=axis.masses[:-1]), 0.0)


def tame_range(axis: Axis) -> tuple[float, float]:
    """The places between which a number is not wild, as -999 is among values from 0 to 10.

    A side without wild values has no limit.
    """
    assert axis.places is not None
    seen = axis.places[OUTER:-OUTER]
    if len(seen) < 8:
        return -np.inf, np.inf
    low, high = seen[[len(seen) // 20 + 1, -2 - len(seen) // 20]]
    tame = seen[abs(seen - seen.clip(low, high)) <= WILD * (high - low)]
    return tame[0] if tame[0] > seen[0] else -np.inf, tame[-1] if tame[-1] < seen[-1] else np.inf


def wild_slots(axis: Axis) -> np.ndarray:
    """(slots,): whether each is wild."""
    if axis.places is None:
        return np.zeros(len(axis.masses), bool)
    return np.append(axis.places != axis.places.clip(*tame_range(axis)), False)


def bins(axis: Axis, positions: np.ndarray, count: int) -> np.ndarray:
    """A whole number per cell: its level, or which of so many equal parts of the rows it is in."""
    slots = np.rint(positions).astype(int)
    if axis.places is None:
        return slots
    parts = (count * (np.cumsum(axis.masses) - axis.masses / 2)).astype(int)
    return np.append(parts[:-1], count + 1)[slots]


def _standardised(axis: Axis, values: np.ndarray) -> np.ndarray:
    centred = values - np.average(values, weights=axis.masses[:-1])
    return centred / (np.sqrt(np.average(centred**2, weights=axis.masses[:-1])) or 1.0)


def ramps(axis: Axis, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(slots, pieces) centred ramps between the knots nearest these quantiles, and those quantiles.

    The two end ramps go on rising for one knot past the data.
    """
    assert axis.places is not None
    if len(axis.places) == 1 or axis.straight:
        return np.zeros((len(axis.masses), 0)), np.zeros(1)
    masses = axis.masses[:-1] / axis.masses[:-1].sum()
    inside = masses[OUTER:-OUTER]
    ranks = np.cumsum(inside) - inside / 2
    chosen = np.arange(len(ranks))
    if len(ranks) > len(shares):
        chosen = np.unique(np.rint(np.interp(shares, ranks, chosen)).astype(int))
    at = axis.places[chosen + OUTER]
    places = np.clip(axis.places, axis.places[OUTER - 1], axis.places[-OUTER])
    rises = (places[:, None] - at[:-1]) / np.maximum(np.diff(at), 1e-300)
    low, high = np.zeros(len(at) - 1), np.ones(len(at) - 1)
    low[0], high[-1] = -2, 3
    rises = np.clip(rises, low, high)
    return np.vstack([rises - masses @ rises, np.zeros(len(at) - 1)]), ranks[chosen]


def gap_indicator(axis: Axis) -> np.ndarray:
    """(slots,): 1 for a gap, centred. All zero for a column without gaps."""
    values = np.full(len(axis.masses), -axis.masses[-1])
    values[-1] += axis.masses[-1] > 0
    return values


def values_at(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A column's table (slots, k) read between its slots."""
    slots = positions.astype(int)
    shares = (positions - np.floor(positions))[:, None]
    return (1 - shares) * table[slots] + shares * table.take(slots + 1, axis=0, mode="clip")


def lookup_from(encoding: Encoding, parts: Mapping[int, np.ndarray]) -> Lookup:
    """From each column's values (slots, channels). An unseen level gets the average level's."""
    starts, channels = encoding.knots.starts, next(iter(parts.values())).shape[1]
    values = np.zeros((starts[-1], channels))
    for j, part in parts.items():
        axis = encoding.axes[j]
        if axis.places is None:
            weights = np.sqrt(axis.masses)  # a new level is more like rare ones than common ones
            part = np.where(weights[:, None] > 0, part, weights @ part / weights.sum())
        values[starts[j] : starts[j + 1]] = part
    return Lookup(np.array(list(parts)), values)


def without_unread(lookups: Sequence[Lookup], knots: Knots) -> tuple[list[Lookup], Knots]:
    """Drop the knots of the columns that no lookup reads."""
    read = np.isin(np.arange(len(knots.each)), np.concatenate([look.columns for look in lookups]))
    slots = np.repeat(read, np.diff(knots.starts))
    slots[knots.starts[1:] - 1] = True
    fewer = Knots(tuple(at if kept else at[:0] for at, kept in zip(knots.each, read, strict=True)))
    return [Lookup(lookup.columns, lookup.values[slots]) for lookup in lookups], fewer
