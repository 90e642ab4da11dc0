"""`relufit explain`: why each row of a table got its prediction."""

from pathlib import Path
from typing import Annotated

import typer

from relufit.cli.options import ModelArgument, ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import check_output, say

_PICTURES = (".png", ".svg", ".pdf")


@reads_table
def command(
    model: ModelArgument,
    data: TableArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The CSV file to write. Default: standard output."),
    ] = None,
    row: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Explain only this row; the first is 1."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw that row's waterfall: a .png, .svg or .pdf file.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Split each prediction into a base value and one contribution per column (Shapley values).

    \b
    Examples:
      relufit explain model.npz new.csv -o reasons.csv
      relufit explain model.npz new.csv --row 3 --plot why.png
    """
    check_output(output, model, data, writes=".csv")
    check_output(plot, model, data)
    if plot is not None and (plot.suffix.lower() not in _PICTURES or plot == output):
        raise ValueError(f"--plot takes a file of its own: {', '.join(_PICTURES)}; got {plot}.")

    import numpy as np
    import pandas as pd

    from relufit._util.atomic import replacing
    from relufit.cli.csv_output import write_csv
    from relufit.columns.columns import knows_ranges
    from relufit.network.model_file import load
    from relufit.network.network import as_network
    from relufit.report.explanation import explain
    from relufit.tables import read_for_model

    loaded = load(model)
    read = read_for_model(data, loaded, reading)
    say(read.account)
    if (row or 1) > len(read.inputs) or (plot and row is None and len(read.inputs) > 1):
        raise ValueError(f"Choose one row with --row, from 1 to {len(read.inputs):,}.")
    rows = np.arange(len(read.inputs)) if row is None else np.array([row - 1])
    background = None if knows_ranges(as_network(loaded).columns) else read.inputs
    found = explain(loaded, read.inputs.iloc[rows], background)

    count = len(found.output_names)  # each output of a row gets a line of its own
    each = found.contributions.reshape(len(rows), -1, count).swapaxes(1, 2)
    before = {"row": (rows + 1).repeat(count)}
    before |= {"output": np.tile(found.output_names, len(rows))} if count > 1 else {}
    before["base"] = np.tile(found.base, len(rows))
    names = [f"{n} (input)" if n in (*before, "prediction") else n for n in found.names]
    credits = pd.DataFrame(each.reshape(-1, len(names)), columns=names)
    frame = pd.concat([pd.DataFrame(before), credits], axis=1)
    write_csv(frame.assign(prediction=found.predictions.ravel()), output)
    if plot is not None:
        from matplotlib.figure import Figure

        drawn, height = min(count, 6), 1.6 + 0.3 * min(len(names), 11)
        figure = Figure(figsize=(7, height * drawn), layout="constrained")
        for k in range(drawn):
            found.plot(output=k, ax=figure.add_subplot(drawn, 1, k + 1))
        with replacing(plot) as file:
            figure.savefig(file, format=plot.suffix[1:].lower(), dpi=150)
        say(f"Wrote {plot}.")
