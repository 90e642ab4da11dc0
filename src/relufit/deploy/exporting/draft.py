"""What every format is given, and what it gives back."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit.columns.columns import Column
from relufit.deploy.domain import Domain
from relufit.network.network import Network
from relufit.network.polyline import Polyline

Path = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Source:
    """A model, with its `polyline` if it is one, and its `domain` if that is known."""

    network: Network
    polyline: Polyline | None
    domain: Domain | None
    name: str


@dataclass(frozen=True, eq=False)
class Draft:
    """An export in one precision, not yet written.

    `run` maps the plain inputs to the outputs as the export would. `write` takes the path, and the
    lines that describe the export. `model` is the object in the other library, if there is one.
    """

    run: Callable[[np.ndarray], np.ndarray]
    write: Callable[[Path, list[str]], None]
    model: Any = None
    notes: tuple[str, ...] = ()  # for the description


def too_big(what: str, size: str, limit: str) -> ValueError:
    return ValueError(
        f"As {what} this model takes {size}; the limit is {limit}. "
        "Shrink it first with relufit.compress, or the command relufit compress."
    )


def describe(network: Network) -> list[str]:
    """The inputs and outputs in order, one to a line. Users' text appears only as its repr."""
    columns = network.columns.each
    inputs = [meaning for column in columns for meaning in _meanings(column)]
    lines = ["Inputs, in raw units:", *(f"  x[{j}]  {text}" for j, text in enumerate(inputs))]
    if any(column.kind == "text" for column in columns):
        lines.append("For a level that is not listed, all of that column's inputs are 0.")
    return [*lines, "Outputs:", *(f"  y[{k}]  {y!r}" for k, y in enumerate(network.output_labels))]


def _meanings(column: Column) -> list[str]:
    name = repr(column.name)
    if column.kind == "text":
        meanings = [f"1 if {name} is {level!r}, else 0" for level in column.levels]
    else:
        unit = ", in seconds since 1970 (UTC)" * (column.kind == "date")
        span = f", from {column.low:.10g} to {column.high:.10g}" * (column.low < column.high)
        meanings = [name + unit + span + f"; for a gap, give {column.fill}" * column.has_gaps]
    return meanings + [f"1 if {name} is missing, else 0"] * column.has_gaps
