"""Made-up rows that fill the region where a table's inputs may fall.

1. Each cell moves a uniform share of the way to its column's next value, up or down. That fills
   the space between a grid's levels, and hardly moves a continuous column. The other columns follow
   by their regression on it, so that correlated inputs move together.
2. The rows are blurred by a smoothed bootstrap of their ranks, r' = sqrt(1 - h^2) r + h e, where e
   has the covariance of r. Read back through the sorted values, that keeps each column's
   distribution and the correlations. The bandwidth h is the largest that leaves the new rows about
   as near the real ones as those are to each other, so that a curved shape is kept too.
"""

import numpy as np
from scipy.spatial.distance import cdist

from relufit.columns.columns import Columns

BANDWIDTHS = tuple(0.8**k for k in range(16))
FARTHER = 1.2  # the most that the blur may multiply the mean distance to the nearest real row
COMPARED, TRIED = 4000, 1000  # rows: real, and made up
DIRECTIONS = 1024, 128  # that outline the hull: closely in a plane, and roughly in more columns
WILD = 10  # in widths of the middle 80% of a column: a cell beyond that sways no regression


def rows_between(
    cells: np.ndarray, columns: Columns, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` rows of cells. Text, gaps and true-or-false cells take no values in between."""
    rows = cells[rng.permutation(max(count, len(cells)))[:count] % len(cells)]
    if not (numbers := _varying_numbers(cells, columns)).size:
        return rows
    shape = _Shape(cells[:, numbers])
    distinct = rng.permutation(np.unique(shape.filled(cells[:, numbers]), axis=0))
    bandwidth = _bandwidth(shape, shape.spread(distinct[:COMPARED], rng), rng)
    made = _blurred(shape.spread(shape.filled(rows[:, numbers]), rng), bandwidth, rng)
    rows[:, numbers] = np.where(np.isnan(rows[:, numbers]), np.nan, made)
    return rows


def near_hull(
    rows: np.ndarray, cells: np.ndarray, columns: Columns, strict: np.ndarray
) -> np.ndarray:
    """Which rows are not well outside the cells' convex hull, as seen from random directions.

    With d columns, a row may lead the first real one by as much as that leads the 2d-th. That is
    little at a designed edge, where many rows tie, and leaves scattered rows their corners. A
    `strict` row may not lead at all. At least half are kept, as few cells outline no hull.
    """
    if not (numbers := _varying_numbers(cells, columns)).size:
        return np.ones(len(rows), bool)
    shape, d = _Shape(cells[:, numbers]), len(numbers)
    directions = np.random.default_rng(0).standard_normal((d, DIRECTIONS[d > 2]))

    def leads(some: np.ndarray) -> np.ndarray:
        return shape.whitened(shape.filled(some[:, numbers])) @ directions

    ordered = np.sort(leads(cells), axis=0)
    slack, excess = ordered[-1] - ordered[-min(2 * d, len(cells))], np.empty(len(rows))
    for at in np.array_split(np.arange(len(rows)), len(rows) // 2048 + 1):
        excess[at] = (leads(rows[at]) - ordered[-1] - slack * ~strict[at, None]).max(axis=1)
    return excess <= max(np.median(excess), 1e-9)


def _varying_numbers(cells: np.ndarray, columns: Columns) -> np.ndarray:
    is_number = [column.kind != "text" for column in columns.each]
    return np.flatnonzero((np.fmax.reduce(cells) > np.fmin.reduce(cells)) & is_number)


class _Shape:
    """The levels and the linear relations of columns of numbers, none of them constant."""

    def __init__(self, cells: np.ndarray) -> None:
        self.levels = [np.unique(column[~np.isnan(column)]) for column in cells.T]
        low, self.middle, high = np.nanquantile(cells, [0.1, 0.5, 0.9], axis=0)
        self.reach = np.where(high > low, WILD * (high - low), np.inf)
        tamed = self._tamed(self.filled(cells))
        self.spreads = tamed.std(axis=0)
        standard = (tamed - tamed.mean(axis=0)) / self.spreads
        self.correlations = standard.T @ standard / len(standard)
        variances, directions = np.linalg.eigh(self.correlations)
        doubt = 1e-3 + (cells.shape[1] / len(cells)) ** 2  # few rows make directions look thin
        self.whitening = directions / np.sqrt(variances + doubt)

    def filled(self, cells: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(cells), self.middle, cells)

    def _tamed(self, cells: np.ndarray) -> np.ndarray:
        return np.clip(cells - self.middle, -self.reach, self.reach)

    def whitened(self, cells: np.ndarray) -> np.ndarray:
        """Distances between these count a step across a thin direction of the data as long."""
        return self._tamed(cells) / self.spreads @ self.whitening

    def spread(self, cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        moves = np.zeros_like(cells)
        flags = np.array([np.array_equal(levels, [0, 1]) for levels in self.levels])
        for j in np.flatnonzero(~flags):
            levels = self.levels[j]
            to = levels.searchsorted(cells[:, j]) + rng.choice([-1, 1], len(cells))
            to = len(levels) - 1 - abs(len(levels) - 1 - abs(to))  # an end moves inwards
            moves[:, j] = rng.random(len(cells)) * (levels[to] - cells[:, j])
        # Several columns that rise together would otherwise each take the same step.
        following = self.correlations / np.linalg.norm(self.correlations, axis=1)[:, None]
        steps = (self._tamed(cells + moves) - self._tamed(cells)) / self.spreads
        moved = cells + steps @ following * self.spreads * ~flags
        return moved.clip(*np.transpose([levels[[0, -1]] for levels in self.levels]))


def _blurred(rows: np.ndarray, bandwidth: float, rng: np.random.Generator) -> np.ndarray:
    by_column = rows.T.copy()
    order, ranks = np.argsort(by_column), np.empty(by_column.shape, np.float32)
    np.put_along_axis(ranks, order, np.arange(len(rows)), axis=1)
    noise = (rng.permutation(ranks, axis=1) - rng.permutation(ranks, axis=1)) * 0.5**0.5
    moved = np.argsort((1 - bandwidth**2) ** 0.5 * ranks + bandwidth * noise)
    np.put_along_axis(by_column, moved, np.take_along_axis(by_column, order, axis=1), axis=1)
    return by_column.T


def _bandwidth(shape: _Shape, real: np.ndarray, rng: np.random.Generator) -> float:
    known, tried = shape.whitened(real), np.resize(real, (TRIED, real.shape[1]))

    def distance(rows: np.ndarray, nearest: int) -> float:
        squares = cdist(shape.whitened(rows), known, "sqeuclidean")
        return np.sqrt(np.partition(squares, nearest)[:, nearest].mean())

    allowed = FARTHER * distance(tried, 1)  # each of these is its own nearest
    return next((h for h in BANDWIDTHS if distance(_blurred(tried, h, rng), 0) <= allowed), 0.0)
