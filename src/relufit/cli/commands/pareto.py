"""`relufit pareto`: the trade-off between two or three outputs of a saved model."""

from typing import Annotated

import typer

from relufit.cli import box_options as shared
from relufit.cli.terminal import check_output


@shared.takes_box
def command(
    model: shared.AnyModel,
    lower: Annotated[list[str] | None, shared.repeatable("--min", "OUTPUT", "Keep it low.")] = None,
    higher: Annotated[
        list[str] | None, shared.repeatable("--max", "OUTPUT", "Keep it high.")
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="The most designs.")] = 50,
    margin: shared.Margin = None,
    plot: shared.Plot = None,
    output: shared.CsvOutput = None,
    *,
    box: shared.BoxOptions,
) -> None:
    """Write the designs in which no output can improve unless another gets worse.

    \b
    Examples:
      relufit pareto wing.npz --min drag --max lift --plot front.png -o front.csv
    """
    check_output(output, model, box.box_file, writes=".csv")
    shared.check_plot(plot)

    from relufit.cli.csv_output import write_csv
    from relufit.deploy.importing import import_network
    from relufit.experiments.trade_offs import pareto

    network = import_network(model)
    asked = [(name, "min") for name in lower or ()] + [(name, "max") for name in higher or ()]
    goals = {shared.find(name, network.output_labels): sense for name, sense in asked}
    if not 2 <= len(goals) == len(asked) <= 3:
        raise ValueError("Name two or three different outputs with --min and --max.")
    entries = shared.model_box(box, network)
    front = pareto(network, goals, entries, count, constraints=box.constraints, margin=margin)
    write_csv(front.frame, output)
    shared.save_plot(front, plot)
