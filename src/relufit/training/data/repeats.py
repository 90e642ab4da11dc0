"""Whether equal rows are chance repeats, which must be held out one by one.

Merged, equal rows stay in one fold. That is right for a table that was resampled or weighted,
where a copy would give its twin away. But where new rows will repeat old ones as often, a model
that remembers them is the better one, and folds only show that if the copies are dealt out singly.
"""

import math
from dataclasses import replace

import numpy as np

from relufit.columns.columns import Columns
from relufit.training.data.encoding import Rows, row_keys

FEW_VALUES = 50
MOST_COPIES, MOST_ROWS = 200, 2_000_000  # beyond these, a copy stands for several


def with_chance_repeats(
    rows: Rows, merged: np.ndarray, weights: np.ndarray, columns: Columns
) -> Rows:
    """The rows of `merge_rows` as separate copies again, if their counts look like chance.

    Whole-number weights count as copies, so that a weight always equals a repeated row.
    """
    counts = np.bincount(merged, None if (weights % 1).any() else weights).astype(int)
    if counts.max() == 1:
        return rows
    inputs = np.unique(row_keys(rows.inputs.T), return_counts=True)[1]
    if not _fills_its_grid(rows, len(inputs), columns):
        counts = counts // np.gcd.reduce(counts)
        # Equal inputs with other targets: holding out all rows of one target would skew the rest.
        shared_inputs = inputs[inputs > 1].sum() > 0.1 * len(rows)
        few_targets = len(np.unique(row_keys(rows.targets.T))) < len(rows) / 2
        if counts.max() == 1 or not ((shared_inputs and few_targets) or _some_pairs(counts)):
            return rows
    copies = np.minimum(counts, np.clip(MOST_ROWS // len(rows), 2, MOST_COPIES))
    order = np.random.default_rng(0).permutation(np.repeat(np.arange(len(rows)), copies))
    weights = (rows.weights / copies)[order]
    return replace(rows.take(order), weights=(weights / weights.mean()).astype(np.float32))


def _fills_its_grid(rows: Rows, distinct_inputs: int, columns: Columns) -> bool:
    """Whether every column has few values, and most of their combinations are there."""
    sizes = []
    for values, column in zip(rows.inputs.T, columns.each, strict=True):
        sizes.append(len(np.unique(values)))
        if sizes[-1] > FEW_VALUES and column.kind != "text":
            return False
    return 2 * distinct_inputs >= math.prod(sizes)


def _some_pairs(counts: np.ndarray) -> bool:
    """Whether most rows are single, and the others mostly pairs."""
    singles = np.count_nonzero(counts == 1) / counts.sum()
    return bool(0.6 <= singles <= 0.97 and 2 * np.sum(counts == 2) >= np.sum(counts > 1))
