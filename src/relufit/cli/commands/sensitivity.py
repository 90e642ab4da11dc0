"""`relufit sensitivity`: which inputs of a saved model matter, and how its output scatters."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer

from relufit.cli import box_options as shared
from relufit.cli.terminal import check_output, printable


@shared.takes_box
def command(
    model: shared.AnyModel,
    scatter: Annotated[
        list[str] | None,
        shared.repeatable(
            "--scatter", "NAME=DISTRIBUTION", "From scipy.stats, as in 'speed=norm(2000, 50)'."
        ),
    ] = None,
    target: Annotated[str | None, typer.Option(help="The output. Default: the first.")] = None,
    weight: shared.Weights = None,
    seed: shared.Seed = 0,
    plot: shared.Plot = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the indices as CSV.")
    ] = None,
    *,
    box: shared.BoxOptions,
) -> None:
    """Print each input's share of an output's variance (Sobol indices), and the output's spread.

    Inputs are uniform over their training ranges, unless the box or --scatter says otherwise.

    \b
    Examples:
      relufit sensitivity model.npz --plot sensitivity.png
      relufit sensitivity model.npz --fix flow=120 --scatter "speed=norm(2000, 50)"
    """
    check_output(output, model, box.box_file, writes=".csv")
    shared.check_plot(plot)

    from relufit.cli.csv_output import write_csv
    from relufit.deploy.importing import import_network
    from relufit.experiments.sobol import sensitivity

    network = import_network(model)
    entries = shared.model_box(box, network)
    for text in scatter or ():
        name, call = shared.assignment(text, network.columns.names)
        entries[name] = _distribution(name, call)
    chosen = shared.chosen_output(target, weight, network.output_labels)
    found = sensitivity(network, entries, output=chosen, constraints=box.constraints, seed=seed)
    print(printable(repr(found)))
    if output is not None:
        write_csv(found.frame.reset_index(names="column"), output)
    shared.save_plot(found, plot)


def _distribution(name: str, text: str) -> Any:
    from scipy import stats

    try:
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(ast.Name(kind), numbers, keywords):
                family = getattr(stats, {"normal": "norm"}.get(kind, kind), None)
                if isinstance(family, stats.rv_continuous | stats.rv_discrete):
                    named = {str(k.arg): float(ast.literal_eval(k.value)) for k in keywords}
                    return family(*(float(ast.literal_eval(n)) for n in numbers), **named)
    except (SyntaxError, ValueError, TypeError):
        pass
    raise ValueError(
        f"For {name!r}, --scatter takes a distribution of scipy.stats with its numbers, "
        f"as in norm(2000, 50); got {text!r}."
    )
