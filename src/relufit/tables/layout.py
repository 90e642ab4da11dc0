"""Finding the header among titles, export details and units, from the top rows of a table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from relufit._util.wording import counted
from relufit.tables.cells import Look, look_of
from relufit.tables.numerals import parse_number

Row = Sequence[str]
SAMPLE_ROWS = 20
_RULE = re.compile(r"[-=_+:|\s]*[-=_]{3}[-=_+:|\s]*|```\w*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%$€£]?|°.?|[kMGcmµμun]?(?:[mgsAVWJNKLlCF]|Pa|Hz|Wh|bar|mol|[oO]hm)[23²³]?"
    r"|\w{1,4}/\w{1,4}|sec|min|h|hr|days?|years?|yr|deg ?[CF]?|psi|rpm|ppm|dB|in|ft|lbs?|USD|EUR"
)


@dataclass(frozen=True)
class Layout:
    """Rows count from 0. `header` is None if the table starts with data."""

    header: int | None
    start: int
    names: list[str]
    value_columns: frozenset[int]  # those that hold numbers or dates
    notes: list[str]


def is_decoration(row: Row) -> bool:
    """A blank row, a row of dashes, a ruled line or a code fence."""
    return all(cell == "-" or _RULE.fullmatch(cell) for cell in row if cell)


def find_layout(rows: Sequence[Row], header_row: int | None = None) -> Layout:
    """`rows` hold stripped cells. `header_row` is the user's word: an index, or -1 for none."""
    filled = [i for i, row in enumerate(rows) if not is_decoration(row)]
    if header_row is not None and header_row >= 0:
        if header_row not in filled:
            raise ValueError("The line that --header-row names is empty, or past the end.")
        filled = filled[filled.index(header_row) :]
    if not filled:
        raise ValueError("It is empty.")
    lower = [rows[i] for i in filled[len(filled) // 2 :][-SAMPLE_ROWS:]]
    fullest = max(map(_count_filled, lower))
    sample = [row for row in lower if 2 * _count_filled(row) >= fullest]
    values = _value_columns(sample)
    if header_row is None:
        header = _find_header(rows, filled, sample, values)
    else:
        header = header_row if header_row >= 0 else None

    if header is None:
        start = next((i for i in filled if _looks(rows[i], values)["value"]), filled[0])
        names = [""] * max(map(len, sample))
        notes = ["no header, so the columns are named 'column 1' and so on"]
    else:
        start, names, notes = header + 1, _names(rows[header]), []
        below = [i for i in filled if i > header]
        if len(below) > 1 and _are_units(rows[below[0]], rows[below[1] :], values):
            start = below[0] + 1
            notes.append("skipped a row of units")
    if above := sum(any(row) for row in rows[: start if header is None else header]):
        notes.insert(0, f"skipped {counted(above, 'line')} above the table")
    return Layout(header, start, names, values, notes)


def _value_columns(sample: Sequence[Row]) -> frozenset[int]:
    looks = Counter((j, look_of(cell)) for row in sample for j, cell in enumerate(row))
    return frozenset(j for j, _ in looks if looks[j, "value"] >= max(looks[j, "word"], 1))


def _looks(row: Row, columns: frozenset[int]) -> Counter[Look]:
    return Counter(look_of(cell) for j, cell in enumerate(row) if j in columns)


def _count_filled(row: Row) -> int:
    return sum(map(bool, row))


def _find_header(
    rows: Sequence[Row], filled: list[int], sample: Sequence[Row], values: frozenset[int]
) -> int | None:
    """The row above the data that has the most words over columns of numbers."""
    width = max(map(_count_filled, sample))
    if not values:
        return next(i for i in filled if _count_filled(rows[i]) >= width)
    first_data = _first_data_row(rows, filled, values)
    above = [i for i in filled if i < first_data and 2 * _count_filled(rows[i]) >= width]
    if width > 1:  # a lone cell is a title, unless the cell beside it is a saved row index
        above = [i for i in above if _count_filled(rows[i]) > 1 or not rows[i][0]]
    words = {i: _looks(rows[i], values)["word"] for i in above}
    if not any(words.values()):
        data = [rows[i] for i in filled if i >= first_data][:SAMPLE_ROWS]
        return first_data if data and _are_numbered_names(data[0], data[1:], values) else None

    length = Counter(map(len, sample)).most_common(1)[0][0]

    def fitness(i: int) -> tuple[bool, bool, int]:
        fits = words[i] > 0 and abs(len(rows[i]) - length) <= 1
        return fits, not _is_detail(rows[i]), words[i]

    # Of equals the last is nearest to the data, but it may be the units under the names.
    header = max(reversed(above), key=fitness)
    while words.get(header - 1, 0) >= words[header]:
        if not _outranks(rows[header - 1], rows[header], values):
            break
        header -= 1
    return header


def _is_detail(row: Row) -> bool:
    return row[0].endswith(":") or row[0].startswith(("#", "//"))


def _outranks(upper: Row, lower: Row, values: frozenset[int]) -> bool:
    """Of two rows of words, whether the upper has the names, and not details or group names."""
    if _is_detail(upper) or len(upper) != len(lower):
        return False
    if len(lower) == len(values) <= 2:  # as wide as a detail such as Author,Ann
        return all(_UNIT.fullmatch(cell) for cell in lower)
    return len(set(upper) - {""}) >= len(set(lower) - {""})


def _first_data_row(rows: Sequence[Row], filled: list[int], values: frozenset[int]) -> int:
    """The first row of a run of data. One row of one number may be a detail, such as Rows,6."""
    run: list[int] = []
    for i in filled:
        looks = _looks(rows[i], values)
        if looks["word"]:
            run = []
        elif looks["value"]:
            run.append(i)
        if len(run) == 3 or looks["value"] == len(values) > 1:
            break
    return run[0] if run else len(rows)


def _are_numbered_names(row: Row, below: Sequence[Row], values: frozenset[int]) -> bool:
    """Names such as 0, 1, 2 from an unnamed frame, or years, wavelengths or ages."""
    counting = [str(k) for k in range(len(row))]
    if len(row) > 1 and list(row) == ["", *counting[:-1]]:  # saved with its row index
        return bool(below) and all(other[0] for other in below)
    places = sorted(j for j in values if j < len(row) and row[j])
    names = [parse_number(row[j]) for j in places]
    columns = [
        [number for other in below if j < len(other) and (number := parse_number(other[j]))]
        for j in places
    ]
    if len(places) < 2 or not all(columns):
        return False
    pairs = list(zip(names, columns, strict=True))
    if all(name is None or (name.has_word and name.unit != under[0].unit) for name, under in pairs):
        return True
    numbers = [name.likely for name in names if name]
    if len(numbers) < len(names) or any(a >= b for a, b in pairwise(numbers)):
        return False
    if len(row) > 2 and list(row) == counting:
        return True
    sizes = [[number.likely for number in under] for under in columns]
    return len(below) > 3 and all(
        abs(number - under[0]) > 5 * (max(under) - min(under))
        for number, under in zip(numbers, sizes, strict=True)
    )


def _names(row: Row) -> list[str]:
    names = [" ".join(name.split()) for name in row]
    return [re.sub(r"^# (?!of )", "", names[0]), *names[1:]]  # NumPy writes it as a comment


def _are_units(row: Row, below: Sequence[Row], values: frozenset[int]) -> bool:
    """Words where numbers belong. One alone may be a stray word in the first row of data."""
    words = [row[j] for j in values if j < len(row) and look_of(row[j]) == "word"]
    numbers = [row[j] for j in values if j < len(row) and look_of(row[j]) == "value"]
    if not words or set(numbers) - {"1"} or row[0].startswith("#"):
        return False
    levels = {
        (j, cell) for j, cell in enumerate(row) if j not in values and look_of(cell) == "word"
    }
    if any(levels.intersection(enumerate(other)) for other in below if other != row):
        return False
    if len(words) > 1 or re.fullmatch(r"[(\[].*[)\]]", words[0]):
        return True
    others = [cell for j, cell in enumerate(row) if j not in values]
    return bool(_UNIT.fullmatch(words[0])) and all(look_of(cell) == "gap" for cell in others)
