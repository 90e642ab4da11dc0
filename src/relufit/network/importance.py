"""Which inputs a network depends on, measured on the network itself.

The importance of a set of columns S is the mean of (f(x) - f(x'))^2, where x' is x with its
columns S taken from another row. For independent inputs that is twice their total Sobol index.
Inputs that move together are also shuffled together, so that x' is still a row that could occur.
"""

from collections.abc import Sequence

import numpy as np

from relufit.columns.columns import Column
from relufit.network.network import Network

FEWEST_ROWS, MOST_ROWS = 500, 3000
EVALUATIONS = 30_000  # over all columns, until each is down to FEWEST_ROWS
MOST_CELLS = 50_000_000  # bounds the work on a model with thousands of inputs
CLOSE_CORRELATION = 0.7
CORRELATED_FROM = 30  # rows; on fewer, unrelated columns reach that correlation by chance
MOST_CORRELATED = 2000  # columns; their correlations are a square matrix


def representative_rows(
    cells: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """`count` shuffled row numbers, drawn evenly by weight whatever the order of the rows.

    >>> cells = np.array([[3.0], [1.0], [2.0]])
    >>> sorted(cells[representative_rows(cells, 4, np.array([1, 0, 3])), 0].tolist())
    [2.0, 2.0, 2.0, 3.0]
    """
    rng = np.random.default_rng(0)
    low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
    direction = rng.uniform(1, 2, len(low)) / np.where(high > low, high - low, 1)
    order = np.argsort(np.nan_to_num(cells - low, copy=False, nan=-1.0) @ direction)
    reached = np.cumsum(np.ones(len(cells)) if weights is None else weights[order], dtype=float)
    evenly = reached.searchsorted((np.arange(count) + 0.5) / count * reached[-1])
    return order[rng.permutation(evenly)]


def importance_shares(
    network: Network,
    cells: np.ndarray,
    weights: np.ndarray | None = None,
    groups: Sequence[Sequence[int]] | None = None,
    outputs: Sequence[int] | slice = slice(None),
) -> np.ndarray:
    """Each column's (or group's) share of the change that shuffling brings. Outputs count alike.

    `cells` is (rows, columns). The shares add up to 1, or are all 0 for a constant.

    >>> network = Network.from_layers([([[3.0], [0.0]], [1.0])])
    >>> importance_shares(network, np.array([[0.0, 5.0], [1.0, 7.0]])).tolist()
    [1.0, 0.0]
    """
    width = cells.shape[1]
    groups = [[j] for j in range(width)] if groups is None else groups
    count = min(max(min(EVALUATIONS // len(groups), 3 * len(cells)), FEWEST_ROWS), MOST_ROWS)
    count = max(min(count, MOST_CELLS // (width * len(groups))), 8)
    rows = cells[representative_rows(cells, count, weights)]
    base = network.evaluate(rows)[:, outputs]
    spread = np.where(np.ptp(base, axis=0) > 0, np.ptp(base, axis=0), 1)
    changes = np.array(
        [
            (((network.evaluate(swapped(rows, group))[:, outputs] - base) / spread) ** 2).mean(0)
            for group in groups
        ]
    )
    shares = (changes / np.maximum(changes.sum(axis=0), 1e-300)).sum(axis=1)
    return shares / (shares.sum() or 1)


def swapped(rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """Shuffled rows, each of which has taken these columns from its neighbour."""
    changed = rows.copy()
    changed[:, columns] = np.roll(rows[:, columns], 1, axis=0)
    return changed


def correlated_groups(columns: Sequence[Column], cells: np.ndarray) -> list[dict[int, int]]:
    """Sets of columns that close rank correlations link, directly or through one another.

    Each maps its columns to +1 or -1: whether they rise or fall with the first.

    >>> x = np.arange(40.0)
    >>> correlated_groups([Column("a"), Column("b"), Column("c")], np.c_[x, x % 2, -x])
    [{0: 1, 2: -1}]
    """
    numeric = [j for j, column in enumerate(columns) if column.kind != "text"]
    if len(cells) < CORRELATED_FROM or not 2 <= len(numeric) <= MOST_CORRELATED:
        return []
    rows = cells[representative_rows(cells, min(len(cells), MOST_ROWS))]
    ranks = np.column_stack([centred_ranks(rows[:, j]) for j in numeric])
    correlation = ranks.T @ ranks
    free, groups = np.ones(len(numeric), bool), []
    for first in range(len(numeric)):
        linked = [(first, 1)] * int(free[first])
        free[first] = False
        for j, sign in linked:  # which grows as more are found
            close = np.flatnonzero(free & (abs(correlation[j]) > CLOSE_CORRELATION))
            free[close] = False
            linked += [(int(k), sign if correlation[j, k] > 0 else -sign) for k in close]
        if len(linked) > 1:
            groups.append({numeric[j]: sign for j, sign in sorted(linked)})
    return groups


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """With ties alike and gaps in the middle, scaled to length 1."""
    known = np.sort(values[~np.isnan(values)])
    ranks = known.searchsorted(values, "left") + known.searchsorted(values, "right") - len(known)
    ranks[np.isnan(values)] = 0
    return ranks / (np.linalg.norm(ranks) or 1)
