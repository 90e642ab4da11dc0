"""A user's covariates as columns of numbers, and a fit with them as a network."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Columns
from relufit.columns.kinds import read_columns
from relufit.curves.problem.points import Points
from relufit.network.network import Network
from relufit.network.polyline import Polyline

MOST_TERMS = 500


@dataclass(frozen=True)
class Covariates:
    """A text column gives a term for each of its levels but the first, which is the reference."""

    columns: Columns

    @property
    def terms(self) -> np.ndarray:
        """Which of the columns' inputs have an effect."""
        texts = [column.kind == "text" for column in self.columns.each]
        return np.delete(
            np.arange(self.columns.input_starts[-1]), self.columns.input_starts[:-1][texts]
        )

    @property
    def names(self) -> list[str]:
        return [self.columns.input_names[term] for term in self.terms]

    def matrix(self, table: Any) -> np.ndarray:
        cells = self.columns.cells(_as_table(table))
        for column, own in zip(self.columns.each, cells.T, strict=True):
            if column.kind == "text" and (own < 0).any():
                raise ValueError(
                    f"The covariate {column.name!r} has a level that the fit never saw."
                )
        return self.columns.inputs(cells)[:, self.terms]

    def check_distinct(self, data: Points) -> None:
        """Refuse a term that the straight line and the terms before it already span."""
        assert data.z is not None
        columns = np.column_stack([data.x, data.z]) - np.append(data.x[0], data.z[0])
        columns -= columns.mean(axis=0)
        left = np.zeros(columns.shape[1])
        left[: len(data)] = np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))
        if (lost := left[1:] <= 1e-8 * np.linalg.norm(columns[:, 1:], axis=0)).any():
            raise ValueError(
                f"The covariate {self.names[lost.argmax()]!r} is constant, or follows from x and "
                "the other covariates, so it has no effect of its own. Leave it out."
            )

    def network(self, line: Polyline, effects: np.ndarray) -> Network:
        """Two more units carry the covariates' sum. On a log axis, a second layer takes exp."""
        weights = np.zeros(self.columns.input_starts[-1])
        weights[self.terms] = effects
        inner = replace(line, y=np.log(line.y), log=line.log[:-1]) if "y" in line.log else line
        network = inner.to_network()
        (first, biases), (second, bias) = network.layers()
        first = np.block(
            [
                [first, np.zeros((1, 2))],
                [np.zeros((len(weights), len(biases))), np.outer(weights, [1, -1])],
            ]
        )
        layers = [(first, np.append(biases, [0, 0])), (np.vstack([second, [[1], [-1]]]), bias)]
        if "y" in line.log:
            ends = [(0, 1) if c.kind == "text" else (c.low, c.high) for c in self.columns.each]
            added = np.repeat(ends, np.diff(self.columns.input_starts), axis=0) * weights[:, None]
            reach = np.sort(added).sum(axis=0) + np.array([inner.y.min(), inner.y.max() + 1e-3])
            (slopes, kinks), last = Polyline(reach, np.exp(reach), log="y").to_network().layers()
            layers[1:] = [(layers[1][0] @ slopes, bias @ slopes + kinks), last]
        named = self.columns.named and network.columns.named
        columns = Columns(network.columns.each + self.columns.each, named)
        return Network.from_layers(layers, columns, network.output_names)


def read_covariates(table: Any) -> Covariates:
    """From a frame, a dictionary of columns, a matrix or one column."""
    table, columns = _as_table(table), []
    for column, cells in read_columns(table, slice(None)):
        if not np.isfinite(cells).all():
            raise ValueError(
                f"The covariate {column.name!r} has a gap at index {np.isfinite(cells).argmin()}. "
                "Drop that point or fill the gap."
            )
        low, fill, high = (0, 0, 0) if column.kind == "text" else np.quantile(cells, [0, 0.5, 1])
        columns.append(replace(column, low=float(low), high=float(high), fill=float(fill)))
    found = Covariates(Columns(tuple(columns), named=frames.frame_names(table) is not None))
    if not 0 < len(found.terms) <= MOST_TERMS:
        raise ValueError(
            f"The covariates make {len(found.terms):,} terms, and a fit takes 1 to {MOST_TERMS}. "
            "A text column makes one for each level but the first."
        )
    return found


def _as_table(table: Any) -> Any:
    if isinstance(table, dict):
        import pandas as pd  # slow to import

        return pd.DataFrame(table)
    if hasattr(table, "columns") or np.ndim(table) != 1:
        return table
    return table.to_frame() if hasattr(table, "to_frame") else np.reshape(table, (-1, 1))
