"""Text whose columns are set apart by spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from relufit.tables.cells import look_of
from relufit.tables.layout import is_decoration


def split_words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return next(csv.reader([line.strip().expandtabs(1)], delimiter=" ", skipinitialspace=True))


def aligned_rows(lines: Sequence[str]) -> Iterable[list[str]]:
    """One row per line: split at every space if that gives a table, else by position."""
    top = _first_value(lines)
    lines = [re.sub(r"^#", " ", line) for line in lines[:top]] + list(lines[top:])
    table = [line for line in lines if not is_decoration([line.strip()]) and line[0] != "#"]
    top = _first_value(table)
    body = table[top:]
    while body and not _has_value(body[-1]):
        body.pop()
    counts = Counter(len(split_words(line)) for line in body)
    above = [len(split_words(line)) for line in table[max(top - 2, 0) : top]]
    above += [count + 1 for count in above if '"' in table[top - 1]]  # R names no row names
    is_even = len(counts) == 1 and (not above or any(count in counts for count in above))
    spans = None if is_even or not body else _find_spans(table[:top], body)
    if spans is None or len(spans) < 2 or len(spans) < min(counts) / 2:
        return ([line] if line.startswith("#") else split_words(line) for line in lines)
    return (_cut(line, spans) for line in lines)


def _has_value(line: str) -> bool:
    return any(look_of(word) == "value" for word in line.split())


def _first_value(lines: Sequence[str]) -> int:
    """The first line that has about as many numbers as those further down."""

    def count(line: str) -> int:
        return 0 if line.startswith("#") else sum(look_of(w) == "value" for w in line.split())

    counts = [count(line) for line in lines[:100]]
    usual = Counter(filter(None, counts)).most_common(1)
    return next((i for i, n in enumerate(counts) if usual and 2 * n > usual[0][0]), 0)


def _ink(lines: Sequence[str], width: int) -> np.ndarray:
    """For each position, whether some line has a character there."""
    ink = np.zeros(width, bool)
    for line in lines:
        codes = np.frombuffer(line.encode("utf-32-le"), np.uint32)
        ink[: len(codes)] |= codes > ord(" ")
    return ink


def _runs(ink: np.ndarray) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(ink, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _find_spans(above: Sequence[str], body: Sequence[str]) -> list[tuple[int, int]] | None:
    """The stretches between the positions that are blank in the header and in all the data."""
    header = above[-1:]
    width = max(map(len, [*header, *body]))
    data = _ink(body, width)
    names = _ink(header, width)
    spans = _runs(data | names)
    k = 0
    # One space inside a name, or inside a column's values, leaves a part without the other.
    while header and k < len(spans):
        start, end = spans[k]
        to_left = k > 0 and start - spans[k - 1][1] == 1
        to_right = k + 1 < len(spans) and spans[k + 1][0] - end == 1
        if to_left and to_right:
            alike = _is_wordy(body, spans[k]) == _is_wordy(body, spans[k - 1])
            to_left = alike and bool(data[start:end].any())
        is_row_index = k == 0 and not names[start:end].any() and not _is_wordy(body, spans[k])
        is_whole = is_row_index or (data[start:end].any() and names[start:end].any())
        if is_whole or not (to_left or to_right):
            k += 1
        else:
            k -= to_left
            spans[k : k + 2] = [(spans[k][0], spans[k + 1][1])]
    cells = (line[start:end].strip() for line in body[:100] for start, end in spans)
    return None if any(map(_holds_several_values, cells)) else spans


def _is_wordy(body: Sequence[str], span: tuple[int, int]) -> bool:
    return any(look_of(line[slice(*span)].strip()) == "word" for line in body[:100])


def _holds_several_values(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and ":" not in cell and all(look_of(word) == "value" for word in words)


def _cut(line: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    cells = [line[start:end].strip() for start, end in spans]
    fits = "".join("".join(cells).split()) == "".join(line.split())
    return cells if fits and not line.startswith("#") else [line.strip()]
