"""`relufit export`: a saved model in a form that runs without relufit."""

from pathlib import Path
from typing import Annotated

import typer

from relufit.cli.c_options import PrecisionOption, ScaleOption, read_scales
from relufit.cli.terminal import check_output, printable


def command(
    model: Annotated[Path, typer.Argument(help="A model file (.npz), or an ONNX file.")],
    path: Annotated[
        Path | None, typer.Argument(help="The file to write; its suffix picks the format.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The same as PATH.")] = None,
    precision: PrecisionOption = None,
    scale: ScaleOption = None,
    name: Annotated[
        str | None, typer.Option(help="What a C header's names start with. Default: its stem.")
    ] = None,
) -> None:
    """Write a model as ONNX, C, Python, torch or Keras, or a polyline for a spreadsheet.

    Prints the order of the inputs, and the export's distance from the model; for C also its flash
    and RAM.

    \b
    Examples:
      relufit export model.npz model.onnx      also .h (C), .py, .pt (torch), .keras
      relufit export small.npz pump.h --precision double
      relufit export small.npz sensor.h --precision int16 --scale celsius=100
      relufit export table.npz table.csv       or .txt, for a formula in cell A2
    """
    target = path or output
    if target is None or (path and output):
        raise ValueError("Name one file to write, as in: relufit export model.npz model.onnx")
    check_output(target, model)

    from relufit.deploy.exporting import export

    done = export(model, target, precision=precision, name=name, scales=read_scales(scale))
    print(printable(f"Wrote {target}.\n{done.description}"))
