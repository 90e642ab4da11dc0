"""`relufit compress`: one small network that stands in for a saved model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from relufit.cli.c_options import FlashOption, PrecisionOption
from relufit.cli.options import ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import check_output, printable, progress_bar, say


@reads_table
def command(
    model: Annotated[Path, typer.Argument(help="A model file (.npz), or an ONNX file.")],
    data: TableArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    depth: Annotated[int | None, typer.Option(min=1, help="Hidden layers. Default: 2.")] = None,
    width: Annotated[int | None, typer.Option(min=1, help="Units in each. Default: 32.")] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(help="Find the smallest network within this RMSE, in the target's units."),
    ] = None,
    worst: Annotated[
        bool, typer.Option("--worst", help="Aim at the worst error; a tolerance is then one too.")
    ] = False,
    flash: FlashOption = None,
    precision: PrecisionOption = None,
    *,
    reading: ReadOptions,
) -> None:
    """Train one small network to match a model at the rows of a table and between them.

    The table needs the model's inputs, not its target. The result works wherever a model does.

    \b
    Examples:
      relufit compress model.npz data.csv -o small.npz
      relufit compress model.npz data.csv --depth 3 --width 64 -o small.npz
      relufit compress model.npz data.csv --tolerance 0.5 -o small.npz
      relufit compress model.npz data.csv --flash 2048 --worst -o small.npz
    """
    check_output(output, model, data, writes=".npz")

    from relufit.deploy.compression import compress
    from relufit.deploy.exporting.c.budgets import flash_of
    from relufit.deploy.importing import import_network
    from relufit.tables import read_for_model

    full = import_network(model)
    read = read_for_model(data, full, reading)
    say(read.account)
    with progress_bar("Compressing") as progress:
        aims: dict[str, Any] = {"worst": worst, "flash": flash, "precision": precision}
        small = compress(full, read.inputs, depth, width, tolerance, **aims, progress=progress)
    small.save(output)

    shape = " and ".join(map(str, small.widths)) or "no"
    weights = f"{small.n_stored_weights:,} weights, from {full.n_stored_weights:,}"
    print(printable(f"Wrote {output}: {shape} hidden units; {weights}."))
    distance = small.facts["compression"]
    for k, name in enumerate(small.output_labels):
        rmse, worst, share = (distance[key][k] for key in ("rmse", "worst", "relative_rmse"))
        figures = f"RMSE {rmse:.3g} ({100 * share:.3g}% of its spread), at worst {worst:.3g}"
        print(printable(f"Distance from the full model on {name}: {figures}."))
    print("Measured at the rows and on fresh points between them.")
    if precision := distance["precision"]:
        size = f"at most {flash_of(small, precision):,} bytes of flash"
        print(f"relufit export {output} NAME.h writes it in {precision}, in {size}.")
