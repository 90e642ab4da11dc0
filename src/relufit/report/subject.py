"""One output of a model, with the rows that it is looked at on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Column, Key, column_cells, knows_ranges, position
from relufit.network.network import Network, as_network

BACKGROUND_ROWS = 500


@dataclass(frozen=True, eq=False)
class Subject:
    """`cells` are the user's rows, if any, and `actual` their true values (NaN where unknown)."""

    network: Network
    output: int
    cells: np.ndarray | None
    actual: np.ndarray | None

    @property
    def name(self) -> str:
        name = self.network.output_labels[self.output]
        is_taken = not self.network.output_names and name in self.network.columns.names
        return "output" if is_taken else name

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.network.columns.each

    def place(self, column: Key) -> int:
        return position(column, [each.name for each in self.columns])

    def evaluate(self, cells: np.ndarray) -> np.ndarray:
        return self.network.evaluate(cells)[:, self.output]

    @property
    def can_be_probed(self) -> bool:
        """Whether anything says where the inputs lie."""
        return self.cells is not None or knows_ranges(self.network.columns)

    @cached_property
    def background(self) -> np.ndarray:
        """Rows to average over, in random order: the user's, or else draws around the medians."""
        if not self.can_be_probed:
            raise ValueError("This network does not know the range of its inputs. Pass rows as X.")
        rng = np.random.default_rng(0)
        if self.cells is not None:
            return self.cells[rng.permutation(len(self.cells))[:BACKGROUND_ROWS]]
        return np.column_stack([_draw(column, rng) for column in self.columns])

    @cached_property
    def predicted(self) -> np.ndarray:
        """On the background rows."""
        return self.evaluate(self.background)

    @cached_property
    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted values of the rows that have a true one."""
        if self.cells is None or self.actual is None:
            raise ValueError("Errors need rows X and their true values y.")
        known = ~np.isnan(self.actual)
        return self.actual[known], self.evaluate(self.cells)[known]


def subjects_of(model: Any, X: Any = None, y: Any = None) -> list[Subject]:
    """One for each output. An output with no true value at all is not measured."""
    network = as_network(model)
    cells = None if X is None else network.cells(X)
    if cells is not None and len(cells) == 0:
        raise ValueError("X has no rows.")
    if y is None:
        return [Subject(network, k, cells, None) for k in range(network.n_outputs)]
    if cells is None:
        raise ValueError("True values y need their rows X.")
    raw = frames.raw_columns(y if np.ndim(y) == 2 else np.asarray(y)[:, None])
    if (len(raw[0].values), len(raw)) != (len(cells), network.n_outputs):
        raise ValueError(
            f"y must have {len(cells)} rows and {network.n_outputs} columns; got {np.shape(y)}."
        )
    actuals = (column_cells(Column("y"), column.values) for column in raw)
    return [
        Subject(network, k, cells, None if np.isnan(actual).all() else actual)
        for k, actual in enumerate(actuals)
    ]


def subject_of(model: Any, X: Any = None, y: Any = None, output: Key = 0) -> Subject:
    subjects = subjects_of(model, X, y)
    return subjects[position(output, [subject.name for subject in subjects])]


def _draw(column: Column, rng: np.random.Generator) -> np.ndarray:
    """Half the draws on each side of the median, and denser near it, as skewed data would be."""
    if column.kind == "text":
        return rng.integers(-(not column.levels), len(column.levels), BACKGROUND_ROWS).astype(float)
    middle = column.fill if column.low <= column.fill <= column.high else column.low
    side = rng.uniform(-1, 1, BACKGROUND_ROWS)
    return middle + side**2 * np.where(side < 0, column.low - middle, column.high - middle)
