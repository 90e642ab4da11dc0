"""A user's table, cut down to the columns that can be an x or a y."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from relufit.network.polyline import as_numbers
from relufit.tables import Choice, ReadOptions, TableError, read_table


@dataclass(frozen=True)
class Axis:
    """How the page writes a column's numbers. Dates and clock times are in seconds."""

    name: str
    kind: Literal["number", "date", "clock"] = "number"
    unit: str = ""  # "UTC" for dates that had time zones

    @classmethod
    def of(cls, name: str, is_date: bool, unit: str | None) -> "Axis":
        if unit and ":" in unit:
            return cls(name, "clock", "h:mm")
        return cls(name, "date" if is_date else "number", unit or "")


@dataclass(frozen=True, eq=False)
class UserTable:
    """`columns` hold floats, with NaN for gaps and dates as seconds since 1970.

    `x` and `y` name the columns that the page starts with. `account` says what was read, and
    `choices` are the other ways to read the file.
    """

    name: str
    account: str
    columns: dict[str, np.ndarray]
    axes: dict[str, Axis]
    x: str
    y: str
    choices: tuple[Choice, ...] = ()

    @classmethod
    def read(
        cls,
        source: Path | bytes,
        reading: ReadOptions,
        x: str | None = None,
        y: str | None = None,
        name: str | None = None,
    ) -> "UserTable":
        table = read_table(source, reading, strict=not (x and y))
        for spelling in filter(None, (x, y)):
            table.numbers(spelling)  # refuses text
        x, y = (table.column(spelling) if spelling else None for spelling in (x, y))
        name = name or Path(table.source).name  # a saved page must not give away its folder
        account = replace(table, source=name).account
        try:
            found = cls.from_frame(table.frame, name, account, table.row_indexes, x, y)
        except ValueError as error:  # another sheet may serve
            raise TableError(str(error), table.choices) from None
        return replace(found, choices=table.choices)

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
        dates = {label for label in columns if kinds[label] == "M"}
        units = frame.attrs.get("units", {})
        axes = {label: Axis.of(label, label in dates, units.get(label)) for label in columns}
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
        return cls(name, account, columns, axes, x or others[0], y)

    def describe(self) -> dict[str, Any]:
        """What the page needs to offer the columns, which it names by their place."""
        names = list(self.columns)
        return {
            "name": self.name,
            "account": self.account,
            "choices": [asdict(choice) for choice in self.choices],
            "columns": names,
            "xChoices": list(range(len(names))),
            "yChoices": [j for j, name in enumerate(names) if self.axes[name].kind != "date"],
            "x": names.index(self.x),
            "y": names.index(self.y),
        }
