"""A table in text. Only its ends and its odd lines are looked at here; pandas parses the rest."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from relufit._util.wording import counted
from relufit.columns import frames
from relufit.columns.cells import Habits
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.columns.dates import ISO_DATE
from relufit.columns.kinds import spelling_matters
from relufit.tables.body import data_lines
from relufit.tables.layout import HEAD_LINES, Layout
from relufit.tables.lines import Lines
from relufit.tables.raw import RawTable, check_columns, find_habits
from relufit.tables.rows import GAP, NUMBER, filled_length, look_of
from relufit.tables.splitting import Splitter, find_table

HEAD_BYTES = 100_000
GLANCE_LINES = 50  # enough for a long file whose table starts at its top
Samples = dict[int, set[str]]  # by column, some of its filled cells


def read_text(utf8: bytes, options: ReadOptions) -> RawTable:
    text = Lines(utf8)
    split, layout = _find_table(text, options)
    pattern, names, notes = layout.pattern, layout.names, list(layout.notes)
    rows = [split(text[i + 1]) for i in layout.run if i >= layout.start]
    may_be_r = split.separator != "," or text[layout.run[0] + 1].startswith('"')
    is_short = len(names) == filled_length(pattern.kinds) - 1
    if may_be_r and is_short and len({row[0] for row in rows}) == len(rows):
        names.insert(0, "")
        notes.append("took the first column for row names, as the header is one short")
    values = (row[j] for row in rows for j in pattern.values)
    habits = find_habits(values, options, "line", split.separator)

    def load(spelled: Collection[int]) -> tuple[np.ndarray, list[frames.RawColumn]]:
        lines = _data_lines(text, split, layout, options, notes)
        samples = {j: {row[j] for row in rows if look_of(row[j])} for j in pattern.values}
        typed = {
            j: s for j, s in samples.items() if j < len(names) and j not in spelled and _is_typed(s)
        }
        frame = _parse(text.joined(lines), lines, split, len(names), typed, habits)
        return lines, frames.raw_columns(frame)

    return RawTable(names, load, habits, layout.units, notes)


def _find_table(text: Lines, options: ReadOptions) -> tuple[Splitter, Layout]:
    """By the first lines: fewer when they are long. Comments at the top do not count."""
    top = options.header_row or 0
    while top < min(len(text), 20 * HEAD_LINES) and text[top + 1].startswith("#"):
        top += 1
    fitting = int(np.searchsorted(text.ends, text.starts[min(top, len(text) - 1)] + HEAD_BYTES))
    end = min(len(text), top + HEAD_LINES, max(fitting, top + 20))
    head = [text[n] if n not in options.skip_row else "" for n in range(1, end + 1)]
    check_columns(1 + max(map(max(head, key=len).count, ",;\t")))
    if len(text) > HEAD_LINES:
        with suppress(TableError):
            split, layout = find_table(head[: top + GLANCE_LINES], options)
            goes_on = layout.pattern.values and layout.pattern.fits(split(text[len(text) // 2]))
            if goes_on and layout.heading and 2 * len(layout.run) > GLANCE_LINES:
                return split, layout
    split, layout = find_table(head, options)
    check_columns(len(layout.pattern.kinds))
    return split, layout


def _data_lines(
    text: Lines, split: Splitter, layout: Layout, options: ReadOptions, notes: list[str]
) -> np.ndarray:
    kinds, count = layout.pattern.kinds, len(text)

    def row_at(n: int) -> Sequence[str]:  # a row of one empty cell is written as two quotes
        return ["NaN"] if text[n] == '""' and len(kinds) == 1 else split(text[n])

    heading = range(layout.start - len(layout.heading) + 1, min(layout.start + 1, count))
    lines = data_lines(layout, row_at, count, text.odd(heading), options, notes)
    if opened := [line for line in text.unclosed if line in lines]:
        raise TableError(f"A quote is opened on line {opened[0]}, and is not closed in its row.")
    if lines[-1] == count and len(row_at(count)) < len(kinds) - (kinds[-1] == GAP):
        choice = Choice("the rest will do", "skip_row", count)
        raise TableError(f"It seems to be cut off in the middle of line {count}.", [choice])
    return lines


def _is_typed(sample: set[str]) -> bool:
    """Whether pandas may read a column that starts with these cells as numbers or dates."""
    are_numbers = all(look_of(cell) == NUMBER for cell in sample) and not spelling_matters(sample)
    return bool(sample) and (are_numbers or all(map(ISO_DATE.match, sample)))


def _parse(
    text: bytes, lines: np.ndarray, split: Splitter, width: int, typed: Samples, habits: Habits
) -> pd.DataFrame:
    """The `typed` columns as numbers or dates if their cells are plain, and others as strings."""
    separator = None if split.separator == " " else split.separator
    if split == Splitter(" ") and b'"' not in text:  # pandas would not notice a missing cell
        ink, cells = np.frombuffer(text, np.uint8) > ord(" "), width * len(lines)
        if np.count_nonzero(ink[1:] > ink[:-1]) == cells:
            is_single = len(ink) - np.count_nonzero(ink) == cells and b"\t" not in text
            separator = " " if is_single else r"\s+"
    with suppress(pd.errors.ParserError):
        frame = _read_csv(text, separator, width, typed, habits) if separator else ()
        if len(frame) == len(lines):
            return frame
    rows = [split(line) for line in text.decode().split("\n")[1:]]  # some line is uneven
    least = min(width, max(map(len, rows))) * (split.separator == " ")
    for line, row in zip(lines.tolist(), rows, strict=True):
        if any(row[width:]) or len(row) < least:
            cause = f"Line {line} has {counted(len(row), 'cell')}, but the table has {width}."
            raise TableError(cause, [Choice("it is no data", "skip_row", line)])
    writer = csv.writer(even := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerows(row[:width] for row in [[], *rows])
    return _read_csv(even.getvalue().encode(), "\t", width, typed, habits)


def _read_csv(
    text: bytes, separator: str, width: int, typed: Samples, habits: Habits
) -> pd.DataFrame:
    """The first line is empty, or pandas would take the cells that it has too many for an index."""
    cells, gaps = set().union(*typed.values()), ["", "NA", "NaN", "nan", *habits.gaps]
    # Without proof of the decimal mark, pandas leaves every cell with a point or comma to us.
    has_points = habits.separator == "," and not any("," in cell for cell in cells)
    settings: dict[str, Any] = {"decimal": habits.decimal or ("." if has_points else "\x01")}
    if pd.__version__ < "3.1":
        settings["low_memory"] = False  # or a line that starts a block may have cells to spare
        if any(len(cell) > 15 and ":" not in cell for cell in cells):
            settings["float_precision"] = "round_trip"  # or a long number may end in a wrong digit
    with warnings.catch_warnings(action="ignore"):
        frame = pd.read_csv(
            io.BytesIO(text),
            sep=separator,
            names=range(width),
            dtype={j: object for j in range(width) if j not in typed},
            parse_dates=[j for j in typed if ISO_DATE.match(min(typed[j]))],
            date_format="ISO8601",
            na_values={j: gaps if j in typed else [""] for j in range(width)},
            keep_default_na=False,
            skipinitialspace=b' "' in text[:HEAD_BYTES],
            skip_blank_lines=False,
            **settings,
        ).iloc[1:]
    if again := [j for j in typed if not _is_plain(frame[j], typed[j])]:
        frame[again] = _read_csv(text, separator, width, {}, habits)[again]
    return frame


def _is_plain(values: pd.Series, sample: set[str]) -> bool:
    """Not if far down there is a word, a number that passed for a year, or a code such as 01234."""
    if values.dtype.kind == "M":
        return not values.max().year - values.min().year > 200
    may_be_codes = all(re.fullmatch(r"\d{5}", cell) for cell in sample)
    return values.dtype.kind in "fiu" and not (may_be_codes and values.min() < 10_000)
