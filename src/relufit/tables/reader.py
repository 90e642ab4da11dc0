"""From a file to a Table: find its rows, drop totals, and read each column that is asked for."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from relufit._util.wording import counted, listed, quoted
from relufit.columns import frames
from relufit.columns.cells import BOOLEANS, Cells, Habits, folded, level_key
from relufit.columns.choices import Choice, ReadOptions, TableError
from relufit.columns.column import Column, in_units_of, read_as
from relufit.columns.kinds import read_cells
from relufit.columns.numerals import parse_number
from relufit.columns.values import Values, as_levels, as_numbers, spread_levels
from relufit.tables import totals
from relufit.tables.names import find_columns
from relufit.tables.raw import RawTable
from relufit.tables.sources import Source, label_of, open_table
from relufit.tables.table import Table

# How to read a column: as a model knows it; as whatever it holds; as text; exactly as spelled;
# or as a target, which holds numbers or else classes.
Way = Column | Literal["any", "text", "verbatim", "target"]
Plan = Mapping[str, Way]

_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1")
_SENTINELS = (-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0)


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    columns: Sequence[str] | None = None,
    *,
    strict: bool = True,
    **settings: Any,
) -> Table:
    """Read a table from a path, standard input ("-") or bytes, as every command does.

    The result's `frame` is a pandas frame, and its `account` says what was skipped or assumed.
    With `columns`, only those are read. Unless `strict`, a column that cannot be read is left out,
    and its refusal is in `refused`. `settings` are the command line's reading options, such as
    decimal="comma" or missing=["-999"]. What can be read in two ways raises a `TableError`.

    >>> from relufit import read_table
    >>> table = read_table(b"Run 4\\nload;strain\\nkN;%\\n1,5;0,2\\n3;0,45\\n")
    >>> table.frame["strain"].tolist()
    [0.2, 0.45]
    >>> table.notes
    ('skipped 1 line above the table', 'skipped a row of units', 'decimal commas')
    """
    options = replace(options or ReadOptions(), **settings)

    def plan(names: list[str]) -> Plan:
        wanted = names if columns is None else find_columns(columns, names)
        return dict.fromkeys(wanted, "any")

    return read_planned(source, options, plan, strict)


def read_planned(
    source: Source, options: ReadOptions, plan: Callable[[list[str]], Plan], strict: bool = True
) -> Table:
    """Read the columns that `plan` chooses, given the names that are not ignored."""
    label, sheets = label_of(source), tuple[Choice, ...]()
    try:
        raw = open_table(source, options)
        sheets = tuple(raw.choices)
        return _read(raw, plan, strict, label)
    except TableError as error:
        raise TableError(f"{label}: {error.cause}", error.choices or sheets) from None
    except csv.Error as error:
        raise TableError(f"{label}: It cannot be split into cells ({error}).") from None


def _read(raw: RawTable, plan: Callable[[list[str]], Plan], strict: bool, label: str) -> Table:
    habits, names = raw.habits, _unique(raw.names)
    ways, ignored = _planned(raw, names, plan)
    lines, columns, cells = _load(raw, names, ways)
    ways = _without_twins(raw, names, ways, ignored, [column.values for column in columns])
    places, stated = {name: j for j, name in enumerate(names)}, dict(enumerate(raw.units))

    read, refused, remarks = dict[str, Values](), {}, dict[str, list[str]]()
    for name, way in ways.items():
        j = places[name]
        if not raw.names[j] and way in ("any", "verbatim") and pd.isna(columns[j].values).all():
            continue  # a margin, or a separator at the end of each line
        try:
            values = _read_column(name, cells[j], way, lines, habits)
            unit = columns[j].unit or (stated.get(j, "") if values.array.dtype.kind == "f" else "")
            values = values._replace(unit=values.unit or unit)
            read[name] = in_units_of(way, values) if isinstance(way, Column) else values
            remarks.setdefault(read[name].remark, []).append(name)
        except TableError as error:
            if strict:
                raise
            refused[name] = TableError(f"{label}: {error.cause}", error.choices)
    if not read:
        raise TableError("It has no columns to read.")
    frame = pd.DataFrame({name: _series(read[name]) for name in read}, lines, copy=False)
    notes = raw.notes + ["decimal commas"] * (habits.decimal == ",")
    notes += [f"{remark} in {listed(where)}" for remark, where in remarks.items() if remark]
    notes += [f"ignored {listed(ignored)}"] if ignored else []
    notes += [f"could not read {listed(list(refused))}"] if refused else []
    indexes = tuple(name for name in read if _is_row_index(read[name], places[name], raw))
    if written := {name: values.unit for name, values in read.items() if values.unit}:
        frame.attrs["units"] = written
    return Table(frame, label, tuple(notes), habits.line_word, indexes, tuple(raw.choices), refused)


def _load(
    raw: RawTable, names: list[str], ways: Plan
) -> tuple[np.ndarray, list[frames.RawColumn], list[np.ndarray | Cells]]:
    """Without the totals: each row's line, the columns, and each as typed values or as cells."""

    def cells_of(name: str, values: np.ndarray) -> np.ndarray | Cells:
        if values.dtype == object:
            return Cells.of(name, values, lines, raw.habits)
        return values.astype(float, copy=False) if values.dtype.kind in "fiu" else values

    kinds = [getattr(way, "kind", way) for way in map(ways.get, names)]
    lines, columns = raw.load({j for j, kind in enumerate(kinds) if kind in ("text", "verbatim")})
    cells = [cells_of(name, column.values) for name, column in zip(names, columns, strict=True)]
    levels = {folded(k) for way in ways.values() if isinstance(way, Column) for k in way.levels}
    if rows := totals.total_rows(cells, lines, raw.habits, levels):
        where = f"{'first: ' * (len(rows) > 1)}{raw.habits.line_word} {lines[rows[0]]}"
        raw.notes.append(f"skipped {counted(len(rows), 'totals row')} ({where})")
        lines = np.delete(lines, rows)
        columns = [replace(column, values=np.delete(column.values, rows)) for column in columns]
        cells = [cells_of(name, column.values) for name, column in zip(names, columns, strict=True)]
    return lines, columns, cells


