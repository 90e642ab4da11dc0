"""A table in text. Only its ends and its odd lines are looked at here; pandas parses the rest."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from relufit._util.wording import counted
from relufit.columns import frames
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.columns.dates import ISO_DATE
from relufit.columns.kinds import spelling_matters
from relufit.tables.layout import HEAD_LINES, Layout, data_lines
from relufit.tables.raw import RawTable, check_columns, find_habits
from relufit.tables.rows import CONTINUED, GAP, NUMBER, filled_length, look_of
from relufit.tables.splitting import Splitter, find_table

HEAD_BYTES = 100_000
GLANCE_LINES = 50  # enough for a long file whose table starts at its top
_OPENS = re.compile(rb'(?:^|[,;\t|]) *"(?:[^"]|"")*+$')


class _Lines:
    """A text's lines, counted from 1, without a copy of each."""

    def __init__(self, data: bytes) -> None:
        self.data, self.bytes = data, np.frombuffer(data, np.uint8)
        self.ends = np.append(np.flatnonzero(self.bytes == ord("\n")), len(data))
        self.starts = np.append(0, self.ends[:-1] + 1)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, n: int) -> str:
        return self.data[self.starts[n - 1] : self.ends[n - 1]].decode()

    def joined(self, numbers: np.ndarray) -> bytes:
        """These lines, each after a line break."""
        stretches = np.split(numbers - 1, np.flatnonzero(np.diff(numbers) > 1) + 1)
        parts = (memoryview(self.data)[self.starts[s[0]] : self.ends[s[-1]]] for s in stretches)
        return b"\n".join([b"", *parts])

    def odd(self, heading: range) -> list[int]:
        """Those that may be no rows: short, marked, with no digit, or as long as a heading line."""
        sizes = self.ends - self.starts
        first, last = (self.bytes.take(at, mode="clip") for at in (self.starts, self.ends - 1))
        is_odd = (
            (2 * sizes < sizes[heading.stop - 1])
            | (first == ord("#"))
            | (first == ord("/"))
            | (first == ord("%"))
        )
        is_odd[1:] |= sizes[:-1] == 0
        for n in heading[:9]:
            is_odd |= (sizes == sizes[n - 1]) & (first == first[n - 1]) & (last == last[n - 1])
        # Rows have digits, unless the first has none. A few probes find one in most lines.
        sign = rb"\d" if re.search(r"\d", self[heading.stop]) else rb"\w"
        is_sign = np.array([bool(re.match(sign, bytes([byte]))) for byte in range(256)])
        left = np.flatnonzero(~is_sign[last])
        for eighths in range(8):
            left = left[
                ~is_sign[
                    self.bytes.take(self.starts[left] + sizes[left] * eighths // 8, mode="clip")
                ]
            ]
        is_odd[[i for i in left.tolist() if not re.search(sign, self[i + 1].encode())]] = True
        if b"#" in self.data:
            indented = [found.end() for found in re.finditer(rb'\n[ \t"]+#\s', self.data)]
            is_odd[np.searchsorted(self.starts, indented) - 1] = True
        return (np.flatnonzero(is_odd) + 1).tolist()


def read_text(data: bytes, options: ReadOptions) -> RawTable:
    """`data` is UTF-8."""
    for end in (b"\r\n", b"\r\n", b"\r"):  # twice, for Windows line ends that were converted again
        data = data.replace(end, b"\n") if b"\r" in data else data
    if re.fullmatch(rb'(?:"(?=.*[,;\t])(?:[^"\n]|"")*+"(?:\n+|\Z)){2,}+', data):
        # A spreadsheet that opened the file with the wrong separator saved each line as one cell.
        data = re.sub(rb'(?m)^"(.*)"$', rb"\1", data).replace(b'""', b'"')
    data, unclosed = _one_line_per_row(data)
    text = _Lines(data)
    split, layout = _find_table(text, options)
    pattern, names, notes = layout.pattern, layout.names, list(layout.notes)
    sample = [split(text[i + 1]) for i in layout.run if i >= layout.start]
    columns = [{*filter(look_of, cells)} for cells in zip(*sample, strict=True)] or [set()] * len(
        pattern.kinds
    )
    is_short = len(names) == filled_length(pattern.kinds) - 1 and len(columns[0]) == len(sample)
    if is_short and (
        split.separator != "," or text[layout.run[0] + 1][:1] == '"'
    ):  # as R writes it
        names.insert(0, "")
        notes.append("took the first column for row names, as the header is one short")
    habits = find_habits(
        (row[j] for row in sample for j in pattern.values), options, "line", split.separator
    )
    # Without proof of the decimal mark, pandas leaves every cell with a point or comma to us.
    has_commas = split.separator != "," or any("," in c for j in pattern.values for c in columns[j])
    mark = habits.decimal or ("\x01" if has_commas else ".")

    def load(spelled: Collection[int]) -> tuple[np.ndarray, list[frames.RawColumn]]:
        lines = _data_lines(text, split, layout, options, notes)
        if opened := [line for line in unclosed if line in lines]:
            raise TableError(
                f"A quote is opened on line {opened[0]}, and is not closed in its row."
            )
        typed = [j for j in pattern.values if j not in spelled and j < len(names) and columns[j]]
        numbers = [
            j for j in typed if pattern.kinds[j] == NUMBER and not spelling_matters(columns[j])
        ]
        dates = [j for j in typed if all(map(ISO_DATE.match, columns[j]))]
        forms = {"decimal": mark, "parse_dates": dates, "date_format": "ISO8601"}
        if pd.__version__ < "3" and any(len(cell) > 15 for j in numbers for cell in columns[j]):
            forms["float_precision"] = "round_trip"  # or a long number may end in a wrong digit
        gaps = dict.fromkeys(numbers + dates, ("", "NA", "NaN", "nan", *habits.gaps))
        frame = _parse(text.joined(lines), lines, split, len(names), gaps, forms)
        return lines, frames.raw_columns(frame)

    return RawTable(names, load, habits, layout.units, notes)


def _find_table(text: _Lines, options: ReadOptions) -> tuple[Splitter, Layout]:
    """By the first lines: fewer when they are long. Comments at the top do not count."""
    top = options.header_row or 0
    while top < min(len(text), 20 * HEAD_LINES) and text[top + 1].startswith("#"):
        top += 1
    fitting = int(np.searchsorted(text.ends, text.starts[min(top, len(text) - 1)] + HEAD_BYTES))
    end = min(len(text), top + HEAD_LINES, max(fitting, top + 20))
    head = [text[n] if n not in options.skip_row else "" for n in range(1, end + 1)]
    check_columns(1 + max(map(max(head, key=len).count, ",;\t")))
    if len(text) > 20 * HEAD_LINES:
        with suppress(TableError):
            split, layout = find_table(head[: top + GLANCE_LINES], options)
            goes_on = layout.pattern.values and layout.pattern.fits(split(text[len(text) // 2]))
            if goes_on and layout.heading and 2 * len(layout.run) > GLANCE_LINES:
                return split, layout
    split, layout = find_table(head, options)
    check_columns(len(layout.pattern.kinds))
    return split, layout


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
                lines[i : last + 1] = [joined] + [CONTINUED.encode()] * (last - i)
    return b"\n".join(lines), unclosed


def _data_lines(
    text: _Lines, split: Splitter, layout: Layout, options: ReadOptions, notes: list[str]
) -> np.ndarray:
    kinds, count = layout.pattern.kinds, len(text)

    def row_at(n: int) -> Sequence[str]:
        return ["NaN"] if text[n] == '""' and len(kinds) == 1 else split(text[n])

    heading = range(layout.start - len(layout.heading) + 1, min(layout.start + 1, count))
    lines = data_lines(layout, row_at, count, text.odd(heading), options, notes)
    if lines[-1] == count and len(row_at(count)) < len(kinds) - (kinds[-1] == GAP):
        choice = Choice("the rest will do", "skip_row", count)
        raise TableError(f"It seems to be cut off in the middle of line {count}.", [choice])
    return lines


def _parse(
    text: bytes,
    lines: np.ndarray,
    split: Splitter,
    width: int,
    gaps: dict[int, Any],
    forms: dict[str, Any],
) -> pd.DataFrame:
    """The columns that have `gaps` as numbers or dates if they are plain, and others as strings."""

    def parse(text: bytes, separator: str, gaps: dict[int, Any]) -> pd.DataFrame:
        # The first line is empty, or pandas would take the cells that it has too many for an index.
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(
                io.BytesIO(text),
                sep=separator,
                names=range(width),
                dtype={j: object for j in range(width) if j not in gaps},
                na_values={j: [*gaps.get(j, [""])] for j in range(width)},
                keep_default_na=False,
                skipinitialspace=b' "' in text[:HEAD_BYTES],
                skip_blank_lines=False,
                **(forms if gaps else {}),
            ).iloc[1:]
        if mixed := [j for j in gaps if not _is_plain(frame[j])]:
            frame[mixed] = parse(text, separator, {})[mixed]
        return frame

    separator = split.separator
    if split == Splitter(" ") and b'"' not in text:
        ink = np.frombuffer(text, np.uint8) > ord(" ")
        separator = r"\s+" if np.count_nonzero(ink[1:] > ink[:-1]) == width * len(lines) else " "
    with suppress(pd.errors.ParserError):
        if separator != " " and len(frame := parse(text, separator, gaps)) == len(lines):
            return frame
    rows = [split(line) for line in text.decode().split("\n")[1:]]  # some line is uneven
    least = min(width, max(map(len, rows))) * (split.separator == " ")
    for line, row in zip(lines.tolist(), rows, strict=True):
        if any(row[width:]) or len(row) < least:
            cause = f"Line {line} has {counted(len(row), 'cell')}, but the table has {width}."
            raise TableError(cause, [Choice("it is no data", "skip_row", line)])
    writer = csv.writer(even := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerows(row[:width] for row in [[], *rows])
    return parse(even.getvalue().encode(), "\t", gaps)


def _is_plain(values: pd.Series) -> bool:
    """Not so if a word stands far down, or among dates a number that passes for a year."""
    if values.dtype.kind == "M":
        return not values.max().year - values.min().year > 200
    return values.dtype.kind in "fiu"
