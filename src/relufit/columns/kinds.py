"""The one decision on whether a column holds numbers, dates or text, for files and frames alike."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from relufit.columns import dates, frames
from relufit.columns.cells import BOOLEANS, Cells, Habits
from relufit.columns.choices import Choice, TableError
from relufit.columns.column import Column, column_cells
from relufit.columns.numerals import is_word, parse_number
from relufit.columns.values import (
    Values,
    as_dates,
    as_levels,
    as_numbers,
    as_uniform_numbers,
    numbers_in,
)

MAX_COLUMNS = 20_000
MAX_LEVELS = 200_000  # over all text columns
FEW_WORDS = 5
FEW_LEVELS = 20
SAMPLE_CELLS = 500


def read_cells(cells: Cells) -> Values:
    """Numbers or dates if every cell is one. Text if many are not, and a refusal if a few are."""
    texts = cells.texts
    if not texts:
        levels = as_levels(cells)
        return levels if levels.levels else as_numbers(cells)
    if all(text.lower() in BOOLEANS for text in texts):
        return as_numbers(cells)
    if _are_dotted_months(cells):
        return as_dates(cells, [re.sub(r"\.(?=\d$)", ".0", t).replace(".", "-") for t in texts])
    if _are_codes(cells):
        return as_levels(cells)._replace(remark="read digits with leading zeros as text")
    sample = texts[:: len(texts) // SAMPLE_CELLS + 1]  # which spares parsing all of a long column
    if any(map(dates.DATE.fullmatch, sample)) and (read := _if_dates(cells, sample)):
        return read
    if read := as_uniform_numbers(cells):
        return read
    numbers = numbers_in(cells) if cells.typed or any(map(parse_number, sample)) else {}
    bare = {k: n for k, n in numbers.items() if not (n.unit and is_word(n.unit))}
    # A word after a number is its unit only if many numbers have it: 1st, 2nd and 3rd are names.
    units = len({number.unit for number in numbers.values()})
    are_units = len(numbers) >= 3 if units == 1 else len(numbers) > FEW_LEVELS >= 4 * units
    for values in (bare, numbers) if are_units else (bare,):
        if _is_mostly(cells, values):
            return as_numbers(cells, values, guessed=True)
    if 2 * cells.counts[list(bare)].sum() >= cells.counts[cells.filled].sum():
        return as_levels(cells)._replace(remark="read a mix of numbers and words as text")
    return as_levels(cells)


def spelling_matters(sample: Collection[str]) -> bool:
    """Whether a column that starts with these numbers may hold codes or months."""
    forms = (dates.MONTH_DOT_YEAR, dates.YEAR_DOT_MONTH)
    is_padded = any(re.fullmatch(r"0\d{4,}", cell) for cell in sample)
    return is_padded or any(all(form.fullmatch(cell) for cell in sample) for form in forms)


def _if_dates(cells: Cells, sample: Sequence[str]) -> Values | None:
    if not all(map(dates.DATE.fullmatch, sample)):
        shaped = [k for k in cells.filled if dates.DATE.fullmatch(cells.distinct[k])]
        if not _is_mostly(cells, shaped):
            return None
    try:
        return as_dates(cells, cells.texts, guessed=True)
    except TableError:  # codes such as 2019-20 have the shape of dates, but 1-Mar is meant as one
        is_real = ~np.isnat(list(dates.parse_dates(cells.texts)[0].values())).all(axis=0)
        has_month = re.search("[A-Za-z]", cells.texts[0])
        if has_month or _is_mostly(cells, np.array(cells.filled)[is_real]):
            raise
        return None


def _is_mostly(cells: Cells, values: Collection[int]) -> bool:
    """Whether the cells that are not `values` look like slips among them, and not like levels."""
    strays, rows = len(cells.filled) - len(values), cells.counts[cells.filled].sum()
    stray_rows = rows - cells.counts[list(values)].sum()
    if len(cells.filled) <= min(FEW_LEVELS, rows / 5) and stray_rows >= max(3, rows / 100):
        return False  # such as 1, 2, 3 and 4+
    is_few = strays <= min(FEW_WORDS, len(values))
    return stray_rows <= rows / 10 or (
        is_few and (stray_rows <= rows / 2 or len(values) > 4 * strays)
    )


def _are_codes(cells: Cells) -> bool:
    """Postcodes and the like: five digits or more, some leading zeros, and not all different."""
    texts = cells.texts
    are_digits = len(texts[0]) >= 5 and all(t.isdigit() and len(t) == len(texts[0]) for t in texts)
    repeat = len(texts) <= max(FEW_LEVELS, len(cells.codes) / 2)
    return are_digits and repeat and any(text.startswith("0") for text in texts)


def _are_dotted_months(cells: Cells) -> bool:
    """Whether cells such as 01.2020, or 2020.1 beside 2020.10, are months and not numbers."""
    texts, options = cells.texts, cells.habits.options
    forms = (dates.MONTH_DOT_YEAR, dates.YEAR_DOT_MONTH)
    if cells.typed or not any(all(map(form.fullmatch, texts)) for form in forms):
        return False
    collide = len(set(map(float, texts))) < len(set(texts))
    if options.dates == "my" or collide or any(text.startswith("0") for text in texts):
        return True
    if forms[0].fullmatch(texts[0]) and len(texts) > 1 and not options.decimal:
        month, number = (
            Choice("it is a month", "dates", "my"),
            Choice("it is a number", "decimal", "point"),
        )
        raise cells.refusal(f"has {cells.at(cells.filled[0])}", month, number)
    return False


def read_columns(X: Any, kept: np.ndarray | slice) -> list[tuple[Column, np.ndarray]]:
    """Each column's kind and levels, and its cells, on the `kept` rows. Floats are not copied."""
    raws = frames.raw_columns(X)
    if len(raws) > MAX_COLUMNS:
        raise ValueError(f"X has {len(raws):,} columns; the limit is {MAX_COLUMNS:,}.")
    names = frames.frame_names(X) or [f"x{j}" for j in range(len(raws))]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"X has two columns named {twice!r}. Rename or drop one.")
    columns = [_read_column(name, raw, kept) for name, raw in zip(names, raws, strict=True)]
    if (levels := sum(len(column.levels) for column, _ in columns)) > MAX_LEVELS:
        most = max((column for column, _ in columns), key=lambda column: len(column.levels))
        raise ValueError(
            f"The text columns have {levels:,} levels, {len(most.levels):,} of them in "
            f"{most.name!r}; the limit is {MAX_LEVELS:,}. Drop that column or merge its levels."
        )
    return columns


