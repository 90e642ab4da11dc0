"""`relufit fit`: from a table to a model file."""

import itertools
import re
import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from relufit.cli.options import ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import check_output, printable, progress_bar, say

_LOSSES = ("squared", "huber", "absolute")
_DIRECTIONS = dict.fromkeys(("+1", "1", "+", "up", "increasing"), 1) | dict.fromkeys(
    ("-1", "-", "down", "decreasing"), -1
)


class Effort(StrEnum):
    FAST = "fast"
    DEFAULT = "default"
    BEST = "best"


@reads_table
def command(
    data: TableArgument,
    target: Annotated[
        list[str],
        typer.Option("--target", "-t", metavar="COLUMN", help="What to predict. Repeatable."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The model file. Default: a new model.npz."),
    ] = None,
    effort: Annotated[Effort, typer.Option(help="More effort is slower.")] = Effort.DEFAULT,
    monotone: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=+1",
            help="The prediction only rises (+1) or only falls (-1) with it. Repeatable.",
        ),
    ] = None,
    loss: Annotated[
        str, typer.Option(help="squared, huber, absolute, or a quantile such as 0.9.")
    ] = "squared",
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Rows of one group are held out together."),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How much each row counts.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Random seed.")] = 0,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", metavar="N", help="Cores to use. Default: all that help."),
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, or cuda for a GPU (needs PyTorch).")] = "cpu",
    *,
    reading: ReadOptions,
) -> None:
    """Fit a network that predicts a table's column from its other columns.

    \b
    Examples:
      relufit fit homes.csv --target price -o model.npz
      relufit fit homes.xlsx -t price --monotone area=+1 --ignore id
      relufit fit trials.csv -t score --group patient --loss huber
    """
    started = time.perf_counter()
    output = output or _free_name()
    check_output(output, data, writes=".npz")
    chosen_loss, directions = parse_loss(loss), parse_monotone(monotone or ())

    from relufit.cli.training_data import read_training_data
    from relufit.tables import find_column

    training = read_training_data(data, reading, target, weights, group)
    say(training.account)
    inputs, targets = training.inputs, training.targets
    limits: dict[str | int, int] = {
        find_column(name, list(inputs)): sign for name, sign in directions.items()
    }

    from relufit.estimators.relu_regressor import ReluRegressor
    from relufit.report.text import fit_summary

    model = ReluRegressor(
        effort=effort.value,
        monotone=limits or None,
        loss=chosen_loss,
        random_state=seed,
        n_jobs=jobs,
        device=device,
    )
    y = targets.iloc[:, 0] if targets.shape[1] == 1 else targets
    with progress_bar("Fitting") as progress:
        model.fit(inputs, y, training.weights, groups=training.groups, progress=progress)
    model.network_.save(output)
    print(printable(fit_summary(model.network_)))
    print(printable(f"\nSaved {output} after {time.perf_counter() - started:.1f} s."))


def parse_loss(text: str) -> str | float:
    if text.lower() in _LOSSES:
        return text.lower()
    quantile = re.fullmatch(r"(?:quantile[=: ]?)?(0?\.\d*[1-9]\d*)", text.lower())
    if quantile is None:
        raise ValueError(
            f"--loss takes {', '.join(_LOSSES)}, or a quantile between 0 and 1 such as 0.9; "
            f"got {text!r}."
        )
    return float(quantile[1])


def parse_monotone(entries: Sequence[str]) -> dict[str, int]:
    """Entries such as age=+1, several to an entry if commas part them."""
    directions = {}
    for entry in entries:
        for part in re.split(r"(?<=[=:][+-]1),|(?<=[=:]1),", entry):
            parts = re.fullmatch(r"(.+)[=:](.+)", part)
            if parts is None or parts[2].strip().lower() not in _DIRECTIONS:
                raise ValueError(f"--monotone takes COLUMN=+1 or COLUMN=-1; got {part!r}.")
            directions[parts[1].strip()] = _DIRECTIONS[parts[2].strip().lower()]
    return directions


def _free_name() -> Path:
    """Only a file that the user names is ever replaced."""
    names = itertools.chain(["model.npz"], (f"model-{n}.npz" for n in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())
