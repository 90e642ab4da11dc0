"""Columns that are aligned with spaces, where a cell may be empty or hold a space itself."""

import re
from collections.abc import Sequence

import numpy as np

from relufit.tables.layout import Layout
from relufit.tables.rows import GAP, NUMBER, PROSE, WORD, is_decoration, is_setting, look_of

Span = tuple[int, int]


def find_spans(lines: Sequence[str], layout: Layout) -> tuple[Span, ...]:
    """The stretches between the positions that are blank in all the data. Empty if not aligned."""

    def holds_values(line: str) -> bool:
        words = line.split()
        is_aside = line[:1] == "#" or is_setting(words) or PROSE.search(line)
        return not is_aside and any(look_of(word) not in (GAP, WORD) for word in words)

    top, end = layout.run[0], layout.run[-1] + 1
    while top > (layout.start if layout.heading else 0) and holds_values(lines[top - 1]):
        top -= 1
    while (
        end < len(lines)
        and holds_values(lines[end])
        and len(lines[end]) <= len(lines[end - 1]) + 20
    ):
        end += 1
    block = [_without_stars(line) for line in lines[top:end] if holds_values(line)]
    if any("\t" in line for line in block):
        return ()
    ink = np.zeros(max(map(len, block), default=0), bool)
    for line in block:
        ink[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) > ord(" ")
    edges = np.flatnonzero(np.diff(ink, prepend=False, append=False)).tolist()
    spans: list[Span] = []
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        if any(
            _are_all(NUMBER, words) for line in block if (words := line[start:stop].split())[1:]
        ):
            return ()
        if spans and _is_one_column(block, spans[-1], (start, stop)):
            start = spans.pop()[0]
        spans.append((start, stop))
    return tuple(spans) if len(spans) > 1 else ()


def _without_stars(line: str) -> str:
    """Fortran fills a field with stars, which then touch the number before."""
    return re.sub(r"\*{3,}", lambda stars: " " * len(stars[0]), line)


def _are_all(look: str, cells: Sequence[str]) -> bool:
    return all(look_of(cell.strip()) == look for cell in cells)


def _is_one_column(block: Sequence[str], left: Span, right: Span) -> bool:
    """One space parts New from York, a date from its time, and a number from its one unit."""
    pairs = [(line[slice(*left)], line[slice(*right)]) for line in block]
    pairs = [(a, b) for a, b in pairs if a.strip() and b.strip()]
    if right[0] - left[1] > 1 or any(a[-1] == " " or b[0] == " " for a, b in pairs):
        return False
    firsts, seconds = [a for a, _ in pairs], [b for _, b in pairs]
    is_unit = len(set(seconds)) == 1 and len(pairs) == len(block)
    are_words = _are_all(WORD, seconds) and (is_unit or _are_all(WORD, firsts))
    return are_words or _are_all("date", [*map(" ".join, pairs)])


def cut(line: str, spans: Sequence[Span]) -> list[str]:
    """Each phrase goes to the nearest span, or each of its words if it lies over several."""

    def overlaps(part: re.Match[str]) -> list[int]:
        return [min(part.end(), right) - max(part.start(), left) for left, right in spans]

    def lies_over_several(part: re.Match[str]) -> bool:
        return sum(overlap > 0 for overlap in overlaps(part)) > 1

    mark = "# " * bool(re.match(r"#\s", line))
    line = " " * len(mark) + _without_stars(line.expandtabs())[len(mark) :]
    phrases, cells = list(re.finditer(r"\S+(?: \S+)*", line)), [""] * len(spans)
    are_names = not re.search(r"(?<!\S)[-+.]?\d", line)
    if len(phrases) == len(spans) and (are_names or not any(map(lies_over_several, phrases))):
        return [mark + phrases[0][0], *(phrase[0] for phrase in phrases[1:])]
    for phrase in phrases:
        words = re.compile(r"\S+").finditer(line, *phrase.span())
        for part in words if lies_over_several(phrase) else [phrase]:
            if lies_over_several(part) or is_decoration([line.strip()]):  # so it is prose
                return [mark + line.strip()]
            j = int(np.argmax(overlaps(part)))
            cells[j] = f"{cells[j]} {part[0]}".lstrip()
    return [mark + cells[0], *cells[1:]]
