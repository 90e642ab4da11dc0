"""Reading a column as text."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from relufit.tables.cells import DOUBTFUL_GAPS, GAPS, SURE_GAPS, Cells
from relufit.tables.names import folded
from relufit.tables.numerals import parse_number


def read_levels(cells: Cells) -> tuple[pd.Categorical, str]:
    """A column's levels, and a remark if spellings were merged."""
    gaps = _text_gaps(cells)
    texts = [
        None if cell.lower() in gaps else unicodedata.normalize("NFC", " ".join(cell.split()))
        for cell in cells.distinct
    ]
    levels = {text for text in texts if text is not None}
    if len(set(map(_word_key, levels))) == len(levels):
        return _categorical(texts, cells.codes), ""
    # Steel and STEEL are one level, but short codes such as Aa and aa may differ by case alone.
    commonest: dict[str, str] = {}
    for k in np.argsort(-cells.counts, kind="stable"):
        if (text := texts[k]) is not None and _is_plain_word(text):
            texts[k] = commonest.setdefault(_word_key(text), text)
    merged = _categorical(texts, cells.codes)
    return merged, "merged spellings of one level" * (len(merged.categories) < len(levels))


def match_levels(cells: Cells, levels: Sequence[str]) -> pd.Categorical:
    """A column in the spelling of a model's `levels`. Levels that it does not know stay."""
    exact = set(levels)
    loose: dict[str | float, str | None] = {}
    for level in levels:
        loose[_key(level)] = None if _key(level) in loose else level
    gaps = GAPS | cells.declared_gaps
    texts = [
        cell if cell in exact else loose.get(_key(cell)) or (None if cell.lower() in gaps else cell)
        for cell in cells.distinct
    ]
    return _categorical(texts, cells.codes)


def verbatim(cells: Cells) -> pd.Categorical:
    return _categorical([cell or None for cell in cells.distinct], cells.codes)


def _key(level: str) -> str | float:
    """What other spellings of a level share: 2, 2.0 and 02; Steel and STEEL."""
    number = parse_number(level)
    if number is not None and not number.unit and not number.is_ambiguous and len(level) < 16:
        return number.likely
    return _word_key(level).removeprefix("'")


def _word_key(level: str) -> str:
    return folded(level).removesuffix(".")


def _is_plain_word(text: str) -> bool:
    is_word = len(text) > 3 or text.lower() in ("yes", "no")
    return is_word and (text.islower() or text.isupper() or text.istitle() or " " in text)


def _text_gaps(cells: Cells) -> frozenset[str]:
    """A doubtful spelling is a gap if it is this file's way to write one."""
    gaps = SURE_GAPS | cells.declared_gaps
    if "" in cells.distinct:  # empty cells are its gaps, so None and NA mean something else
        return gaps
    gaps |= {cell.lower() for cell in cells.table.habits.gaps} & DOUBTFUL_GAPS
    are_codes = all(re.fullmatch("[A-Z]{2}", cell) for cell in cells.distinct)
    return gaps - {"na"} if are_codes and "NA" not in cells.table.habits.gaps else gaps | {"na"}


def _categorical(texts: Sequence[str | None], codes: np.ndarray) -> pd.Categorical:
    levels = sorted({text for text in texts if text is not None})
    places = {level: k for k, level in enumerate(levels)}
    level_codes = np.array([-1 if text is None else places[text] for text in texts])
    return pd.Categorical.from_codes(level_codes[codes], pd.Index(levels, dtype=object))
