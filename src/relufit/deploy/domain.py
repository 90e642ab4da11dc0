"""The box that a model is optimised or measured over, read from what a user writes.

A *point* has one coordinate per column: the number itself, or, for a column with *choices*
(text levels, or a gap), the index of the choice. Its *shares* say how far along each column it
lies, from 0 to 1, so that uniform shares are uniform over a range, its logarithm or its levels.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.calendar import DAY, in_cycle
from relufit.columns.columns import Column, Columns, Key, knows_ranges, position

MARKS = ("log", "integer")  # the words that may follow a range's ends
MOST_MOMENTS = 10**6


@dataclass(frozen=True, eq=False)
class Domain:
    """`whole` marks the coordinates that are not continuous, and `log` the logarithmic ones.

    By column, `choices` holds cells, and `steps` the only values that a number may take.
    `ties` holds, for a calendar input, its date's column and its coordinate at each step of that.
    """

    columns: Columns
    low: np.ndarray
    high: np.ndarray
    whole: np.ndarray
    log: np.ndarray
    choices: Mapping[int, np.ndarray]
    steps: Mapping[int, np.ndarray]
    ties: Mapping[int, tuple[int, np.ndarray]] = field(default_factory=dict)

    @property
    def leaders(self) -> np.ndarray:
        """The column that decides each coordinate: its own, or a calendar input's date."""
        return np.array([self.ties.get(j, [j])[0] for j in range(len(self.low))])

    @property
    def spacing(self) -> np.ndarray:
        """The mean distance between each coordinate's values: 0 if it is continuous."""
        spacing = self.whole.astype(float)
        for j, steps in self.steps.items():
            spacing[j] = np.ptp(steps) / max(len(steps) - 1, 1)
        return spacing

    @property
    def share_spacing(self) -> np.ndarray:
        return self.spacing / (self.high - self.low + self.spacing + 1e-300)

    def cells(self, points: np.ndarray) -> np.ndarray:
        cells = points.copy()
        for j, choices in self.choices.items():
            cells[:, j] = choices[points[:, j].astype(int)]
        return cells

    def rows(self, points: np.ndarray) -> np.ndarray:
        """Points as rows that `predict` takes: floats, or objects if there is text."""
        cells = self.cells(points)
        texts = [j for j, column in enumerate(self.columns.each) if column.kind == "text"]
        rows = cells.astype(object) if texts else cells
        for j in texts:
            levels = np.array([*self.columns.each[j].levels, None], object)
            rows[:, j] = levels[np.nan_to_num(cells[:, j], nan=-1).astype(int)]
        return rows

    def snap(self, points: np.ndarray) -> np.ndarray:
        """The nearest points of the domain."""
        snapped = np.where(self.whole, np.rint(points), points)
        for j, steps in self.steps.items():
            snapped[..., j] = steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, points[..., j])]
        return self.tied(np.clip(snapped, self.low, self.high))

    def tied(self, points: np.ndarray) -> np.ndarray:
        """The same array, with each calendar input set from its date."""
        for j, (date, values) in self.ties.items():
            points[..., j] = values.take(
                self.steps[date].searchsorted(points[..., date]), mode="clip"
            )
        return points

    def inward(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (boxes, columns) with their ends moved in to values that the columns take."""
        first = np.where(self.whole, np.ceil(low), low)
        last = np.where(self.whole, np.floor(high), high)
        for j, steps in self.steps.items():
            first[:, j] = np.r_[steps, np.inf][np.searchsorted(steps, low[:, j])]
            last[:, j] = np.r_[-np.inf, steps][np.searchsorted(steps, high[:, j], "right")]
        for j, (date, values) in self.ties.items():
            spans = self.steps[date].searchsorted(np.c_[first[:, date], last[:, date]]) + np.arange(
                2
            )
            padded = np.r_[values, 0, 0]  # an empty box's span may start past the last step
            first[:, j] = np.maximum(first[:, j], np.minimum.reduceat(padded, spans.ravel())[::2])
            last[:, j] = np.minimum(last[:, j], np.maximum.reduceat(padded, spans.ravel())[::2])
        return first, last

    def around(self, point: np.ndarray, share: float) -> "Domain":
        """The part within this share of each range from a point."""
        reach = share * (self.high - self.low)
        low, high = np.sort(self.snap(np.array([point - reach, point + reach])), axis=0)
        return replace(self, low=low, high=high)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random points; some coordinates fall on a face, where extremes tend to lie."""
        return self.from_shares(rng.uniform(-0.1, 1.1, (count, len(self.low))))

    def scaled(self, points: np.ndarray) -> np.ndarray:
        """Points with the logarithm of each logarithmic coordinate."""
        return np.log(points, out=np.array(points), where=self.log)

    def from_shares(self, shares: np.ndarray) -> np.ndarray:
        """Points (rows, columns). A share beyond 0 or 1 gives the face of the box."""
        (low, high), shares = self._scaled_ends(), np.clip(shares, 0, 1)
        points = low + shares * (high - low)
        np.exp(points, out=points, where=self.log)
        for j, steps in self.steps.items():
            points[:, j] = steps.take((shares[:, j] * len(steps)).astype(int), mode="clip")
        return self.snap(points)

    def shares(self, points: np.ndarray) -> np.ndarray:
        low, high = self._scaled_ends()
        shares = (self.scaled(points) - low) / np.where(high > low, high - low, 1)
        for j, steps in self.steps.items():
            shares[:, j] = np.interp(points[:, j], steps, np.arange(len(steps)) + 0.5) / len(steps)
        return shares

    def _scaled_ends(self) -> np.ndarray:
        """Half a step wider, so that the first and last whole numbers get their full share."""
        return self.scaled(np.array([self.low - self.whole / 2, self.high + self.whole / 2]))


def read_domain(
    columns: Columns,
    box: Any = None,
    fixed: Mapping[Key, Any] | None = None,
    integer: Iterable[Key] | Key = (),
) -> Domain:
    """Columns that `box` and `fixed` leave out keep their training range, or all their levels."""
    entries = column_entries(box, columns, fixed)
    for j, column in enumerate(columns.each):
        date = entries[columns.names.index(column.date)] if column.date else None
        if _is_single(date) and frames.is_gap(date):
            entries[j] = date
    whole, log = np.zeros((2, len(entries)), bool)
    whole[_integer_positions(integer, columns.names)] = True
    ends, choices, steps = np.zeros((len(entries), 2)), {}, {}
    known = knows_ranges(columns)
    for j, (column, entry) in enumerate(zip(columns.each, entries, strict=True)):
        if column.kind == "text" or (_is_single(entry) and frames.is_gap(entry)):
            choices[j] = _choices(column, entry)
            ends[j], whole[j] = (0, len(choices[j]) - 1), True
            continue
        values, marks = entry_values(entry)
        whole[j] |= "integer" in marks or (column.binary and entry is None)
        if is_range(entry):
            ends[j], log[j] = _range(column, values, known, whole[j]), "log" in marks
        else:
            steps[j] = _steps(column, values, whole[j])
            ends[j], whole[j] = steps[j][[0, -1]], True
        if log[j] and ends[j, 0] <= 0:
            raise ValueError(f"The range of {column.name!r} is logarithmic, so it must be above 0.")
    domain = Domain(columns, ends[:, 0].copy(), ends[:, 1].copy(), whole, log, choices, steps)
    for date in {columns.names.index(c.date) for c in columns.each if c.date} - set(choices):
        domain = _with_calendar(domain, date, entries)
    return domain


def _with_calendar(domain: Domain, date: int, entries: list[Any]) -> Domain:
    """A date with calendar inputs takes whole days, or hours, at which those are in their boxes.

    Dates that were named one by one may also have an hour or a day that the data lack.
    """
    each, low, high = domain.columns.each, domain.low, domain.high
    own = {j: str(c.cycle) for j, c in enumerate(each) if c.date == each[date].name}
    named = date in domain.steps or low[date] == high[date]
    step, origin = DAY / 24 if "hour" in own.values() else DAY, each[date].low
    first, last = math.ceil((low[date] - origin) / step), (high[date] - origin) // step
    if not named and last - first > MOST_MOMENTS:
        raise ValueError(f"The range of {each[date].name!r} is too long. Give a shorter one.")
    moments = domain.steps.get(date, low[[date]]) if named else np.arange(first, last + 1)
    moments = moments if named else origin + step * moments
    ties, allowed = {}, np.ones(len(moments), bool)
    for j, cycle in own.items():
        ties[j] = values = in_cycle(cycle, moments)
        if (listed := domain.choices.get(j, domain.steps.get(j))) is not None:
            allowed &= np.isin(values, listed)
            ties[j] = listed.searchsorted(values).astype(float) if j in domain.choices else values
        elif entries[j] is not None or not named:
            allowed &= (low[j] <= values) & (values <= high[j])
    if not allowed.any():
        names = ", ".join(repr(each[j].name) for j in own)
        raise ValueError(f"No {each[date].name!r} in the box fits the box of {names}. Widen one.")
    for j, values in (ties | {date: moments}).items():
        low[j], high[j] = values[allowed].min(), values[allowed].max()
    domain.whole[date] = True
    tied = {j: (date, values[allowed]) for j, values in ties.items()}
    return replace(
        domain, steps={**domain.steps, date: moments[allowed]}, ties={**domain.ties, **tied}
    )


def entry_values(entry: Any) -> tuple[list[Any], list[str]]:
    """The values in one column's entry, and the marks after them. One value is both ends."""
    values = [entry, entry] if entry is None or _is_single(entry) else list(entry)
    marked = all(isinstance(value, str) and value in MARKS for value in values[2:])
    return (values[:2], values[2:]) if marked else (values, [])


def is_range(entry: Any) -> bool:
    """Whether an entry for numbers gives two ends, and not a list of the values to take."""
    values, _ = entry_values(entry)
    switch = all(isinstance(value, bool) for value in values)
    return len(values) == 2 and not switch and not isinstance(entry, set | frozenset | range)


def _is_single(entry: Any) -> bool:
    return entry is not None and (isinstance(entry, str) or not np.iterable(entry))


def column_entries(box: Any, columns: Columns, fixed: Mapping[Key, Any] | None = None) -> list[Any]:
    """As `box_entries`, for a model: a box that is a list has only the table's own columns."""
    if box is not None and not isinstance(box, Mapping):
        box = dict(enumerate(_entries(box, columns.given.names)))
    return box_entries(box, columns.names, fixed)


def box_entries(box: Any, names: list[str], fixed: Mapping[Key, Any] | None = None) -> list[Any]:
    """One entry per column: None where neither `box` nor `fixed` has one."""
    entries = _entries(box, names)
    for key, value in (fixed or {}).items():
        entries[position(key, names)] = math.nan if value is None else value
    return entries


def _entries(box: Any, names: list[str]) -> list[Any]:
    if box is None or isinstance(box, Mapping):
        by_position = {position(key, names): entry for key, entry in (box or {}).items()}
        return [by_position.get(j) for j in range(len(names))]
    entries = [box] if _is_single(box) else list(box)
    if len(entries) == 2 and all(map(_is_single, entries)):
        if len(names) == 1:
            return [entries]
        numbers = all(map(frames.is_number, entries))
        if len(names) == 2 and numbers and entries[0] < entries[1]:  # or two fixed values?
            raise ValueError(
                f"The box needs a (low, high) for each of the 2 columns, as in "
                f"[{tuple(entries)}] * 2. To hold both columns, use fixed."
            )
    if len(entries) != len(names):
        raise ValueError(
            f"The box has {len(entries)} entries, but there are {len(names)} columns. "
            "Give one (low, high) per column, or a dict by name."
        )
    return entries


def _integer_positions(integer: Any, names: list[str]) -> list[int]:
    keys = [integer] if _is_single(integer) else list(integer)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(names):
            raise ValueError(f"integer takes names, indices, or {len(names)} booleans.")
        return np.flatnonzero(keys).tolist()
    return [position(key, names) for key in keys]


def _choices(column: Column, entry: Any) -> np.ndarray:
    if entry is None:
        return np.arange(len(column.levels), dtype=float)
    cells = []
    for value in [entry] if _is_single(entry) else entry:
        if frames.is_gap(value):
            if not column.has_gaps:
                raise ValueError(f"Column {column.name!r} had no gaps in training. Give a value.")
            cells.append(math.nan)
        elif (level := frames.level_text(value)) in column.codes:
            cells.append(column.codes[level])
        else:
            listed = ", ".join(map(repr, column.levels[:8])) + ", ..." * (len(column.levels) > 8)
            raise ValueError(f"Column {column.name!r} has no level {level!r}; it has {listed}.")
    if not cells:
        raise ValueError(f"Column {column.name!r} needs at least one level to choose from.")
    return np.unique(np.array(cells, float))


def _numbers(column: Column, values: list[Any]) -> list[float]:
    try:
        return [frames.as_number(value, dates=column.kind == "date") for value in values]
    except (ValueError, TypeError):
        raise ValueError(
            f"Column {column.name!r} takes one {column.kind}, a list of them, or a (low, high), "
            f"which 'log' and 'integer' may follow; got {', '.join(map(repr, values[:8]))}."
        ) from None


def _steps(column: Column, values: list[Any], whole: bool) -> np.ndarray:
    steps = np.unique(_numbers(column, values))
    if not len(steps) or not np.isfinite(steps).all() or (whole and (steps % 1).any()):
        kind = "whole" if whole else "finite"
        raise ValueError(f"The levels of {column.name!r} must be one or more {kind} numbers.")
    return steps


def _range(column: Column, ends: list[Any], known: bool, whole: bool) -> tuple[float, float]:
    if not known and any(end is None for end in ends):
        raise ValueError(f"The range of {column.name!r} is not known. Give one.")
    pairs = zip(ends, (column.low, column.high), strict=True)
    low, high = _numbers(column, [trained if end is None else end for end, trained in pairs])
    if not (math.isfinite(high - low) and low <= high):
        raise ValueError(
            f"The range of {column.name!r} must be finite, low end first; got {low:g} to {high:g}."
        )
    if whole and math.ceil(low) > high:
        raise ValueError(f"{column.name!r} has no whole number from {low:g} to {high:g}.")
    return (math.ceil(low), math.floor(high)) if whole else (low, high)
