"""What a cell and a row look like, and which rows could belong to a table of given columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from relufit.columns.cells import BOOLEANS, GAPS
from relufit.columns.dates import DATE
from relufit.columns.numerals import PLAIN, is_word, parse_number

Row = Sequence[str]  # stripped cells
GAP, WORD, NUMBER = "", "word", "number"

CONTINUED = (
    "# continued"  # stands for a line within a quoted cell, so that lines keep their numbers
)
SMALL_WORDS = "the|of|and|are|is|in|on|by|for|from|to|as|with"
PROSE = re.compile(rf"(\b(?:{SMALL_WORDS})\b.*){{2}}|[a-z]{{3}}\.$")
MARK = re.compile(r"#+(?! of |$)\s*|//\s*")
_RULE = re.compile(r"[-=_+:|*~\s]*[-=_]{3}[-=_+:|*~\s]*|```\w*")
_SETTING = re.compile(r"=$|.+:$|[^\W\d][^:=]*(: | = )")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%$€£]|°.?|[kMGcmµμun]?(?:[mgsAVWJNKLlCF]|Pa|Hz|Wh|bar|mol|[oO]hm)[23²³]?"
    r"|\w{1,4}/[\w^]{1,5}|TS|RN|(?i:sec(ond)?s?|min(ute)?s|h|hr|hours|days|years|yr|deg\w* ?[CFT]?"
    r"|psi|rpm|pp[mb]|dB|in|ft|lbs?|USD|EUR|volts?|amps?|met(er|re)s|float\d*|int\d*|string)"
)


@lru_cache(maxsize=2**16)
def look_of(cell: str) -> str:
    """A gap, a word, a number, a date, or a quantity such as 7 days."""
    if PLAIN.fullmatch(cell) or cell.lower() in BOOLEANS:
        return NUMBER
    if cell.lower() in GAPS:
        return GAP
    if DATE.fullmatch(cell):
        return "date"
    if (number := parse_number(cell)) is None:
        return WORD
    return NUMBER if not is_word(number.unit) else "quantity" if " " in cell else WORD


def is_comment(row: Row) -> bool:
    return bool(row and re.match(r"(#+|//|%)(\s|$)", row[0]))


def is_decoration(row: Row) -> bool:
    """A blank row, a ruled line or a code fence."""
    return all(_RULE.fullmatch(cell) for cell in row if cell)


def is_setting(row: Row) -> bool:
    """Such as `Gain: 5`, `b1 = 0.3` or `Source: the registry`."""
    return any(map(_SETTING.match, row[:2]))


def are_units(row: Row) -> bool:
    cells = [cell for cell in row if cell not in ("", "-", "1")]
    known = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return known == len(cells) or 2 * known >= len(cells) > 2


def filled_length(row: Row) -> int:
    return next((j + 1 for j in reversed(range(len(row))) if row[j]), 0)


@dataclass(frozen=True)
class Pattern:
    """The look of each column of a table."""

    kinds: tuple[str, ...]
    spaced: bool = False  # whether spaces part the cells, as they do the words of prose

    @cached_property
    def values(self) -> list[int]:
        """The columns that hold numbers or dates."""
        return [j for j, kind in enumerate(self.kinds) if kind not in (GAP, WORD)]

    def looks(self, row: Row) -> dict[int, str]:
        """Those of the row's filled cells that stand where values are due."""
        return {j: look for j in self.values if j < len(row) and (look := look_of(row[j]))}

    def has_width(self, row: Row) -> bool:
        return filled_length(self.kinds) <= len(row) and filled_length(row) <= len(self.kinds)

    def is_aside(self, row: Row) -> bool:
        """A comment or a rule, wherever it stands. In a column of text, #ff0000 is a cell."""
        is_text = self.kinds[0] == WORD and len(row) == len(self.kinds)
        is_marked = row and not is_text and MARK.match(row[0]) and look_of(row[0]) == WORD
        return bool(is_marked) or is_decoration(row) or is_comment(row)

    def fits(self, row: Row) -> bool:
        """Whether it is a whole row of this table beyond doubt."""
        looks = self.looks(row)
        is_like = all(look == self.kinds[j] for j, look in looks.items())
        is_filled = looks if self.values else any(row[1:]) or len(row) == 1
        return bool(is_like and is_filled) and self.has_width(row) and not self.is_aside(row)

    def may_be_row(self, row: Row, apart: bool = False) -> bool:
        """Whether it could be data with gaps or slips, next to the table or `apart` from it."""
        looks, filled = self.looks(row), [j for j, cell in enumerate(row) if cell]
        words = [row[j] for j, look in looks.items() if look == WORD]
        if self.is_aside(row) or (is_setting(row) and (words or not looks)):
            return False
        if not self.has_width(row) and any(look != self.kinds[j] for j, look in looks.items()):
            return False
        if words:
            return not are_units(row) and self._may_be_slips(row, words, apart)
        if self.spaced and self.values and not any(row[j] for j in self.values if j < len(row)):
            return False
        lead = row[filled[0]]  # alone in a column of text, it may be a note
        is_note = apart or not self.has_width(row) or lead.count(" ") > 3
        return bool(looks) or len(filled) > 1 or look_of(lead) == GAP or not is_note

    def _may_be_slips(self, row: Row, words: list[str], apart: bool) -> bool:
        """Whether these `words`, where values are due, could be such as failed, and not prose."""
        looks, first = self.looks(row), next(j for j, cell in enumerate(row) if cell)
        if self.spaced and (PROSE.search(" ".join(row)) or {*words} & {*SMALL_WORDS.split("|")}):
            return False
        if len(self.kinds) == 1:
            return not apart and " " not in words[0]
        if looks.get(first) == WORD:  # a label, with values under most other names
            return not apart and len(words) == 1 < len(looks) and 2 * len(looks) > len(self.values)
        if len(set(words)) == len(looks) > 1 and (apart or row[first].count(" ") > 1):
            return False  # a sentence with commas
        is_terse = len(set(words)) <= 2 and not any(word.count(" ") > 1 for word in words)
        return (is_terse and not (apart and self.spaced)) or len(looks) > 2 * len(words)
