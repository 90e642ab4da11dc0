"""A table as it was read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from relufit.cli.tables.names import find_column
from relufit.network import frames


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds numbers as float64, dates as datetime64 and text as categoricals.

    Gaps are NaN or NaT. The index is each row's line in the file, for messages.
    """

    frame: pd.DataFrame
    source: str
    notes: tuple[str, ...] = ()

    @property
    def account(self) -> str:
        """One line on what was read: rows, column kinds, and anything skipped or assumed."""
        return f"Read {self.source}: {len(self.frame):,} rows, {self.frame.shape[1]} columns."

    def column(self, spelling: str) -> str:
        """The name of the column that a user's spelling means."""
        return find_column(spelling, list(self.frame.columns))

    def numbers(self, spelling: str) -> np.ndarray:
        """A column as floats, with NaN for gaps and dates in seconds since 1970. Refuses text."""
        values = self.frame[self.column(spelling)]
        if isinstance(values.dtype, pd.CategoricalDtype):
            raise ValueError(f"Column {values.name!r} must hold numbers, but holds text.")
        array = values.to_numpy()
        return frames.seconds(array) if array.dtype.kind == "M" else array
