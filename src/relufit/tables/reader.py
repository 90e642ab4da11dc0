"""From a file to a Table: find the header, load the cells, drop totals, read each column."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from relufit._util.wording import counted, listed, quoted
from relufit.columns.choices import ReadOptions, TableError
from relufit.columns.columns import Column
from relufit.tables import levels, meaning
from relufit.tables.cells import Cells, RawTable
from relufit.tables.names import find_column, find_columns, folded
from relufit.tables.numerals import parse_number
from relufit.tables.sources import Source, label_of, open_table
from relufit.tables.table import Table
from relufit.tables.totals import ends_with_sums, labelled_totals

# How to read a column: as a model knows it, as whatever it holds, as text, or exactly as spelled.
Plan = Mapping[str, Column | Literal["any", "text", "verbatim"]]

_INDEX_NAME = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.1")
_SENTINELS = (-99.0, -999.0, -9999.0, -99999.0)


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    columns: Sequence[str] | None = None,
    **settings: Any,
) -> Table:
    """Read a path, standard input ("-") or bytes. With `columns`, read those alone."""
    options = replace(options or ReadOptions(), **settings)

    def plan(names: list[str]) -> Plan:
        wanted = names if columns is None else [find_column(name, names) for name in columns]
        return dict.fromkeys(wanted, "any")

    return read_planned(source, options, plan)


def read_planned(source: Source, options: ReadOptions, plan: Callable[[list[str]], Plan]) -> Table:
    """Read the columns that `plan` chooses, given the names that are not ignored."""
    label = label_of(source)
    with _about(label):
        raw = open_table(source, options)
        names = _column_names(raw.names)
        with _doubting_the_header(raw):
            ignored = find_columns(options.ignore, names)
            texts = find_columns(options.text, names)
            ways = dict(plan([name for name in names if name not in ignored]))
        ways |= {name: "text" for name in texts if ways.get(name) == "any"}
        _refuse_twins(raw.names, names, ways, ignored)
        places = {name: j for j, name in enumerate(names)}
        cells = raw.load({places[name] for name, way in ways.items() if _needs_spelling(way)})
        cells = _without_totals(cells, ways, raw)

        columns, remarks = {}, dict[str, list[str]]()
        for name, way in ways.items():
            values = cells[places[name]]
            if not raw.names[places[name]] and way in ("any", "verbatim") and values.isna().all():
                continue  # a margin, or a separator at the end of each line
            columns[name], remark = _read_column(name, values, way, raw, options)
            remarks.setdefault(remark, []).append(name)
        if not columns:
            raise ValueError("It has no columns to read.")
    frame = pd.DataFrame(columns, index=cells.index, copy=False)
    if ends_with_sums(frame):
        raw.notes.append(f"skipped a totals row ({raw.line_word} {frame.index[-1]})")
        frame = frame.iloc[:-1]
    notes = raw.notes + ["decimal commas"] * (raw.habits.decimal == ",")
    notes += [f"{remark} in {listed(where)}" for remark, where in remarks.items() if remark]
    notes += [f"ignored {listed(ignored)}"] if ignored else []
    indexes = tuple(name for name in columns if _is_row_index(frame[name], places[name], raw))
    return Table(frame, label, tuple(notes), raw.line_word, indexes)


@contextmanager
def _about(label: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise TableError(f"{label}: {error}") from None


@contextmanager
def _doubting_the_header(raw: RawTable) -> Iterator[None]:
    """A column that is not found may mean that the wrong line was taken for the header."""
    try:
        yield
    except ValueError as error:
        if not any(raw.names):
            doubt = " No header was found; if there is one, name its line with --header-row."
        elif any("above the table" in note or "units" in note for note in raw.notes):
            doubt = " If another line holds the names, pass --header-row."
        else:
            doubt = " If that is several columns, pass --separator." * (len(raw.names) == 1)
        raise ValueError(f"{error}{doubt}") from None


def _column_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for place, name in enumerate(header, 1):
        name = name or f"column {place}"
        while name in names:
            name += f" (column {place})"
        names[name] = None
    return list(names)


def _refuse_twins(
    header: Sequence[str], names: Sequence[str], ways: Plan, ignored: Sequence[str]
) -> None:
    """Which of two columns with one name is meant cannot be guessed, but --ignore can say it."""
    for name, twin in zip(header, names, strict=True):
        is_used = name and ways.get(name, "verbatim") != "verbatim"
        if is_used and twin != name and twin not in ignored:
            raise ValueError(
                f"Two columns are named {quoted(name)}. Rename one, or pass --ignore {twin!r} "
                "to leave out the later one."
            )


def _needs_spelling(way: Column | str) -> bool:
    return way.kind != "number" if isinstance(way, Column) else way != "any"


def _without_totals(cells: pd.DataFrame, ways: Plan, raw: RawTable) -> pd.DataFrame:
    known = {folded(k) for way in ways.values() if isinstance(way, Column) for k in way.levels}
    lines = labelled_totals(cells, known)
    if not lines:
        return cells
    if len(lines) == len(cells):
        raise ValueError("It has totals, but no rows of data.")
    where = f"{'first: ' * (len(lines) > 1)}{raw.line_word} {lines[0]}"
    raw.notes.append(f"skipped {counted(len(lines), 'totals row')} ({where})")
    return cells.drop(lines)


def _read_column(
    name: str, values: pd.Series, way: Column | str, raw: RawTable, options: ReadOptions
) -> tuple[Any, str]:
    result, remark = values.to_numpy(), ""
    if values.dtype == object:
        result, remark = _read_strings(Cells.of(name, values, raw, options), way)
    elif isinstance(way, Column) and values.dtype.kind == "M":
        raise ValueError(f"Column {quoted(name)} must hold numbers, but holds dates.")
    if result.dtype.kind != "f":
        return result, remark
    for cell in options.missing:
        if number := parse_number(cell.strip()):
            result = np.where(result == number.likely, np.nan, result)
    if np.isinf(result).any():
        line = values.index[np.isinf(result).argmax()]
        raise ValueError(
            f"Column {quoted(name)} has an infinite value on {raw.line_word} {line}. Correct it, "
            f"or pass --missing={result[np.isinf(result)][0]} if it is a gap."
        )
    lowest = np.nanmin(result, initial=0)
    if lowest in _SENTINELS and np.nanmin(result[result != lowest], initial=0) > lowest / 5:
        remark = f"kept {lowest:g} as a number (--missing={lowest:g} makes it a gap)"
    return result, remark


def _read_strings(cells: Cells, way: Column | str) -> tuple[Any, str]:
    if not isinstance(way, Column):
        if way == "verbatim":
            return levels.verbatim(cells), ""
        return levels.read_levels(cells) if way == "text" else meaning.read_any(cells)
    if way.kind == "text":
        return levels.match_levels(cells, way.levels), ""
    if way.kind == "date":
        return meaning.read_dates(cells)
    numbers, remark = meaning.read_numbers(cells)
    # A spreadsheet stores 5% as 0.05 and exports it as 5%, so a model may have seen either.
    if remark == meaning.PERCENT_REMARK and way.low < way.high:
        beyond = [abs(np.clip(x, way.low, way.high) - x) for x in (numbers, numbers / 100)]
        if np.nansum(beyond[1]) < np.nansum(beyond[0]) and max(-way.low, way.high) <= 2:
            return numbers / 100, "read 5% as 0.05, like the model's data,"
    return numbers, remark


def _is_row_index(values: pd.Series, place: int, raw: RawTable) -> bool:
    """Distinct whole numbers, under no name at the left of a header or under pandas' stand-in."""
    unnamed = any(raw.names) and not any(raw.names[: place + 1])
    if not (unnamed or _INDEX_NAME.fullmatch(raw.names[place])) or values.dtype.kind != "f":
        return False
    is_whole = bool((values % 1 == 0).all())
    return is_whole and (values.is_unique or values.iloc[:3].tolist() == [0, 1, 2])
