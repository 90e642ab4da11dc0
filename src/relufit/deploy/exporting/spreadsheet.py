"""A polyline for a spreadsheet: its knots as CSV, or the whole of it as one formula."""

from functools import partial

import numpy as np

from relufit._util.atomic import replacing
from relufit._util.wording import csv_cell
from relufit.deploy.exporting.draft import Draft, Path, Source
from relufit.network.polyline import Polyline

CELL = "A2"
MAX_FORMULA = 8192  # characters, in Excel
DAY, DAYS_TO_1970 = 86400, 25569  # spreadsheets count days from 30 December 1899


def csv_draft(source: Source, kind: type) -> Draft:
    line = _polyline(source)
    x, y = np.array([line.x, line.y], kind)
    names = (line.x_name or "x") + " (seconds since 1970)" * line.dates, line.y_name or "y"
    lines = (f"{knot!s},{value!s}\n" for knot, value in zip(x, y, strict=True))
    text = ",".join(map(csv_cell, names)) + "\n" + "".join(lines)
    return Draft(Polyline(x, y, line.outside), partial(_write, text))


def formula_draft(source: Source, kind: type) -> Draft:
    """The first value, and one hinge for each change of slope. Dates are the sheet's own."""
    line = _polyline(source)
    unit, shift = (DAY, DAYS_TO_1970) if line.dates else (1, 0)
    digits = 15 if kind is np.float64 else 7  # a spreadsheet keeps 15
    knots, bends, (start,) = (
        np.array([float(f"{number:.{digits}g}") for number in numbers])
        for numbers in (line.x / unit + shift, unit * np.diff(np.pad(line.slopes, 1)), line.y[:1])
    )
    floors = np.zeros(len(knots))
    if line.outside == "extend":
        knots, bends, floors = knots[:-1], bends[:-1], np.append(-np.inf, floors[2:])
    terms = (
        f"{bend:+.15g}*" + ("({})" if floor else "MAX(0,{})").format(f"{CELL}{-knot:+.15g}")
        for knot, bend, floor in zip(knots, bends, floors, strict=True)
    )
    formula = f"={start:.15g}{''.join(terms)}".upper()
    if len(formula) > MAX_FORMULA:
        raise ValueError(
            f"With {line.pieces:,} pieces the formula has {len(formula):,} characters, and a "
            f"spreadsheet takes {MAX_FORMULA:,}. Export to .csv, or use fewer pieces."
        )

    def run(x: np.ndarray) -> np.ndarray:
        return start + np.maximum(x / unit + shift - knots, floors) @ bends[:, None]

    return Draft(run, partial(_write, formula + "\n"))


def _polyline(source: Source) -> Polyline:
    """A network with one input is read off as the polyline that it is, over its range."""
    network, domain = source.network, source.domain
    if source.polyline is not None:
        return source.polyline
    if (network.n_inputs, network.n_outputs) != (1, 1):
        raise ValueError(
            f"CSV and formulas are for one input and one output; this model has {network.n_inputs} "
            f"and {network.n_outputs}. Export it to .onnx, .h or .py."
        )
    if domain is None:
        raise ValueError("This network has no range of its own. Give a box, or rows X.")
    return Polyline.from_network(network, (domain.low[0], domain.high[0]))


def _write(text: str, path: Path, description: list[str]) -> None:
    with replacing(path) as file:
        file.write(text.encode())
