"""From text to cells. pandas parses the plain numbers, and other cells stay strings."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import pandas as pd

from relufit.columns.choices import ReadOptions
from relufit.tables import limits
from relufit.tables.aligned import aligned_rows
from relufit.tables.cells import GAPS, Habits, RawTable
from relufit.tables.layout import Layout, Row, find_layout
from relufit.tables.numerals import parse_number
from relufit.tables.records import Dialect, regular_records, split_records
from relufit.tables.separators import SPACES, find_separator, named_separator

HEAD_LINES = 400
HEAD_BYTES = 100_000
HEAD_CELLS = 5_000
NO_MARK = "\x01"  # as pandas' decimal mark, it leaves every cell with a point or comma to us


def read_text(utf8: bytes, options: ReadOptions) -> RawTable:
    """A table with a separator, or with aligned columns."""
    lines = utf8.splitlines()
    if utf8.endswith((b"\n", b"\r")):
        lines.append(b"")
    del utf8
    if _is_quoted_whole(lines):
        lines = [line[1:-1].replace(b'""', b'"') for line in lines]
    head = [line.decode() for line in lines[: _head_length(lines, options)]]
    widest = max((line.count(mark) for line in head for mark in ",;\t"), default=0)
    limits.check_columns(widest + 1)
    head = head[(options.header_row or 1) - 1 :]
    separator = named_separator(options.separator) if options.separator else find_separator(head)
    if separator != SPACES:
        return read_lines(lines, Dialect(separator), options)
    rows = aligned_rows([line.decode().expandtabs() for line in lines])
    return read_lines(as_lines(rows, "\t"), Dialect("\t", from_spaces=True), options)


def _is_quoted_whole(lines: Sequence[bytes]) -> bool:
    """A spreadsheet that opened a file with the wrong separator saves each line as one cell."""
    one_cell = re.compile(rb'"(?=.*[,;\t])(?:[^"]|"")*"')
    return bool(lines and lines[0]) and all(one_cell.fullmatch(line) for line in lines if line)


def as_lines(rows: Iterable[Sequence[str]], separator: str) -> list[bytes]:
    """Rows whose cells hold no line breaks, as one line of CSV each."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue().encode().split(b"\n")


def read_lines(lines: list[bytes], dialect: Dialect, options: ReadOptions) -> RawTable:
    head = split_records(iter(lines), dialect.separator)
    ends, rows = [0], []
    for end, row in islice(head, _head_length(lines, options)):
        ends.append(end)
        rows.append(row)
    limits.check_columns(max(map(len, rows), default=0))
    header_row = None
    if options.header_row is not None:
        header_row = sum(start < options.header_row for start in ends) - 1
    layout = find_layout(rows, header_row)
    body = [row for row in rows[layout.start :] if any(row)]
    if dialect.separator != "," and _has_row_names(layout, body):
        said = [*layout.notes, "took the first column for row names, as the header is one short"]
        layout = replace(layout, names=["", *layout.names], notes=said)
    body = body[: max(HEAD_CELLS // len(layout.names), 5)]
    habits = _find_habits(body, layout, dialect, options)
    notes = list(layout.notes)

    def load(verbatim: Collection[int]) -> pd.DataFrame:
        data, numbers = regular_records(lines, ends[layout.start], layout, dialect, notes)
        if not numbers:
            raise ValueError("It has a header, but no rows of data.")
        lines.clear()  # a large file's memory is needed for its numbers
        mark = habits.decimal or ("." if _writes_points(body, dialect) else NO_MARK)
        plain = _plain_columns(body, layout, mark) - set(verbatim)
        frame = _parse(data, len(layout.names), plain, mark, habits)
        return frame.set_axis(numbers)

    return RawTable(layout.names, load, habits, dialect.line_word, notes)


def _head_length(lines: Sequence[bytes], options: ReadOptions) -> int:
    """How many lines to judge the layout by: fewer when they are long."""
    above = options.header_row or 0
    count = size = 0
    for line in lines[above : above + HEAD_LINES]:
        if size > HEAD_BYTES and count >= 12:
            break
        count, size = count + 1, size + len(line)
    return above + count


def _has_row_names(layout: Layout, body: Sequence[Row]) -> bool:
    """R and pandas print a header that lacks the cell above the row names."""
    one_more = all(len(row) == len(layout.names) + 1 for row in body)
    distinct = len({row[0] for row in body}) == len(body)
    return one_more and distinct and any(row[-1] for row in body)


def _find_habits(
    body: Sequence[Row], layout: Layout, dialect: Dialect, options: ReadOptions
) -> Habits:
    cells = {cell for row in body for j, cell in enumerate(row) if j in layout.value_columns}
    gaps = frozenset(cell for cell in cells if cell.lower() in GAPS)
    if options.decimal is not None:
        return Habits("." if options.decimal == "point" else ",", gaps, dialect.separator)
    marks = {number.mark for number in map(parse_number, cells) if number} - {None}
    return Habits(marks.pop() if len(marks) == 1 else None, gaps, dialect.separator)


def _writes_points(body: Sequence[Row], dialect: Dialect) -> bool:
    return dialect.separator == "," and not any("," in cell for row in body for cell in row)


def _plain_columns(body: Sequence[Row], layout: Layout, mark: str) -> set[int]:
    plain = re.compile(rf"[+-]?[0-9]*[{mark}]?[0-9]+(?:[eE][+-]?[0-9]+)?")
    others = {
        j
        for row in body
        for j, cell in enumerate(row)
        if not (plain.fullmatch(cell) or cell.lower() in GAPS)
    }
    return set(layout.value_columns - others)


def _parse(data: bytes, width: int, plain: set[int], mark: str, habits: Habits) -> pd.DataFrame:
    def parse(columns: Sequence[int], numeric: Collection[int]) -> pd.DataFrame:
        gaps = ["", "NA", "NaN", "nan", *habits.gaps]
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                io.BytesIO(data),
                sep=habits.separator,
                decimal=mark,
                header=None,
                names=range(width),
                usecols=columns,
                dtype={j: object for j in columns if j not in numeric},
                na_values={j: gaps if j in numeric else [""] for j in columns},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )

    frame = parse(range(width), plain)
    columns = dict(frame.items())
    # Further down, a column may turn out to hold more than plain numbers.
    if mixed := [j for j in columns if j in plain and columns[j].dtype.kind not in "fiu"]:
        columns |= parse(mixed, ()).items()
    floats = {j: columns[j].astype(float) for j in columns if columns[j].dtype.kind in "iu"}
    return pd.DataFrame(columns | floats, copy=False)
