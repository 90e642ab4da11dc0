"""A user's table, cut down to the columns that can be an x or a y."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.network.polyline import as_numbers


@dataclass(frozen=True, eq=False)
class UserTable:
    """`columns` hold floats, with NaN for gaps and `dates` as seconds since 1970.

    `x` and `y` name the columns that the page starts with. `account` says what was read.
    """

    name: str
    account: str
    columns: dict[str, np.ndarray]
    dates: frozenset[str]
    x: str
    y: str

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        name: str,
        account: str = "",
        row_indexes: Collection[str] = (),
        x: str | None = None,
        y: str | None = None,
    ) -> "UserTable":
        """By default y is the last column of numbers, and x is the first date or other column."""
        kinds = {label: values.dtype.kind for label, values in frame.items()}
        columns = {
            label: as_numbers(frame[label], label) for label in kinds if kinds[label] in "fiuM"
        }
        dates = frozenset(label for label in columns if kinds[label] == "M")
        if y in dates:
            raise ValueError(f"y must hold numbers, but {y!r} holds dates. Make it x.")
        if x is not None and x == y:
            raise ValueError(f"x and y must be different columns; both are {x!r}.")
        y = y or next((label for label in reversed(columns) if label not in {x, *dates}), None)
        others = [label for label in columns if label != y]
        others.sort(key=lambda label: (label in row_indexes, label not in dates))
        if y is None or not others:
            raise ValueError(
                f"A curve needs a column of numbers or dates for x, and one of numbers for y; "
                f"{name} has {len(columns)} such column{'s' * (len(columns) != 1)}."
            )
        return cls(name, account, columns, dates, x or others[0], y)

    def describe(self) -> dict[str, Any]:
        """What the page needs to offer the columns, which it names by their place."""
        names = list(self.columns)
        return {
            "name": self.name,
            "account": self.account,
            "columns": names,
            "xChoices": list(range(len(names))),
            "yChoices": [j for j, name in enumerate(names) if name not in self.dates],
            "x": names.index(self.x),
            "y": names.index(self.y),
        }
