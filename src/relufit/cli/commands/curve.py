"""`relufit curve`: the best polyline through two columns of a table."""

from enum import StrEnum
from functools import partial
from typing import Annotated, Any

import typer

from relufit.cli import polylines
from relufit.cli.c_options import FlashOption, Precision, PrecisionOption, ScaleOption, read_scales
from relufit.cli.options import ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import printable, say


class Shape(StrEnum):
    INCREASING = "increasing"
    DECREASING = "decreasing"
    CONVEX = "convex"
    CONCAVE = "concave"


class Log(StrEnum):
    X = "x"
    Y = "y"
    XY = "xy"


class Noise(StrEnum):
    ESTIMATE = "estimate"
    INDEPENDENT = "independent"
    WEIGHTED = "weighted"


def _rule(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Constraints")


@reads_table
def command(
    data: TableArgument,
    x: polylines.XOption = None,
    y: polylines.YOption = None,
    pieces: Annotated[
        int | None, typer.Option(metavar="N", help="Default: chosen from the data.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Multiplies the squared errors.")
    ] = None,
    huber: Annotated[bool, typer.Option("--huber", help="Resist outliers.")] = False,
    minimax: Annotated[bool, typer.Option("--minimax", help="Fit the least worst error.")] = False,
    jumps: Annotated[bool, typer.Option("--jumps", help="A break may also be a step.")] = False,
    covariate: Annotated[
        list[str] | None,
        typer.Option(
            "--covariate", "--covariates", metavar="COLUMN", help="A linear term. Repeatable."
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="One fit for each of its values.")
    ] = None,
    log: Annotated[Log | None, typer.Option(help="The pieces are straight on log axes.")] = None,
    noise: Annotated[
        Noise,
        typer.Option(help="Estimate it, take it as even and independent, or also weight for it."),
    ] = Noise.ESTIMATE,
    hold: polylines.HoldOption = False,
    coverage: Annotated[float, typer.Option(help="Of the intervals and bands.")] = 0.95,
    plot: polylines.PlotOption = None,
    output: polylines.OutputOption = None,
    knots: Annotated[str | None, _rule("All the knots; nothing is searched.", "X,X,...")] = None,
    fixed_kinks: Annotated[str | None, _rule("These stay; the rest are free.", "X,X,...")] = None,
    kink_range: Annotated[
        list[str] | None, _rule("Once for all kinks, or once for each.", "LOW..HIGH")
    ] = None,
    through: Annotated[list[str] | None, _rule("A point to meet. Repeatable.", "X,Y")] = None,
    shape: Annotated[list[Shape] | None, _rule("Repeat it for a pair.")] = None,
    slope_range: Annotated[
        list[str] | None,
        _rule("Once for all pieces, or for each. For dates, per day.", "LOW..HIGH"),
    ] = None,
    flat: Annotated[
        list[str] | None, _rule("A flat piece: first, last or its number.", "PIECE")
    ] = None,
    min_points: Annotated[int | None, _rule("The least number in a piece.", "N")] = None,
    flash: FlashOption = None,
    precision: PrecisionOption = None,
    scale: ScaleOption = None,
    *,
    reading: ReadOptions,
) -> None:
    """Fit straight pieces with free kinks to two columns, and print them with error bars.

    \b
    Examples:
      relufit curve tank.csv --x time --y level --plot tank.png -o tank.npz
      relufit curve tank.csv --pieces 3 --through 0,0 --shape increasing --flat last
      relufit curve sales.csv --x day --y sales --pieces 2 --kink-range 2020-03-01..
      relufit curve growth.csv --x time --y size --by strain --log y --pieces 2
    """
    polylines.check_outputs(output, plot, data)

    if huber and minimax:
        raise ValueError("--huber does not combine with --minimax. Drop one of them.")
    if by and (flash or precision or scale or (output and output.suffix.lower() != ".csv")):
        raise ValueError("With --by, -o writes the estimates to a .csv file, and there is no C.")

    import pandas as pd

    from relufit.cli.csv_output import write_csv
    from relufit.curves import fit_groups, fit_polyline
    from relufit.curves.plots import PANELS
    from relufit.curves.summary import DAY, pieces_text

    further = [*(covariate or []), *([by] if by else [])]
    inputs, values, *others = polylines.read_curve(data, reading, x, y, weights, further)
    groups = others.pop() if by else None
    dates = inputs.dtype.kind == "M"
    slopes = _ranges("--slope-range", slope_range, dates=False)
    options: dict[str, Any] = dict(  # noqa: C408
        knots=_places("--knots", knots, dates),
        weights=others.pop(0) if weights else None,
        covariates=pd.concat(others, axis=1) if covariate else None,
        jumps=jumps,
        log=log and log.value,
        noise=noise.value,
        through=through and [_point(text, dates) for text in through],
        shape=shape and [each.value for each in shape],
        slope_bounds=None if slopes is None else slopes / (DAY if dates else 1),
        flat=flat and [_piece_index(text) for text in flat],
        fixed_kinks=_places("--fixed-kinks", fixed_kinks, dates),
        kink_bounds=_ranges("--kink-range", kink_range, dates),
        min_points=min_points,
        loss="huber" if huber else "max" if minimax else "squared",
        outside="hold" if hold else "extend",
    )
    title = f"{values.name} against {inputs.name}"
    if groups is not None:
        fits = fit_groups(inputs, values, groups, pieces, **options)
        print(printable(f"{title}\n\n{fits.summary(coverage)}"))
        if output is not None:
            write_csv(fits.table(coverage), output)
            say(f"Saved {output}.")
        polylines.write_outputs(
            fits, None, plot, lambda figure: fits.plot(figure.subplots(**PANELS), coverage)
        )
        return
    with_pieces: Any = partial(fit_polyline, inputs, values, **options)
    fit, scales = with_pieces(pieces), read_scales(scale)
    if flash is not None:
        from relufit.deploy.exporting.c import budgets

        refit = None if pieces or knots else with_pieces
        precision = precision or Precision.INT16
        fit = budgets.curve_for_c(fit, refit, flash, precision, scales)
    summary = fit.summary(coverage)
    table = pieces_text(fit.polyline, fit.fitted.curve.long_pieces)
    print(printable(f"{title}\n\n{table}\n\n{summary}"))
    polylines.write_outputs(
        fit,
        output,
        plot,
        lambda figure: fit.plot(figure.subplots(**PANELS), coverage),
        precision,
        scales,
        flash,
    )


def _places(option: str, text: str | None, dates: bool) -> list[float] | None:
    return (
        None
        if text is None
        else [polylines.number(option, part, dates) for part in text.split(",")]
    )


def _point(text: str, dates: bool) -> tuple[float, float]:
    if text.count(",") != 1:
        raise ValueError(f"--through takes X,Y such as 0,1.5; got {text!r}.")
    x, y = text.split(",")
    return polylines.number("--through", x, dates), polylines.number("--through", y, dates=False)


def _ranges(option: str, texts: list[str] | None, dates: bool) -> Any:
    import numpy as np

    if not texts:
        return None
    for text in texts:
        if text.count("..") != 1 or "..." in text:
            raise ValueError(f"{option} takes LOW..HIGH, LOW.. or ..HIGH; got {text!r}.")
    pairs = np.array(
        [[polylines.number(option, end, dates) for end in text.split("..")] for text in texts]
    )
    return pairs[0] if len(pairs) == 1 else pairs


def _piece_index(text: str) -> int:
    if text in ("first", "last"):
        return 0 if text == "first" else -1
    if not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"--flat takes first, last or a piece's number from 1; got {text!r}.")
    return int(text) - 1
