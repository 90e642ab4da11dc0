"""What every form of file is turned into: named columns of cells that have no meaning yet."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from relufit.columns.cells import GAPS, Habits
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.columns.frames import RawColumn
from relufit.columns.kinds import MAX_COLUMNS
from relufit.columns.numerals import parse_number


@dataclass(frozen=True)
class RawTable:
    """A file whose table has been found. `load` reads its rows, and may add to `notes`.

    It takes the columns whose spelling must be kept. It gives each row's line, and one column per
    name, of numbers, dates, durations or objects.
    """

    names: list[str]  # empty where the header has none
    load: Callable[[Collection[int]], tuple[np.ndarray, list[RawColumn]]]
    habits: Habits
    units: Sequence[str] = ()  # from a row under the names
    notes: list[str] = field(default_factory=list)
    choices: Sequence[Choice] = ()


def find_habits(
    values: Iterable[str], options: ReadOptions, line_word: str, separator: str
) -> Habits:
    """From the first cells of the columns that hold numbers or dates."""
    cells = set(values)
    marks = {number.mark for number in map(parse_number, cells) if number} - {None}
    if options.decimal:
        marks = {"." if options.decimal == "point" else ","}
    gaps = frozenset(cell for cell in cells if cell.lower() in GAPS)
    return Habits(options, line_word, separator, marks.pop() if len(marks) == 1 else None, gaps)


def check_limit(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise TableError(
            f"It has {count:,} {noun}, and the limit is {limit:,}. Keep fewer rows or columns."
        )


def check_columns(count: int) -> None:
    check_limit(count, MAX_COLUMNS, "columns")


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise TableError(
            f"It holds more than {limit / 2**20:,.0f} MiB unpacked, which is the limit. "
            "Split it, or keep fewer rows or columns."
        )
