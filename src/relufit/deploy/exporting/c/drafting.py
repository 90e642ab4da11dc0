"""A C header in any precision, and tables whose tolerance holds after rounding."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from relufit._util.wording import rounded_up
from relufit.deploy.exporting.c import floats, integers
from relufit.deploy.exporting.c.header import Header
from relufit.deploy.exporting.draft import Draft, Source, read_source

MOST_ROUNDING = 0.8  # share of a tolerance
FLOAT_SHARE = 0.25, 0.01  # of a tolerance, or else of a table's error: float may cost this unasked


def is_integer(kind: type) -> bool:
    return np.issubdtype(kind, np.integer)


def draft(source: Source, kind: type) -> Draft:
    return (integers if is_integer(kind) else floats).draft(source, kind)


def header(source: Source, kind: type) -> Header:
    """Quickly, for its footprint alone."""
    if is_integer(kind):
        return integers.header_of(integers.quantised(source, kind, count=256))
    return floats.header_of(source, kind)


def table_precision(source: Source) -> type:
    """float32 where that suffices for the source's table, or else float64."""
    table = source.table
    room = FLOAT_SHARE[0] * table.tolerance if table.tolerance else FLOAT_SHARE[1] * table.error
    return np.float32 if floats.single_rounding(source) <= room else np.float64


def table_errors(source: Source, kind: type) -> tuple[float, float]:
    """The worst distance of the C from the table's polyline, and from its function.

    Integers are tried at each input. Where that is a rounded number, and no count, they are also
    compared half a step to either side.
    """
    table = source.table
    if not is_integer(kind):
        rounding = floats.single_rounding(source) if kind is np.float32 else 0.0
        return rounding, table.error + rounding
    model = integers.quantised(source, kind)
    x, scale = integers.make_probes(source, model.inputs).inputs, model.inputs.scales[0]
    low, high = table.polyline.x[[0, -1]]
    x = x[abs(x[:, 0].clip(low, high) - x[:, 0]) * scale <= 0.5]  # a box may reach further
    y, exact = integers.run(model, x), scale == 1 or source.network.input_names[0] in source.scales
    found = []
    for offset in [0] if exact else [-0.5, 0, 0.5]:
        at = (x[:, 0] + offset / scale).clip(low, high)
        true = table.target(at)
        found.append(
            (abs(y.T - [table(at), true]) / table.target.unit(true)).max(axis=1, initial=0)
        )
    return tuple(np.max(found, axis=0).tolist())


def within_tolerance(source: Source, kind: type) -> tuple[Source, float]:
    """The source, its table made finer if rounding needs the room, and the C's worst error."""
    tolerance, name = source.table.tolerance, np.dtype(kind).name
    while True:
        rounding, error = table_errors(source, kind)
        if tolerance is None or error <= tolerance:
            return source, error
        if rounding > MOST_ROUNDING * tolerance:
            break
        finer = source.table.again(tolerance=min(tolerance - rounding, 0.99 * source.table.error))
        source = with_table(source, replace(finer, tolerance=tolerance))
    cause = f"In {name}, rounding alone costs this table {rounded_up(rounding)}"
    if not is_integer(kind):
        warnings.warn(f"{cause}, so it may miss its tolerance of {tolerance:g}.", stacklevel=4)
        return source, error
    raise ValueError(
        f"{cause}, which leaves no room in a tolerance of {tolerance:g}. The nearest that can be "
        f"met is about {rounded_up(1.5 * rounding)}; for less, use "
        + ("int16." if kind is np.int8 else "float32 or float64.")
    )


def with_table(source: Source, table: Any) -> Source:
    made = read_source(table)
    return replace(source, network=made.network, polyline=made.polyline, table=table)
