"""Making the lines below a header regular: the same number of cells in each, and only data."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from relufit._util.wording import counted, quoted
from relufit.tables.cells import look_of
from relufit.tables.layout import Layout, is_decoration

MAX_FOOTER_LINES = 30
QUOTE = ord('"')


@dataclass(frozen=True)
class Dialect:
    separator: str
    line_word: str = "line"
    from_spaces: bool = False  # then a short row does not say which cell it lacks


def split_records(lines: Iterator[bytes], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's stripped cells, with the number of lines read so far."""
    texts = (line.decode() + "\n" for line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def regular_records(
    lines: Sequence[bytes], start: int, layout: Layout, dialect: Dialect, notes: list[str]
) -> tuple[bytes, list[int]]:
    """The records from `lines[start]` on as clean CSV, and the line on which each starts."""
    width, mark = len(layout.names), dialect.separator.encode()
    end = _end_of_data(lines, start, layout, dialect.separator)
    first_name = layout.names[0].encode() or b"\n"
    # A line that starts like this may be blank, a comment, a rule or the header again.
    starts = (mark, b" ", b"\t", b"#", b"--", b"==", b":-", b"\xef\xbb\xbf", first_name)
    unusual = (*starts, b"-" + mark, b'""', b'"#', b'"' + first_name)
    in_quotes = re.compile(rb'"(?<![^%b]")[^"]*"(?![^%b])' % ((re.escape(mark),) * 2))
    kept, numbers = [], []
    skipped = dict.fromkeys(("blank row", "comment", "repeated header"), 0)
    short = []
    numbered = enumerate(lines[start:end], start + 1)
    for number, line in numbered:
        bare = in_quotes.sub(b"", line) if QUOTE in line else line
        if not line or bare.count(mark) != width - 1 or QUOTE in bare or line.startswith(unusual):
            rest = chain([line], (more for _, more in numbered))
            cells = _read_record(rest, width, f"{dialect.line_word} {number}", dialect.separator)
            if kind := _kind_to_skip(cells, layout):
                skipped[kind] += 1
                continue
            _check_width(cells, width, f"{dialect.line_word} {number}", dialect)
            if len(cells) < width and any(layout.names[len(cells) :] or [layout.header is None]):
                short.append(number)
            line = _join((cells + [""] * width)[:width], dialect.separator)
        kept.append(line)
        numbers.append(number)

    if short and short[-1] == len(lines):  # the last line has no line end either
        raise ValueError(
            f"The last {dialect.line_word} ({short[-1]}) has too few cells, as if the file was "
            "cut off. Complete it or remove it."
        )
    skipped["closing note"] = sum(
        not is_decoration(cells) for _, cells in split_records(iter(lines[end:]), dialect.separator)
    )
    notes += [f"skipped {counted(count, kind)}" for kind, count in skipped.items() if count]
    if short:
        first = f"first: {dialect.line_word} {short[0]}"
        notes.append(f"ended {counted(len(short), 'short row')} with gaps ({first})")
    return b"\n".join([*kept, b""]), numbers


def _read_record(lines: Iterator[bytes], width: int, place: str, separator: str) -> list[str]:
    unclosed = ValueError(
        f'A quote (") opens on {place} and is not closed there. Close it or remove it.'
    )
    try:
        # The mark after the last line shows whether a quote ran to the end of the file.
        count, cells = next(split_records(chain(lines, [b"\0"]), separator))
    except csv.Error as error:
        raise ValueError(
            f"A cell on {place} is too long ({error}). Look there for a quote that is not closed."
        ) from None
    if count > 1:
        swallowed = any(
            cell.count(separator) >= max((width - 1) * cell.count("\n"), 2)
            for cell in cells
            if "\n" in cell
        )
        if swallowed or cells[-1].endswith("\0"):
            raise unclosed
    return cells


def _kind_to_skip(cells: list[str], layout: Layout) -> str | None:
    if is_decoration(cells):
        return "blank row"
    first = cells[0].lstrip("\ufeff")
    is_full = len(cells) == len(layout.names) and 0 not in layout.value_columns and any(cells[1:])
    if first.startswith("#") and look_of(first) != "gap" and not is_full:
        return "comment"
    if layout.header is not None and [first, *cells[1:]] == layout.names:
        return "repeated header"
    return None


def _check_width(cells: list[str], width: int, place: str, dialect: Dialect) -> None:
    if any(cells[width:]) or (dialect.from_spaces and len(cells) < width):
        way_out = (
            "Write NA for an empty cell, and put quotes around a cell with a space in it."
            if dialect.from_spaces
            else f"Put quotes around a cell with {quoted(dialect.separator)} in it. If the header "
            "or the separator was misjudged, pass --header-row or --separator."
        )
        raise ValueError(
            f"{place.capitalize()} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(width, 'column')}. {way_out}"
        )


def _join(cells: Sequence[str], separator: str) -> bytes:
    line = separator.join(cells)
    if '"' in line or "\n" in line or line.count(separator) >= len(cells):
        line = separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)
    return line.encode()


def _end_of_data(lines: Sequence[bytes], start: int, layout: Layout, separator: str) -> int:
    """Where the blank lines and notes below the table begin."""
    end, notes = len(lines), 0
    while end > start and notes < MAX_FOOTER_LINES:
        line = lines[end - 1]
        if line.count(b'"') % 2 or len(line) > csv.field_size_limit():
            break
        _, cells = next(split_records(iter([line]), separator))
        if not is_decoration(cells):
            if not _is_note(cells, layout):
                break
            notes += 1
        end -= 1
    return end


def _is_note(cells: list[str], layout: Layout) -> bool:
    width = len(layout.names)
    place, text = next((j, cell) for j, cell in enumerate(cells) if cell)
    if width == 1 or (look_of(text) != "word" and not re.fullmatch(r"\(\d+ rows?\)", text)):
        return False
    is_prose = len(text.split()) > 3 or ":" in text or text.startswith(("#", "*"))
    if sum(map(bool, cells)) == 1:
        return is_prose or len(cells) == 1 or place in layout.value_columns
    has_values = "value" in map(look_of, cells)
    return len(cells) != width and (text.endswith(":") or ": " in text or not has_values)
