"""`relufit fit`: from a table to a model file."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import typer

from relufit._util.wording import quoted
from relufit.cli.commands.show import check_report, read_scored
from relufit.cli.options import ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import check_output, printable, progress_bar, say

_LOSSES = ("squared", "huber", "absolute", "poisson")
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
        str,
        typer.Option(help="squared, huber, absolute, poisson (counts), or a quantile such as 0.9."),
    ] = "squared",
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Rows of one group are held out together."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="It orders the rows, and the latest are held out."),
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How much each row counts.")
    ] = None,
    classes: Annotated[
        bool, typer.Option("--classes", help="The target's numbers are labels of classes.")
    ] = False,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second table to measure the model on.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a report: one HTML file.")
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

    A target of text, or of true and false, is taken as classes.

    \b
    Examples:
      relufit fit homes.csv --target price -o model.npz
      relufit fit homes.xlsx -t price --monotone area=+1 --ignore id
      relufit fit trials.csv -t score --group patient --loss huber
      relufit fit sales.csv -t units --time date --test later.csv --report report.html
    """
    started = perf_counter()
    output = output or _free_name()
    check_output(output, data, test, writes=".npz")
    check_report(report, data, test)
    if report is not None and report.resolve() == output.resolve():
        raise ValueError("The model and the report need a file each.")
    if test is not None:
        test.stat()  # a mistyped name should not cost a fit
    chosen_loss, directions = parse_loss(loss), parse_monotone(monotone or ())

    from relufit.cli.training_data import read_training_data
    from relufit.tables import find_column

    training = read_training_data(data, reading, target, weights, group, classes=True)
    say(training.account)
    inputs, targets = training.inputs, training.targets
    limits: dict[str | int, int] = {
        find_column(name, list(inputs)): sign for name, sign in directions.items()
    }

    order = None if time is None else find_column(time, list(inputs))

    from relufit.estimators.relu_classifier import ReluClassifier
    from relufit.estimators.relu_regressor import ReluRegressor
    from relufit.report import write_report
    from relufit.report.text import fit_summary

    settings: dict[str, Any] = {"monotone": limits or None, "random_state": seed, "n_jobs": jobs}
    y = targets.iloc[:, 0] if targets.shape[1] == 1 else targets
    model: ReluClassifier | ReluRegressor
    if classes or (targets.dtypes == "category").any():
        if targets.shape[1] > 1 or chosen_loss != "squared":
            raise ValueError("A target of classes must be the only one, and takes no --loss.")
        say(f"Taking {quoted(target[0])} as {y.nunique():,} classes.")
        model = ReluClassifier(effort.value, device=device, **settings)
    else:
        model = ReluRegressor(effort.value, loss=chosen_loss, device=device, **settings)
    with progress_bar("Fitting") as progress:
        model.fit(inputs, y, training.weights, training.groups, progress, order)
    model.save(output)
    saved = f"\nSaved {output} after {perf_counter() - started:.1f} s."
    tested = None, None
    try:
        if test is not None:
            tested = read_scored(
                test,
                model.network_,
                replace(reading, ignore=(), skip_row=(), keep_row=()),
                list(targets),
            )
    finally:  # the fit is not lost to a fault in the second table
        print(printable(fit_summary(model.network_, *tested)))
        print(printable(saved))
    if report is not None:
        write_report(model, report, inputs, y, held_out=True)
        say(f"Wrote {report}.")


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
