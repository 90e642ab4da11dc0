"""The options of the commands that write C: its precision, its scales and its budget."""

from enum import StrEnum
from typing import Annotated

import typer

PANEL = "Exporting"


class Precision(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    FLOAT = "float"
    DOUBLE = "double"
    INT16 = "int16"
    INT8 = "int8"


PrecisionOption = Annotated[
    Precision | None,
    typer.Option(
        help="Integers are for C. Default: int16 for a flash budget, else float32 if it suffices.",
        rich_help_panel=PANEL,
    ),
]
FlashOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="BYTES",
        help="Give the most accurate model whose C fits in this much flash.",
        rich_help_panel=PANEL,
    ),
]
ScaleOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=STEPS",
        help="Integer steps per unit of an input or output, such as celsius=100. Repeatable.",
        rich_help_panel=PANEL,
    ),
]


def read_scales(texts: list[str] | None) -> dict[str, float]:
    scales = {}
    for text in texts or ():
        name, _, steps = text.rpartition("=")
        try:
            scales[name] = float(steps if name else "")
        except ValueError:
            raise ValueError(f"--scale takes NAME=STEPS, such as y=100; got {text!r}.") from None
    return scales
