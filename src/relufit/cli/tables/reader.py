"""From a file to a Table."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from relufit.cli.options import ReadOptions
from relufit.cli.tables.names import find_column
from relufit.cli.tables.table import Table

Source = str | os.PathLike[str] | bytes


def read_table(
    source: Source, options: ReadOptions | None = None, columns: Sequence[str] | None = None
) -> Table:
    """Read a path, standard input ("-") or bytes. With `columns`, read those alone."""
    if isinstance(source, bytes):
        data, label = source, "the table"
    else:
        label = os.fspath(source)
        data = sys.stdin.buffer.read() if label == "-" else Path(source).read_bytes()
    frame = pd.read_csv(io.BytesIO(data), compression="gzip" if data[:2] == b"\x1f\x8b" else None)
    if columns is not None:
        frame = frame[list(dict.fromkeys(find_column(c, list(frame.columns)) for c in columns))]
    kinds = {name: float if t.kind in "fiub" else "category" for name, t in frame.dtypes.items()}
    return Table(frame.astype(kinds).set_axis(frame.index + 2), label)
