"""A ReLU or a polyline on an interval, as its chord plus or minus an error."""

from dataclasses import dataclass

import numpy as np

from relufit.network.member import Layer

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


def activation_chord(bends: np.ndarray | None, low: np.ndarray, high: np.ndarray) -> Chord:
    if bends is None:
        least, most = np.maximum(low, 0), np.maximum(high, 0)
        slope = most / (most - np.minimum(low, 0) + 1e-300)
        error = slope * (least - low) / 2
        return Chord(slope, error, error, least, most, (error > 0).sum(axis=1))
    unit, at = Layer(None, np.zeros(len(bends)), bends), np.arange(bends.shape[1], dtype=float)
    heights = unit.activate(at[:, None].repeat(len(bends), axis=1))
    ends = unit.activate(np.nan_to_num(low)), unit.activate(np.nan_to_num(high))
    return _chord(at, heights, bends.T != 0, low, high, *ends)


def table_chord(at: np.ndarray, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> Chord:
    places = np.interp([low, high], at, np.arange(len(at)))
    left = places.astype(int)
    right = np.minimum(left + 1, len(at) - 1)
    ends = values[left] + (places - left)[..., None] * (values[right] - values[left])
    return _chord(at, values, np.ones((len(at), 1), bool), low[:, None], high[:, None], *ends)


def _chord(
    at: np.ndarray,
    heights: np.ndarray,
    bent: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    at_low: np.ndarray,
    at_high: np.ndarray,
) -> Chord:
    """For polylines with `heights` (knots, values), on intervals (boxes, values or 1)."""
    slope = (at_high - at_low) / np.where(high > low, high - low, 1)
    near = (at > low.min(initial=np.inf)) & (at < high.max(initial=-np.inf))
    knots, levels = at[near, None, None], heights[near, None]
    inside = (knots > low) & (knots < high) & bent[near, None]
    rises = (levels - at_low) * inside
    off = (rises - slope * (knots - low)) * inside
    below, above = off.min(axis=0, initial=0), off.max(axis=0, initial=0)
    rounding = 8 * EPSILON * (abs(heights).max(axis=0) + abs(slope) * (abs(low) + abs(high)))
    return Chord(
        slope,
        at_low - slope * low + (above + below) / 2,
        (above - below) / 2 + rounding,
        np.minimum(at_low + rises.min(axis=0, initial=0), at_high) - rounding,
        np.maximum(at_low + rises.max(axis=0, initial=0), at_high) + rounding,
        inside.sum(axis=(0, 2)),
    )
