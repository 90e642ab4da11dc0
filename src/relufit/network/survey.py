"""What a fit notes about its inputs, so that a model can be described without its table."""

from dataclasses import replace

import numpy as np

from relufit.network.importance import (
    MOST_ROWS,
    centred_ranks,
    correlated_groups,
    importance_shares,
    representative_rows,
)
from relufit.network.network import Network

QUANTILES = 16
LEAK_SHARE = 0.98
LEAKS_FROM = 20  # rows


def surveyed(
    network: Network, cells: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
) -> Network:
    """The network with the facts `importance`, `correlated`, `quantiles` and `leaks`.

    `cells` is (rows, columns) and `targets` (rows, outputs).

    >>> x = np.arange(40.0)
    >>> plain = Network.from_layers([([[2.0], [0.0]], [0.0])])
    >>> surveyed(plain, np.c_[x, x % 3], 2 * x[:, None]).facts.leaks
    ['x0']
    """
    columns, names = network.columns.each, network.columns.names
    rows = np.sort(
        cells[representative_rows(cells, min(2 * len(cells), MOST_ROWS), weights)], axis=0
    )
    quantiles = rows[((np.arange(QUANTILES) + 0.5) * len(rows) / QUANTILES).astype(int)].T
    groups = correlated_groups(columns, cells)
    leaks = [columns[j] for j in _leaks(cells, targets)]
    facts = replace(
        network.facts,
        importance=dict(
            zip(names, importance_shares(network, cells, weights).tolist(), strict=True)
        ),
        correlated=[{names[j]: sign for j, sign in group.items()} for group in groups],
        quantiles=np.where(np.isnan(quantiles), np.array(None), quantiles).tolist(),
        leaks=[c.name for c in leaks if c.kind != "date" and not c.cycle],
    )
    return replace(network, facts=facts)


def _leaks(cells: np.ndarray, targets: np.ndarray) -> list[int]:
    """The columns that alone account for nearly all the variance of the targets' ranks.

    With the rows in a column's order, each target is predicted from those on either side of it
    (Gasser, Sroka and Jennen-Steinmetz, 1986). That needs no fit, and follows any shape.
    """
    if cells.shape[1] < 2 or len(cells) < LEAKS_FROM:
        return []
    rows = representative_rows(cells, min(len(cells), MOST_ROWS))
    ranks = np.column_stack([centred_ranks(own) for own in targets[rows].T[:8]])
    found = []
    for j, column in enumerate(np.nan_to_num(cells[rows], nan=np.finfo(float).max).T):
        order = np.argsort(column, kind="stable")
        steps, y = (np.diff(column[order]) > 0) + 1e-9, ranks[order]
        before = (steps[1:] / (steps[1:] + steps[:-1]))[:, None]  # a tie is the better guide
        misses = before * y[:-2] + (1 - before) * y[2:] - y[1:-1]
        noise = np.sum(misses**2 / (1 + before**2 + (1 - before) ** 2))
        if noise < (1 - LEAK_SHARE) * np.sum(ranks**2):
            found.append(j)
    return found
