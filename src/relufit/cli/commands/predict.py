"""`relufit predict`: a saved model's predictions for a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relufit.cli.options import ModelArgument, ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import check_output, say

if TYPE_CHECKING:
    import numpy as np


@reads_table
def command(
    model: ModelArgument,
    data: TableArgument,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="COVERAGE",
            help="Add low and high, which hold this share of true values, and outside_range.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The CSV file to write. Default: standard output."),
    ] = None,
    copy: Annotated[bool, typer.Option(help="Start each row with the table's own columns.")] = True,
    *,
    reading: ReadOptions,
) -> None:
    """Write a table as CSV with a model's prediction as its last column.

    A classifier's prediction is the likeliest class, and follows each class's probability.

    \b
    Examples:
      relufit predict model.npz new.csv > predicted.csv
      relufit predict model.npz new.xlsx --interval 0.9 -o predicted.csv
      cat new.csv | relufit predict model.npz - --no-copy
    """
    if interval is not None and not 0 < interval < 1:
        raise ValueError(
            f"--interval takes a share between 0 and 1, such as 0.9; got {interval:g}."
        )
    check_output(output, model, data, writes=".csv")

    import pandas as pd

    from relufit._util.wording import counted
    from relufit.cli.csv_output import write_csv
    from relufit.network.model_file import load
    from relufit.network.network import Network, as_network
    from relufit.tables import read_for_model

    loaded = load(model)
    network = as_network(loaded)
    if interval is not None and not isinstance(loaded, Network):
        raise ValueError(f"{model} is a polyline, which has no intervals. Leave out --interval.")
    read = read_for_model(data, loaded, reading, keep_others=copy)
    names = network.output_names or [str(k + 1) for k in range(network.n_outputs)]

    results: dict[str, Any] = {}
    outside = network.outside_range(read.inputs)
    if interval is not None:
        low, high = network.predict_interval(read.inputs, interval)
        results = {"outside_range": outside.astype(int)}
        results |= _per_output("low", low, names) | _per_output("high", high, names)
    if network.classes:
        shares = network.predict_proba(read.inputs)
        results |= _per_output("probability", shares, network.classes)
        results["prediction"] = pd.Categorical.from_codes(shares.argmax(axis=1), network.classes)
    else:
        results |= _per_output("prediction", loaded.predict(read.inputs), names)

    say(read.account)
    if outside.any():
        first = f"{read.table.line_word} {read.inputs.index[outside.argmax()]}"
        rows = counted(outside.sum(), "row")
        say(f"Outside the range of the model's data: {rows} (first: {first}).")
    frame = pd.DataFrame(results, index=read.inputs.index)
    if copy:
        own = read.table.frame.rename(columns={name: f"{name} (input)" for name in results})
        frame = pd.concat([own, frame], axis=1)
    write_csv(frame, output)


def _per_output(label: str, values: "np.ndarray", names: Sequence[str]) -> dict[str, "np.ndarray"]:
    if values.ndim == 1:
        return {label: values}
    return {f"{label}_{name}": column for name, column in zip(names, values.T, strict=True)}
