"""Finding the table among a file's lines, once they are split into cells.

The table is the longest run of lines with the same number of cells of the same kinds, together
with the lines around it that could be its rows. Its names are the best line above. Other lines
above are heading, and those below are notes.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from relufit._util.wording import counted
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.tables.header import are_numbered_names, best_header, names_in
from relufit.tables.rows import (
    CONTINUED,
    GAP,
    WORD,
    Pattern,
    Row,
    are_units,
    is_comment,
    is_decoration,
    is_setting,
    look_of,
)

HEAD_LINES = 500
NO_ROWS = "It has a header, but no rows of data."
_NOTE = re.compile(r"(?i)(source|note|\w*(updated?|generated|exported|created))s?\b.*:")


@dataclass(frozen=True)
class Layout:
    """Rows count from 0. `heading` has those from the header down to `start`, the first of data."""

    pattern: Pattern
    run: Sequence[int]
    weight: float  # how much data the run holds
    start: int
    heading: Sequence[Row]
    notes: Sequence[str]

    @property
    def names(self) -> list[str]:
        """Empty where the header has none."""
        if not self.heading:
            return [""] * len(self.pattern.kinds)
        names = names_in(self.heading[0], self.pattern)
        for row in self.heading[1:]:  # a value under a name, with no data below, is a setting
            for j in range(max(self.pattern.values, default=0) + 1, min(len(row), len(names))):
                names[j] *= look_of(row[j]) in (GAP, WORD)
        return names

    @property
    def units(self) -> list[str]:
        row = next(filter(are_units, filter(any, self.heading[1:])), [])
        units = (unit.strip("()[]") for unit in names_in(row, self.pattern))
        return ["" if unit in ("-", "1") else unit for unit in units]


def find_layout(rows: Sequence[Row], header_row: int | None, spaced: bool = False) -> Layout | None:
    """The table in a file's first rows. `header_row` is the user's word, counted from 1."""
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise TableError("The line that --header-row names is empty, or past the end.")
    pattern, run, weight = _longest_run(rows, header_row or 0, spaced)
    if not run:
        return None
    first = _first_sure_row(rows, pattern, run, header_row or 0)
    header = header_row - 1 if header_row else None
    if header_row is None:
        header = best_header(rows[:first], pattern)
        below = [rows[i] for i in run if i > first]
        is_text = WORD in pattern.kinds and not pattern.values
        if is_text or (header != first - 1 and are_numbered_names(rows[first], below, pattern)):
            header, first = first, first + 1

    def is_row(i: int) -> bool:
        return pattern.may_be_row(rows[i]) and bool({*rows[i]} - {"", "-"})  # dashes are units

    if header is None:
        start = max((i + 1 for i in range(first) if not is_row(i)), default=0)
        heading, notes = rows[:0], ["no header, so the columns are named 'column 1' and so on"]
    else:
        start = next(filter(is_row, range(header + 1, first)), first)
        heading = rows[header:start]
        under = [row for row in heading[1:] if not is_decoration(row)]
        notes = [f"skipped {counted(len(under), 'line')} under the header"] * bool(under)
        notes = ["skipped a row of units"] if len(under) == 1 and are_units(under[0]) else notes
    if above := sum(map(any, rows[: start - len(heading)])):
        notes.insert(0, f"skipped {counted(above, 'line')} above the table")
    return Layout(pattern, run, weight, start, heading, notes)


def _longest_run(rows: Sequence[Row], top: int, spaced: bool) -> tuple[Pattern, list[int], float]:
    """A gap fits any column. Length is counted in values, and counts more under a line of names."""
    word_weight = 0.02 if spaced else 0.2  # prose splits at its spaces too
    runs: list[tuple[float, list[int], list[str]]] = [(0.0, [], [])]
    for i, row in enumerate(rows[top:], top):
        if is_decoration(row) or is_comment(row):
            continue
        looks, (weight, run, kinds) = [*map(look_of, row)], runs[-1]
        if looks != kinds:
            if len(looks) == len(kinds) and all(
                a == b or not (a and b) for a, b in zip(looks, kinds, strict=True)
            ):
                kinds = [a or b for a, b in zip(kinds, looks, strict=True)]
            else:
                runs.append((0.0, [], []))
                weight, run, kinds = 0.0, [], looks
        words = looks.count(WORD)
        gain = len(looks) - looks.count(GAP) - words + word_weight * words + 1e-4
        run.append(i)
        runs[-1] = weight + (gain / 1000 if words and is_setting(row) else gain), run, kinds

    def weighed(
        weight: float, run: list[int], kinds: list[str]
    ) -> tuple[float, list[int], Pattern]:
        pattern = Pattern(tuple(kinds), spaced)
        is_named = run and best_header(rows[max(run[0] - 5, top) : run[0]], pattern) is not None
        is_varied = len({tuple(rows[i]) for i in run[:20]}) > 1
        return weight * (4 if is_named else 1 if is_varied else 0.25), run, pattern

    weight, run, pattern = max((weighed(*run) for run in sorted(runs)[-8:]), key=lambda r: r[:2])
    return pattern, run, weight


def _first_sure_row(rows: Sequence[Row], pattern: Pattern, run: Sequence[int], top: int) -> int:
    """A slip breaks a run, so rows above it belong too, unless they are settings over a header."""
    first = next((i for i in run if pattern.fits(rows[i])), run[0])
    for i in reversed(range(top, first)):
        if pattern.fits(rows[i]):
            between = rows[i + 1 : first]
            header = best_header(between, pattern)
            is_block = len(pattern.values) > 1 and i > top and pattern.fits(rows[i - 1])
            is_apart = not all(
                pattern.may_be_row(row) for k, row in enumerate(between) if k != header
            )
            is_repeat = header is not None and between[header] in rows[:i]
            if (
                is_block
                or is_repeat
                or not is_apart
                or (header is None and not is_setting(rows[i]))
            ):
                first = i
    return first


def data_lines(
    layout: Layout,
    row_at: Callable[[int], Row],
    count: int,
    suspects: Iterable[int],
    options: ReadOptions,
    notes: list[str],
) -> np.ndarray:
    """Which of a file's `count` lines, from 1, are rows. Among them only `suspects` may be none."""
    pattern, start = layout.pattern, layout.start
    end = next((n for n in range(count, start, -1) if _is_sure(row_at(n), pattern)), start)
    for n in range(end + 1, count + 1):
        if not (
            pattern.is_aside(row := row_at(n)) or row in layout.heading or n in options.skip_row
        ):
            # Right under the table, a line of garbled numbers or of one word is a faulty row.
            is_faulty = len(set(row)) == 1 < len(row) or re.fullmatch(
                r"[\d\W]*\d[\d\W]*", "".join(row)[:200]
            )
            is_row = pattern.may_be_row(row, apart=n > end + 1) or (is_faulty and n == end + 1)
            if not is_row or _NOTE.match(row[0]):
                break
            end = n
    blanks, asides, continued = set[int](), set[int](), 0
    for n in sorted(n for n in suspects if start < n <= end and n not in options.skip_row):
        row = row_at(n)
        is_lone = (sum(map(bool, row)) if pattern.spaced else len(row)) == 1 < len(pattern.kinds)
        is_prose = is_lone and not pattern.may_be_row(row)
        looks = [*pattern.looks(row).values()]
        if (
            pattern.is_aside(row)
            or is_prose
            or (row in layout.heading and (looks or not pattern.values))
        ):
            (asides if any(row) else blanks).add(n)
            continued += row[0] == CONTINUED if row else 0
        elif (
            {n - 1, n - 2} & blanks
            and looks.count(WORD) == len(looks) > 1
            and not pattern.may_be_row(row)
        ):
            if options.header_row is None:
                first = start - len(layout.heading) + 1 if layout.heading else 0
                both = {"the first is meant": first, "the second is meant": n}
                choices = [Choice(label, "header_row", line) for label, line in both.items()]
                raise TableError(f"It holds two tables: a second header is on line {n}.", choices)
            end = n - 1
            break
    lines = np.arange(start + 1, end + 1)
    lines = lines[~np.isin(lines, [*blanks, *asides, *options.skip_row])]
    below = sum(any(row := row_at(n)) and row[0] != CONTINUED for n in range(end + 1, count + 1))
    if not len(lines):
        raise TableError(NO_ROWS)
    if below > max(HEAD_LINES, len(lines)) and options.header_row is None:
        raise TableError("No table starts near its top. Name the header's line with --header-row.")
    skipped = {
        "blank row": len(blanks),
        "comment or heading line": len(asides) - continued,
        "closing line": below,
    }
    notes += [f"skipped {counted(number, noun)}" for noun, number in skipped.items() if number]
    return lines


def _is_sure(row: Row, pattern: Pattern) -> bool:
    return pattern.fits(row) and not _NOTE.match(row[0])
