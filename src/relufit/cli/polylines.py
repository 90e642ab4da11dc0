"""What `relufit curve` and `relufit table` share: their two columns, and their outputs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relufit._util.atomic import replacing
from relufit.cli.options import ReadOptions
from relufit.cli.terminal import check_output, printable, say

if TYPE_CHECKING:
    import pandas as pd

PICTURES = (".png", ".svg", ".pdf")

XOption = Annotated[
    str | None, typer.Option("--x", metavar="COLUMN", help="Default: the first of two columns.")
]
YOption = Annotated[
    str | None, typer.Option("--y", metavar="COLUMN", help="Default: the other of two columns.")
]
HoldOption = Annotated[
    bool, typer.Option("--hold", help="Hold the end values outside, and do not extend the pieces.")
]
PlotOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw it to a .png, .svg or .pdf file.")
]
OutputOption = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write a model file (.npz), the knots (.csv), C (.h), or any format of export.",
    ),
]


def check_outputs(output: Path | None, plot: Path | None, source: Path | None) -> None:
    check_output(output, source)
    check_output(plot, source)
    if plot is not None and plot.suffix.lower() not in PICTURES:
        raise ValueError(f"--plot takes a file ending in {', '.join(PICTURES)}; got {plot}.")
    if output is not None and output.suffix.lower() != ".npz":
        from relufit.deploy.exporting.entry import FORMATS

        suffixes = [".npz", *(each.suffix for each in FORMATS.values())]
        if output.suffix.lower() not in suffixes:
            raise ValueError(f"-o takes a file ending in {', '.join(suffixes)}; got {output}.")


def number(option: str, text: str, dates: bool) -> float:
    """NaN for no text."""
    from relufit.columns.frames import as_number

    try:
        return as_number(text, dates)
    except ValueError:
        kind = "dates such as 2024-03-31" if dates else "numbers with a decimal point"
        raise ValueError(f"{option} takes {kind}; got {text!r}.") from None


def read_curve(
    data: Path,
    reading: ReadOptions,
    x: str | None,
    y: str | None,
    weights: str | None = None,
    further: Sequence[str] = (),
) -> list["pd.Series"]:
    """The columns x, y, any weights and `further` ones, without the rows that have a gap in one."""
    from relufit._util.wording import counted, listed
    from relufit.tables import read_table

    given = [name for name in (x, y, weights, *further) if name is not None]
    table = read_table(data, reading, columns=given if x and y else None)
    taken = [*map(table.column, given), *table.row_indexes]
    others = [name for name in table.frame.columns if name not in taken]
    if len(others) < (x is None) + (y is None):  # so a column that counts the rows is meant
        others = [*table.row_indexes, *others]
    if not (x and y) and len(others) != (x is None) + (y is None):
        columns = listed(list(table.frame.columns))
        raise ValueError(f"Name two columns with --x and --y. {table.source} has {columns}.")
    names = [table.column(name) if name else others.pop(0) for name in (x, y)]
    names += [] if weights is None else [table.column(weights)]
    for name in names:
        table.numbers(name)  # refuses text
    names += map(table.column, further)
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The options must name different columns; {twice[0]!r} is used twice.")
    frame = table.frame[names].dropna()
    if gaps := table.frame.index.difference(frame.index).tolist():
        where = f"first: {table.line_word} {gaps[0]}"
        table = table.with_notes(
            table.frame, f"left out {counted(len(gaps), 'row')} with a gap ({where})"
        )
    say(table.account)
    return [frame[name] for name in names]


def write_outputs(
    result: Any,
    output: Path | None,
    plot: Path | None,
    draw: Callable[[Any], object],
    precision: str | None = None,
    scales: dict[str, float] | None = None,
    flash: int | None = None,
) -> None:
    """Save the result, and the picture that `draw` makes on a figure."""
    is_c = output is not None and output.suffix.lower() == ".h"
    if flash is not None and not is_c:
        from relufit.deploy.exporting.c.budgets import flash_of

        size = flash_of(result, precision, scales)
        print(f"\nAs a C header with --precision {precision}, it takes at most {size:,} bytes.")
        precision, scales = None, None
    if output is not None:
        if output.suffix.lower() == ".npz":
            result.save(output)
        else:
            from relufit.deploy.exporting import export

            done = export(result, output, precision=precision, scales=scales)
            if is_c:
                print(printable(f"\n{done.description}"))
        say(f"Saved {output}.")
    if plot is not None:
        from matplotlib.figure import Figure

        draw(figure := Figure(figsize=(8, 5), layout="constrained"))
        with replacing(plot) as file:
            figure.savefig(file, format=plot.suffix[1:].lower(), dpi=150)
        say(f"Saved {plot}.")
