"""Splitting a table into what a fit needs: inputs, targets, weights and groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from relufit._util.wording import counted, listed, quoted
from relufit.cli.options import ReadOptions
from relufit.tables.names import find_column, find_columns
from relufit.tables.reader import Plan, Way, read_planned
from relufit.tables.sources import Source
from relufit.tables.table import Table


@dataclass(frozen=True, eq=False)
class TrainingData:
    inputs: pd.DataFrame
    targets: pd.DataFrame
    weights: np.ndarray | None
    groups: np.ndarray | None
    account: str


def read_training_data(
    source: Source,
    options: ReadOptions,
    targets: Sequence[str],
    weights: str | None = None,
    group: str | None = None,
    classes: bool = False,
) -> TrainingData:
    """Every column without another role is an input, unless it can tell nothing about a new row.

    With `classes`, a target of text, or of true and false, is a categorical.
    """
    roles: dict[str, list[str]] = {}

    def plan(names: list[str]) -> Plan:
        roles["--target"] = find_columns(targets, names)
        roles["--weights"] = [] if weights is None else [find_column(weights, names)]
        roles["--group"] = [] if group is None else [find_column(group, names)]
        _refuse_two_roles(roles)
        ways: dict[str, Way] = dict.fromkeys(names, "any")
        ways.update(dict.fromkeys(roles["--target"], "target"))
        return ways | dict.fromkeys(roles["--group"], "text")

    table = _with_targets(read_planned(source, options, plan), roles["--target"], classes)
    others = [name for name in table.frame if not any(name in role for role in roles.values())]
    useless, notes = _useless_columns(table, others)
    inputs = table.frame[[name for name in others if name not in useless]]
    if inputs.shape[1] == 0:
        why = f": {'; '.join(notes)}" if notes else ""
        raise ValueError(f"{table.source} has no column left to predict from{why}.")
    notes += [
        f"kept {quoted(name)}, which counts the rows (see --ignore)"
        for name in inputs.columns[:1]
        if inputs.shape[1] > 1 and _counts_rows(inputs[name])
    ]
    return TrainingData(
        inputs,
        table.frame[roles["--target"]],
        next((_weights(table, name) for name in roles["--weights"]), None),
        next((_groups(table.frame[name]) for name in roles["--group"]), None),
        table.with_notes(table.frame, *notes).account,
    )


def _refuse_two_roles(roles: dict[str, list[str]]) -> None:
    seen: dict[str, str] = {}
    for option, names in roles.items():
        for name in names:
            if seen.setdefault(name, option) != option:
                raise ValueError(f"Column {quoted(name)} cannot be both {seen[name]} and {option}.")


def _with_targets(table: Table, targets: Sequence[str], classes: bool) -> Table:
    """The rows that have every target."""
    for name in targets:
        kind = table.frame[table.column(name)].dtype.kind
        if kind == "M":
            raise ValueError(f"The target {quoted(name)} holds dates. Choose a numeric column.")
        if kind == "O" and not classes:
            table.frame[name] = table.numbers(name)
    has_gap = table.frame[targets].isna().to_numpy().any(axis=1)
    if has_gap.all():
        raise ValueError(f"No row of {table.source} has a value for {listed(targets)}.")
    if not has_gap.any():
        return table
    first = f"first: {table.line_word} {table.frame.index[has_gap.argmax()]}"
    note = f"left out {counted(int(has_gap.sum()), 'row')} with no target ({first})"
    return table.with_notes(table.frame[~has_gap], note)


def _useless_columns(table: Table, names: Sequence[str]) -> tuple[set[str], list[str]]:
    reasons: dict[str, list[str]] = {}
    for name in names:
        values = table.frame[name]
        filled = int(values.count())
        if name in table.row_indexes:
            reasons.setdefault("a saved row index", []).append(name)
        elif filled == 0:
            reasons.setdefault("empty", []).append(name)
        elif values.dtype.kind == "O" and values.nunique() == filled > len(values) / 2:
            reasons.setdefault("text that differs in every row", []).append(name)
    notes = [f"left out {listed(where)} ({reason})" for reason, where in reasons.items()]
    return {name for where in reasons.values() for name in where}, notes


def _counts_rows(values: pd.Series) -> bool:
    return (
        values.dtype.kind == "f" and values.iloc[0] in (0, 1) and bool((np.diff(values) == 1).all())
    )


def _weights(table: Table, name: str) -> np.ndarray:
    weights = table.numbers(name)
    if not (valid := weights >= 0).all():
        row = valid.argmin()
        raise ValueError(
            f"The weights in {quoted(name)} must be 0 or more, but {table.line_word} "
            f"{table.frame.index[row]} has {'a gap' if np.isnan(weights[row]) else weights[row]}."
        )
    return weights


def _groups(values: pd.Series) -> np.ndarray:
    """A number per row. A row without a group is a group of its own."""
    codes = values.cat.codes.to_numpy(int)
    return np.where(codes < 0, len(values.cat.categories) + np.arange(len(codes)), codes)
