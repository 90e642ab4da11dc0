"""Choosing the line that names a table's columns, among titles, settings, comments and units."""

import re
from collections.abc import Sequence

import numpy as np

from relufit.columns.numerals import parse_number
from relufit.tables.rows import (
    MARK,
    NUMBER,
    PROSE,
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

_FARTHEST = 3  # lines between spaced data and their names; further up, prose may fit by chance


def names_in(row: Row, pattern: Pattern) -> list[str]:
    """The cells, less a comment's mark or a label such as `Data:`."""
    names = [" ".join(cell.split()) for cell in row]
    if filled_length(names) > len(pattern.kinds) and re.fullmatch(r"[#%!;/]+|\w+[:=]", names[0]):
        del names[0]
    elif names and look_of(names[0]) == WORD and (mark := MARK.match(row[0])):
        names[0] = " ".join(row[0][mark.end() :].split())
    if pattern.spaced and len(names) > len(pattern.kinds):  # such as Time (s)
        names = re.sub(r"\n(?=[(\[])", " ", "\n".join(names)).split("\n")
    return names


def best_header(above: Sequence[Row], pattern: Pattern) -> int | None:
    """The best of the nearest lines that could name the columns."""
    # Of equals, the upper has the names and the lower describes them; but two may be a setting.
    upward = not pattern.spaced and (len(pattern.values) > 2 or WORD in pattern.kinds)
    is_list = len(pattern.kinds) == 1  # whose words may be its cells
    best, best_score, passed = None, 0.0, 0
    for i, row in reversed(list(enumerate(above))):
        score = _score(row, pattern)
        is_upper = (upward and not is_comment(row)) or (is_list and pattern.may_be_row(row))
        if score is not None:
            if best is None or score > best_score or (score == best_score and is_upper):
                best, best_score = i, score
        elif best is None:
            if pattern.spaced and (passed := passed + (not is_decoration(row))) > _FARTHEST:
                break
        else:  # a comment or units may stand apart from the names, and data close under them
            is_weak = is_comment(above[best]) or are_units(above[best])
            if not (is_weak or (any(row) and (pattern.is_aside(row) or pattern.may_be_row(row)))):
                break
    return best


def _score(row: Row, pattern: Pattern) -> float | None:
    """About the number of columns that the row names differently. None if it cannot be names."""
    names, kinds = names_in(row, pattern), pattern.kinds
    filled = [j for j, kind in enumerate(kinds) if kind]
    cells = [names[j] for j in filled if j < len(names) and names[j]]
    unlike = [j for j, look in pattern.looks(names).items() if look != kinds[j]]
    spare = max(filled_length(names) - len(kinds), filled_length(kinds) - len(names), 0)
    is_data = not unlike or (0 in pattern.looks(names) and 0 not in unlike)
    is_title = 2 * len(cells) < len(filled) or (len(cells) == 1 < len(filled) and names[0] != "")
    lacks_row_names = len(names) == len(kinds) - 1 and not is_comment(row)
    is_prose = pattern.spaced and (
        spare > lacks_row_names or is_setting(names) or PROSE.search(" ".join(row))
    )
    if is_data or is_title or is_prose or is_decoration(row):
        return None
    score = sum(1 if look_of(cell) == WORD else 0.75 for cell in set(cells)) - 0.6 * spare
    score -= 0.1 * [*map(look_of, names[filled_length(kinds) :])].count(NUMBER)  # beside the table
    return score - 0.5 * are_units(cells) - 0.3 * (is_comment(row) or is_setting(row))


def are_numbered_names(row: Row, below: Sequence[Row], pattern: Pattern) -> bool:
    """Names such as 0, 1, 2 from an unnamed frame, or years or wavelengths."""
    places = [j for j, look in pattern.looks(row).items() if look == NUMBER]
    if not (places and below) or len(places) < len(pattern.values) - 1:
        return False
    if [row[j] for j in places] == [*map(str, range(len(places)))]:
        is_indexed = not row[0] and all(other[0] for other in below)
        if is_indexed or (len(places) > 2 and not all(map(str.isdigit, below[0]))):
            return True
    parsed = [[j < len(r) and parse_number(r[j]) for j in places] for r in [row, *below[:50]]]
    names, *data = np.array([[n.value() if n else np.nan for n in each] for each in parsed])
    are_years = all(re.fullmatch(r"(1[89]|20)\d\d", row[j]) for j in places)
    with np.errstate(all="ignore"):
        low, high = np.fmin.reduce(data), np.fmax.reduce(data)
        is_far = len(below) > 3 and not (abs(names - (low + high) / 2) <= 5 * (high - low)).any()
        if len(places) == 1:
            return are_years and is_far and WORD in pattern.kinds
        steps = np.diff(names)
        is_even = len(steps) > 1 and steps.max() < 1.5 * steps.min()
        is_new = are_years and not (abs(data[0] - 1950) < 150).all()
        return bool(
            (steps > 0).all() and (is_new or (is_far and (is_even or WORD in pattern.kinds)))
        )
