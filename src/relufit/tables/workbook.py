"""The table on a spreadsheet's sheet. Its numbers, dates and durations keep their types."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
import python_calamine as calamine

from relufit._util.wording import listed, quoted
from relufit.columns import frames
from relufit.columns.cells import folded
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.tables.body import data_lines
from relufit.tables.layout import HEAD_LINES, find_layout
from relufit.tables.raw import RawTable, check_bytes, check_columns, check_limit, find_habits
from relufit.tables.rows import WORD, look_of

MAX_BYTES = 2**30
MAX_CELLS = 100_000_000
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError)
_BAD_CONTENT = (EOFError, LookupError, OSError, OverflowError, RuntimeError, ValueError)
_TIMES = {datetime.time, datetime.timedelta}
_DAY_ZERO = datetime.datetime(1899, 12, 31)


def read_workbook(data: bytes, options: ReadOptions) -> RawTable:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            _check_archive(archive, min(options.max_bytes, MAX_BYTES))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _choose_sheet(book, options.sheet)
        is_ods = archive is not None and "content.xml" in archive.namelist()
        cells = _cells(book, sheet, has_merges=not is_ods)
        percents = list(_percent_cells(archive, book.sheet_names.index(sheet))) if archive else []
    except TableError:
        raise
    except _DAMAGE + _BAD_CONTENT as error:
        cause = f"It cannot be opened as a workbook ({error})."
        raise TableError(f"{cause} If it is a zip archive, unpack it first.") from None
    others = [name for name in book.sheet_names if name != sheet]
    choices = [Choice(f"the table is on sheet {quoted(name)}", "sheet", name) for name in others]
    top = enumerate(cells[: (options.header_row or 0) + HEAD_LINES], 1)
    head = [_spelled(row) if n not in options.skip_row else [] for n, row in top]
    if (layout := find_layout(head, options.header_row)) is None:
        raise TableError(f"Its sheet {quoted(sheet)} is empty, or has no rows of data.", choices)
    check_columns(len(layout.pattern.kinds))
    which = f"sheet {quoted(sheet)} of {len(others) + 1} (see --sheet)"
    notes = [which, *layout.notes] if others else [*layout.notes]
    values = (cells[i][j] for i in layout.run for j in layout.pattern.values)
    habits = find_habits((c.strip() for c in values if type(c) is str), options, "row", ",")
    for i, j in percents:  # stored as 0.05, but shown and exported as 5%
        if i < len(cells) and j < len(cells[i]) and type(cells[i][j]) in (float, int):
            cells[i][j] = f"{100 * cells[i][j]:.15g}%".replace(".", habits.decimal or ".")

    def row_at(n: int) -> list[str]:
        return _spelled(cells[n - 1])

    def is_odd(row: list[Any]) -> bool:
        heading = cells[layout.start - len(layout.heading) : layout.start]
        return float not in map(type, row) or str(row[0]).startswith("#") or row in heading

    def load(spelled: Collection[int]) -> tuple[np.ndarray, list[frames.RawColumn]]:
        suspects = (n for n, row in enumerate(cells, 1) if is_odd(row))
        lines = data_lines(layout, row_at, len(cells), suspects, options, notes)
        columns = enumerate(np.array(cells, object)[lines - 1].T)
        return lines, [frames.RawColumn(_typed(column, j in spelled)) for j, column in columns]

    names = layout.names + [""] * (len(layout.pattern.kinds) - len(layout.names))
    return RawTable(names, load, habits, layout.units, notes, choices)


def _spelled(row: list[Any]) -> list[str]:
    texts = (cell.total_seconds() if type(cell) is datetime.timedelta else cell for cell in row)
    return [" ".join(frames.level_text(cell).splitlines()) for cell in texts]


def _typed(column: np.ndarray, is_spelled: bool) -> np.ndarray:
    gaps = column == ""
    types = set(map(type, column[~gaps]))
    days = (
        [cell for cell in column if isinstance(cell, datetime.date)] if types - {float, str} else []
    )
    if days and all(day.year == 1900 for day in days):  # h:mm cells of more than a day
        whole = (np.datetime64(day, "us").item() - _DAY_ZERO for day in days)
        spans = [span + datetime.timedelta(days=span.days >= 60) for span in whole]
        if types & _TIMES or any(span.seconds for span in spans):
            column[[isinstance(cell, datetime.date) for cell in column]] = spans
            types = set(map(type, column[~gaps]))
    if types <= {float, int} and not is_spelled:
        return np.where(gaps, np.nan, column).astype(float)
    if types <= _TIMES and not is_spelled:
        return np.round(np.array([*map(frames.as_number, column)]) * 1e6).astype("m8[us]")
    return np.where(gaps, np.array(None), column)


def _check_archive(archive: zipfile.ZipFile, max_bytes: int) -> None:
    if "header.npy" in archive.namelist():
        raise TableError("It is a model file, where a table is needed.")
    check_bytes(sum(entry.file_size for entry in archive.infolist()), max_bytes)
    # A sheet is held as a full grid, so one far-off cell could take all memory.
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                last = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            check_limit(_place(last[1]) * int(last[2]) if last else 0, MAX_CELLS, "cells")


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def _percent_cells(archive: zipfile.ZipFile, sheet: int) -> Iterator[tuple[int, int]]:
    """The row and column of each cell that is formatted as a percentage, which calamine omits."""

    def elements(member: str, path: str) -> list[ElementTree.Element]:
        found = f"xl/{member}" in archive.namelist()
        return ElementTree.fromstring(archive.read(f"xl/{member}")).findall(path) if found else []

    formats = {"9": "0%", "10": "0.00%"}
    formats |= {
        e.attrib["numFmtId"]: e.attrib["formatCode"] for e in elements("styles.xml", "{*}numFmts/*")
    }
    codes = (formats.get(e.get("numFmtId", ""), "") for e in elements("styles.xml", "{*}cellXfs/*"))
    if styles := [
        b"%d" % k for k, code in enumerate(codes) if "%" in re.sub(r'".*?"|\\.', "", code)
    ]:
        ids = elements("workbook.xml", "{*}sheets/*")[sheet].attrib
        link = next(value for key, value in ids.items() if key.endswith("}id"))
        targets = {
            e.get("Id"): e.attrib["Target"] for e in elements("_rels/workbook.xml.rels", "*")
        }
        xml = archive.read("xl/" + targets[link].removeprefix("/xl/"))
        for letters, row in re.findall(
            rb'c r="([A-Z]+)(\d+)"[^>]*? s="(?:%b)"' % b"|".join(styles), xml
        ):
            yield int(row) - 1, _place(letters) - 1


def _choose_sheet(book: calamine.CalamineWorkbook, wanted: str | None) -> str:
    """The first sheet that holds a table of numbers, unless it is tiny beside another."""
    choices = [Choice(f"{quoted(name)} is meant", "sheet", name) for name in book.sheet_names]
    if wanted is not None:
        for number, name in enumerate(book.sheet_names, 1):
            if (
                folded(str(wanted)) == folded(name)
                or str(wanted) == str(number) not in book.sheet_names
            ):
                return name
        raise TableError(f"It has no sheet {wanted!r}, only {listed(book.sheet_names)}.", choices)
    counts = {}
    shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if not names:
        raise TableError("It has no visible sheet.", choices)
    for name in names if len(names) > 1 else ():
        top = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=100)
        counts[name] = sum(look_of(cell) not in ("", WORD) for row in top for cell in _spelled(row))
    return next((name for name in counts if 4 * counts[name] >= max(counts.values())), names[0])


def _cells(book: calamine.CalamineWorkbook, name: str, has_merges: bool) -> list[list[Any]]:
    """A cell that is merged over several rows belongs to each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
        for row in cells[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = cells[top][left]
    return cells
