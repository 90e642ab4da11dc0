"""Polylines through points, and tables and networks from formulas."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.construction import TEN_INPUTS
from benchmarks.curves import chirp
from benchmarks.speed.inputs import MILLION, csv_file
from benchmarks.speed.timing import Row, command_row, seconds
from relufit import construct, fit_polyline, tabulate
from relufit.formula import parse_formula

PIECES = 8
OPTIONS = {
    "`pieces` chosen": {"pieces": None},
    "`knots`": {"pieces": None, "knots": np.linspace(0, 1, PIECES + 1)},
    "`through`": {"through": [(0.5, 0.1)]},
    "`shape`, monotone": {"shape": "decreasing"},
    "`shape`, concave": {"shape": "concave"},
    "`slope_bounds`": {"slope_bounds": (-9, 9)},
    "`flat`": {"flat": [0]},
    "`fixed_kinks`": {"fixed_kinks": [0.5]},
    "`kink_bounds`": {"kink_bounds": (0.2, 0.9)},
    "`min_points`": {"min_points": 50},
    '`loss="huber"`': {"loss": "huber"},
    '`loss="max"`': {"loss": "max"},
    "`jumps`": {"jumps": True},
    '`log="x"`': {"log": "x"},
}


def polylines() -> Iterator[Row]:
    for count in (1000, MILLION):
        x, y = chirp(count)
        case, plain = f"{count:,} points", seconds(fit_polyline, x, y, PIECES)
        yield Row(
            f"Polyline, {case}, {PIECES} pieces", plain, "`np.argsort`", seconds(np.argsort, x)
        )
        for name, options in (
            OPTIONS
            | {"`weights`": {"weights": 1 + x}, "`covariates`": {"covariates": np.sin(99 * x)}}
        ).items():
            ours = seconds(fit_polyline, x, y, **{"pieces": PIECES} | options)
            yield Row(f"Polyline, {case}, {name}", ours, "no option", plain)
        arguments = f"curve {csv_file(pd.DataFrame({'x': x, 'y': y}))} --pieces {PIECES}"
        yield command_row(arguments, case, "pandas, scipy.linalg", plain)


def tabulating() -> Iterator[Row]:
    floor = seconds(np.exp, np.linspace(0, 1, MILLION))
    for tolerance in (1e-4, 1e-10):
        case, ours = f"exp to {tolerance:.0e}", seconds(tabulate, "exp(x)", (0, 1), tolerance)
        yield Row(f"Tabulate {case}", ours, "exp at the million points it checks", floor)
        arguments = f"table exp(x) --range 0 1 --tolerance {tolerance}"
        yield command_row(arguments, case, "scipy.linalg", ours)


def constructing() -> Iterator[Row]:
    for formula in ("sin(3*x + 2*y)", TEN_INPUTS):
        box = dict.fromkeys(parse_formula(formula).variables, (0, 1))
        case, ours = f"{len(box)} inputs to 1e-06", seconds(construct, formula, box, 1e-6)
        points = np.random.default_rng(0).random((10_000, len(box)))
        floor = seconds(construct(formula, box, 1e-6).network.predict, points)
        yield Row(f"Construct {case}", ours, "running it on 10,000 rows", floor)
        arguments = f"construct {formula.replace(' ', '')} --range 0..1 --tolerance 1e-6"
        yield command_row(arguments, case, "scipy.sparse", ours)
