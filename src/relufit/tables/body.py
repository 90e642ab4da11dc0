"""Which lines below the header are rows: not the closing notes, nor comments and blanks."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from relufit._util.wording import counted
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.tables.layout import HEAD_LINES, NO_ROWS, Layout
from relufit.tables.rows import CONTINUED, WORD, Pattern, Row

_NOTE = re.compile(r"(?i)(source|note|\w*(updated?|generated|exported|created))s?\b.*:")
_GARBLED = re.compile(r"\W*\d[\d\W]*")
_BLANK = "blank row"


def data_lines(
    layout: Layout,
    row_at: Callable[[int], Row],
    count: int,
    suspects: Iterable[int],
    options: ReadOptions,
    notes: list[str],
) -> np.ndarray:
    """Which of a file's `count` lines, from 1, are rows. Of inner ones, `suspects` are checked."""
    end, skipped = _last_line(layout, row_at, count, options), dict[int, str]()
    for n in (n for n in suspects if layout.start < n <= end and n not in options.skip_row):
        if _is_between_rows(row := row_at(n), layout):
            skipped[n] = (
                _BLANK if not any(row) else "comment or heading line" * (row[0] != CONTINUED)
            )
        elif _BLANK in (skipped.get(n - 1), skipped.get(n - 2)) and _is_header(row, layout.pattern):
            if options.header_row is None:
                first = layout.start - len(layout.heading) + 1 if layout.heading else 0
                both = {"the first is meant": first, "the second is meant": n}
                choices = [Choice(label, "header_row", line) for label, line in both.items()]
                raise TableError(f"It holds two tables: a second header is on line {n}.", choices)
            end = n - 1
            break
    lines = np.arange(layout.start + 1, end + 1)
    lines = lines[~np.isin(lines, [*skipped, *options.skip_row])]
    below = [
        row for row in map(row_at, range(end + 1, count + 1)) if any(row) and row[0] != CONTINUED
    ]
    if not len(lines):
        raise TableError(NO_ROWS)
    if len(below) > max(HEAD_LINES, len(lines)) and options.header_row is None:
        raise TableError("No table starts near its top. Name the header's line with --header-row.")
    counts = Counter([*filter(None, skipped.values()), *["closing line"] * len(below)])
    notes += [f"skipped {counted(number, noun)}" for noun, number in counts.items()]
    return lines


def _last_line(
    layout: Layout, row_at: Callable[[int], Row], count: int, options: ReadOptions
) -> int:
    """The last sure row, or the last of those after it that could be rows."""
    pattern, end = layout.pattern, count
    while end > layout.start and not (pattern.fits(row := row_at(end)) and not _NOTE.match(row[0])):
        end -= 1
    for n in range(end + 1, count + 1):
        if pattern.is_aside(row := row_at(n)) or row in layout.heading or n in options.skip_row:
            continue
        # Right under the table, a line of garbled numbers, or of one word in each cell, is a row.
        is_faulty = _GARBLED.fullmatch("".join(row)) or len(set(row)) == 1 < len(row)
        is_row = pattern.may_be_row(row, apart=n > end + 1) or (is_faulty and n == end + 1)
        if not is_row or _NOTE.match(row[0]):
            break
        end = n
    return end


def _is_between_rows(row: Row, layout: Layout) -> bool:
    pattern = layout.pattern
    is_lone = (sum(map(bool, row)) if pattern.spaced else len(row)) == 1 < len(pattern.kinds)
    is_repeat = row in layout.heading and bool(pattern.looks(row) or not pattern.values)
    return pattern.is_aside(row) or is_repeat or (is_lone and not pattern.may_be_row(row))


def _is_header(row: Row, pattern: Pattern) -> bool:
    looks = list(pattern.looks(row).values())
    return looks.count(WORD) == len(looks) > 1 and not pattern.may_be_row(row)
