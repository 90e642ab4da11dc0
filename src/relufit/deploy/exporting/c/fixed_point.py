"""How numbers enter and leave integer code: each is round(number * scale).

A scale is a power of two, the largest that fits 16 bits. An input whose range has whole ends, as
ADC counts have, keeps the scale 1. Numbers far from zero for their range travel in 32 bits.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from relufit.columns.columns import no_such_column

COUNTS_FROM = 200  # the least range that is taken for counts; -20 to 85 is more likely degrees
FEWEST_STEPS = 2**12  # across a range, or else its numbers travel in 32 bits
LEVELS = 2**16 - 1  # an output is its `low` plus 0 to LEVELS
INT16, INT32 = 2**15 - 1, 2**31 - 1


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """One scale per input or output, and the integers `low` to `high` that it may take."""

    scales: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def kind(self) -> type:
        """np.int16 or np.int32."""
        return np.int16 if self.low.min() >= -INT16 - 1 and self.high.max() <= INT16 else np.int32

    def integers(self, numbers: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(numbers * self.scales), self.low, self.high).astype(np.int64)

    def along(self, x: ArrayLike) -> np.ndarray:
        """Integers (rows, inputs), clamped and counted from their low ends."""
        if (x := np.asarray(x)).ndim != 2 or x.shape[1] != len(self.low) or (x % 1).any():
            raise ValueError(f"Expected whole numbers, shaped (rows, {len(self.low)}).")
        return np.clip(x, self.low, self.high).astype(np.int64) - self.low


def check_scales(scales: Mapping[str, float], names: Sequence[str]) -> None:
    for name, scale in scales.items():
        if name not in names:
            raise ValueError(no_such_column(name, names))
        if not 0 < scale < math.inf:
            raise ValueError(f"The scale of {name!r} must be positive and finite; got {scale}.")


def for_inputs(
    names: Sequence[str], ends: np.ndarray, whole: np.ndarray, given: Mapping[str, float]
) -> FixedPoint:
    """`ends` is (2, inputs). `whole` marks the inputs that are known to be whole numbers."""
    scales = []
    for name, low, high, is_whole in zip(names, *ends, whole, strict=True):
        counts = low % 1 == high % 1 == 0 and COUNTS_FROM <= high - low <= INT32 >= max(-low, high)
        scales.append(given.get(name) or (1.0 if is_whole or counts else _scale(low, high)))
    low, high = np.rint(ends * scales)
    return _checked(names, scales, low, high, INT32)


def for_outputs(
    names: Sequence[str], ends: np.ndarray, given: Mapping[str, float], step: float
) -> FixedPoint:
    """`ends` is (2, outputs). Each output gets all LEVELS, as evenly round its range as fit.

    If 16 bits give a coarser step than `step`, a finer one is worth 32.
    """
    scales = []
    for name, low, high in zip(names, *ends, strict=True):
        scale = _scale(low, high)
        while scale * step < 1 and 0 < 2 * scale * (high - low) < LEVELS - 2:
            scale *= 2
        scales.append(given.get(name, scale))
    exact = _checked(names, scales, np.floor(ends[0] * scales), np.ceil(ends[1] * scales), LEVELS)
    limits = np.iinfo(exact.kind)
    low = np.clip((exact.low + exact.high - LEVELS + 1) // 2, limits.min, limits.max - LEVELS)
    return FixedPoint(exact.scales, low, low + LEVELS)


def _scale(low: float, high: float) -> float:
    scale = 2.0 ** math.floor(math.log2(INT16 / (max(-low, high) or 1)))
    if 0 < (high - low) * scale < FEWEST_STEPS:
        return 2.0 ** math.floor(math.log2(INT16 / (high - low)))
    return scale


def _checked(
    names: Sequence[str], scales: list[float], low: np.ndarray, high: np.ndarray, most: int
) -> FixedPoint:
    for name, scale, start, end in zip(names, scales, low, high, strict=True):
        if (excess := max(-start / INT32, end / INT32, (end - start) / most)) > 1:
            raise ValueError(
                f"At a scale of {scale:g}, {name!r} runs from {start:.0f} to {end:.0f}, which the "
                f"integers cannot hold. Give it a scale under {scale / excess:.3g}, or subtract "
                "a constant from it."
            )
    return FixedPoint(np.array(scales, float), low.astype(np.int64), high.astype(np.int64))