def _unique(header: Sequence[str]) -> list[str]:
    names, counts = dict[str, None](), Counter[str]()
    for place, spelled in enumerate(header, 1):
        name = first = spelled or f"column {place}"
        while name in names:
            counts[first] += 1
            name = f"{first} ({counts[first] + 1})"
        names[name] = None
    return list(names)


def _planned(
    raw: RawTable, names: list[str], plan: Callable[[list[str]], Plan]
) -> tuple[dict[str, Way], list[str]]:
    try:
        ignored = find_columns(raw.habits.options.ignore, names)
        texts = find_columns(raw.habits.options.text, names)
        ways = dict(plan([name for name in names if name not in ignored]))
    except ValueError as error:  # a column that is not found may mean that the header was missed
        doubt = " If that is several columns, pass --separator." * (len(raw.names) == 1)
        if not any(raw.names):
            doubt = " No header was found; if there is one, name its line with --header-row."
        elif any(re.search("above the table|units|header", note) for note in raw.notes):
            doubt = " If another line holds the names, pass --header-row."
        raise TableError(f"{error}{doubt}") from None
    return ways | {name: "text" for name in texts if ways.get(name) in ("any", "target")}, ignored


def _without_twins(
    raw: RawTable, names: list[str], ways: dict[str, Way], ignored: list[str], arrays: list[Any]
) -> dict[str, Way]:
    """A copy of a column under the same name is left out. A different one is no stand-in for it."""
    for name, twin, array in zip(raw.names, names, arrays, strict=True):
        if name and twin not in (name, *ignored) and ways.get(name, "verbatim") != "verbatim":
            pair = arrays[names.index(name)], array
            first, second = ([*map(level_key, map(frames.level_text, each))] for each in pair)
            way = ways.get(twin, "verbatim")
            if first == second and way == "any":
                del ways[twin]
                raw.notes.append(f"left out a copy of {quoted(name)}")
            elif first != second and (way == "verbatim" or way == "any" != ways[name]):
                choice = Choice("the first is meant", "ignore", twin)
                raise TableError(f"Two columns are named {quoted(name)}, and differ.", [choice])
            elif way == "any":
                raw.notes.append(f"named a second {quoted(name)} {quoted(twin)}")
    return ways


