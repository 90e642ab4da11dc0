"""The table on a spreadsheet's sheet. Its cells take the same way as those of a CSV file."""

import datetime
import io
import re
import zipfile
import zlib
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from relufit._util.wording import listed, quoted
from relufit.columns.choices import ReadOptions
from relufit.tables import limits
from relufit.tables.cells import RawTable, look_of
from relufit.tables.delimited import as_lines, read_lines
from relufit.tables.names import folded
from relufit.tables.records import Dialect

_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError)
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(data: bytes, options: ReadOptions) -> RawTable:
    try:
        if data.startswith(b"PK"):
            _check_archive(data, min(options.max_bytes, limits.MAX_WORKBOOK_BYTES))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose_sheet(book, options.sheet)
        cells = _cells(book, name)
    except _DAMAGE as error:
        raise ValueError(
            f"It cannot be opened as a workbook ({error}). If it is a zip archive, unpack it first."
        ) from None
    mark = "," if options.decimal == "comma" else "."
    rows = ([_spelled(cell, mark) for cell in row] for row in cells)
    table = read_lines(as_lines(rows, ","), Dialect(",", "row"), options)
    if len(book.sheet_names) > 1:
        table.notes.insert(0, f"sheet {quoted(name)} of {len(book.sheet_names)} (see --sheet)")
    return table


def _check_archive(data: bytes, max_bytes: int) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "header.npy" in archive.namelist():
            raise ValueError("It is a model file, where a table is needed.")
        limits.check_bytes(sum(entry.file_size for entry in archive.infolist()), max_bytes)
        # A sheet is held as a full grid, so one far-off cell could take all memory.
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    last = _LAST_CELL.search(sheet.read(4096))
                if last:
                    width = sum((c - 64) * 26**i for i, c in enumerate(reversed(last[1])))
                    limits.check_cells(width * int(last[2]), limits.MAX_WORKBOOK_CELLS)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> str:
    """The first sheet that holds a table of numbers, unless it is tiny beside another."""
    if wanted is not None:
        for number, name in enumerate(book.sheet_names, 1):
            if folded(wanted) == folded(name) or wanted == str(number) not in book.sheet_names:
                return name
        raise ValueError(f"It has no sheet {wanted!r}, only {listed(book.sheet_names)}.")
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not names:
        raise ValueError("It has no visible sheet. Name a hidden one with --sheet.")
    if len(names) == 1:
        return names[0]
    counts = {}
    for name in names:
        top = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=100)
        counts[name] = sum(look_of(_spelled(cell, ".")) == "value" for row in top for cell in row)
    return next(name for name in names if 4 * counts[name] >= max(counts.values()))


def _cells(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A cell that is merged over several rows belongs to each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in an .ods file
        return book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
    cells = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in cells[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = cells[top][left]
    return cells


def _spelled(cell: Any, mark: str) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # With a fourth decimal, 1.234 cannot be mistaken for a thousand and more.
        return (text + "0" * (text[-4:-3] == "." and abs(cell) >= 1)).replace(".", mark)
    if isinstance(cell, datetime.timedelta):
        return _spelled(cell.total_seconds(), mark)
    return " ".join(str(cell).splitlines())
