"""Columns out of whatever a user passes as X (NumPy, lists, pandas, polars, pyarrow)."""

import datetime
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

LEAST_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class RawColumn:
    values: np.ndarray
    categorical: bool = False  # declared so by its frame: text even if its values are numbers
    unit: str = ""


def frame_names(X: Any) -> list[str] | None:
    """A frame's column names, if it is a frame and they are text."""
    names = list(X.column_names if _is_arrow(X) else getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _is_arrow(X: Any) -> bool:
    return type(X).__module__.startswith("pyarrow") and hasattr(X, "column_names")


def units_of(X: Any) -> dict[Any, str]:
    """By name, how the columns of a pandas frame or series were written, as `read_table` notes."""
    units = X.attrs.get("units") if hasattr(X, "iloc") else None
    return {name: str(unit) for name, unit in units.items()} if isinstance(units, dict) else {}


def raw_columns(X: Any) -> list[RawColumn]:
    if _is_arrow(X):
        X = X.to_pandas()
    if hasattr(X, "columns"):
        series = X.get_columns() if hasattr(X, "get_columns") else [s for _, s in X.items()]
        units = units_of(X)
        return [_raw_column(s, units.get(s.name, "") if units else "") for s in series]
    return [RawColumn(column) for column in as_matrix(X).T]


def raw_targets(y: Any) -> list[RawColumn]:
    """The columns of y, which may have one dimension or two."""
    table = y if hasattr(y, "columns") else np.asanyarray(y)
    if len(table.shape) == 2:
        return raw_columns(table)
    (column,) = raw_columns(table[:, None])
    return [RawColumn(column.values, unit=units_of(y).get(getattr(y, "name", None), ""))]


def row_blocks(X: Any, cells: int) -> Iterator[tuple[int, Any]]:
    """Each block's first row, and its rows of X: about this many cells. There is at least one."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    can_be_cut = isinstance(X, np.ndarray) or hasattr(X, "iloc") or hasattr(X, "get_columns")
    if not can_be_cut or len(shape) != 2 or shape[0] * shape[1] <= cells:
        yield 0, X
        return
    # Reading a frame costs something per column and block, so a wide one gets rows enough.
    rows, step = getattr(X, "iloc", X), max(cells // shape[1], LEAST_BLOCK_ROWS)
    for start in range(0, shape[0], step):
        yield start, rows[start : start + step]


def as_matrix(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        X = X.toarray()
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "fiub" else object), np.nan)
    matrix = np.asarray(X)
    if matrix.dtype.kind in "US" and not isinstance(X, np.ndarray):
        matrix = np.asarray(X, dtype=object)  # rows that mix numbers and text keep their types
    if matrix.ndim != 2:
        raise ValueError(
            f"X must be a 2D table of rows and columns; got shape {matrix.shape}. Reshape your "
            "data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    return matrix


def _raw_column(series: Any, unit: str) -> RawColumn:
    if isinstance(series.dtype, np.dtype):  # spelling a type out takes longer than all the rest
        return RawColumn(series.to_numpy(), unit=unit)
    kind = str(series.dtype).lower()
    if getattr(series.dtype, "tz", None) is not None:
        return RawColumn(series.dt.tz_convert(None).to_numpy(), unit="UTC")
    if kind.startswith("period"):
        series = series.dt.to_timestamp()
    return RawColumn(series.to_numpy(), kind.startswith(("categor", "enum")), unit)


def items(values: np.ndarray) -> list[Any]:
    """The values as hashable objects. `tolist` would turn some times into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def is_gap(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | Decimal | np.bool_ | datetime.timedelta | datetime.time)


def is_date(value: Any) -> bool:
    return isinstance(value, datetime.date | np.datetime64)


def level_text(value: Any) -> str:
    """One spelling per level, so that the category 2 is found again as 2.0 or "2"."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return str(value).strip()


def seconds(times: np.ndarray) -> np.ndarray:
    """Dates as seconds since 1970 (UTC), durations as seconds, NaT as NaN."""
    if times.dtype.kind == "M":
        times = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return times / np.timedelta64(1, "s")


def as_number(value: Any, dates: bool = False) -> float:
    """One cell as a float, NaN for a gap. With `dates`, text is an ISO date."""
    if is_gap(value):
        return np.nan
    if dates and isinstance(value, str):
        value = datetime.datetime.fromisoformat(value.strip())
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        return value.timestamp()
    if is_date(value):
        return float(seconds(np.array(value, dtype="datetime64[us]")))
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    return float(value)
