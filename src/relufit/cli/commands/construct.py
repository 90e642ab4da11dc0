"""`relufit construct`: a network for a formula, with no training and a guaranteed error."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from relufit.cli.terminal import check_output, printable, say


class Layout(StrEnum):
    WIDE = "wide"
    DEEP = "deep"


def command(
    formula: Annotated[
        str, typer.Argument(help="Such as 'sin(3*x + 2*y)'. Put a leading minus in brackets.")
    ],
    ranges: Annotated[
        list[str],
        typer.Option(
            "--range",
            metavar="NAME=LOW..HIGH",
            help="A variable's range. Repeatable; without NAME= it is for all the others.",
        ),
    ],
    tolerance: Annotated[
        float | None, typer.Option(help="The largest absolute error allowed on the box.")
    ] = None,
    layout: Annotated[
        Layout, typer.Option(help="Grow in width, or in depth at a bounded width.")
    ] = Layout.WIDE,
    M: Annotated[
        int | None, typer.Option("-M", help="In place of a tolerance: M^2 cells for each node.")
    ] = None,
    p: Annotated[
        float | None, typer.Option("-p", help="The smoothness to use. Default: chosen by node.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The model file (.npz) to write.")
    ] = None,
) -> None:
    """Build a ReLU network for a formula, with no training and a guaranteed error bound.

    \b
    Examples:
      relufit construct "sin(3*x + 2*y)" --range 0..1 --tolerance 1e-4 -o wave.npz
      relufit construct "sqrt(r) * cos(t)" --range r=0..4 --range t=-pi..pi --tolerance 1e-3
      relufit construct "exp(x)" --range 0..1 -M 16 -p 3 --layout deep
    """
    check_output(output)
    if output is not None and output.suffix.lower() != ".npz":
        raise ValueError(f"Name a .npz file, not {output}. relufit export converts it afterwards.")

    from relufit.construction import construct

    built = construct(formula, _read_box(formula, ranges), tolerance, layout.value, M=M, p=p)
    if output is not None:
        built.save(output)
    if as_json:
        network = built.network
        sizes = {"inputs": network.input_names, "depth": network.depth, "width": network.width}
        errors = {"bound": built.bound, "measured_error": built.measured_error}
        print(json.dumps(sizes | errors | {"nodes": [*map(asdict, built.nodes)]}, indent=2))
    else:
        print(printable(built.summary()))
    say(f"Saved {output}." if output else "Not saved. Add -o model.npz to keep the network.")


def _read_box(formula: str, ranges: list[str]) -> dict[str, tuple[float, float]]:
    """Named ranges in the order given, then the other variables alphabetically."""
    from relufit.construction.arguments import in_natural_order
    from relufit.formula import parse_formula

    box = {}
    for text in ranges:
        name, _, ends = (part.strip() for part in text.rpartition("="))
        low, dots, high = (part.strip() for part in ends.partition(".."))
        if not (low and dots and high) or high.startswith("."):
            raise ValueError(f"--range takes NAME=LOW..HIGH, such as x=0..0.5; got {text!r}.")
        if name in box:
            raise ValueError(f"There are two ranges for {name or 'all variables'}. Give one.")
        box[name] = tuple(float(parse_formula(end).evaluate({})) for end in (low, high))
    if others := box.pop("", None):
        names = parse_formula(formula, box).variables or [*box] or ["x"]
        box |= {name: others for name in in_natural_order(names) if name not in box}
    return {name: (low, high) for name, (low, high) in box.items()}
