"""One column as a model knows it, and how new values are read to match: kind, levels and unit."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from relufit._util.wording import quoted
from relufit.columns import dates, frames
from relufit.columns.cells import Cells, Habits, level_spelled, levels_by_key
from relufit.columns.choices import TableError
from relufit.columns.numerals import CLOCK_UNITS
from relufit.columns.values import Values, as_dates, as_numbers, as_uniform_numbers, spread_levels

UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    """`low` and `high` span the training values; `fill`, their median, stands in for a gap."""

    name: str
    kind: Literal["number", "date", "text"] = "number"
    levels: tuple[str, ...] = ()
    has_gaps: bool = False
    low: float = 0.0
    high: float = 0.0
    fill: float = 0.0
    binary: bool = False  # whether every training value was 0 or 1
    # How the values were written: "kg", "%", "h:mm", "UTC". Empty if bare, and None if not known.
    unit: str | None = None
    # A calendar input is no column of the table: it is a `cycle` of the column named `date`.
    date: str | None = None
    cycle: str | None = None

    def __post_init__(self) -> None:
        texts = all(isinstance(text, str) for text in (self.name, *self.levels))
        texts &= all(isinstance(text, str | None) for text in (self.unit, self.date, self.cycle))
        numbers = all(map(math.isfinite, (self.low, self.high, self.fill)))
        if not (texts and numbers and self.kind in ("number", "date", "text")):
            raise ValueError(f"The description of column {self.name!r} is not valid.")

    @property
    def n_inputs(self) -> int:
        return (len(self.levels) if self.kind == "text" else 1) + self.has_gaps

    @property
    def input_names(self) -> list[str]:
        text = self.kind == "text"
        names = [f"{self.name}={level}" for level in self.levels] if text else [self.name]
        return names + [f"{self.name} is missing"] * self.has_gaps

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def level(self, text: str, gaps: Collection[str] = ()) -> str | None:
        """The level that `text` spells, in any letter case. Else None for a gap, or the text."""
        return level_spelled(text, self.codes, self._by_key, gaps)

    @cached_property
    def _by_key(self) -> dict[str | float, str | None]:
        return levels_by_key(self.levels)


def column_cells(
    column: Column, values: np.ndarray, first_row: int = 0, unit: str = ""
) -> np.ndarray:
    """One column's values, which are in `unit` if that is known, as cells. NaN is a gap."""
    if column.kind == "text":
        items = frames.items(values)
        levels = {
            v: not frames.is_gap(v) and column.level(frames.level_text(v)) for v in set(items)
        }
        codes = {
            v: column.codes.get(text, UNSEEN) if text else np.nan for v, text in levels.items()
        }
        return np.fromiter(map(codes.__getitem__, items), float, len(items))
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r} is complex.")
    read = Values(values)
    if values.dtype.kind not in "fiubmM":
        read = _read_objects(column, values, first_row)
    is_time = read.array.dtype.kind in "mM"
    numbers = frames.seconds(read.array) if is_time else read.array.astype(float, copy=False)
    if read.unit or unit:
        numbers = in_units_of(column, Values(numbers, read.unit or unit)).array
    if np.isinf(numbers).any():
        row = int(np.isinf(numbers).argmax())
        raise ValueError(
            f"Column {column.name!r} has an infinite value ({numbers[row]}) at row index "
            f"{first_row + row}. Replace it with a number, or with a gap."
        )
    return numbers


def _read_objects(column: Column, values: np.ndarray, first_row: int) -> Values:
    """Text is read as in a file. Plain numbers and ISO dates are read without importing pandas."""
    with suppress(TypeError, ValueError):
        return Values(np.array([frames.as_number(v, column.kind == "date") for v in values], float))
    try:
        rows = range(first_row, first_row + len(values))
        return read_as(column, Cells.of(column.name, values, rows, Habits()))
    except TableError as error:  # its choices are options for a file
        raise TableError(f"{error.cause} Correct that, or convert the column.") from None


def read_as(column: Column, cells: Cells) -> Values:
    if column.kind == "text":
        return spread_levels(cells, [column.level(c, cells.declared_gaps) for c in cells.distinct])
    if column.kind == "number":
        return as_uniform_numbers(cells) or as_numbers(cells)
    spellings = [dates.day_number_as_date(text) for text in cells.texts]
    read = as_dates(cells, spellings)
    return read if spellings == cells.texts else read._replace(remark="read numbers as dates")


def in_units_of(column: Column, read: Values) -> Values:
    """The values on the model's scale. A bare number is taken to have the model's unit."""
    known, given = column.unit or "", read.unit
    if known and given and _plain(known) != _plain(given):
        raise TableError(
            f"Column {quoted(column.name)} is in {quoted(given)}, but the model was fitted in "
            f"{quoted(known)}. Convert it."
        )
    if known + given != "%" or column.low == column.high or read.array.dtype.kind != "f":
        return read
    # One side has percent signs and the other has none, so its 0.05 may be 5% or 0.05%.
    top, size = max(-column.low, column.high), float(np.nanmax(abs(read.array), initial=0))
    if given and size > (1.5 if top <= 2 else 10) * top:
        return Values(read.array / 100, "", "read 5% as 0.05, like the model's data,")
    if given and size and top <= 2 and column.unit is not None:
        doubt = f"{size:g}%, but the model's data had no percent signs"
        ways = f"{size / 100:g} or {size:g}"
    elif known and size and 100 * size <= min(2 * top, 200):
        doubt = f"{size:g}, but the model's data had percent signs"
        ways = f"{100 * size:g}% or {size:g}%"
    else:
        return read
    raise TableError(f"Column {quoted(column.name)} has {doubt}. Write {ways}, as it is meant.")


def _plain(unit: str) -> str:
    """The case of a unit does not count, except in a prefix: mV and MV."""
    unit = re.sub(r"\s|°|^[Dd]eg(rees?)?", "", unit)
    return "s" if unit in CLOCK_UNITS else unit if unit[:1] in "mM" else unit.casefold()
