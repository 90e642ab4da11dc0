"""Checking the targets and weights, and scaling the targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Column, column_cells
from relufit.training.data.encoding import quantiles

MAX_OUTPUTS = 1000


def read_targets(y: Any, n_rows: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """(rows, outputs) floats, and the outputs' names if y has them."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    name = getattr(y, "name", None)
    names = frames.frame_names(y) or ([name] if isinstance(name, str) and name else [])
    if not hasattr(y, "columns"):
        y = y if np.ma.isMaskedArray(y) else np.asarray(y)
        if y.ndim not in (1, 2):
            raise ValueError(f"y must have the shape (rows,) or (rows, outputs); got {y.shape}.")
        y = y[:, None] if y.ndim == 1 else y
    raws = frames.raw_columns(y)
    if not 0 < len(raws) <= MAX_OUTPUTS:
        raise ValueError(f"y has {len(raws):,} columns; it needs 1 to {MAX_OUTPUTS:,}.")
    if len(raws[0].values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(raws[0].values)}.")
    labels = names or ["y"] * len(raws)
    try:
        cells = [column_cells(Column(n), r.values) for n, r in zip(labels, raws, strict=True)]
    except ValueError as error:
        raise ValueError(f"The target must be finite numbers. {error}") from None
    targets = np.column_stack(cells)
    if np.isnan(targets).any():
        row, output = np.argwhere(np.isnan(targets))[0]
        raise ValueError(
            f"The target {labels[output]!r} has a gap (NaN) at row index {row}. Drop such rows."
        )
    if abs(targets).max(initial=0) > 1e150:
        raise ValueError(f"The target reaches {abs(targets).max():g}; the limit is 1e150.")
    return targets, tuple(names)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Those too small beside the largest for float32 become 0."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight needs the shape ({n_rows},); got {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("The weights (sample_weight) must be finite and not negative.")
    if not weights.any():
        raise ValueError("The weights (sample_weight) are all zero; at least one must be positive.")
    weights = np.where(weights > 1e-15 * weights.max(), weights, 0)
    return weights if 1 <= weights.max() < 1e12 else weights / weights.max()


@dataclass(frozen=True, eq=False)
class Scaling:
    """Per output. A constant output has a `scale` of 0."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, targets: np.ndarray, weights: np.ndarray) -> "Scaling":
        """By the mean and the standard deviation."""
        low, span = targets.min(axis=0), np.ptp(targets, axis=0)
        unit = (targets - low) / np.where(span > 0, span, 1)  # so that no square overflows
        mean = np.average(unit, axis=0, weights=weights)
        centre = low + span * mean
        scale = span * np.sqrt(np.average((unit - mean) ** 2, axis=0, weights=weights))
        return cls(centre, scale)

    @classmethod
    def robust(cls, targets: np.ndarray, weights: np.ndarray) -> "Scaling":
        """By the median and the deciles, which lie 2.56 standard deviations apart if normal."""
        shares = np.array([0.1, 0.5, 0.9])
        under, centre, over = np.array([quantiles(y, weights, shares) for y in targets.T]).T
        plain = cls.of(targets, weights).scale
        return cls(centre, np.where(over > under, (over - under) / 2.56, plain))

    def restore(self, standardised: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * standardised

    def standardise(self, targets: np.ndarray) -> np.ndarray:
        """Rounded, so that units leave no trace."""
        scaled = (targets - self.centre) / np.where(self.scale > 0, self.scale, 1)
        return (np.rint(scaled.clip(-1e12, 1e12) * 2**22) / 2**22).astype(np.float32)
