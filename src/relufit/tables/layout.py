"""Finding the table among a file's lines, once they are split into cells.

The table is the longest run of lines with the same number of cells of the same kinds, together
with the lines around it that could be its rows. Its names are the best line above. Other lines
above are heading, and those below are notes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relufit._util.wording import counted
from relufit.columns.choices import TableError
from relufit.tables.header import are_numbered_names, best_header, names_in
from relufit.tables.rows import (
    GAP,
    NUMBER,
    WORD,
    Pattern,
    Row,
    are_units,
    filled_length,
    is_comment,
    is_decoration,
    is_setting,
    look_of,
)

HEAD_LINES = 500
NO_ROWS = "It has a header, but no rows of data."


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
            for j in range(filled_length(self.pattern.kinds), min(len(row), len(names))):
                if look_of(row[j]) == NUMBER:
                    names[j] = ""
        return names

    @property
    def units(self) -> list[str]:
        row = next(filter(are_units, filter(any, self.heading[1:])), [])
        units = (unit.strip("()[]") for unit in names_in(row, self.pattern))
        return ["" if unit in ("-", "1") else unit for unit in units]


@dataclass
class _Run:
    kinds: tuple[str, ...]
    rows: list[int] = field(default_factory=list)
    weight: float = 0.0  # about the number of its values

    def admits(self, looks: tuple[str, ...]) -> bool:
        pairs = zip(looks, self.kinds, strict=False)
        return len(looks) == len(self.kinds) and all(a == b or GAP in (a, b) for a, b in pairs)

    def add(self, row: int, looks: tuple[str, ...], weight: float) -> None:
        self.kinds = tuple(a or b for a, b in zip(self.kinds, looks, strict=True))
        self.rows.append(row)
        self.weight += weight


def find_layout(rows: Sequence[Row], header_row: int | None, spaced: bool = False) -> Layout | None:
    """The table in a file's first rows. `header_row` is the user's word, counted from 1."""
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise TableError("The line that --header-row names is empty, or past the end.")
    longest = _longest_run(rows, header_row or 0, spaced)
    pattern, run = Pattern(longest.kinds, spaced), longest.rows
    if not run:
        return None
    first = _first_sure_row(rows, pattern, run, header_row or 0)
    header = header_row - 1 if header_row else None
    if header_row is None:
        header = best_header(rows[:first], pattern)
        below = [rows[i] for i in run if i > first]
        is_text = WORD in pattern.kinds and not pattern.values
        is_far = header is None or not all(map(any, rows[header:first]))
        if is_text or (is_far and are_numbered_names(rows[first], below, pattern)):
            header, first = first, first + 1

    def is_row(i: int) -> bool:
        return pattern.may_be_row(rows[i]) and bool({*rows[i]} - {"", "-"})  # dashes are units

    if header is None:
        others = (i for i in range(first) if not (is_row(i) and pattern.has_width(rows[i])))
        start = max(others, default=-1) + 1
        heading, notes = rows[:0], ["no header, so the columns are named 'column 1' and so on"]
    else:
        start = next(filter(is_row, range(header + 1, first)), first)
        heading = rows[header:start]
        under = [row for row in heading[1:] if not is_decoration(row)]
        notes = [f"skipped {counted(len(under), 'line')} under the header"] * bool(under)
        notes = ["skipped a row of units"] if len(under) == 1 and are_units(under[0]) else notes
    if above := sum(map(any, rows[: start - len(heading)])):
        notes.insert(0, f"skipped {counted(above, 'line')} above the table")
    return Layout(pattern, run, longest.weight, start, heading, notes)


def _longest_run(rows: Sequence[Row], top: int, spaced: bool) -> _Run:
    """A run counts more under a line of names, and less if it only repeats one line."""
    heaviest = sorted(_runs(rows, top, spaced), key=lambda run: run.weight)[-8:]
    for run in heaviest:
        above = rows[max(run.rows[0] - 5, top) : run.rows[0]]
        if best_header(above, Pattern(run.kinds, spaced)) is not None:
            run.weight *= 4
        elif len({tuple(rows[i]) for i in run.rows[:20]}) == 1:
            run.weight /= 4
    return max(heaviest, key=lambda run: (run.weight, run.rows), default=_Run(()))


def _runs(rows: Sequence[Row], top: int, spaced: bool) -> list[_Run]:
    """A gap fits any column. A word weighs little, least where prose would split into cells."""
    runs: list[_Run] = []
    for i, row in enumerate(rows[top:], top):
        if is_decoration(row) or is_comment(row):
            continue
        looks = tuple(map(look_of, row))
        if not runs or not runs[-1].admits(looks):
            runs.append(_Run(looks))
        words = looks.count(WORD)
        weight = len(looks) - looks.count(GAP) - words + (0.02 if spaced else 0.2) * words + 1e-4
        runs[-1].add(i, looks, weight / 1000 if words and is_setting(row) else weight)
    return runs


def _first_sure_row(rows: Sequence[Row], pattern: Pattern, run: Sequence[int], top: int) -> int:
    """A slip breaks a run, so rows above it belong too, unless they are settings over a header."""
    first = next((i for i in run if pattern.fits(rows[i])), run[0])
    for i in (i for i in reversed(range(top, first)) if pattern.fits(rows[i])):
        between = rows[i + 1 : first]
        header = best_header(between, pattern)
        is_joined = all(pattern.may_be_row(row) for k, row in enumerate(between) if k != header)
        is_block = len(pattern.values) > 1 and i > top and pattern.fits(rows[i - 1])
        # A header in between parts them, unless it is a repeated one.
        is_same_table = not is_setting(rows[i]) if header is None else between[header] in rows[:i]
        if is_joined or is_block or is_same_table:
            first = i
    return first
