"""`relufit table`: a lookup table with a known worst error."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from relufit.cli import polylines
from relufit.cli.c_options import FlashOption, Precision, PrecisionOption, ScaleOption, read_scales
from relufit.cli.options import ReadOptions, reads_table

FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".xlsx", ".parquet")


@reads_table
def command(
    function: Annotated[
        str, typer.Argument(help="A formula in one variable, or a file of points to join.")
    ],
    interval: Annotated[
        tuple[str, str] | None,
        typer.Option("--range", metavar="LOW HIGH", help="For points, by default their own."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="The worst error allowed; gives the fewest pieces.")
    ] = None,
    pieces: Annotated[
        int | None,
        typer.Option(metavar="N", help="In place of a tolerance; gives the least error."),
    ] = None,
    relative: Annotated[
        bool, typer.Option("--relative", help="Errors are shares of the function's value.")
    ] = False,
    even: Annotated[
        bool, typer.Option("--even", help="Space the knots evenly, for a lookup with no search.")
    ] = False,
    on_curve: Annotated[
        bool, typer.Option("--on-curve", help="Keep the values on the function.")
    ] = False,
    hold: polylines.HoldOption = False,
    x: polylines.XOption = None,
    y: polylines.YOption = None,
    plot: polylines.PlotOption = None,
    output: polylines.OutputOption = None,
    flash: FlashOption = None,
    precision: PrecisionOption = None,
    scale: ScaleOption = None,
    *,
    reading: ReadOptions,
) -> None:
    """Make a lookup table with the fewest pieces for a worst error, or the reverse.

    \b
    Examples:
      relufit table "exp(x)" --range 0 1 --tolerance 1e-4 -o exp_table.h
      relufit table "sin(x)" --range 0 pi/2 --pieces 16 --even --plot sine.png
      relufit table sensor.csv --x millivolts --y celsius --tolerance 0.1 -o sensor_table.csv
      relufit table "sqrt(x)" --range 100 4000 --flash 400 -o root.h
    """
    is_file = bool(x or y) or function == "-" or function.lower().endswith(FILE_SUFFIXES)
    is_file = is_file or (os.path.exists(function) and not (interval and function.isidentifier()))
    polylines.check_outputs(output, plot, Path(function) if is_file else None)
    is_open = tolerance is None and pieces is None
    if (is_open and flash is None) or None not in (tolerance, pieces):
        raise ValueError("Give either --tolerance (the worst error allowed), --pieces or --flash.")
    scales, precision = read_scales(scale), precision or (Precision.INT16 if flash else None)
    is_c = output is not None and output.suffix.lower() == ".h"
    if interval is None and not is_file:
        raise ValueError("A formula needs its range, such as --range 0 1.")

    from relufit.curves import tabulate
    from relufit.curves.summary import pieces_text
    from relufit.formula import parse_formula

    source: Any = polylines.read_curve(Path(function), reading, x, y) if is_file else function
    if is_file and source[0].dtype.kind == "M":
        ends = interval and [polylines.number("--range", end, dates=True) for end in interval]
    else:
        ends = interval and [float(parse_formula(end).evaluate({})) for end in interval]
    table = tabulate(
        source,
        ends,
        tolerance,
        8 if is_open else pieces,
        relative=relative,
        even=even,
        on_curve=on_curve,
        outside="hold" if hold else "extend",
    )
    if is_c or flash:
        from relufit.deploy.exporting.c import budgets

        table = budgets.table_for_c(table, precision, scales, flash, grow=is_open)
    print(f"{pieces_text(table.polyline)}\n\n{table.summary()}")
    polylines.write_outputs(
        table,
        output,
        plot,
        lambda figure: table.plot(figure.subplots(2, sharex=True)),
        precision,
        scales,
        flash,
    )
