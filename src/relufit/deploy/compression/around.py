"""Made-up rows near real ones, on which a small network can learn from a large one."""

import numpy as np
from scipy.spatial import KDTree

from relufit.columns.columns import UNSEEN, Columns

NEIGHBOURS = 6
SEARCHED_DIMENSIONS = 10
MOVED, KEPT_STEPS = 0.9, 0.8  # shares of the rows


def rows_around(
    cells: np.ndarray, columns: Columns, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` rows of cells: real ones, moved along the line to a neighbour and then shaken.

    Moving between neighbours follows the shape of the data, where the small network's few units
    are best spent. Shaking keeps it sound a little way off that shape.
    """
    text = np.array([c.kind == "text" for c in columns.each])
    neighbours = _neighbours(cells, text)
    own = rng.permutation(count) % len(cells)
    here, there = cells[own], cells[neighbours[own, rng.integers(neighbours.shape[1], size=count)]]
    # A column of few values, such as a count, keeps to them in most rows.
    stepped = np.array([len(np.unique(column)) < len(cells) / 10 for column in cells.T])
    copied = text | np.isnan(here + there) | (stepped & (rng.random((count, 1)) < KEPT_STEPS))
    along = rng.uniform(-0.2, 1.0, (count, 1)) * (rng.random((count, 1)) < MOVED)
    across = cells[neighbours[own, rng.integers(neighbours.shape[1], size=count)]] - here
    shake = abs(along) * rng.standard_normal(here.shape) * np.nan_to_num(across)
    moved = np.where(copied, here, here + along * (there - here) + shake)
    rows = np.where(copied & (rng.random(here.shape) < along), there, moved)
    for j in np.flatnonzero(text):  # new levels are about as common as those seen only once
        once = np.sum(np.unique(cells[:, j], return_counts=True)[1] == 1) / len(cells)
        rows[rng.random(count) < once / 2 + 0.03 / text.sum(), j] = UNSEEN
    return rows


def _neighbours(cells: np.ndarray, text: np.ndarray) -> np.ndarray:
    """(rows, NEIGHBOURS), by distance between ranks along their main directions."""
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in cells.T])
    ranks = (ranks - ranks.mean(axis=0)) * np.where(text, 0.5, 1.0)
    directions = np.linalg.svd(ranks[:500], full_matrices=False)[2][:SEARCHED_DIMENSIONS]
    places = ranks @ directions.T
    nearest = range(2, min(NEIGHBOURS + 1, len(cells)) + 1)
    return KDTree(places).query(places, k=list(nearest), eps=0.5)[1]
