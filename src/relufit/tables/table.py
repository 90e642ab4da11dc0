"""A table as it was read."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from relufit._util.wording import counted, quoted
from relufit.columns import frames
from relufit.columns.choices import Choice
from relufit.tables.names import find_column

_KINDS = {"f": "numeric", "M": "date", "O": "text"}


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds numbers as float64, dates as datetime64 and text as categoricals.

    Gaps are NaN or NaT. The index is each row's line in the file, for messages.
    """

    frame: pd.DataFrame
    source: str
    notes: tuple[str, ...] = ()
    line_word: str = "line"
    row_indexes: tuple[str, ...] = ()  # columns that are only a row index saved with the table
    choices: tuple[Choice, ...] = ()  # other ways to read the file: a workbook's other sheets

    @property
    def account(self) -> str:
        """One line on what was read: rows, column kinds, and anything skipped or assumed."""
        kinds = Counter(_KINDS[dtype.kind] for dtype in self.frame.dtypes)
        columns = ", ".join(f"{kinds[kind]:,} {kind}" for kind in _KINDS.values() if kinds[kind])
        size = f"{counted(len(self.frame), 'row')}, {counted(self.frame.shape[1], 'column')}"
        gaps = sum(int(values.isna().sum()) for _, values in self.frame.items())
        parts = [f"{size} ({columns})" + f", {counted(gaps, 'gap')}" * (gaps > 0), *self.notes]
        return f"Read {self.source}: {'; '.join(parts)}."

    def with_notes(self, frame: pd.DataFrame, *notes: str) -> "Table":
        """This table after a change to its frame, which `notes` explain."""
        return replace(self, frame=frame, notes=(*self.notes, *notes))

    def column(self, spelling: str) -> str:
        """The name of the column that a user's spelling means."""
        return find_column(spelling, list(self.frame.columns))

    def numbers(self, spelling: str) -> np.ndarray:
        """A column as floats, with NaN for gaps and dates in seconds since 1970. Refuses text."""
        values = self.frame[self.column(spelling)]
        if isinstance(values.dtype, pd.CategoricalDtype):
            example = self.example(str(values.name))
            raise ValueError(f"Column {values.name!r} must hold numbers, but holds text{example}.")
        array = values.to_numpy()
        return frames.seconds(array) if array.dtype.kind == "M" else array

    def example(self, name: str) -> str:
        """A column's first cell and its line, in brackets, to put in a message."""
        first = self.frame[name].dropna().head(1).items()
        return "".join(f" ({quoted(cell)} on {self.line_word} {line})" for line, cell in first)
