"""Reading a table for a saved model: its columns, in its order, as the kinds that it knows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from relufit._util.wording import counted, listed, quoted
from relufit.columns.choices import ReadOptions
from relufit.columns.columns import Column, no_such_column
from relufit.network.network import Network
from relufit.network.polyline import Polyline
from relufit.tables.names import match_columns
from relufit.tables.reader import Plan, read_planned
from relufit.tables.sources import Source
from relufit.tables.table import Table


@dataclass(frozen=True, eq=False)
class ModelTable:
    """`inputs` is ready for the model's `predict`. `table` has the file's own names and order."""

    inputs: pd.DataFrame
    table: Table
    account: str


def read_for_model(
    source: Source,
    model: Network | Polyline,
    options: ReadOptions | None = None,
    targets: Sequence[Column] = (),
    keep_others: bool = False,
) -> ModelTable:
    """The model's columns, found by name, or by position if the model has no names.

    Those of `targets` that the file has are read as their Column says. With `keep_others`, the
    remaining columns are kept as they are spelled.
    """
    columns = model.columns.given.each
    is_named = model.columns.named
    outputs = model.output_names if isinstance(model, Network) else [model.y_name or ""]
    found: dict[str, str] = {}
    truths = {column.name: column for column in targets}

    def plan(names: list[str]) -> Plan:
        found.update(_find(columns, names, is_named, [*truths, *outputs]))
        ways = {found[column.name]: column for column in columns}
        rest = [name for name in names if name not in ways]
        ways |= {name: truths[key] for key, name in match_columns(list(truths), rest).items()}
        return {name: ways.get(name, "verbatim") for name in names if keep_others or name in ways}

    table = read_planned(source, options or ReadOptions(), plan)
    inputs = table.frame[[found[column.name] for column in columns]]
    notes = [] if is_named else [f"took {listed(list(inputs.columns))} as the inputs, in order"]
    if model.columns.are_bare:
        _refuse_gaps(inputs, table)
    else:
        notes += _surprises(columns, inputs)
    account = table.with_notes(inputs if keep_others else table.frame, *notes).account
    return ModelTable(inputs.set_axis([column.name for column in columns], axis=1), table, account)


def _find(
    columns: Sequence[Column], names: list[str], is_named: bool, outputs: Sequence[str]
) -> dict[str, str]:
    """For each of the model's columns, the file's."""
    wanted = [column.name for column in columns]
    found = match_columns(wanted, names)
    missing = [name for name in wanted if name not in found]
    if missing and is_named:
        spare = [name for name in names if name not in found.values()]
        hint = no_such_column(missing[0], spare or names).partition(f"{missing[0]!r}. ")[2]
        hint = hint if hint.startswith("Did") or not found else ""
        raise ValueError(
            f"The model needs {listed(missing)}, which the table lacks. {hint}".strip()
        )
    if not missing:
        return found
    if len(names) > len(wanted):
        names = [name for name in names if name not in match_columns(outputs, names).values()]
    if len(names) != len(wanted):
        raise ValueError(
            f"It has {counted(len(names), 'column')}, but the model takes {len(wanted)}, in order "
            "and without names."
            + " Leave the others out with --ignore."
            * (len(names) > len(wanted))
        )
    return dict(zip(wanted, names, strict=True))


def _refuse_gaps(inputs: pd.DataFrame, table: Table) -> None:
    for name, values in inputs.items():
        if values.hasnans:
            raise ValueError(
                f"{table.source}: Column {quoted(name)} has a gap on {table.line_word} "
                f"{values.isna().idxmax()}, and this model takes none. Fill it or remove the row."
            )


def _surprises(columns: Sequence[Column], inputs: pd.DataFrame) -> list[str]:
    """Notes on the levels and gaps that the model has not met."""
    new_levels, new_gaps = {}, []
    for column, (name, values) in zip(columns, inputs.items(), strict=True):
        levels = values.cat.categories if column.kind == "text" else ()
        if new := [level for level in levels if level not in column.codes]:
            new_levels[str(name)] = new[0]
        if not column.has_gaps and values.hasnans:
            new_gaps.append(str(name))
    notes = []
    if new_levels:
        example = quoted(next(iter(new_levels.values())))
        notes.append(f"levels new to the model, such as {example}, in {listed(list(new_levels))}")
    if new_gaps:
        notes.append(f"typical values stand in for the gaps in {listed(new_gaps)}")
    return notes
