"""Finding what stands between a text file's cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from relufit.tables.aligned import split_words
from relufit.tables.cells import look_of
from relufit.tables.layout import is_decoration

SPACES = " "
ONE_COLUMN = "\x1f"  # a separator that no cell holds
# Rarer marks first: a file that has them on every line uses commas inside its cells.
_CANDIDATES = ("\t", ";", "|", ",", SPACES)
_NAMED = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}


def named_separator(name: str) -> str:
    separator = _NAMED.get(name.lower(), name)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise ValueError(f"--separator takes one character, tab or space; got {name!r}.")
    return separator


def find_separator(head: Sequence[str]) -> str:
    """The mark that splits most lines, preferring one that also splits a line of names to match."""
    if head and (declared := re.fullmatch(r'"?sep=([,;|\t])"?[,;\s]*', head[0])):
        return declared[1]
    lines = [line for line in head if not is_decoration([line.strip()])]
    if not lines or (len(lines) > 1 and _is_one_column(lines)):
        return ONE_COLUMN
    scores = {separator: _score(lines, separator) for separator in _CANDIDATES}
    best = max(scores, key=scores.__getitem__)
    return best if any(scores[best]) else ONE_COLUMN


def _score(lines: Sequence[str], separator: str) -> tuple[bool, bool, bool]:
    """Whether it splits the lower lines, into some values, under a line of as many names."""
    rows = [_split(line, separator) for line in lines]
    for lower in (rows[len(rows) // 2 :], rows[-6:]):  # below long notes, a table may be short
        counts = Counter(len(row) for row in lower if len(row) > 1)
        if 2 * counts.total() >= len(lower):
            break
    else:
        return False, False, False
    usual = counts.most_common(1)[0][0]
    has_names = any(len(row) == usual and _may_be_names(row) for row in rows)
    cells = [cell.strip() for row in lower[-20:] if len(row) > 1 for cell in row[:100]]
    has_values = "value" in map(look_of, cells)
    if separator != SPACES:
        return True, has_values, has_names
    # Spaces are everywhere. They do not count if they leave cells that another mark would split.
    left = sum(look_of(cell) == "word" for cell in cells if re.search("[,;|]", cell))
    is_clean = 2 * left < len(lower[-20:])
    return (True, True, has_names) if has_values and is_clean else (False, False, False)


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return split_words(line)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _may_be_names(row: Sequence[str]) -> bool:
    """Words alone. Cells that start with a digit are more likely rows split in the wrong place."""
    names = [cell.strip() for cell in row if cell.strip()]
    return bool(names) and not any(name.lstrip("-+")[:1].isdigit() for name in names)


def _is_one_column(lines: Sequence[str]) -> bool:
    """One name over values such as 1,5 or 31 Jan 2024, which only look like several cells."""
    name, *cells = (line.strip() for line in lines)
    if look_of(name) != "word" or any(mark in name for mark in _CANDIDATES[:-1]):
        return False
    if " " in name and any(" " in cell for cell in cells):
        return False
    return all(look_of(cell.strip('"')) != "word" for cell in cells)
