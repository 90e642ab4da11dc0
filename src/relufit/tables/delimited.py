"""A table in text. Only its ends and its odd lines are looked at here; pandas parses the rest."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from relufit._util.wording import counted
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.columns.kinds import spelling_matters
from relufit.tables.layout import HEAD_LINES, Layout, data_lines
from relufit.tables.raw import RawTable, check_columns, find_habits
from relufit.tables.rows import GAP, NUMBER, filled_length, look_of
from relufit.tables.splitting import Splitter, find_table

HEAD_BYTES = 60_000
_OPENS = re.compile(rb'(?:^|[,;\t|]) *"(?:[^"]|"")*+$')


def read_text(data: bytes, options: ReadOptions) -> RawTable:
    """`data` is UTF-8."""
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if re.fullmatch(rb'(?:"(?=.*[,;\t])(?:[^"\n]|"")*+"(?:\n+|\Z)){2,}+', data):
        # A spreadsheet that opened the file with the wrong separator saved each line as one cell.
        data = re.sub(rb'(?m)^"(.*)"$', rb"\1", data).replace(b'""', b'"')
    data, unclosed = _one_line_per_row(data)
    head = list(_head(data, options))
    check_columns(1 + max((line.count(mark) for line in head for mark in ",;\t"), default=0))
    split, layout = find_table(head, options)
    pattern, names, notes = layout.pattern, layout.names, list(layout.notes)
    check_columns(len(pattern.kinds))
    sample = [split(head[i]) for i in layout.run if i >= layout.start]
    columns = [set(cells) for cells in zip(*sample, strict=True)] or [set()] * len(pattern.kinds)
    is_short = len(names) == filled_length(pattern.kinds) - 1 and len(columns[0]) == len(sample)
    if is_short and (split.separator != "," or head[layout.run[0]][:1] == '"'):  # as R writes it
        names.insert(0, "")
        notes.append("took the first column for row names, as the header is one short")
    habits = find_habits(
        (c for j in pattern.values for c in columns[j]), options, "line", split.separator
    )
    # Without proof of the decimal mark, pandas leaves every cell with a point or comma to us.
    has_commas = split.separator != "," or any("," in cell for cells in columns for cell in cells)
    mark = habits.decimal or ("\x01" if has_commas else ".")

    def load(spelled: Collection[int]) -> tuple[np.ndarray, list[np.ndarray]]:
        text, lines = _rows(b"\n" + data, split, layout, options, notes)
        if opened := [line for line in unclosed if line in lines]:
            raise TableError(
                f"A quote is opened on line {opened[0]}, and is not closed in its row."
            )
        gaps = {
            j: ["", "NA", "NaN", "nan", *habits.gaps]
            for j, kind in enumerate(pattern.kinds)
            if kind == NUMBER and j not in spelled
            if not spelling_matters([cell for cell in columns[j] if look_of(cell)])
        }
        return lines, _parse(text, lines, split, len(names), gaps, mark)

    return RawTable(names, load, habits, layout.units, notes)


def _head(data: bytes, options: ReadOptions) -> Iterator[str]:
    """The lines to judge the layout by: fewer when they are long. Comments do not count."""
    count = size = 0
    for n, line in enumerate(io.BytesIO(data), 1):
        yield "" if n in options.skip_row else line.decode().removesuffix("\n")
        if n > (options.header_row or 0) and not (line.startswith(b"#") and n < 20 * HEAD_LINES):
            count, size = count + 1, size + len(line)
        if count >= HEAD_LINES or (size > HEAD_BYTES and count >= 20):
            return


def _one_line_per_row(data: bytes) -> tuple[bytes, list[int]]:
    """Gather each quoted cell that spans lines. Also the lines of quotes that are never closed."""
    others = bytes(set(range(256)) - set(b'"\n'))
    if b'"' not in data or b'"' not in data.translate(None, others).replace(b'""', b""):
        return data, []
    lines, unclosed = data.split(b"\n"), []
    odd = [i for i, line in enumerate(lines) if line.count(b'"') % 2]
    for i, last in zip(odd, [*odd[1:], 0], strict=True):
        if _OPENS.search(lines[i]) and not lines[i].startswith(b"#"):
            joined = b" ".join(lines[i : last + 1])
            # A stray quote would swallow whole rows, which look like the line that it is on.
            cells = (re.split(b"[,;\t|]", line.replace(b'"', b"")) for line in lines[i : i + 2])
            first, *second = ([look_of(cell.decode().strip()) for cell in row] for row in cells)
            swallows = second == [first] and len(first) > 1 and NUMBER in first
            if (
                not last
                or swallows
                or _OPENS.search(joined)
                or len(joined) > csv.field_size_limit()
            ):
                unclosed.append(i + 1)
            else:
                lines[i : last + 1] = [joined] + [b"#"] * (
                    last - i
                )  # so that lines keep their numbers
    return b"\n".join(lines), unclosed


def _rows(
    data: bytes, split: Splitter, layout: Layout, options: ReadOptions, notes: list[str]
) -> tuple[bytes, np.ndarray]:
    """The rows alone, and their lines. Here and in `data`, a line break stands before each line."""
    breaks = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), len(data))
    count, kinds = len(breaks) - 1, layout.pattern.kinds

    def line_at(n: int) -> bytes:
        return data[breaks[n - 1] + 1 : breaks[n]]

    def row_at(n: int) -> Sequence[str]:
        return ["NaN"] if line_at(n) == b'""' and len(kinds) == 1 else split(line_at(n).decode())

    # Only a line with no digit or no separator, a marked or repeated one, or one after a blank.
    odd = [rb"[^0-9\n]*+", rb" *+[#/%].*", rb"(?<=\n\n).*"]
    odd += [re.escape(line_at(layout.start - k)) for k in range(len(layout.heading))[-9:]]
    odd += [rb"[^%b\n]*+" % re.escape(split.separator.encode())] * (
        split.separator != " " and len(kinds) > 1
    )
    found = [match.start() for match in re.finditer(rb"\n(?:%b)(?=\n|\Z)" % b"|".join(odd), data)]
    suspects = (np.searchsorted(breaks, found) + 1).tolist()
    lines = data_lines(layout, row_at, count, suspects, options, notes)
    if lines[-1] == count and len(row_at(count)) < len(kinds) - (kinds[-1] == GAP):
        choice = Choice("the rest will do", "skip_row", count)
        raise TableError(f"It seems to be cut off in the middle of line {count}.", [choice])
    stretches = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    return b"".join(data[breaks[each[0] - 1] : breaks[each[-1]]] for each in stretches), lines


def _parse(
    text: bytes,
    lines: np.ndarray,
    split: Splitter,
    width: int,
    gaps: dict[int, list[str]],
    mark: str,
) -> list[np.ndarray]:
    """Floats in each column that has `gaps` and holds plain numbers, and strings elsewhere."""

    def parse(text: bytes, separator: str) -> pd.DataFrame:
        # The first line is empty, or pandas would take the cells that it has too many for an index.
        return pd.read_csv(
            io.BytesIO(text),
            sep=separator,
            decimal=mark,
            names=range(width),
            dtype={j: object for j in range(width) if j not in gaps},
            na_values={j: gaps.get(j, [""]) for j in range(width)},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        ).iloc[1:]

    frame, separator = None, split.separator
    if split == Splitter(" ") and b'"' not in text:
        ink = np.frombuffer(text, np.uint8) > ord(" ")
        separator = r"\s+" if np.count_nonzero(ink[1:] > ink[:-1]) == width * len(lines) else " "
    with suppress(pd.errors.ParserError):
        frame = None if separator == " " else parse(text, separator)
    if frame is None or len(frame) != len(lines):  # so some line is uneven
        rows = [split(line) for line in text.decode().split("\n")[1:]]
        least = min(width, max(map(len, rows))) * (split.separator == " ")
        for line, row in zip(lines.tolist(), rows, strict=True):
            if any(row[width:]) or len(row) < least:
                cause = f"Line {line} has {counted(len(row), 'cell')}, but the table has {width}."
                raise TableError(cause, [Choice("it is no data", "skip_row", line)])
        writer = csv.writer(even := io.StringIO(), delimiter="\t", lineterminator="\n")
        writer.writerows(row[:width] for row in [[], *rows])
        frame = parse(even.getvalue().encode(), "\t")
    return [v.to_numpy(float if v.dtype.kind in "fiu" else object) for _, v in frame.items()]
