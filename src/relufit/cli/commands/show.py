"""`relufit show`: what a saved model is and what it learned."""

from pathlib import Path
from typing import Annotated

import typer

from relufit.cli.options import ModelArgument, ReadOptions, reads_table
from relufit.cli.terminal import check_output, printable, say


@reads_table
def command(
    model: ModelArgument,
    data: Annotated[
        Path | None,
        typer.Argument(help="A table to measure the model on and to draw.", show_default=False),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write a report: one HTML file.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            "--target",
            "-t",
            metavar="COLUMN",
            help="The true values, if their column is not named as in the fit. Repeatable.",
        ),
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Summarise a model, and write a report with plots of what it learned.

    \b
    Examples:
      relufit show model.npz
      relufit show model.npz homes.csv -o report.html
    """
    check_output(output, model, data)
    if output is not None and output.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page, so its name must end in .html; got {output}.")
    if target and data is None:
        raise ValueError("--target names a column of a table. Give the table after the model.")

    from relufit.network.model_file import load
    from relufit.network.network import as_network
    from relufit.report import summary, write_report

    loaded = load(model)
    X = y = None
    if data is not None:
        from relufit._util.wording import listed
        from relufit.tables import match_columns, read_for_model

        network = as_network(loaded)
        if target and len(target) != network.n_outputs:
            raise ValueError(
                f"Give one --target for each output; the model has {network.n_outputs}."
            )
        targets = target or network.output_names
        read = read_for_model(data, loaded, reading, targets)
        say(read.account)
        X = read.inputs
        found = match_columns(targets, list(read.table.frame))
        if len(found) == network.n_outputs:
            y = read.table.frame[[found[name] for name in targets]]
        elif target:
            raise ValueError(
                f"{data} has no column {listed([t for t in target if t not in found])}."
            )
        else:
            say("No column of true values was found, so errors are not measured. See --target.")
    print(printable(summary(loaded, X, y)))
    if output is not None:
        write_report(loaded, output, X, y)
        say(f"Wrote {output}.")
