"""`relufit optimize`: the inputs at which a saved model is lowest or highest."""

import datetime
import json
import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relufit.cli import box_options as shared
from relufit.cli.terminal import check_output, printable, progress_bar, say

if TYPE_CHECKING:
    from relufit.deploy.optimization import Optimum

SAY_EVERY = 5  # seconds


class Sense(StrEnum):
    MIN = "min"
    MAX = "max"


@shared.takes_box
def command(
    model: shared.AnyModel,
    sense: Annotated[Sense, typer.Option(help="Look for the minimum or the maximum.")] = Sense.MIN,
    equal_to: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Come as near as possible to this value.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="The output to optimise. Default: the first.")
    ] = None,
    weight: shared.Weights = None,
    margin: shared.Margin = None,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="Then return the best point so far.")
    ] = 60,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the point as a CSV row.")
    ] = None,
    *,
    box: shared.BoxOptions,
) -> None:
    """Find the inputs with the lowest or highest prediction, and prove that none do better.

    Inputs stay within their training ranges unless --range says otherwise.

    \b
    Examples:
      relufit optimize small.npz --sense max
      relufit optimize small.npz --sense max --fix flow=120 --range speed=1400..3000
      relufit optimize mix.npz --integer age --constraint "cement + slag <= 400"
      relufit optimize beam.npz --target mass --constraint "stress <= 200" --margin 0.9
    """
    check_output(output, model, box.box_file, writes=".csv")

    from relufit.deploy.importing import import_network
    from relufit.deploy.optimization import optimize

    network = import_network(model)
    chosen = shared.chosen_output(target, weight, network.output_labels)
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
            shared.model_box(box, network),
            sense,
            output=chosen,
            equal_to=equal_to,
            constraints=box.constraints,
            margin=margin,
            time_limit=time_limit,
            progress=progress,
        )
    point = {c.name: _shown(c.kind, best.point[c.name]) for c in network.columns.each}
    if as_json:
        bound = best.bound if math.isfinite(best.bound) else None
        facts = {"value": best.value, "bound": bound, "proved": best.proved}
        print(json.dumps(facts | {"point": point, "outputs": best.outputs}, indent=2))
    else:
        name = "weighted sum" if weight else chosen
        print(printable(_summary(best, point, name, sense, equal_to, margin)))
    if output is not None:
        import pandas as pd

        from relufit.cli.csv_output import write_csv

        write_csv(pd.DataFrame([point | best.outputs]), output)


def _shown(kind: str, value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if kind == "date":
        return (datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=value)).isoformat(" ")
    return value


def _summary(
    best: "Optimum",
    point: dict[str, Any],
    name: str,
    sense: Sense,
    equal_to: float | None,
    margin: float | None,
) -> str:
    word, side = ("Lowest", "below") if sense == Sense.MIN else ("Highest", "above")
    if equal_to is not None:
        word, side = "Nearest", f"nearer to {equal_to:g} than"
    rows = [*point.items(), *(item for item in best.outputs.items() if item[0] != name)]
    width = max(len(key) for key, _ in rows)
    lines = [f"{word} {name}{'' if best.proved else ' found'}: {best.value:.8g}"]
    for key, value in rows:
        spelled = f"{value:.10g}" if isinstance(value, float) else value or "(missing)"
        lines.append(f"  {key:<{width}}  {spelled}")
    if best.proved:
        return "\n".join([*lines, f"Proved: no allowed point is {side} {best.bound:.8g}."])
    if margin is not None:
        held = f"The limits hold over the model's {100 * margin:g}% interval."
        bound = f"Not proved; without a margin, no point is {side} {best.bound:.8g}."
        return "\n".join([*lines, f"{held} {bound}"])
    verdict = f"Not proved: the bound is {best.bound:.8g}, a gap of {best.gap:.3g}."
    return "\n".join([*lines, f"{verdict} Raise --time-limit, or use relufit compress first."])
