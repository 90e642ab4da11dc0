"""What one cell looks like, and a table's cells before they are given a meaning."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from relufit._util.wording import quoted
from relufit.columns.choices import ReadOptions
from relufit.tables.dates import parse_date
from relufit.tables.numerals import parse_number

# Gaps wherever they stand. All are in lower case.
SURE_GAPS = frozenset(
    {"", "nan", "-nan", "+nan", "n/a", "n.a.", "<na>", "nat", "null", "(null)", "\\n", "?"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
)
# Gaps among numbers and dates, but possibly true levels among words: no garage, North America.
DOUBTFUL_GAPS = frozenset(
    {"na", "none", "nil", "missing", "unknown", "(blank)", "not available", "k.a."}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026"}
)
GAPS = SURE_GAPS | DOUBTFUL_GAPS
BOOLEANS = {"true": 1.0, "false": 0.0}

Look = Literal["gap", "value", "word"]


def look_of(cell: str) -> Look:
    if cell.lower() in GAPS:
        return "gap"
    number = parse_number(cell)
    is_number = number is not None and (not number.has_word or " " in cell)
    return "value" if is_number or cell.lower() in BOOLEANS or parse_date(cell) else "word"


@dataclass(frozen=True)
class Habits:
    """What the top of a file shows about how it spells things."""

    decimal: str | None = None  # the mark, if some cell proves it and none contradicts it
    gaps: frozenset[str] = frozenset()  # the spellings of a gap among its numbers
    separator: str = ","


@dataclass(frozen=True)
class RawTable:
    """A file whose header has been found. `load` reads the rest, and may add to `notes`.

    It takes the columns whose spelling must be kept. In its frame, columns are numbered, the
    index is the line, and a column is float64, datetime64 or strings, with NaN for an empty cell.
    """

    names: list[str]  # empty where the header has none
    load: Callable[[Collection[int]], pd.DataFrame]
    habits: Habits = Habits()
    line_word: str = "line"
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of strings: row i holds `distinct[codes[i]]`, which is stripped."""

    name: str
    distinct: list[str]
    codes: np.ndarray
    lines: pd.Index
    table: RawTable
    options: ReadOptions

    @classmethod
    def of(cls, name: str, values: pd.Series, table: RawTable, options: ReadOptions) -> "Cells":
        codes, distinct = pd.factorize(values.to_numpy(), use_na_sentinel=False)
        stripped = [cell.strip() if isinstance(cell, str) else "" for cell in distinct]
        return cls(name, stripped, codes, values.index, table, options)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.distinct))

    @cached_property
    def declared_gaps(self) -> set[str]:
        return {cell.strip().lower() for cell in self.options.missing}

    @cached_property
    def filled(self) -> list[int]:
        """Which of `distinct` would be no gap among numbers."""
        gaps = GAPS | self.declared_gaps
        return [k for k, cell in enumerate(self.distinct) if cell.lower() not in gaps]

    def at(self, k: int) -> str:
        """A distinct cell, and where it first stands."""
        line = self.lines[int((self.codes == k).argmax())]
        return f"{quoted(self.distinct[k])} on {self.table.line_word} {line}"

    @property
    def text_option(self) -> str:
        return f"--text {shlex.quote(self.name)}"
