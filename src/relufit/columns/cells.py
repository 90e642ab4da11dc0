"""A column's cells before they are given a meaning, and the spellings of gaps and levels."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from relufit._util.wording import quoted
from relufit.columns import frames
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.columns.numerals import parse_number

# Gaps wherever they stand, in lower case.
SURE_GAPS = frozenset(
    {"", "nan", "-nan", "+nan", "n/a", "n.a.", "<na>", "nat", "null", "(null)", "\\n", "?"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
)
# Gaps among numbers and dates, but possibly true levels among words: no garage, North America.
GAPS = SURE_GAPS.union(
    {"na", "none", "nil", "missing", "unknown", "(blank)", "not available", "k.a."},
    {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026", ":"},
    ("*" * count for count in range(1, 25)),
)
BOOLEANS = {"true": 1.0, "false": 0.0}


def folded(text: str) -> str:
    """Text without the differences of letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(level: str) -> str | float:
    """What other spellings of a level share: 2, 2.0 and 02; Steel, STEEL and steel."""
    number = parse_number(level) if len(level) < 16 else None
    if number and not number.unit and number.value(".") == number.value(","):
        return number.value()
    return folded(level).removesuffix(".").removeprefix("'")


def levels_by_key(levels: Collection[str]) -> dict[str | float, str | None]:
    """Each level by its key. A key that two levels share stands for neither."""
    by_key: dict[str | float, str | None] = {}
    for level, key in zip(levels, map(level_key, levels), strict=True):
        by_key[key] = None if key in by_key else level
    return by_key


def level_spelled(
    text: str,
    levels: Collection[str],
    by_key: dict[str | float, str | None],
    gaps: Collection[str] = (),
) -> str | None:
    """The one of `levels` that `text` spells. Else None for a gap, or the text."""
    known = text if text in levels else by_key.get(level_key(text))
    return known or (None if text.lower() in GAPS or text.lower() in gaps else text)


@dataclass(frozen=True)
class Habits:
    """What is known of how a table is written, from the user and from its other columns."""

    options: ReadOptions = field(default_factory=ReadOptions)
    line_word: str = "row index"
    separator: str = ","
    decimal: str | None = None  # the mark, if some cell proves it and none contradicts it
    gaps: frozenset[str] = frozenset()  # the spellings of a gap among its numbers


@dataclass(frozen=True, eq=False)
class Cells:
    """Row i, on `lines[i]`, holds `distinct[codes[i]]`. `typed` are those that came as numbers."""

    name: str
    distinct: list[str]
    typed: dict[int, float]
    codes: np.ndarray
    lines: Any
    habits: Habits

    @classmethod
    def of(cls, name: str, values: np.ndarray, lines: Any, habits: Habits) -> "Cells":
        import pandas as pd

        codes, objects = pd.factorize(values.astype(object, copy=False))
        distinct = [v.strip() if type(v) is str else frames.level_text(v) for v in objects]
        typed = {
            k: frames.as_number(value)
            for k, value in enumerate(objects)
            if type(value) is not str and frames.is_number(value)
        }
        if (gaps := codes < 0).any():
            codes[gaps], distinct = len(distinct), [*distinct, ""]
        return cls(name, distinct, typed, codes, lines, habits)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.distinct))

    @cached_property
    def declared_gaps(self) -> set[str]:
        return {cell.strip().lower() for cell in self.habits.options.missing}

    @cached_property
    def filled(self) -> list[int]:
        """Which of `distinct` would be no gap among numbers."""
        gaps = (
            GAPS | self.declared_gaps | {"mm"}
        )  # weather records write MM; in a heading it is a unit
        return [k for k, cell in enumerate(self.distinct) if cell.lower() not in gaps]

    @cached_property
    def texts(self) -> list[str]:
        """The filled cells themselves."""
        return [self.distinct[k] for k in self.filled]

    def line(self, k: int) -> int:
        return int(self.lines[(self.codes == k).argmax()])

    def at(self, k: int) -> str:
        """A distinct cell, and where it first stands."""
        return f"{quoted(self.distinct[k])} on {self.habits.line_word} {self.line(k)}"

    def refusal(self, what: str, *choices: Choice) -> TableError:
        return TableError(f"Column {quoted(self.name)} {what}.", choices)

    @property
    def as_text(self) -> Choice:
        return Choice("the column is text", "text", self.name)
