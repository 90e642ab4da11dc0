"""What every format is given, and what it gives back."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from relufit.columns.columns import Column, knows_ranges
from relufit.deploy.domain import Domain, read_domain
from relufit.deploy.importing import import_network
from relufit.network.network import Network
from relufit.network.polyline import Polyline

Path = str | os.PathLike[str]
PRECISIONS = {
    "float32": np.float32,
    "float": np.float32,
    "float64": np.float64,
    "double": np.float64,
    "int16": np.int16,
    "int8": np.int8,
}


@dataclass(frozen=True, eq=False)
class Source:
    """A model, with its `polyline` if it is one, and its `domain` if that is known.

    `table` is the result of `tabulate`, if that is what it is. `scales` are the user's, by name.
    On log axes the network only follows the model, and `exact` gives the model's values at cells.
    """

    network: Network
    polyline: Polyline | None
    domain: Domain | None
    name: str
    table: Any
    scales: Mapping[str, float]
    exact: Any = None

    @property
    def line(self) -> Polyline:
        assert self.polyline is not None
        return self.polyline

    @property
    def is_even(self) -> bool:
        """Whether the polyline's knots are evenly spaced, to within their rounding."""
        x = self.line.x
        return abs(x - np.linspace(x[0], x[-1], len(x))).max() <= 4 * np.spacing(abs(x).max())


@dataclass(frozen=True, eq=False)
class Probes:
    """Plain inputs, the model's outputs there, and how much each output varies and measures."""

    inputs: np.ndarray
    outputs: np.ndarray
    spreads: np.ndarray
    sizes: np.ndarray
    account: str

    def errors(self, run: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The largest distance for each output."""
        return abs(np.asarray(run(self.inputs), float) - self.outputs).max(axis=0)


class Footprint(NamedTuple):
    """The most bytes that a C header adds to a program. `constants` is part of `flash`."""

    flash: int
    ram: int
    constants: int


@dataclass(frozen=True, eq=False)
class Draft:
    """An export in one precision, not yet written.

    `run` maps the plain inputs to the outputs as the export would. `write` takes the path, and the
    lines that describe the export. `model` is the object in the other library, or in integers.
    A draft in integers has `probes` of its own, and the `scales` of its inputs and of its outputs.
    """

    run: Callable[[np.ndarray], np.ndarray]
    write: Callable[[Path, list[str]], None]
    model: Any = None
    notes: tuple[str, ...] = ()  # for the description
    footprint: Footprint | None = None
    probes: Probes | None = None
    scales: tuple[np.ndarray, np.ndarray] | None = None


def read_source(
    model: Any,
    X: Any = None,
    box: Any = None,
    name: str = "model",
    scales: Mapping[str, float] | None = None,
) -> Source:
    network = import_network(model, X)
    holders = (model, getattr(model, "polyline", None), getattr(model, "polyline_", None))
    polyline = next((each for each in holders if isinstance(each, Polyline)), None)
    exact = getattr(model, "at_cells", polyline) if polyline and polyline.log else None
    exact = exact if hasattr(model, "at_cells") or network.n_inputs == 1 else None
    # Beside covariates, a fit's polyline is only a part of it.
    polyline = polyline.plain() if polyline and network.n_inputs == 1 else None
    known = box is not None or knows_ranges(network.columns)
    domain = read_domain(network.columns.untied, box) if known else None
    table = model if hasattr(model, "again") else None
    return Source(network, polyline, domain, name, table, scales or {}, exact)


def read_precision(precision: Any) -> type:
    spelled = np.dtype(precision).name if isinstance(precision, type) else str(precision)
    if spelled not in PRECISIONS:
        raise ValueError(
            f"The precision must be float32 or float64, or for C int16 or int8; got {precision!r}."
        )
    return PRECISIONS[spelled]


def too_big(what: str, size: str, limit: str) -> ValueError:
    return ValueError(
        f"As {what} this model takes {size}; the limit is {limit}. "
        "Shrink it first with relufit.compress, or the command relufit compress."
    )


def describe(network: Network, scales: tuple[np.ndarray, np.ndarray] | None = None) -> list[str]:
    """The inputs and outputs in order, one to a line. Users' text appears only as its repr."""
    columns = network.columns.each
    inputs = [meaning for column in columns for meaning in _meanings(column)]
    outputs, form = list(map(repr, network.output_labels)), "in raw units"
    if scales is not None:
        form = "as integers: each is its value times its scale, rounded"
        inputs, outputs = (
            [f"{text}; scale {scale:.17g}" for text, scale in zip(texts, own, strict=True)]
            for texts, own in zip((inputs, outputs), scales, strict=True)
        )
    lines = [f"Inputs, {form}:", *(f"  x[{j}]  {text}" for j, text in enumerate(inputs))]
    if any(column.kind == "text" for column in columns):
        lines.append("For a level that is not listed, all of that column's inputs are 0.")
    heading = "Outputs:" if scales is None else "Outputs, likewise:"
    lines += [heading, *(f"  y[{k}]  {text}" for k, text in enumerate(outputs))]
    if len(classes := network.classes) == 2:
        lines.append(f"The probability of {classes[1]!r} is 1 / (1 + exp(-its log-odds)).")
        lines.append(f"The other class is {classes[0]!r}.")
    elif classes:
        lines.append("The probability of a class is exp(its log-odds) over the sum of all those.")
    return lines


def _meanings(column: Column) -> list[str]:
    name = repr(column.name)
    if column.kind == "text":
        meanings = [f"1 if {name} is {level!r}, else 0" for level in column.levels]
    else:
        unit = ", in seconds since 1970 (UTC)" * (column.kind == "date")
        span = f", from {column.low:.10g} to {column.high:.10g}" * bool(column.low < column.high)
        unit += {"hour": ", the hours since midnight", "day of year": ", 1 on 1 January"}.get(
            column.cycle or "", ""
        )
        meanings = [name + unit + span + f"; for a gap, give {column.fill}" * column.has_gaps]
    return meanings + [f"1 if {name} is missing, else 0"] * column.has_gaps
