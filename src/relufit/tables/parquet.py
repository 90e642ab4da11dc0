"""Parquet files, through the optional DuckDB."""

import base64
import struct
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from relufit.columns import frames
from relufit.columns.cells import Habits
from relufit.columns.choices import ReadOptions, TableError
from relufit.tables.raw import RawTable, check_columns, check_limit

MAX_CELLS = 1_000_000_000
_ARROW_DURATION = 18


def read_parquet(data: bytes, options: ReadOptions) -> RawTable:
    try:
        import duckdb
    except ImportError:
        raise TableError("Reading Parquet needs DuckDB: pip install duckdb") from None
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # DuckDB takes a path as a pattern or an address, so it gets a plain one of our own.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        Path(path := f"{folder}/table.parquet").write_bytes(data)
        try:
            rows = database.read_parquet(path)
            check_columns(len(rows.columns))
            check_limit(len(rows) * len(rows.columns), MAX_CELLS, "cells")
            raws = frames.raw_columns(rows.df())
            schema = database.execute(
                "SELECT name, num_children FROM parquet_schema(?)", [path]
            ).fetchall()
            extras = dict(
                database.execute("SELECT key, value FROM parquet_kv_metadata(?)", [path]).fetchall()
            )
        except (duckdb.Error, UnicodeError) as error:
            cause = str(error).splitlines()[0].replace(f" '{path}'", "")
            raise TableError(f"It cannot be opened as Parquet ({cause}).") from None
    # DuckDB renames T beside t, so the names come from the schema, which lists nested parts too.
    names, nested = [], 0
    for name, children in schema[1:]:
        names += [name.strip()] * (nested == 0)
        nested = max(nested - 1, 0) + (children or 0)
    columns = [raw.values for raw in raws]
    with suppress(struct.error, LookupError, ValueError, TypeError):
        for j, unit in _durations(base64.b64decode(extras[b"ARROW:schema"])[8:]).items():
            columns[j] = columns[j].astype(f"m8[{unit}]")
    lines = np.arange(1, len(columns[0]) + 1)
    if not (kept := ~np.isin(lines, options.skip_row)).any():
        raise TableError("It has no rows of data.")

    def load(spelled: Collection[int]) -> tuple[np.ndarray, list[frames.RawColumn]]:
        typed = (_typed(values[kept], j in spelled) for j, values in enumerate(columns))
        return lines[kept], [
            frames.RawColumn(v, unit=raw.unit) for v, raw in zip(typed, raws, strict=True)
        ]

    mark = options.decimal and ("." if options.decimal == "point" else ",")
    return RawTable(names, load, Habits(options, "row", decimal=mark))


def _typed(values: np.ndarray, is_spelled: bool) -> np.ndarray:
    if values.dtype.kind == "O":  # lists and records can only be text
        return np.array(
            [str(v) if isinstance(v, np.ndarray | list | dict | bytearray) else v for v in values],
            object,
        )
    if is_spelled or values.dtype.kind == "b":
        return values.astype(
            {"M": "M8[us]", "m": "m8[us]"}.get(values.dtype.kind, values.dtype)
        ).astype(object)
    return values


def _durations(message: bytes) -> dict[int, str]:
    """Parquet stores durations as plain integers. Arrow's schema, a flatbuffer, has their units."""

    def number(code: str, at: int) -> int:
        return int(struct.unpack_from("<" + code, message, at)[0])

    def field(table: int, index: int) -> int:
        """Where a table's field is, or 0 if it is left at its default."""
        offsets = table - number("i", table)
        offset = number("H", offsets + 4 + 2 * index) if 4 + 2 * index < number("H", offsets) else 0
        return offset and table + offset

    def follow(at: int) -> int:
        return at + number("I", at)

    fields, units = follow(field(follow(field(follow(0), 2)), 1)), {}
    for j in range(number("I", fields)):
        column = follow(fields + 4 + 4 * j)
        if number("B", field(column, 2)) == _ARROW_DURATION:
            unit = field(follow(field(column, 3)), 0)
            units[j] = ("s", "ms", "us", "ns")[number("h", unit) if unit else 1]
    return units
