"""`relufit suggest`: the next runs, from a table of the runs so far."""

import csv
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from relufit.cli.box_options import (
    BoxOptions,
    CsvOutput,
    Seed,
    Weights,
    chosen_output,
    takes_box,
)
from relufit.cli.options import ReadOptions, TableArgument, reads_table
from relufit.cli.terminal import check_output, result_file, say

if TYPE_CHECKING:
    import pandas as pd


class Goal(StrEnum):
    MIN = "min"
    MAX = "max"
    EXPLORE = "explore"


@reads_table
@takes_box
def command(
    data: TableArgument,
    target: Annotated[
        list[str],
        typer.Option(
            "--target",
            "-t",
            metavar="COLUMN",
            help="The result to improve. Repeat it for other results, which constraints may name.",
        ),
    ],
    goal: Annotated[
        Goal, typer.Option(help="Explore makes a model accurate everywhere.")
    ] = Goal.MIN,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many runs.")] = 1,
    weight: Weights = None,
    append: Annotated[
        bool, typer.Option("--append", help="Also add the runs to the table, as under way.")
    ] = False,
    seed: Seed = 0,
    output: CsvOutput = None,
    *,
    box: BoxOptions,
    reading: ReadOptions,
) -> None:
    """Write the runs that are most worth doing next.

    An empty target marks a run that is under way, and the word "failed" one that failed.

    \b
    Examples:
      relufit suggest runs.csv -t drag --box box.toml
      relufit suggest runs.csv -t lift -t drag --goal max --constraint "drag <= 3" -n 4 --append
    """
    check_output(output, data, box.box_file, writes=".csv")

    from relufit._util.wording import listed
    from relufit.cli.csv_output import write_csv
    from relufit.experiments.next_runs import suggest

    X, y, entries = _read_runs(data, reading, target, box)
    header = _header(data, [*X, *y], X.attrs.get("units", {})) if append else []
    # With a box, a column that it leaves out is more likely a note or a result than an input.
    if entries and (others := [name for name in X if name not in entries]):
        raise ValueError(
            f"The box has no entry for {listed(others)}. Give an input a --range, "
            "name a result with --target, and --ignore the rest."
        )
    chosen = chosen_output(None, weight, list(y))
    runs = suggest(
        X, y, entries, count, goal, output=chosen, constraints=box.constraints, seed=seed
    )
    write_csv(runs.reindex(columns=[*X, *y]), output)
    if append:
        _append(runs.reindex(columns=header), data)


def _read_runs(
    data: Path, reading: ReadOptions, targets: list[str], box: BoxOptions
) -> tuple["pd.DataFrame", "pd.DataFrame", dict[str, Any]]:
    """The inputs, the results, which are infinite where a run failed, and the box."""
    from relufit.experiments.boxes import offers_text
    from relufit.experiments.history import FAILED
    from relufit.tables.names import find_columns
    from relufit.tables.reader import read_planned, read_table

    source = sys.stdin.buffer.read() if str(data) == "-" else data
    table = read_table(source, replace(reading, missing=[*reading.missing, *FAILED]))
    names = find_columns(targets, list(table.frame))
    X, y = table.frame.drop(columns=[*names, *table.row_indexes]), table.frame[[]].copy()
    if not X.shape[1]:
        raise ValueError(f"{table.source} has no column of inputs.")
    spelled = read_planned(source, reading, lambda every: dict.fromkeys(every, "verbatim")).frame
    entries = box.read(list(X), list(X.select_dtypes("category")))
    for name in filter(lambda name: offers_text(entries[name]), entries):
        X[name] = spelled[name]  # as a level, "no" or "none" is not a number or a gap
    failed = spelled[names].reindex(y.index).map(lambda cell: str(cell).strip().lower() in FAILED)
    for name in names:
        y[name] = table.numbers(name)
    y = y.mask(failed.astype(bool), float("inf"))
    lost = int(failed.any(axis=1).sum())
    waiting = int((y.iloc[:, 0].isna() & ~failed.any(axis=1)).sum())
    say(f"{table.account} {len(y) - lost - waiting} finished, {waiting} under way, {lost} failed.")
    return X, y, entries


def _header(data: Path, names: list[str], units: dict[str, str]) -> list[str]:
    """The table's first line, if rows as we write them can follow it."""
    text = data.read_text("utf-8-sig", "replace") if data.is_file() else ""
    header = [name.strip() for name in next(csv.reader(text.splitlines()[:1]), [])]
    if "\ufffd" in text or not set(names) <= set(header) or len(set(header)) < len(header):
        raise ValueError(
            "--append needs a UTF-8 file with commas between cells and the names on its first "
            "line. Leave it out, and add the runs yourself."
        )
    if marked := [name for name in names if units.get(name)]:
        raise ValueError(
            f"--append writes bare numbers, but {marked[0]!r} has a unit in its cells."
        )
    return header


def _append(runs: "pd.DataFrame", data: Path) -> None:
    from relufit.cli.csv_output import csv_lines

    old = data.read_bytes()
    end = b"\r\n" if b"\r\n" in old else b"\n"
    with result_file(data) as file:
        file.write(old.rstrip(b"\r\n") + end + csv_lines(runs).replace(b"\n", end))
    say(f"Added {len(runs)} to {data}.")
