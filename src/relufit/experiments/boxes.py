"""A box where there is no model to name its columns, and its points as a table of runs."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from relufit._util.plotting import as_dates
from relufit.columns import frames
from relufit.columns.columns import Column, Columns, column_cells
from relufit.deploy.constraints import DATE
from relufit.deploy.domain import Domain, entry_values
from relufit.deploy.region import Region, split_box

DIGITS = 6  # of a range; more would only be noise to someone who sets up the run


def columns_in(box: Any) -> Columns:
    """The columns that a box describes by itself."""
    box, _ = split_box(box)
    if not np.iterable(box) or not list(box):
        raise ValueError("The box needs an entry for each input, as in {'speed': (1400, 2900)}.")
    if not isinstance(box, Mapping):
        one_range = all(map(frames.is_number, entry_values(box)[0]))
        box = {f"x{j}": entry for j, entry in enumerate([box] if one_range else box)}
    return Columns(tuple(_column(name, entry) for name, entry in box.items()), named=True)


def _column(name: Any, entry: Any) -> Column:
    if not isinstance(name, str):
        raise ValueError(f"A box names its columns with text; got {name!r}.")
    values, _ = entry_values(entry)
    words = [value for value in values if isinstance(value, str)]
    if any(map(frames.is_date, values)) or (words and all(re.fullmatch(DATE, w) for w in words)):
        return Column(name, "date")
    # A word after two numbers is a misspelt mark, which reading the range will report.
    if not words or (len(values) > 2 and all(map(frames.is_number, values[:2]))):
        return Column(name)
    return Column(name, "text", tuple(_levels(entry)))


def _levels(entry: Any) -> list[str]:
    values = [entry] if isinstance(entry, str) or not np.iterable(entry) else entry
    levels = [frames.level_text(value) for value in values if not frames.is_gap(value)]
    return sorted(set(levels))


def offers_text(entry: Any) -> bool:
    return _column("", entry).kind == "text"


def with_levels(name: str, values: np.ndarray, entry: Any) -> tuple[Column, np.ndarray]:
    """A text column of the runs, and its cells. It has the box's levels, tried or not.

    The box settles what is a level, since "none" or "1" alone would read as a gap or a number.
    """
    offered = Column(name, "text", tuple(_levels(entry)))
    tried = {offered.level(level) for level in _levels(values)}
    new = [level for level in offered.levels if level not in tried]
    left_out = sorted(level for level in tried if level and level not in offered.levels)
    if new and left_out:  # more likely a slip than a change of plan
        raise ValueError(
            f"For {name!r} the box has {new[0]!r}, which no run has, and lacks "
            f"{left_out[0]!r}, which some have. Check the spelling, or list both."
        )
    column = replace(offered, levels=(*offered.levels, *left_out))
    return column, column_cells(column, values)


def rounded(region: Region, points: np.ndarray) -> np.ndarray:
    """Points with few digits, where they still meet the constraints."""
    domain = region.domain
    sizes = np.where(
        domain.log, np.minimum(points, domain.high - domain.low), domain.high - domain.low
    )
    unit = 10 ** np.clip(DIGITS - np.ceil(np.log10(np.where(sizes > 0, sizes, 1))), 0, 200)
    short = domain.snap(np.rint(points * unit) / unit)
    return np.where(region.allows(short)[:, None], short, points)


def as_frame(domain: Domain, points: np.ndarray) -> pd.DataFrame:
    """Text as text, dates as dates, and whole numbers as integers."""
    table = {}
    for j, (column, values) in enumerate(
        zip(domain.columns.each, domain.rows(points).T, strict=True)
    ):
        if column.kind != "text":
            values = values.astype(float)
        if column.kind == "date":
            values = as_dates(values)
        elif column.kind == "number" and domain.whole[j] and abs(values).max() < 2**53:
            values = values if (domain.steps.get(j, values) % 1).any() else values.astype(int)
        table[column.name] = values
    return pd.DataFrame(table)
