"""A network's columns and output names, made up where it has none."""

from relufit.columns.columns import Column, Columns
from relufit.network.network import Network


def columns_of(network: Network) -> Columns:
    return network.columns or Columns(tuple(map(Column, network.input_names)))


def output_names(network: Network) -> list[str]:
    unnamed = ["y"] if network.n_outputs == 1 else [f"y{k}" for k in range(network.n_outputs)]
    return list(network.output_names) or unnamed
