"""`relufit study`: measure what the theory promises, into tables and figures."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from relufit.cli.terminal import check_output, progress_bar, result_file, say


class Study(StrEnum):
    APPROXIMATION = "approximation"
    RATES = "rates"
    DIMENSION = "dimension"
    BENCHMARK = "benchmark"


def _setting(*flags: str, help: str) -> Any:
    panel = "In place of the study's own settings"
    return typer.Option(*flags, help=help, rich_help_panel=panel, show_default=False)


def command(
    study: Annotated[Study, typer.Argument(help="Which study to run.", show_default=False)],
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer runs, to end within about two minutes.")
    ] = False,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the runs, CSVs and figures.")
    ] = Path("studies"),
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", metavar="N", help="Cores to use; -1 for all.")
    ] = -1,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Make the runs again even if the folder has them.")
    ] = False,
    function: Annotated[
        list[str] | None, _setting(help="Such as additive, friedman or m1. Repeatable.")
    ] = None,
    method: Annotated[
        list[str] | None,
        _setting(help="relu, net, wide, deep, neighbours, kernel or forest. Repeatable."),
    ] = None,
    n: Annotated[list[int] | None, _setting("-n", help="Rows. Repeatable.")] = None,
    d: Annotated[list[int] | None, _setting("-d", help="Inputs. Repeatable.")] = None,
    noise: Annotated[
        list[float] | None, _setting(help="As a share of the function's IQR. Repeatable.")
    ] = None,
    repeats: Annotated[int | None, _setting(help="Samples for each setting.")] = None,
    starts: Annotated[int | None, _setting(help="LeastSquaresNet's starts. Default: 1.")] = None,
    seed: Annotated[int | None, _setting(help="Of the samples and fits. Default: 0.")] = None,
    layout: Annotated[list[str] | None, _setting(help="Approximation: wide or deep.")] = None,
    p: Annotated[
        list[float] | None, _setting("-p", help="Approximation: the smoothness. Repeatable.")
    ] = None,
    M: Annotated[
        list[int] | None, _setting("-M", help="Approximation: M^2 cells per axis. Repeatable.")
    ] = None,
) -> None:
    """Measure what the theory promises. A study that was stopped resumes where it was.

    \b
      approximation  error of constructed networks against M and their weights
      rates          error against the rows, for six kinds of model
      dimension      a function of 5 inputs among up to 100
      benchmark      the Bauer-Kohler table, beside three competitors

    \b
    Examples:
      relufit study approximation --quick
      relufit study rates --function additive --repeats 10 -o results
      relufit study dimension -d 5 -d 200 --method relu --method forest
    """
    if output.exists() and not output.is_dir():
        raise ValueError(f"{output} is a file. Name a folder for the study.")
    tables = output / f"{study}.csv", output / f"{study}-summary.csv"
    if output.exists():
        for table in tables:
            check_output(table)

    from relufit.cli.csv_output import write_csv
    from relufit.study import run_study

    settings: dict[str, Any] = {"function": function, "method": method, "n": n, "d": d}
    settings |= {"noise": noise, "repeats": repeats, "starts": starts, "seed": seed}
    settings |= {"layout": layout, "p": p, "M": M}
    with progress_bar(f"The {study} study") as bar:
        tell = _teller(bar)
        result = run_study(
            study.value, output, quick=quick, fresh=fresh, n_jobs=jobs, progress=tell, **settings
        )
    write_csv(result.runs, tables[0])
    write_csv(result.summary(), tables[1])
    figures = {output / f"{name}.png": figure for name, figure in result.figures().items()}
    for path, figure in figures.items():
        with result_file(path) as file:
            figure.savefig(file, format="png", dpi=100)
    print(result.report())
    say(f"Saved {', '.join(map(str, [*tables, *figures]))}.")


def _teller(bar: Callable[[float], None]) -> Callable[[int, int], None]:
    """A study can take hours, so a log that shows no bar gets a line for each tenth."""
    told: list[int] = []

    def tell(done: int, total: int) -> None:
        tenths = 10 * done // total
        if not told:
            say(f"{total:,} runs, {done:,} of them kept from before. If stopped, run it again.")
        elif tenths > told[-1] and not sys.stderr.isatty():
            say(f"{done:,} of {total:,} runs done.")
        told.append(tenths)
        bar(done / total)

    return tell
