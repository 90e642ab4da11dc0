"""Parquet files, through the optional DuckDB."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from relufit.columns import frames
from relufit.tables import limits
from relufit.tables.cells import RawTable


def read_parquet(data: bytes) -> RawTable:
    try:
        import duckdb
    except ImportError:
        raise ValueError("Reading Parquet needs DuckDB: pip install duckdb") from None
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # DuckDB takes a path as a pattern or an address, so it gets a plain one of our own.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        path = Path(folder, "table.parquet")
        path.write_bytes(data)
        try:
            rows = database.read_parquet(str(path))
            limits.check_columns(len(rows.columns))
            limits.check_cells(len(rows) * len(rows.columns), limits.MAX_PARQUET_CELLS)
            frame = rows.df()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(f" '{path}'", "")
            raise ValueError(f"It cannot be opened as Parquet ({cause}).") from None
    if frame.empty:
        raise ValueError("It has no rows of data.")

    def load(verbatim: Collection[int]) -> pd.DataFrame:
        columns = {j: _raw(frame.iloc[:, j], j in verbatim) for j in range(frame.shape[1])}
        return pd.DataFrame(columns, copy=False).set_axis(range(1, len(frame) + 1))

    return RawTable([str(name).strip() for name in frame.columns], load, line_word="row")


def _raw(values: pd.Series, verbatim: bool) -> pd.Series:
    if getattr(values.dtype, "tz", None) is not None:
        values = values.dt.tz_convert(None)
    if verbatim or values.dtype.kind not in "fiubmM":
        spelled = values.astype(object).map(frames.level_text, na_action="ignore")
        return spelled.astype(object)
    if values.dtype.kind == "m":
        return values.dt.total_seconds()
    return values if values.dtype.kind == "M" else values.astype(float)
