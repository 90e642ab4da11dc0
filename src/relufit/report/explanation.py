"""Why a row got its prediction: Shapley values, sampled along paths from background rows.

A path starts at a background row and takes the explained row's columns one at a time, in a random
order. Each column is credited with the change that it brings, so the credits add up exactly to the
prediction minus the background's. Every path is also walked in the opposite order. For a sum of
terms in one or two columns, that makes the mean credit the exact Shapley value against these
background rows; only terms in three or more columns leave a sampling error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit._util.plotting import MAIN
from relufit.columns.columns import Column, Key, knows_ranges, position
from relufit.network.importance import representative_rows
from relufit.network.network import Network
from relufit.network.survey import QUANTILES
from relufit.report.drawing import DARK, Axes, format_axis, label, prepared
from relufit.report.subject import subject_of
from relufit.report.tables import cell_text, number

MOST_BACKGROUND_ROWS = 100
BLOCK_CELLS = 2**20
FALLING = "#c2491d"


@dataclass(frozen=True, eq=False)
class Explanation:
    """`base + contributions.sum(axis=1)` is `predictions`.

    `contributions` is (rows, columns). With several outputs it, `base` and `predictions` have one
    more axis, the last.
    """

    base: Any
    contributions: np.ndarray
    predictions: np.ndarray
    output_names: Sequence[str]
    _columns: Sequence[Column]
    _cells: np.ndarray

    @property
    def names(self) -> list[str]:
        """The columns of `contributions`."""
        return [column.name for column in self._columns]

    def plot(
        self, row: int = 0, *, output: Key = 0, count: int = 10, ax: Axes | None = None
    ) -> Axes:
        """A waterfall from the base value to one row's prediction, by its `count` chief columns."""
        if not -len(self._cells) <= row < len(self._cells):
            raise ValueError(f"There are {len(self._cells):,} rows; got row index {row}.")
        k = position(output, self.output_names)
        own = self.contributions[row].reshape(len(self._columns), -1)[:, k]
        order = np.argsort(-abs(own), kind="stable")
        chief, rest = np.split(order, [count + (len(own) == count + 1)])
        names = [self._row_label(row, j) for j in chief] + [f"{len(rest):,} more"] * bool(len(rest))
        steps = np.append(own[chief], own[rest].sum())[: len(names)]
        ends = np.ravel(self.base)[k] + np.cumsum(np.append(0, steps))
        ax, lines = prepared(ax), np.arange(1, len(names) + 1)
        bars = ax.barh(lines, steps, 0.6, ends[:-1], color=np.where(steps < 0, FALLING, MAIN))
        ax.bar_label(bars, ["+" * int(step > 0) + number(step, 3) for step in steps], padding=4)
        ax.vlines(ends, np.append(0, lines), np.append(lines, len(ends)), color=DARK, lw=0.6)
        ax.plot(ends[[0, -1]], [0, len(ends)], "o", color=DARK)
        names = [f"base: {number(ends[0])}", *names, f"prediction: {number(ends[-1])}"]
        ax.set_yticks(range(len(names)), names)
        ax.use_sticky_edges = False
        ax.margins(x=0.2)
        ax.set(ylim=(len(ends) + 0.6, -0.6), xlabel=label(self.output_names[k]))
        format_axis(ax, "x")
        return ax

    def _row_label(self, row: int, j: int) -> str:
        column = self._columns[j]
        return f"{label(column.name, 24)} = {label(cell_text(column, self._cells[row, j]), 24)}"

    def __repr__(self) -> str:
        return f"Explanation(rows={len(self._cells)}, columns={len(self._columns)})"


def explain(model: Any, X: Any, background: Any = None) -> Explanation:
    """Split each row's prediction into a base value and one contribution per column.

    Rows are compared with up to 100 rows of `background`, and the base is the mean prediction on
    those. By default the background is made from the quantiles that the fit kept, so a row's
    explanation does not depend on the other rows of X. A classifier's log-odds are explained.

    >>> from relufit import Network, explain
    >>> line = Network.from_layers([([[2.0], [-1.0]], [10.0])])
    >>> found = explain(line, [[3, 1]], background=[[0, 0], [2, 0]])
    >>> found.base, found.contributions.tolist(), found.predictions.tolist()
    (12.0, [[4.0, -1.0]], [15.0])
    """
    subject = subject_of(model, X)
    network, cells = subject.network, subject.network.cells(X)
    if background is None and knows_ranges(network.columns):
        starts = subject.made_up_rows(QUANTILES)
    else:
        starts = cells if background is None else network.cells(background)
        if len(starts) < (2 if background is None else 1):
            raise ValueError("There are no rows to compare with. Pass some as `background`.")
        starts = starts[representative_rows(starts, min(len(starts), MOST_BACKGROUND_ROWS))]
    base, predictions = network.evaluate(starts).mean(axis=0), network.evaluate(cells)
    credits = _mean_credits(network, cells, predictions, starts)
    contributions = network.columns.per_given(credits.swapaxes(0, 1)).swapaxes(0, 1)
    if network.n_outputs == 1:
        base, contributions, predictions = float(base[0]), contributions[..., 0], predictions[:, 0]
    return Explanation(
        base, contributions, predictions, network.output_labels, network.columns.given.each, cells
    )


def _mean_credits(
    network: Network, cells: np.ndarray, predictions: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """(rows, columns, outputs)."""
    (rows, width), outputs = cells.shape, network.n_outputs
    rng, credits = np.random.default_rng(0), np.zeros((rows, width, outputs))
    step = max(BLOCK_CELLS // (width * max(width, outputs)), 1)
    for start, first in zip(starts, network.evaluate(starts), strict=True):
        forwards = rng.permutation(width)
        for turns in (forwards, width - 1 - forwards):  # when each column is taken
            taken = turns < np.arange(1, width)[:, None]
            for block in (slice(at, at + step) for at in range(0, rows, step)):
                between = np.where(taken, cells[block, None], start)
                values = network.evaluate(between.reshape(-1, width))
                path = values.reshape(len(between), width - 1, outputs)
                ends = np.broadcast_to(first, (len(path), 1, outputs)), predictions[block, None]
                credits[block] += np.diff(path, axis=1, prepend=ends[0], append=ends[1])[:, turns]
    return credits / (2 * len(starts))
