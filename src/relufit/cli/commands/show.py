"""`relufit show`: what a saved model is and what it learned."""

from pathlib import Path
from typing import Annotated, Any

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
    check_report(output, model, data)
    if target and data is None:
        raise ValueError("--target names a column of a table. Give the table after the model.")

    from relufit.network.model_file import load
    from relufit.report import summary, write_report

    loaded = load(model)
    X = y = None
    if data is not None:
        X, y = read_scored(data, loaded, reading, target)
    print(printable(summary(loaded, X, y)))
    if output is not None:
        write_report(loaded, output, X, y)
        say(f"Wrote {output}.")


def check_report(path: Path | None, *inputs: Path | None) -> None:
    check_output(path, *inputs)
    if path is not None and path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page, so its name must end in .html; got {path}.")


def read_scored(
    data: Path, model: Any, reading: ReadOptions, target: list[str] | None
) -> tuple[Any, Any]:
    """A table's inputs, and its true values if it has them. Those that `target` names it must."""
    from relufit._util.wording import listed
    from relufit.network.network import as_network
    from relufit.tables import match_columns, read_for_model

    network = as_network(model)
    count, classes = 1 if network.classes else network.n_outputs, network.classes
    if target and len(target) != count:
        raise ValueError(f"Give one --target for each output; the model has {count}.")
    names = target or ([network.facts.target or "class"] if classes else network.output_names)
    read = read_for_model(data, model, reading, network.target_columns(names))
    say(read.account)
    found = match_columns(names, list(read.table.frame))
    if len(found) == count:
        return read.inputs, read.table.frame[[found[name] for name in names]]
    if target:
        raise ValueError(f"{data} has no column {listed([t for t in target if t not in found])}.")
    say("No column of true values was found, so errors are not measured. See --target.")
    return read.inputs, None
