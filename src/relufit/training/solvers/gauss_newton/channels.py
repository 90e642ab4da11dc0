"""The Gauss-Newton solver's first stage: each channel is a fixed part plus learned features.

A number has one channel: its trend, plus ramps under a smooth prior. A text column has a few
channels, each a sum of level indicators.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relufit.network.member import Lookup
from relufit.training.data import bases
from relufit.training.data.encoding import Axis, Encoding

SLOPE_CORRELATION = 0.15  # the span of quantiles over which a polyline's slopes are alike
TEXT_CHANNELS = 2


@dataclass(frozen=True, eq=False)
class Channel:
    """Values at the column's slots: `fixed` (slots,) and `features` (slots, count)."""

    column: int
    fixed: np.ndarray
    features: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """Channels on rows: `fixed` (n, channels), `features` (n, count), each feature's `owner`."""

    fixed: np.ndarray
    features: np.ndarray
    owners: np.ndarray


def channels_for(encoding: Encoding, columns: Sequence[int], pieces: int) -> list[Channel]:
    channels = []
    for j in columns:
        axis = encoding.axes[j]
        if axis.places is None:
            channels += _text_channels(j, axis)
        else:
            channels.append(Channel(j, bases.trend(axis), _number_features(axis, pieces)))
    return channels


def _number_features(axis: Axis, pieces: int) -> np.ndarray:
    # Chebyshev spacing puts short pieces at the ends, where functions tend to be steep.
    ramps, ranks = bases.ramps(axis, 0.5 - 0.5 * np.cos(np.linspace(0, np.pi, max(pieces, 1) + 1)))
    features = [3 * bases.gap_indicator(axis)[:, None][:, : int(axis.masses[-1] > 0)]]
    if ramps.shape[1] > 1:
        middles = (ranks[1:] + ranks[:-1]) / 2
        correlation = np.exp(-abs(middles[:, None] - middles) / SLOPE_CORRELATION)
        root = np.linalg.cholesky(correlation + 1e-9 * np.eye(len(middles)))
        features.append(ramps @ root * (3 / len(middles)))
    return np.hstack(features)


def _text_channels(column: int, axis: Axis) -> list[Channel]:
    used = np.flatnonzero(axis.masses)
    indicators = (np.arange(len(axis.masses))[:, None] == used) - axis.masses[used]
    if len(used) == 2:
        return [Channel(column, 2 * indicators[:, 0], indicators[:, :0])]
    return [Channel(column, np.zeros(len(indicators)), 3 * indicators)] * TEXT_CHANNELS


def design_on(channels: Sequence[Channel], positions: np.ndarray) -> Design:
    fixed, features = [], []
    for channel in channels:
        table = np.column_stack([channel.fixed, channel.features]).astype(np.float32)
        values = bases.values_at(table, positions[:, channel.column])
        fixed.append(values[:, 0])
        features.append(values[:, 1:])
    owners = np.repeat(np.arange(len(channels)), [part.shape[1] for part in features])
    return Design(np.column_stack(fixed), np.hstack(features), owners)


def to_lookup(
    encoding: Encoding, channels: Sequence[Channel], coefficients: np.ndarray
) -> tuple[Lookup, np.ndarray]:
    """The learned channels as a Lookup, and where each stands among the Lookup's outputs."""
    ends = np.cumsum([channel.features.shape[1] for channel in channels])
    by_column: dict[int, list[np.ndarray]] = {}
    for channel, own in zip(channels, np.split(coefficients, ends[:-1]), strict=True):
        by_column.setdefault(channel.column, []).append(channel.fixed + channel.features @ own)
    counts = np.array([len(values) for values in by_column.values()])
    parts = {
        j: np.pad(np.column_stack(values), ((0, 0), (0, counts.max() - len(values))))
        for j, values in by_column.items()
    }
    places = np.flatnonzero(np.arange(counts.max()) < counts[:, None])
    return bases.lookup_from(encoding, parts), places
