"""The description of a table's columns that stands in front of a network.

A table becomes *cells*, one float per column: a number as it is, a date as seconds since 1970,
a text level as its index (UNSEEN if it is new), a gap as NaN. Cells become the *inputs* of the
plain network: one per number or date, one indicator per level, one per column that had gaps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.calendar import CYCLES, in_cycle
from relufit.columns.column import UNSEEN as UNSEEN
from relufit.columns.column import Column as Column
from relufit.columns.column import column_cells as column_cells

Key = str | int  # a column or an output, by name or by index


@dataclass(frozen=True)
class Columns:
    """A network's columns in order. When `named`, a frame's columns are found by name."""

    each: tuple[Column, ...]
    named: bool = False

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Columns":
        """The reverse of `dataclasses.asdict`, after a trip through JSON."""
        each = (Column(**c | {"levels": tuple(c["levels"])}) for c in fields["each"])
        return cls(tuple(each), bool(fields["named"]))

    @classmethod
    def bare(cls, count: int, names: Sequence[str] | None = None) -> "Columns":
        """Columns of numbers, for a network that came without its data."""
        spelled = [f"x{j}" for j in range(count)] if names is None else map(str, names)
        return cls(tuple(map(Column, spelled)), named=names is not None)

    @cached_property
    def are_bare(self) -> bool:
        """Whether nothing but their names is known: no range, and nothing to put in a gap."""
        return all(column == Column(column.name) for column in self.each)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.each]

    @property
    def input_names(self) -> list[str]:
        """What each input of the plain network means, in order."""
        return [name for column in self.each for name in column.input_names]

    @cached_property
    def input_starts(self) -> np.ndarray:
        """Column j gives the inputs from input_starts[j] up to input_starts[j + 1]."""
        return np.cumsum([0, *(column.n_inputs for column in self.each)])

    @cached_property
    def given(self) -> "Columns":
        """The table's own columns. Calendar inputs follow them, and are worked out from them."""
        own = tuple(column for column in self.each if column.cycle not in CYCLES)
        return self if len(own) == len(self.each) else Columns(own, self.named)

    @property
    def untied(self) -> "Columns":
        """With calendar inputs as columns like any other, which no date decides."""
        return replace(self, each=tuple(replace(c, date=None, cycle=None) for c in self.each))

    def per_given(self, values: np.ndarray) -> np.ndarray:
        """From (columns, ...) to (given columns, ...): calendar inputs are added to their dates."""
        sums = values[: len(self.given.each)].copy()
        for column, own in zip(self.each[len(sums) :], values[len(sums) :], strict=True):
            sums[self.names.index(str(column.date))] += own
        return sums

    @cached_property
    def are_inputs(self) -> bool:
        """Whether cells and inputs are the same thing: no text, and no gaps in training."""
        return not any(column.kind == "text" or column.has_gaps for column in self.each)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.each)

    @cached_property
    def _gap_cells(self) -> np.ndarray:
        fills = [UNSEEN if c.kind == "text" else c.fill for c in self.each]
        return np.where([c.has_gaps for c in self.each], np.nan, fills)

    def cells(self, X: Any, first_row: int = 0) -> np.ndarray:
        """(rows, columns) floats. NaN is left only in columns that had gaps in training.

        Messages count the rows from `first_row`. Calendar inputs are worked out, unless X has them.
        """
        if self.given is not self and not self._has_all(X):
            own = self.given.cells(X, first_row)
            dates = dict(zip(self.given.names, own.T, strict=True))
            more = (in_cycle(str(c.cycle), dates[str(c.date)]) for c in self.each[len(dates) :])
            return np.column_stack([own, *more])
        if self._all_numbers and (type(X) is np.ndarray or (self.are_bare and not self.named)):
            matrix = frames.as_matrix(X)
            self._check_count(matrix.shape[1])
            if matrix.dtype.kind in "fiub" and np.count_nonzero(np.isfinite(matrix)) == matrix.size:
                return matrix.astype(float, copy=False)
        raw = self._in_order(X)
        cells = np.empty((len(raw[0].values), len(raw)), order="F")
        for j, column in enumerate(self.each):
            cells[:, j] = column_cells(column, raw[j].values, first_row, raw[j].unit)
        if (gaps := np.isnan(cells)).any():
            if self.are_bare:
                raise ValueError("X holds NaN or a gap; this network takes only finite numbers.")
            np.copyto(cells, self._gap_cells, where=gaps)
        return cells

    def inputs(self, cells: np.ndarray) -> np.ndarray:
        """(rows, inputs): what the first matrix of the plain network multiplies."""
        if self.are_inputs:
            return cells
        inputs = np.zeros((len(cells), self.input_starts[-1]))
        for column, values, start in zip(self.each, cells.T, self.input_starts, strict=False):
            gaps = np.isnan(values)
            if column.kind == "text":
                known = np.flatnonzero(values >= 0)
                inputs[known, start + values[known].astype(int)] = 1
            else:
                inputs[:, start] = np.where(gaps, column.fill, values)
            if column.has_gaps:
                inputs[:, start + column.n_inputs - 1] = gaps
        return inputs

    def outside(self, cells: np.ndarray) -> np.ndarray:
        """Per row, whether some cell lies beyond its column's range or is an unseen level."""
        if self.are_bare:
            return np.zeros(len(cells), bool)
        ranges = [(0, np.inf) if c.kind == "text" else (c.low, c.high) for c in self.each]
        low, high = np.array(ranges).T
        return ((cells < low) | (cells > high)).any(axis=1)

    def _has_all(self, X: Any) -> bool:
        if self.named and (names := frames.frame_names(X)):
            return set(self.names) <= set(names)
        return len(frames.raw_columns(X)) == len(self.each)

    def _in_order(self, X: Any) -> list[frames.RawColumn]:
        raw, names = frames.raw_columns(X), frames.frame_names(X)
        if not self.named or names is None:
            self._check_count(len(raw))
            return raw
        by_name = dict(zip(names, raw, strict=True))
        for name in self.names:
            if name not in by_name:
                raise ValueError(no_such_column(name, names))
            if len(by_name) < len(names) and names.count(name) > 1:
                raise ValueError(f"X has two columns named {name!r}. Rename or drop one.")
        return [by_name[name] for name in self.names]

    def _check_count(self, count: int) -> None:
        if count != len(self.each):
            raise ValueError(f"X has {count} columns, but the model takes {len(self.each)}.")


def knows_ranges(columns: Columns) -> bool:
    """False for a network that came without its data: its ranges are all left at zero."""
    numbers = [column for column in columns.each if column.kind != "text"]
    return not numbers or any(column.low or column.high for column in numbers)


def position(key: Key, names: Sequence[str]) -> int:
    """Where a column or an output is, given its name or its index."""
    if isinstance(key, str):
        if key not in names:
            raise ValueError(no_such_column(key, names))
        return names.index(key)
    if not isinstance(key, int | np.integer) or not -len(names) <= key < len(names):
        raise ValueError(f"Expected a name, or an index below {len(names)}; got {key!r}.")
    return int(key) % len(names)


def no_such_column(name: str, names: Sequence[str]) -> str:
    """The message for an unknown column, with the nearest name or else the first few."""
    folded = {other.casefold(): other for other in names}
    if near := get_close_matches(name.casefold(), folded, n=1):
        return f"There is no column {name!r}. Did you mean {folded[near[0]]!r}?"
    listed = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    return f"There is no column {name!r}. The columns are {listed}."