def _read_column(name: str, raw: frames.RawColumn, kept: Any) -> tuple[Column, np.ndarray]:
    if raw.categorical:
        distinct = [v for v in set(frames.items(raw.values[kept])) if not frames.is_gap(v)]
        column = Column(name, "text", tuple(sorted(set(map(frames.level_text, distinct)))))
    elif raw.values.dtype.kind not in "OUST":
        column = Column(name, "date" if raw.values.dtype.kind == "M" else "number", unit=raw.unit)
    else:
        rows: Sequence[int] = np.arange(len(raw.values))[kept]
        try:
            read = read_cells(Cells.of(name, raw.values[kept], rows, Habits()))
        except TypeError as error:
            raise TypeError(
                f"Column {name!r}: each argument must be a string, a date or a number ({error})."
            ) from None
        except TableError as error:
            advice = "Correct that, convert the column, or make it categorical if it is text."
            raise TableError(f"{error.cause} {advice}") from None
        if read.levels is not None:
            return Column(name, "text", read.levels), np.where(read.array < 0, np.nan, read.array)
        kind: Any = "date" if read.array.dtype.kind == "M" else "number"
        column = Column(name, kind, unit=read.unit or raw.unit)
        return column, column_cells(column, read.array)
    return column, column_cells(column, raw.values)[kept]