def _read_column(
    name: str, cells: np.ndarray | Cells, way: Way, lines: np.ndarray, habits: Habits
) -> Values:
    kind = way.kind if isinstance(way, Column) else None
    if kind == "date" and not isinstance(cells, Cells) and cells.dtype.kind != "M":
        cells = Cells.of(name, cells, lines, habits)  # such as 20240131
    if isinstance(cells, Cells):
        read = _read_cells(cells, way)
    elif cells.dtype.kind == "m":
        read = Values(frames.seconds(cells), "h:mm:ss", "read durations as seconds")
    elif cells.dtype.kind == "M" and kind == "number":
        raise TableError(f"Column {quoted(name)} must hold numbers, but holds dates.")
    else:
        read = Values(cells.astype("M8[us]") if cells.dtype.kind == "M" else cells)
    return _checked(name, read, lines, habits) if read.array.dtype.kind == "f" else read


def _read_cells(cells: Cells, way: Way) -> Values:
    if isinstance(way, Column):
        return read_as(way, cells)
    if way == "verbatim":
        return spread_levels(cells, cells.distinct)
    are_truths = way == "target" and cells.texts and all(t.lower() in BOOLEANS for t in cells.texts)
    if way == "text" or are_truths:
        return as_levels(cells)
    read = read_cells(cells)
    # Numbers with a few words among them are more likely a measurement than classes.
    return as_numbers(cells, guessed=True) if way == "target" and "a mix" in read.remark else read


def _checked(name: str, read: Values, lines: np.ndarray, habits: Habits) -> Values:
    """Numbers without the declared gaps. An infinity is refused, and a likely gap is noted."""
    declared = filter(None, map(parse_number, map(str.strip, habits.options.missing)))
    gaps = [number.value(habits.decimal) for number in declared]
    array = np.where(np.isin(read.array, gaps), np.nan, read.array) if gaps else read.array
    lowest, highest = np.fmin.reduce(array), np.fmax.reduce(array)
    if np.isinf([lowest, highest]).any():
        row = np.isinf(array).argmax()
        cause = f"Column {quoted(name)} has an infinite value on {habits.line_word} {lines[row]}."
        raise TableError(cause, [Choice("it is a gap", "missing", str(array[row]))])
    if lowest in _SENTINELS and np.nanmin(array[array != lowest], initial=0) > lowest / 5:
        remark = f"kept {lowest:g} as a number (--missing={lowest:g} makes it a gap)"
        return Values(array, read.unit, remark)
    return read._replace(array=array)


def _series(read: Values) -> Any:
    if read.levels is None:
        return read.array
    return pd.Categorical.from_codes(read.array, pd.Index(read.levels, dtype=object))


def _is_row_index(read: Values, place: int, raw: RawTable) -> bool:
    """Distinct whole numbers, under no name at the left of a header or under pandas' stand-in."""
    unnamed, array = any(raw.names) and not any(raw.names[: place + 1]), read.array
    if not (unnamed or _INDEX_NAME.fullmatch(raw.names[place])) or array.dtype.kind != "f":
        return False
    is_whole = bool((array == np.round(array)).all())
    return is_whole and (len(np.unique(array)) == len(array) or array[:3].tolist() == [0, 1, 2])
