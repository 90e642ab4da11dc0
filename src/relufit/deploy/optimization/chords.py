"""A ReLU or a polyline on an interval, as its chord plus or minus an error."""

from dataclasses import dataclass

import numpy as np

from relufit.network.activations import Activation, Relu

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Chord:
    """On an interval: f(z) is within `error` of slope * z + offset, and within [low, high]."""

    slope: np.ndarray
    offset: np.ndarray
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    kinks: np.ndarray  # per box: how many lie inside


def activation_chord(unit: Activation, low: np.ndarray, high: np.ndarray) -> Chord:
    if isinstance(unit, Relu):
        least, most = np.maximum(low, 0), np.maximum(high, 0)
        slope = most / (most - np.minimum(low, 0) + 1e-300)
        error = slope * (least - low) / 2
        return Chord(slope, error, error, least, most, (error > 0).sum(axis=1))
    bends, at = unit.bends, np.arange(unit.bends.shape[1], dtype=float)
    heights = unit(at[:, None].repeat(len(bends), axis=1))
    at_low, at_high = (unit(np.nan_to_num(end)) for end in (low, high))
    knots = np.where(bends.T != 0, at[:, None], np.inf)
    return _chord(knots[:, None], heights[:, None], low, high, at_low, at_high)


def table_chord(at: np.ndarray, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> Chord:
    """For polylines with `values` (knots, channels) that hold outside, on one interval per box."""
    places = np.interp([low, high], at, np.arange(len(at)))
    left = places.astype(int)
    right = np.minimum(left + 1, len(at) - 1)
    at_low, at_high = values[left] + (places - left)[..., None] * (values[right] - values[left])
    near = left[0] + np.arange((left[1] - left[0]).max() + 1)[:, None]
    knots = np.append(at, np.inf).take(near, mode="clip")[..., None]
    levels = values.take(near, axis=0, mode="clip")
    return _chord(knots, levels, low[:, None], high[:, None], at_low, at_high)


def _chord(
    knots: np.ndarray,
    levels: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    at_low: np.ndarray,
    at_high: np.ndarray,
) -> Chord:
    """A polyline strays furthest at its knots. These broadcast to (knots, boxes, values)."""
    slope = (at_high - at_low) / np.where(high > low, high - low, 1)
    inside = (knots > low) & (knots < high)
    rises = (levels - at_low) * inside
    off = rises - slope * np.where(inside, knots - low, 0)
    below, above = off.min(axis=0, initial=0), off.max(axis=0, initial=0)
    size = abs(at_low) + abs(at_high) + above - below + abs(slope) * (abs(low) + abs(high))
    rounding = 16 * EPSILON * size
    return Chord(
        slope,
        at_low - slope * low + (above + below) / 2,
        (above - below) / 2 + rounding,
        np.minimum(at_low + rises.min(axis=0, initial=0), at_high) - rounding,
        np.maximum(at_low + rises.max(axis=0, initial=0), at_high) + rounding,
        inside.sum(axis=(0, 2)),
    )
