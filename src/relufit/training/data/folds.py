"""Dealing rows into folds."""

import math
from dataclasses import dataclass

import numpy as np

NO_FOLD = -1  # of a member that holds no row out
NEVER_HELD = -2  # of a row that every member trains on


@dataclass(frozen=True)
class Folding:
    """About `judged_rows` held-out rows decide the race, and at least `judged_groups` groups.

    A group is one observation of how groups differ, however many rows it has.
    """

    judged_rows: int = 700
    judged_groups: int = 30

    def counts(self, rows: int, groups: int | None) -> tuple[int, int]:
        """How many folds there are, and how many of them are raced."""
        folds = min(5 if rows < 2000 else max(10, rows // 5000), rows)
        share = self.judged_rows / rows
        if groups is not None and groups * math.ceil(share * folds) < self.judged_groups * folds:
            folds, share = min(folds, 5), max(self.judged_groups / groups, share)
        return folds, min(math.ceil(share * folds), folds)


def assign_folds(n_rows: int, count: int, groups: np.ndarray | None) -> np.ndarray:
    """Folds of about equal size, with a group's rows together. Rows come in a random order."""
    if groups is None:
        return np.arange(n_rows) % count
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)
    folds = np.empty(len(order), int)
    if len(order) <= count:
        folds[order] = np.arange(len(order))
    else:
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        folds[order] = np.unique((middles * count / n_rows).astype(int), return_inverse=True)[1]
    # Holding out a group that is most of the table would leave too little to learn from.
    shares = np.bincount(folds, sizes) / n_rows
    if shares.max() > 0.6:
        largest = shares.argmax()
        folds = np.where(folds == largest, NEVER_HELD, folds - (folds > largest))
    return folds[group]
