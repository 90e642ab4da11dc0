"""The box that a model is optimised or measured over, read from what a user writes.

A *point* has one coordinate per column: the number itself, or, for a column with *choices*
(text levels, or a gap), the index of the choice.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Column, Columns, Key, knows_ranges, position
from relufit.network.network import Network


@dataclass(frozen=True, eq=False)
class Domain:
    """`whole` marks coordinates that are whole numbers; `choices` holds cells, by column."""

    columns: Columns
    low: np.ndarray
    high: np.ndarray
    whole: np.ndarray
    choices: Mapping[int, np.ndarray]

    def cells(self, points: np.ndarray) -> np.ndarray:
        cells = points.copy()
        for j, choices in self.choices.items():
            cells[:, j] = choices[points[:, j].astype(int)]
        return cells

    def row(self, point: np.ndarray) -> np.ndarray:
        """A point as a row that `predict` takes: floats, or objects if there is text."""
        cells = self.cells(point[None])[0]
        texts = [j for j, column in enumerate(self.columns.each) if column.kind == "text"]
        row = cells.astype(object) if texts else cells
        for j in texts:
            row[j] = None if np.isnan(cells[j]) else self.columns.each[j].levels[int(cells[j])]
        return row

    def snap(self, points: np.ndarray) -> np.ndarray:
        """The nearest points of the domain."""
        return np.clip(np.where(self.whole, np.rint(points), points), self.low, self.high)

    def around(self, point: np.ndarray, share: float) -> "Domain":
        """The part within this share of each range from a point."""
        reach = share * (self.high - self.low)
        return replace(self, low=self.snap(point - reach), high=self.snap(point + reach))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random points; some coordinates fall on a face, where extremes tend to lie."""
        shares = rng.uniform(-0.1, 1.1, (count, len(self.low)))
        return self.snap(self.low - self.whole / 2 + shares * (self.high - self.low + self.whole))


def read_domain(
    network: Network,
    box: Any = None,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
) -> Domain:
    """Columns that `box` and `fixed` leave out keep their training range, or all their levels."""
    columns = network.columns
    entries = _entries(box, columns.names)
    for key, value in (fixed or {}).items():
        entries[position(key, columns.names)] = math.nan if value is None else value
    whole = np.zeros(len(entries), bool)
    whole[_integer_positions(integer, columns.names)] = True
    ends, choices, known = np.zeros((len(entries), 2)), {}, knows_ranges(columns)
    for j, (column, entry) in enumerate(zip(columns.each, entries, strict=True)):
        if column.kind == "text" or (_is_single(entry) and frames.is_gap(entry)):
            choices[j] = _choices(column, entry)
            ends[j], whole[j] = (0, len(choices[j]) - 1), True
        else:
            whole[j] |= column.binary and entry is None
            ends[j] = _range(column, entry, known, whole[j])
    return Domain(columns, ends[:, 0].copy(), ends[:, 1].copy(), whole, choices)


def _is_single(entry: Any) -> bool:
    return entry is not None and (isinstance(entry, str) or not np.iterable(entry))


def _entries(box: Any, names: list[str]) -> list[Any]:
    if box is None or isinstance(box, Mapping):
        by_position = {position(key, names): entry for key, entry in (box or {}).items()}
        return [by_position.get(j) for j in range(len(names))]
    entries = [box] if _is_single(box) else list(box)
    if len(entries) == 2 and all(map(_is_single, entries)):
        if len(names) == 1:
            return [entries]
        numbers = all(map(frames.is_number, entries))
        if len(names) == 2 and numbers and entries[0] < entries[1]:  # or two fixed values?
            raise ValueError(
                f"The box needs a (low, high) for each of the 2 columns, as in "
                f"[{tuple(entries)}] * 2. To hold both columns, use fixed."
            )
    if len(entries) != len(names):
        raise ValueError(
            f"The box has {len(entries)} entries, but the model has {len(names)} columns. "
            "Give one (low, high) per column, or a dict by name."
        )
    return entries


def _integer_positions(integer: Any, names: list[str]) -> list[int]:
    keys = [integer] if _is_single(integer) else list(integer)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(names):
            raise ValueError(f"integer takes names, indices, or {len(names)} booleans.")
        return np.flatnonzero(keys).tolist()
    return [position(key, names) for key in keys]


def _choices(column: Column, entry: Any) -> np.ndarray:
    if entry is None:
        return np.arange(len(column.levels), dtype=float)
    cells = []
    for value in [entry] if _is_single(entry) else entry:
        if frames.is_gap(value):
            if not column.has_gaps:
                raise ValueError(f"Column {column.name!r} had no gaps in training. Give a value.")
            cells.append(math.nan)
        elif (level := frames.level_text(value)) in column.codes:
            cells.append(column.codes[level])
        else:
            listed = ", ".join(map(repr, column.levels[:8])) + ", ..." * (len(column.levels) > 8)
            raise ValueError(f"Column {column.name!r} has no level {level!r}; it has {listed}.")
    if not cells:
        raise ValueError(f"Column {column.name!r} needs at least one level to choose from.")
    return np.unique(np.array(cells, float))


def _range(column: Column, entry: Any, known: bool, whole: bool) -> tuple[float, float]:
    ends = [entry, entry] if entry is None or _is_single(entry) else list(entry)
    if not known and any(end is None for end in ends):
        raise ValueError(f"This model does not know the range of {column.name!r}. Give one.")
    try:
        low, high = (
            trained if end is None else frames.as_number(end, dates=column.kind == "date")
            for end, trained in zip(ends, (column.low, column.high), strict=True)
        )
    except (ValueError, TypeError):
        raise ValueError(
            f"Column {column.name!r} takes one {column.kind} or a (low, high); got {entry!r}."
        ) from None
    if not (math.isfinite(high - low) and low <= high):
        raise ValueError(
            f"The range of {column.name!r} must be finite, low end first; got {low:g} to {high:g}."
        )
    if whole and math.ceil(low) > high:
        raise ValueError(f"{column.name!r} has no whole number from {low:g} to {high:g}.")
    return (math.ceil(low), math.floor(high)) if whole else (low, high)
