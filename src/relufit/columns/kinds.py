"""Deciding what each column of a user's X is: numbers, dates or text."""

from datetime import datetime
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Column, column_cells

MAX_COLUMNS = 20_000
MAX_LEVELS = 200_000  # over all text columns
STRAY_SHARE = 0.05  # words this rare among many numbers are more likely slips than levels
MANY_NUMBERS = 20


def read_columns(X: Any, kept: np.ndarray | slice) -> list[tuple[Column, np.ndarray]]:
    """Each column's kind and levels, and its cells, on the `kept` rows. Floats are not copied."""
    raws = frames.raw_columns(X)
    if len(raws) > MAX_COLUMNS:
        raise ValueError(f"X has {len(raws):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = frames.frame_names(X) or [f"x{j}" for j in range(len(raws))]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"X has two columns named {twice!r}. Rename or drop one.")
    columns = [
        _describe(name, raw.values[kept], raw.categorical, in_frame=hasattr(X, "columns"))
        for name, raw in zip(names, raws, strict=True)
    ]
    if (levels := sum(len(column.levels) for column in columns)) > MAX_LEVELS:
        most = max(columns, key=lambda column: len(column.levels))
        raise ValueError(
            f"The text columns have {levels:,} levels, {len(most.levels):,} of them in "
            f"{most.name!r}; the limit is {MAX_LEVELS:,}. Drop that column or merge its levels."
        )
    return [(c, column_cells(c, raw.values)[kept]) for c, raw in zip(columns, raws, strict=True)]


def _describe(name: str, values: np.ndarray, categorical: bool, in_frame: bool) -> Column:
    if not categorical and values.dtype.kind not in "OUST":
        return Column(name, "date" if values.dtype.kind == "M" else "number")
    try:
        distinct = [value for value in set(frames.items(values)) if not frames.is_gap(value)]
    except TypeError as error:
        raise TypeError(
            f"Column {name!r}: each argument must be a string, a date or a number ({error})."
        ) from None
    if not categorical:
        written = len(distinct) > MANY_NUMBERS and all(map(_is_iso_date, distinct))
        if written or (distinct and all(map(frames.is_date, distinct))):
            return Column(name, "date")
        if _are_numbers(name, distinct, in_frame):
            return Column(name, "number")
    return Column(name, "text", tuple(sorted(set(map(frames.level_text, distinct)))))


def _are_numbers(name: str, distinct: list[Any], in_frame: bool) -> bool:
    """Digits kept as text in a frame are codes, such as postcodes, unless some have decimals."""
    numbers = [_parsed(value) for value in distinct]
    words = [value for value, number in zip(distinct, numbers, strict=True) if number is None]
    codes = in_frame and all(isinstance(v, str) for v in distinct) and bool(distinct)
    if not words:
        return not codes or any(not number.is_integer() for number in numbers if number)
    if len(distinct) > MANY_NUMBERS and len(words) <= STRAY_SHARE * len(distinct):
        raise ValueError(
            f"Column {name!r} holds numbers, but also {min(map(str, words))!r}. Replace that "
            "with a number or a gap, or make the column categorical if it is text."
        )
    return False


def _is_iso_date(value: Any) -> bool:
    try:
        return value[4] == "-" and bool(datetime.fromisoformat(value.strip()))
    except (LookupError, TypeError, ValueError):
        return False


def _parsed(value: Any) -> float | None:
    try:
        return frames.as_number(value) if frames.is_number(value) else float(value)
    except (TypeError, ValueError):
        return None
