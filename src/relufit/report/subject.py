"""One output of a model, with the rows that it is looked at on."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from relufit._util.wording import counted
from relufit.columns import frames
from relufit.columns.columns import Column, Key, column_cells, knows_ranges, position
from relufit.network.classes import probabilities
from relufit.network.importance import correlated_groups, representative_rows
from relufit.network.network import Network, as_network

BACKGROUND_ROWS, MADE_UP_ROWS = 20_000, 2000
BACKGROUND_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Subject:
    """`cells` are the user's rows, if any, and `actual` their true values (NaN where unknown).

    A classifier's output is looked at as its class's probability, and `actual` is then 0 or 1.
    With `held_out`, the rows are those of the fit, and only the held-out ones have true values.
    """

    network: Network
    output: int
    cells: np.ndarray | None
    actual: np.ndarray | None
    outputs: Callable[[], np.ndarray]  # all of them on `cells`, worked out once for all subjects
    held_out: bool = False

    @property
    def name(self) -> str:
        if classes := self.network.classes:
            return f"P({classes[self.output - self.network.n_outputs]})"
        name = self.network.output_labels[self.output]
        is_taken = not self.network.output_names and name in self.network.columns.names
        return "output" if is_taken else name

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.network.columns.each

    def place(self, column: Key) -> int:
        return position(column, [each.name for each in self.columns])

    def evaluate(self, cells: np.ndarray) -> np.ndarray:
        return _outputs(self.network, cells)[:, self.output]

    def within_bounds(self, values: np.ndarray) -> np.ndarray:
        """Curves that were shifted or added up can pass limits that no prediction passes."""
        bounds = getattr(self.network.calibration, "bounds", None)
        if self.network.classes:
            return values.clip(0, 1)
        return values if bounds is None else values.clip(*bounds[:, self.output])

    @property
    def is_tested(self) -> bool:
        """Whether there are true values that the fit's own figures do not stand for."""
        return self.actual is not None and not self.held_out

    @property
    def can_be_probed(self) -> bool:
        """Whether anything says where the inputs lie."""
        return self.cells is not None or knows_ranges(self.network.columns)

    @cached_property
    def background(self) -> np.ndarray:
        """Rows to average over, in random order: the user's, or else made-up ones."""
        if not self.can_be_probed:
            raise ValueError("This network does not know the range of its inputs. Pass rows as X.")
        most = max(BACKGROUND_CELLS // len(self.columns), 200)
        if self.cells is not None:
            count = min(len(self.cells), BACKGROUND_ROWS, most)
            return self.cells[representative_rows(self.cells, count)]
        return self.made_up_rows(min(MADE_UP_ROWS, most))

    def made_up_rows(self, count: int) -> np.ndarray:
        """A Latin hypercube of the fit's columns, in which correlated ones move together."""
        evenly = np.tile((np.arange(count) + 0.5) / count, (len(self.columns), 1))
        shares = np.random.default_rng(0).permuted(evenly, axis=1)
        for group in self._kept_groups:
            first = shares[min(group)]
            shares[list(group)] = [first if sign > 0 else 1 - first for sign in group.values()]
        if quantiles := self.network.facts.quantiles:
            places = (shares * len(quantiles[0])).astype(int)
            return np.take_along_axis(np.array(quantiles, float), places, axis=1).T
        return np.column_stack(list(map(_around_median, self.columns, 2 * shares - 1)))

    @cached_property
    def correlated(self) -> list[dict[int, int]]:
        """The inputs that move together, in the user's rows or else in those of the fit."""
        if self.cells is None:
            return self._kept_groups
        return correlated_groups(self.columns, self.cells)

    @property
    def _kept_groups(self) -> list[dict[int, int]]:
        kept = self.network.facts.correlated
        return [{self.place(name): sign for name, sign in group.items()} for group in kept]

    def group(self, j: int) -> Collection[int]:
        """Column j and those that move with it."""
        return next((group for group in self.correlated if j in group), [j])

    @cached_property
    def predicted(self) -> np.ndarray:
        """On the background rows."""
        return self.evaluate(self.background)

    @cached_property
    def outside(self) -> np.ndarray:
        """(rows, columns): whether each of the user's cells lies beyond those of the fit."""
        ranges = [(0, np.inf) if c.kind == "text" else (c.low, c.high) for c in self.columns]
        low, high = np.array(ranges).T
        return (self.cells < low) | (self.cells > high)

    @cached_property
    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted values of the rows that have a true one."""
        if self.cells is None or self.actual is None:
            raise ValueError("Errors need rows X and their true values y.")
        known = ~np.isnan(self.actual)
        return self.actual[known], self.outputs()[known, self.output]


def _outputs(network: Network, cells: np.ndarray) -> np.ndarray:
    outputs = network.evaluate(cells)
    return probabilities(outputs)[:, -network.n_outputs :] if network.classes else outputs


def subjects_of(model: Any, X: Any = None, y: Any = None, held_out: bool = False) -> list[Subject]:
    """One for each output. An output with no true value at all is not measured."""
    network = as_network(model)
    cells = None if X is None else network.cells(X)
    if cells is not None and len(cells) == 0:
        raise ValueError("X has no rows.")
    outputs = cache(lambda: _outputs(network, network.cells(X)))
    if y is None:
        return [Subject(network, k, cells, None, outputs) for k in range(network.n_outputs)]
    if cells is None:
        raise ValueError("True values y need their rows X.")
    raw = frames.raw_targets(y)
    width = 1 if network.classes else network.n_outputs
    if (len(raw[0].values), len(raw)) != (len(cells), width):
        raise ValueError(f"y must have {len(cells)} rows and {width} columns; got {np.shape(y)}.")
    actuals = _true_values(network, raw)
    if held_out and not network.classes:  # a classifier's facts have all that is shown of them
        if not hasattr(model, "held_out_rows_") or model.held_out_rows_.max() >= len(cells):
            raise ValueError("held_out needs the fitted estimator, and the X and y of its fit.")
        kept = np.full((len(cells), width), np.nan)
        kept[model.held_out_rows_] = model.held_out_predictions_.reshape(-1, width)
        actuals, outputs = np.where(np.isnan(kept), np.nan, actuals), cache(lambda: kept)
    return [
        Subject(network, k, cells, None if np.isnan(actual).all() else actual, outputs, held_out)
        for k, actual in enumerate(actuals.T)
    ]


def _true_values(network: Network, raw: list[frames.RawColumn]) -> np.ndarray:
    """(rows, outputs). A class that the model does not know cannot be scored, and is named."""
    if not network.classes:
        pairs = zip(network.target_columns(network.output_labels), raw, strict=True)
        return np.column_stack([column_cells(c, own.values, unit=own.unit) for c, own in pairs])
    codes = column_cells(Column("y", "text", network.classes), raw[0].values)[:, None]
    if (unknown := codes[:, 0] < 0).any():
        warnings.warn(
            f"Left out of the errors: {counted(int(unknown.sum()), 'row')} of a class that the "
            f"model does not know, such as {str(raw[0].values[unknown][0])!r}.",
            stacklevel=4,
        )
    own = np.arange(len(network.classes))[-network.n_outputs :]
    return np.where(codes >= 0, codes == own, np.nan)


def subject_of(model: Any, X: Any = None, y: Any = None, output: Key = 0) -> Subject:
    subjects = subjects_of(model, X, y)
    return subjects[position(output, [subject.name for subject in subjects])]


def _around_median(column: Column, side: np.ndarray) -> np.ndarray:
    """From draws in [-1, 1]: denser near the median, as skewed data would be."""
    if column.kind == "text":
        return np.floor((side + 1) / 2 * len(column.levels)) - (not column.levels)
    middle = column.fill if column.low <= column.fill <= column.high else column.low
    return middle + side**2 * np.where(side < 0, column.low - middle, column.high - middle)
