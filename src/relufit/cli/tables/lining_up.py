"""Reading a table for a saved model: its columns, in its order, as the kinds that it knows."""

from dataclasses import dataclass

import pandas as pd

from relufit.cli.options import ReadOptions
from relufit.cli.tables.reader import Source, read_table
from relufit.network.network import Network


@dataclass(frozen=True, eq=False)
class ModelTable:
    """`inputs` is ready for the network's `predict`; `account` says in one line what was read."""

    inputs: pd.DataFrame
    account: str


def read_for_model(
    source: Source, network: Network, options: ReadOptions | None = None
) -> ModelTable:
    """The model's columns, found by name, or by position if the model has no names."""
    names = network.columns.names if network.columns and network.columns.named else None
    table = read_table(source, options, names)
    return ModelTable(table.frame, table.account)
