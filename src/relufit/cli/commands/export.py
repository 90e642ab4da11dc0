"""`relufit export`: a saved model in a form that runs without relufit."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from relufit.cli.terminal import check_output, printable


class Precision(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    FLOAT = "float"
    DOUBLE = "double"


def command(
    model: Annotated[Path, typer.Argument(help="A model file (.npz), or an ONNX file.")],
    path: Annotated[
        Path | None, typer.Argument(help="The file to write; its suffix picks the format.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The same as PATH.")] = None,
    precision: Annotated[
        Precision | None,
        typer.Option(help="Default: float32 where it loses nothing that matters, else float64."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What a C header's names start with. Default: its stem.")
    ] = None,
) -> None:
    """Write a model as ONNX, C, Python, torch or Keras, or a polyline for a spreadsheet.

    Prints the order of the inputs, and the export's distance from the model.

    \b
    Examples:
      relufit export model.npz model.onnx      also .h (C), .py, .pt (torch), .keras
      relufit export small.npz pump.h --precision double
      relufit export table.npz table.csv       or .txt, for a formula in cell A2
    """
    target = path or output
    if target is None or (path and output):
        raise ValueError("Name one file to write, as in: relufit export model.npz model.onnx")
    check_output(target, model)

    from relufit.deploy.exporting import export

    done = export(model, target, precision=precision, name=name)
    print(printable(f"Wrote {target}.\n{done.description}"))
