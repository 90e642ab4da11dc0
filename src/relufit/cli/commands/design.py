"""`relufit design`: first runs that fill a box."""

from typing import Annotated

import typer

from relufit.cli.box_options import BoxOptions, CsvOutput, Seed, repeatable, takes_box
from relufit.cli.terminal import check_output


@takes_box
def command(
    count: Annotated[int, typer.Argument(help="How many runs.", min=1, show_default=False)],
    target: Annotated[
        list[str] | None, repeatable("--target", "NAME", "Add an empty column for this result.")
    ] = None,
    seed: Seed = 0,
    output: CsvOutput = None,
    *,
    box: BoxOptions,
) -> None:
    """Write the first runs of an experiment, spread evenly over a box.

    \b
    Examples:
      relufit design 20 --range speed=1400..2900 --levels casing=volute,diffuser
      relufit design 40 --box box.toml --target efficiency -o runs.csv
    """
    check_output(output, box.box_file, writes=".csv")
    if output is not None and output.is_file() and output.stat().st_size:
        raise ValueError(f"{output} exists, and may hold results. Delete it, or name another file.")
    if not (entries := box.read()):
        raise ValueError("Describe the inputs with --range and --levels, or with --box.")
    if both := set(entries) & set(target or ()):
        raise ValueError(f"Column {min(both)!r} cannot be both an input and a --target.")

    from relufit.cli.csv_output import write_csv
    from relufit.experiments.first_runs import design

    runs = design(entries, count, constraints=box.constraints, seed=seed)
    write_csv(runs.reindex(columns=[*runs, *dict.fromkeys(target or ())]), output)
