"""What a user asks of a fit beside a small error: checked, and spelled out for each count."""

import numbers
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.curves.problem.points import Points, read_points
from relufit.network.polyline import as_numbers

SHAPES = ("increasing", "decreasing", "convex", "concave")
MAX_PIECES = 2000


class Contradiction(ValueError):
    """Constraints that no polyline with this many pieces meets."""


@dataclass(frozen=True, eq=False)
class Limits:
    """(low, high) rows for every piece's slope and every kink's position, and a curve's steps."""

    slopes: np.ndarray
    kinks: np.ndarray
    steps: tuple[int, ...] = ()

    @property
    def pieces(self) -> int:
        return len(self.slopes)


@dataclass(frozen=True, eq=False)
class Rules:
    """`slopes` and `kinks` are one (low, high) pair for all, or a row for each.

    `curvature` is 1 for convex, -1 for concave and else 0; `direction` is so for rising or falling.
    """

    through: Points | None
    slopes: np.ndarray
    curvature: int
    flat: tuple[int, ...]
    fixed: np.ndarray
    kinks: np.ndarray
    min_points: int
    direction: int = 0

    @property
    def implied_pieces(self) -> int | None:
        if self.slopes.ndim == 2:
            return len(self.slopes)
        return len(self.kinks) + 1 if self.kinks.ndim == 2 else None

    @property
    def least_pieces(self) -> int:
        return max([len(self.fixed) + 1, *(k + 1 if k >= 0 else -k for k in self.flat)])

    @property
    def bind_slopes(self) -> bool:
        return bool(self.curvature or self.flat or np.isfinite(self.slopes).any())

    @property
    def place_kinks(self) -> bool:
        return bool(self.fixed.size or np.isfinite(self.kinks).any())

    @property
    def any(self) -> bool:
        return bool(self.through or self.bind_slopes or self.place_kinks or self.min_points)

    def limits_at(self, knots: np.ndarray, steps: tuple[int, ...]) -> Limits:
        """With the steps pinned. Bounds on slopes do not hold for them, but a direction does."""
        limits = self.limits(len(knots) - 1 - len(steps))
        slopes, kinks = limits.slopes, limits.kinks
        rises = [0 if self.direction > 0 else -np.inf, 0 if self.direction < 0 else np.inf]
        for step in steps:
            slopes, kinks = np.insert(slopes, step, rises, 0), np.insert(kinks, step - 1, 0, 0)
            kinks[step - 1 : step + 1] = knots[step : step + 2, None]
        return Limits(slopes, kinks, steps)

    def for_any_count(self, most: int) -> Limits:
        """Flat pieces depend on the count, so they are left out."""
        return Limits(np.tile(self.slopes, (most, 1)), np.tile(self.kinks, (most - 1, 1)))

    def limits(self, pieces: int) -> Limits:
        if pieces < self.least_pieces:
            raise Contradiction(
                f"The fixed kinks and flat pieces need {self.least_pieces} pieces or more; "
                f"got {pieces}. Raise pieces."
            )
        for name, rows, count in (("slope", self.slopes, pieces), ("kink", self.kinks, pieces - 1)):
            if rows.ndim == 2 and len(rows) != count:
                raise Contradiction(
                    f"{name}_bounds has {len(rows)} pairs, and {pieces} pieces need {count}. "
                    "Give one pair for each, or a single pair for all."
                )
        slopes = np.array(np.broadcast_to(self.slopes, (pieces, 2)))
        low, high = slopes.T
        flat = list(self.flat)
        low[flat], high[flat] = np.maximum(low[flat], 0), np.minimum(high[flat], 0)
        if self.curvature:  # each slope then also bounds all those after it
            low, high = slopes[:: self.curvature].T
            low[:], high[::-1] = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])
        if (empty := np.flatnonzero(slopes[:, 0] > slopes[:, 1])).size:
            low, high = slopes[empty[0]]
            raise Contradiction(
                f"The shape, slope bounds and flat pieces contradict each other: piece {empty[0]} "
                f"would need a slope of at least {low:g} and at most {high:g}. Drop one of them."
            )
        return Limits(slopes, np.broadcast_to(self.kinks, (pieces - 1, 2)))


