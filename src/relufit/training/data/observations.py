"""A user's table, read and checked: its cells, targets, weights, groups and time."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Column, no_such_column
from relufit.columns.kinds import read_columns
from relufit.training.data.calendar import calendar_columns
from relufit.training.data.targets import read_targets, read_weights

MIN_ROWS = 5


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows of X that have a weight. `numbers` are their places in X.

    `groups` and `time` have one value per row, if they were given. `time_column` says where the
    time is among the columns. `directions` maps a monotone column to +1 or -1.
    """

    columns: list[tuple[Column, np.ndarray]]
    named: bool
    targets: np.ndarray
    output_names: tuple[str, ...]
    weights: np.ndarray
    numbers: np.ndarray
    groups: np.ndarray | None
    time: np.ndarray | None
    time_column: int | None
    directions: dict[int, int]

    def cells(self, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([cells[rows] for _, cells in self.columns]).astype(float)


def read_observations(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    monotone: Mapping[str | int, int] | None = None,
) -> Observations:
    """`time` names a column of X, or gives one number or date per row."""
    n_rows = len(X)
    targets, names = read_targets(y, n_rows)
    weights = read_weights(sample_weight, n_rows)
    if n_rows < MIN_ROWS:
        raise ValueError(f"A fit needs at least {MIN_ROWS} rows; got n_samples={n_rows}.")
    if (count := np.count_nonzero(weights)) < MIN_ROWS:
        raise ValueError(f"A fit needs at least {MIN_ROWS} rows with a weight; got {count}.")
    kept = slice(None) if weights.all() else np.flatnonzero(weights)
    columns, time_column = read_columns(X, kept), None
    if isinstance(time, str | Integral):
        time_column = _place("time", time, X, columns)
        time = _times(*columns[time_column])
    elif time is not None:
        time = _times(*read_columns(_per_row("time", time, n_rows)[:, None], kept)[0])
    directions = _directions(monotone or {}, X, columns)
    steady = {columns[j][0].name for j in directions}  # a cycle would break a date's monotone limit
    calendar = [
        own for own in calendar_columns(columns, targets[kept]) if own[0].date not in steady
    ]
    return Observations(
        columns + calendar,
        frames.frame_names(X) is not None,
        targets[kept],
        names,
        weights[kept],
        np.arange(n_rows)[kept],
        None if groups is None else _group_numbers(_per_row("groups", groups, n_rows)[kept]),
        time,
        time_column,
        directions,
    )


def _per_row(name: str, values: Any, n_rows: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} needs one value per row, shape ({n_rows},); got {values.shape}.")
    return values


def _times(column: Column, cells: np.ndarray) -> np.ndarray:
    if column.kind == "text":
        raise ValueError(f"The time must be dates or numbers, but has {column.levels[0]!r}.")
    if np.isnan(cells).any():
        raise ValueError("The time has a gap. Give every row a time, or drop those without one.")
    return cells


def _group_numbers(values: np.ndarray) -> np.ndarray:
    labels = frames.items(values)
    if any(map(frames.is_gap, set(labels))):
        raise ValueError("The groups have a gap. Give every row a group.")
    names, numbers = np.unique(np.array(list(map(str, labels))), return_inverse=True)
    if len(names) < 2:
        raise ValueError("All rows are in one group, so none can be held out. Two are needed.")
    return numbers


def _place(option: str, key: Any, X: Any, columns: list[tuple[Column, np.ndarray]]) -> int:
    """A number is a frame's own label if the frame has such labels, and else a position."""
    names, labels = [column.name for column, _ in columns], getattr(X, "columns", ())
    places: dict[Any, int] = {
        label: j for j, label in enumerate(labels) if isinstance(label, Integral)
    }
    by_key: dict[Any, int] = {name: j for j, name in enumerate(names)}
    by_key |= places or {j: j for j in range(len(names))}
    if key not in by_key:
        raise ValueError(f"In {option}: {no_such_column(str(key), names)}")
    return by_key[key]


def _directions(
    monotone: Mapping[str | int, int], X: Any, columns: list[tuple[Column, np.ndarray]]
) -> dict[int, int]:
    directions = {}
    for key, sign in monotone.items():
        j = _place("monotone", key, X, columns)
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotone takes +1 (rising) or -1 (falling); {key!r} has {sign!r}.")
        if sign and (column := columns[j][0]).kind == "text":
            raise ValueError(
                f"Column {column.name!r} is text, which has no order to be monotone in."
            )
        if sign:
            directions[j] = int(sign)
    return directions
