"""Dealing rows into folds, so that a held-out row is as new to a member as a fresh row would be.

Copies of a row were merged before, so they share a fold, and weights play no part. Other rows with
the same inputs join them: the rest of such a cell would be a biased sample of it.
"""

import math
from dataclasses import dataclass

import numpy as np

from relufit._util.hashing import row_keys
from relufit.training.data.encoding import Rows

NO_FOLD = -1  # of a member that holds no row out
NEVER_HELD = 2**30  # of a row that every member trains on


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's fold, of `count`. The first `raced` judge the race.

    `ordered` folds go back in time from fold 0, and a member trains only on earlier rows.
    """

    of_rows: np.ndarray
    count: int = 1
    raced: int = 1
    ordered: bool = False

    def held_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.of_rows == fold)

    def train_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.of_rows > fold if self.ordered else self.of_rows != fold)


@dataclass(frozen=True)
class Folding:
    """About `judged_rows` held-out rows decide the race, and at least `judged_groups` groups.

    A group is one observation of how groups differ, however many rows it has. In time order the
    rows are cut into so many `periods`, of which two to half are held out.
    """

    judged_rows: int = 700
    judged_groups: int = 30
    periods: int = 8

    def at_random(self, n_rows: int, groups: np.ndarray | None = None) -> Folds:
        """Of rows that come in a random order."""
        count = min(5 if n_rows < 2000 else max(10, n_rows // 5000), n_rows)
        share = self.judged_rows / n_rows
        n_groups = math.inf if groups is None else len(np.unique(groups))
        if n_groups * math.ceil(share * count) < self.judged_groups * count:
            count, share = min(count, 5), max(self.judged_groups / n_groups, share)
        folds = np.arange(n_rows) % count if groups is None else by_groups(groups, count)
        raced = min(math.ceil(share * count), int(folds[folds < NEVER_HELD].max()) + 1)
        return Folds(folds, count, raced)

    def in_time(self, time: np.ndarray, groups: np.ndarray | None = None) -> Folds:
        """Rows of one time share a fold, and so does a group: that of its first row."""
        if groups is not None:
            starts = np.full(groups.max() + 1, np.inf)
            np.minimum.at(starts, groups, time)
            time = starts[groups]
        _, moment, sizes = np.unique(-time, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            who = "rows have" if groups is None else "groups start at"
            way = " Give only the time, or only the groups." * (groups is not None)
            raise ValueError(f"All {who} the same time, so no later ones can be held out.{way}")
        periods = (np.cumsum(sizes) - sizes) * self.periods // len(time)
        periods[-1] = max(periods[-1], 1)
        folds = np.unique(periods, return_inverse=True)[1]
        wanted = max(math.ceil(self.judged_rows * self.periods / len(time)), 2)
        return Folds(folds[moment], self.periods, min(wanted, (folds[-1] + 1) // 2), ordered=True)


def cells_with_copies(rows: Rows, copies: np.ndarray) -> np.ndarray | None:
    """Groups that join the rows of equal inputs, where one has copies. None if there are none."""
    if copies.max() == 1:
        return None
    cells = input_cells(rows)
    joined = np.bincount(cells, copies > 1)[cells] > 0
    groups = np.where(joined, cells, cells.max() + 1 + np.arange(len(rows)))
    return groups if 1 < len(np.unique(groups)) < len(rows) else None


def input_cells(rows: Rows) -> np.ndarray:
    """A number per row, the same for rows whose inputs are equal."""
    return np.unique(row_keys(rows.inputs.T), return_inverse=True)[1]


def by_groups(groups: np.ndarray, count: int) -> np.ndarray:
    """Folds of about equal size, with a group's rows together. Rows come in a random order."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)
    folds = np.empty(len(order), int)
    if len(order) <= count:
        folds[order] = np.arange(len(order))
    else:
        middles = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(groups)
        folds[order] = np.unique((middles * count).astype(int), return_inverse=True)[1]
    # Holding out a group that is most of the table would leave too little to learn from.
    shares = np.bincount(folds, sizes) / len(groups)
    if shares.max() > 0.6:
        largest = shares.argmax()
        folds = np.where(folds == largest, NEVER_HELD, folds - (folds > largest))
    return folds[group]