def read_rules(
    dates: bool,
    through: Any = None,
    shape: Any = None,
    slope_bounds: Any = None,
    flat: Any = None,
    fixed_kinks: Any = None,
    kink_bounds: Any = None,
    min_points: int | None = None,
) -> Rules:
    shapes = _shapes(shape)
    slopes = _bounds(slope_bounds, "slope_bounds", dates=False)
    if "increasing" in shapes:
        slopes[..., 0] = np.maximum(slopes[..., 0], 0)
    if "decreasing" in shapes:
        slopes[..., 1] = np.minimum(slopes[..., 1], 0)
    flat = tuple(_listed(flat))
    if not all(type(index) is int for index in flat):
        raise ValueError(f"flat lists pieces by index, such as [0] or [-1] (the last); got {flat}.")
    rules = Rules(
        _through(through, dates),
        slopes,
        ("convex" in shapes) - ("concave" in shapes),
        flat,
        positions(() if fixed_kinks is None else fixed_kinks, "fixed_kinks", dates),
        _bounds(kink_bounds, "kink_bounds", dates),
        0 if min_points is None else whole_number(min_points, "min_points"),
        ("increasing" in shapes) - ("decreasing" in shapes),
    )
    return rules


def check_chords(rules: Rules) -> None:
    """Whatever the count of pieces, the chords between the points must obey the rules too."""
    if (through := rules.through) is None:
        return
    chords = np.diff(through.y) / np.diff(through.x)
    slack = 1e-9 * np.abs(chords).max(initial=0)
    low, high = rules.slopes[..., 0].min(), rules.slopes[..., 1].max()
    wrong = (chords < low - slack) | (chords > high + slack)
    wrong[1:] |= rules.curvature * np.diff(chords) < -slack
    if wrong.any():
        k = wrong.argmax()
        raise Contradiction(
            f"The points of `through` contradict the shape or slope bounds: from x = "
            f"{through.x[k]:g} to {through.x[k + 1]:g} they need the slope {chords[k]:g}. "
            "Drop a point or that constraint."
        )


def whole_number(value: Any, name: str, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of 1 or more; got {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} can be at most {most:,}; got {int(value):,}.")
    return int(value)


def positive_number(value: Any, name: str) -> float:
    if not (isinstance(value, numbers.Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive number; got {value!r}.")
    return float(value)


def positions(values: Any, name: str, dates: bool) -> np.ndarray:
    """Distinct places on the x axis, in rising order."""
    at = as_numbers(_unpacked(values), name, dates)
    if at.ndim > 1 or not np.isfinite(at).all():
        raise ValueError(f"{name} must be a list of finite positions on the x axis; got {values}.")
    return np.unique(at)


def _listed(items: Any) -> list[Any]:
    """From nothing, one item or a collection."""
    return [] if items is None else np.ravel(_unpacked(items)).tolist()


def _unpacked(items: Any) -> Any:
    """NumPy takes a set or a zip for one object."""
    return list(items) if isinstance(items, Set | Iterator) else items


def _shapes(shape: Any) -> set[str]:
    shapes = set(_listed(shape))
    if not shapes <= set(SHAPES):
        raise ValueError(f"shape must be one of {SHAPES}, or a pair of them; got {shape!r}.")
    for one, other in (SHAPES[:2], SHAPES[2:]):
        if {one, other} <= shapes:
            raise Contradiction(f"The shapes {one!r} and {other!r} contradict. Keep one of them.")
    return shapes


def _bounds(bounds: Any, name: str, dates: bool) -> np.ndarray:
    open_ends = np.array([-np.inf, np.inf])
    if bounds is None:
        return open_ends
    cells = np.array(bounds, dtype=None if isinstance(bounds, np.ndarray) else object)
    if cells.ndim not in (1, 2) or cells.shape[-1] != 2:
        raise ValueError(
            f"{name} must be (low, high) or a list of such pairs, with None for no bound; "
            f"got {bounds!r}."
        )
    if cells.dtype == object:
        cells[(cells == np.inf) | (cells == -np.inf)] = None
    pairs = as_numbers(cells, name, dates)
    pairs = np.where(np.isnan(pairs), open_ends, pairs)
    if (pairs[..., 0] > pairs[..., 1]).any():
        raise Contradiction(f"{name} has a low bound above its high bound: {bounds}. Swap them.")
    return pairs


def _through(through: Any, dates: bool) -> Points | None:
    through = _unpacked(through)
    if through is None or not (pairs := np.atleast_2d(np.array(through, dtype=object))).size:
        return None
    if pairs.shape[1:] != (2,):
        raise ValueError(f"through must be a list of (x, y) pairs; got {through!r}.")
    x, y = as_numbers(pairs[:, 0], "through", dates), as_numbers(pairs[:, 1], "through")
    if np.isnan([x, y]).any():
        raise ValueError(f"through must hold finite numbers; got {through!r}.")
    points = read_points(x, y)
    new = np.diff(points.x) > 0
    if (clash := np.flatnonzero(~new & (np.diff(points.y) != 0))).size:
        raise Contradiction(f"through gives two values at x = {points.x[clash[0]]:g}. Keep one.")
    return points[np.r_[True, new]]
