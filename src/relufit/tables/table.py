"""A table as it was read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from relufit._util.wording import counted
from relufit.columns import frames
from relufit.columns.cells import Cells, Habits
from relufit.columns.choices import Choice, TableError
from relufit.columns.values import TRUTHS, as_numbers, numbers_in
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
    refused: Mapping[str, TableError] = field(default_factory=dict)  # columns left out, and why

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
        name = find_column(spelling, [*self.frame.columns, *self.refused])
        if name in self.refused:
            raise self.refused[name]
        return name

    def numbers(self, spelling: str) -> np.ndarray:
        """A column as floats, with NaN for gaps and dates in seconds since 1970. Refuses text."""
        values = self.frame[self.column(spelling)]
        if isinstance(values.dtype, pd.CategoricalDtype):
            cells = Cells.of(
                str(values.name), values.to_numpy(), values.index, Habits(line_word=self.line_word)
            )
            if cells.filled and not numbers_in(cells) and cells.texts[0].lower() not in TRUTHS:
                raise cells.refusal(
                    f"must hold numbers, but holds text ({cells.at(cells.filled[0])})"
                )
            return as_numbers(cells).array  # such as yes and no, or 00120
        array = values.to_numpy()
        return frames.seconds(array) if array.dtype.kind == "M" else array
