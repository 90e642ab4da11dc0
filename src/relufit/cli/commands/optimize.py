"""`relufit optimize`: the inputs at which a saved model is lowest or highest."""

import datetime
import json
import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relufit.cli.terminal import check_output, printable, progress_bar, say

if TYPE_CHECKING:
    from relufit.columns.columns import Columns
    from relufit.deploy.optimization import Optimum

SAY_EVERY = 5  # seconds


class Sense(StrEnum):
    MIN = "min"
    MAX = "max"


def _repeatable(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.", show_default=False)


def command(
    model: Annotated[Path, typer.Argument(help="A model file (.npz), or an ONNX file.")],
    sense: Annotated[Sense, typer.Option(help="Look for the minimum or the maximum.")] = Sense.MIN,
    ranges: Annotated[
        list[str] | None,
        _repeatable("--range", "NAME=LOW..HIGH", "In place of an input's training range."),
    ] = None,
    fix: Annotated[
        list[str] | None,
        _repeatable("--fix", "NAME=VALUE", "Hold an input; several levels give a choice."),
    ] = None,
    integer: Annotated[
        list[str] | None, _repeatable("--integer", "NAME", "An input that takes whole numbers.")
    ] = None,
    constraint: Annotated[
        list[str] | None,
        _repeatable("--constraint", "TEXT", "On inputs and outputs, such as 'a + 2*b <= 5'."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="The output to optimise. Default: the first.")
    ] = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Then return the best point so far.")
    ] = 60,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the point as a CSV row.")
    ] = None,
) -> None:
    """Find the inputs with the lowest or highest prediction, and prove that none do better.

    Inputs stay within their training ranges unless --range says otherwise.

    \b
    Examples:
      relufit optimize small.npz --sense max
      relufit optimize small.npz --sense max --fix flow=120 --range speed=1400..3000
      relufit optimize mix.npz --integer age --constraint "cement + slag <= 400"
    """
    check_output(output, model, writes=".csv")

    from relufit.deploy.importing import import_network
    from relufit.deploy.optimization import optimize

    network = import_network(model)
    columns, outputs = network.columns, network.output_labels
    name = outputs[0] if target is None else _find(target, outputs)
    said = 0.0
    with progress_bar("Optimising") as advance:

        def progress(seconds: float, value: float, bound: float) -> None:
            nonlocal said
            advance(seconds / time_limit)
            if seconds >= said + SAY_EVERY:
                said = seconds
                say(f"After {seconds:.0f} s: best {value:.7g}, bound {bound:.7g}.")

        best = optimize(
            network,
            _read_box(columns, ranges or [], fix or []),
            sense,
            output=name,
            integer=[_find(each, columns.names) for each in integer or []],
            constraints=constraint or [],
            time_limit=time_limit,
            progress=progress,
        )
    point = {c.name: _shown(c.kind, best.point[c.name]) for c in columns.each}
    if as_json:
        bound = best.bound if math.isfinite(best.bound) else None
        facts = {"value": best.value, "bound": bound, "proved": best.proved}
        print(json.dumps(facts | {"point": point, "outputs": best.outputs}, indent=2))
    else:
        print(printable(_summary(best, point, name, sense)))
    if output is not None:
        import pandas as pd

        from relufit.cli.csv_output import write_csv

        write_csv(pd.DataFrame([point | best.outputs]), output)


def _find(spelling: str, names: list[str]) -> str:
    if spelling in names:
        return spelling
    from relufit.tables import find_column  # which imports pandas

    return find_column(spelling, names)


def _assignment(text: str, names: list[str]) -> tuple[str, str]:
    """The name and the value in NAME=VALUE. Either may hold an equals sign of its own."""
    if "=" not in text:
        raise ValueError(f"Expected NAME=VALUE, or NAME=LOW..HIGH for a range; got {text!r}.")
    starts = (name for name in names if text.startswith(f"{name}="))
    spelling = max(starts, key=len, default=text.partition("=")[0])
    return _find(spelling, names), text[len(spelling) + 1 :]


def _read_box(columns: "Columns", ranges: list[str], fixes: list[str]) -> dict[str, Any]:
    texts = {column.name for column in columns.each if column.kind == "text"}
    box: dict[str, Any] = {}
    for is_range, text in [*((True, r) for r in ranges), *((False, f) for f in fixes)]:
        name, value = _assignment(text, columns.names)
        low, dots, high = value.partition("..")
        if name in texts and not is_range:
            box.setdefault(name, []).append(value)
        elif name in box:
            raise ValueError(f"{name!r} is given twice. Give it one --range or one --fix.")
        elif is_range and (name in texts or not dots):
            raise ValueError(f"--range takes NAME=LOW..HIGH for a number or a date; got {text!r}.")
        elif is_range:
            box[name] = (low.strip() or None, high.strip() or None)
        else:
            box[name] = {"true": 1, "false": 0}.get(value.strip().lower(), value)
    return box


def _shown(kind: str, value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if kind == "date":
        return (datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)).isoformat(" ")
    return value


def _summary(best: "Optimum", point: dict[str, Any], name: str, sense: Sense) -> str:
    word, side = ("Lowest", "below") if sense == Sense.MIN else ("Highest", "above")
    rows = [*point.items(), *(item for item in best.outputs.items() if item[0] != name)]
    width = max(len(key) for key, _ in rows)
    lines = [f"{word} {name}{'' if best.proved else ' found'}: {best.value:.8g}"]
    for key, value in rows:
        spelled = f"{value:.10g}" if isinstance(value, float) else value or "(missing)"
        lines.append(f"  {key:<{width}}  {spelled}")
    if best.proved:
        return "\n".join([*lines, f"Proved: no allowed point is {side} {best.bound:.8g}."])
    verdict = f"Not proved: the bound is {best.bound:.8g}, a gap of {best.gap:.3g}."
    return "\n".join([*lines, f"{verdict} Raise --time-limit, or use relufit compress first."])
